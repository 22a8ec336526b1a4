package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// patcher is a parsed Patch.
type patcher struct {
	Patch
	// Either operations or merge is set, unless the patch removes its targets.
	operations jsonpatch.Patch
	merge      []byte
	used       atomic.Bool
}

func (p *patcher) String() string { return fmt.Sprintf("patches[%d]", p.Index) }

// CheckPatch says whether text is a patch.
func CheckPatch(text string) error { return (&patcher{Patch: Patch{Text: text}}).parse() }

func compilePatch(patch Patch) (*patcher, error) {
	p := &patcher{Patch: patch}
	if err := p.parse(); err != nil {
		return p, fmt.Errorf("%s: %w", p, err)
	}
	return p, nil
}

func (p *patcher) parse() error {
	text, err := yaml.YAMLToJSON([]byte(strings.TrimPrefix(p.Text, "\ufeff")))
	if err != nil {
		return fmt.Errorf("the patch is neither YAML nor JSON: %w", err)
	}
	if documents := strings.Split(strings.TrimSpace(p.Text), "\n---"); len(documents) > 1 && strings.TrimSpace(documents[1]) != "" {
		return errors.New("the patch has several documents: give each its own entry")
	}
	if text[0] == '[' {
		p.operations, err = jsonpatch.DecodePatch(text)
		return err
	}
	fields, err := object.Parse(string(text))
	if err != nil || fields == nil {
		return errors.New("the patch must be a map (a strategic-merge patch) or a list of operations (a JSON patch); read a file with file()")
	}
	if fields["$patch"] == "delete" {
		return nil
	}
	// A patch written for kustomize names its object, but here target does.
	for _, identity := range identityFields() {
		fields.Remove(identity)
	}
	p.merge, err = json.Marshal(fields)
	return err
}

func (p *patcher) matches(manifest string, key object.Key) bool {
	return (p.Manifest == Everything || p.Manifest == manifest) && object.Match(p.Target, key.String())
}

// apply returns the patched object, or nil if the patch removes it.
func (p *patcher) apply(o object.Object) (object.Object, error) {
	if o == nil || p.operations == nil && p.merge == nil {
		return nil, nil
	}
	text := []byte(o.JSON())
	typed, custom := scheme.Scheme.New(schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind()))
	var err error
	switch {
	case p.operations != nil:
		text, err = p.operations.Apply(text)
	case custom != nil:
		// Only built-in types say how their lists merge.
		text, err = jsonpatch.MergePatch(text, p.merge)
	default:
		text, err = strategicpatch.StrategicMergePatch(text, p.merge, typed)
	}
	if err == nil {
		o, err = object.Parse(string(text))
	}
	if err == nil && o.Map("metadata") == nil {
		err = errors.New("it leaves the object with no metadata")
	}
	if err != nil {
		return nil, fmt.Errorf("%s does not apply: %w", p, err)
	}
	return o, nil
}
