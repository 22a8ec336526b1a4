package desired

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Patch changes rendered objects.
type Patch struct {
	// Index is its place among the patches, for messages.
	Index    int
	Manifest string
	Target   string
	// Text is a strategic-merge patch or a JSON patch.
	Text string
}

// patcher is a parsed Patch.
type patcher struct {
	patch Patch
	// Either operations or merge is set, unless the patch removes its targets.
	operations jsonpatch.Patch
	merge      []byte
	used       atomic.Bool
}

func (p *patcher) String() string { return fmt.Sprintf("patches[%d]", p.patch.Index) }

// CheckPatch says whether text is a patch.
func CheckPatch(text string) error { return (&patcher{patch: Patch{Text: text}}).parse() }

func compilePatch(patch Patch) (*patcher, error) {
	p := &patcher{patch: patch}
	if err := p.parse(); err != nil {
		return p, fmt.Errorf("%s: %w", p, err)
	}
	return p, nil
}

func (p *patcher) parse() error {
	text, err := onlyDocument(p.patch.Text)
	if err != nil {
		return err
	}
	if text[0] == '[' {
		if p.operations, err = jsonpatch.DecodePatch(text); err != nil {
			return fmt.Errorf("a list is a JSON patch, and each of its items needs an op and a path: %w", err)
		}
		return nil
	}
	fields, err := object.Parse(string(text))
	if err != nil || fields == nil {
		return errors.New("the patch must be a map (a strategic-merge patch) or a list of operations (a JSON patch); read a file with file()")
	}
	if fields["$patch"] == "delete" {
		return nil
	}
	// A patch written for kustomize names its object, but here target does.
	for _, identity := range object.IdentityFields() {
		fields.Remove(identity)
	}
	p.merge, err = json.Marshal(fields)
	return err
}

// onlyDocument returns, as JSON, the one YAML document of a text that is not empty.
func onlyDocument(text string) ([]byte, error) {
	const empty = "null"
	found := []byte(empty)
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("the patch is neither YAML nor JSON: %w", err)
		case string(document) == empty:
		case string(found) != empty:
			return nil, errors.New("the patch has several documents: give each its own entry")
		default:
			found = document
		}
	}
}

func (p *patcher) matches(manifest string, key object.Key) bool {
	return (p.patch.Manifest == Everything || p.patch.Manifest == manifest) && object.Match(p.patch.Target, key.String())
}

// applyToItem patches an object together with its shadow renders.
func (p *patcher) applyToItem(item *render.Item) (err error) {
	for _, form := range []*object.Object{&item.Object, &item.SecretShadow, &item.GeneratedShadow, &item.NewValueShadow} {
		if *form, err = p.apply(*form); err != nil {
			return err
		}
	}
	// The strict shadow may lack the keys that the patch names. Left as it is, it differs in more fields, which only masks more.
	if patched, err := p.apply(item.StrictShadow.Clone()); err == nil {
		item.StrictShadow = patched
	}
	return nil
}

// apply returns the patched object, or nil if the patch removes it.
func (p *patcher) apply(o object.Object) (_ object.Object, err error) {
	// The merge library panics where a list item's key is itself a list or map.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s does not apply: a value in it, such as a list item's name, has the wrong type", p)
		}
	}()
	if removesTargets := p.operations == nil && p.merge == nil; removesTargets || o == nil {
		return nil, nil
	}
	text := []byte(o.JSON())
	typed, builtIn := kinds.GoType(o)
	switch {
	case p.operations != nil:
		text, err = p.operations.Apply(text)
	case !builtIn && bytes.Contains(p.merge, []byte(`"$patch":`)):
		err = errors.New("$patch works inside built-in kinds only: set a field to null to remove it, or use a JSON patch")
	case !builtIn:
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
