package kustomize

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// positionAnnotation marks an object that was rendered elsewhere, so that it is found again whatever
// kustomize does to its name. kustomize keeps annotations with this prefix through a JSON patch.
const positionAnnotation = konfig.ConfigAnnoDomain + "/tazuna-position"

// position is the place of an item in builder.carried.
type position struct{ group, item int }

// carry returns the name of an in-memory file in dir that holds the objects of a carried group.
func (f *files) carry(dir string, group int) (string, error) {
	var text bytes.Buffer
	for i, it := range f.carried[group].Items {
		o := f.formOf(it)
		annotations := o.Map("metadata", "annotations")
		if annotations == nil {
			annotations = map[string]any{}
			o.SetMeta("annotations", annotations)
		}
		annotations[positionAnnotation] = fmt.Sprint(group, "/", i)
		if f.chartGroups != nil {
			// As for a chart that kustomize itself inflates, this stops `namespace:` from moving the object.
			annotations[konfig.HelmGeneratedAnnotation] = "true"
		}
		document, err := marshal(map[string]any(o))
		if err != nil {
			return "", fmt.Errorf("%s: a %s cannot be written as YAML", it.Source, o.Kind())
		}
		text.WriteString("---\n")
		text.Write(document)
	}
	name := "the rendered objects"
	if release := f.carried[group].Release; release != nil {
		name = fmt.Sprintf("the objects of release %q", release.ID.Name)
	}
	return f.memory.add(dir, memoryFile{name: name, text: text.Bytes(), rendered: true}), nil
}

// takePosition removes an object's mark, and returns where it points. It gives nil for an object that has none.
func (f *files) takePosition(o object.Object) *position {
	var at position
	_, err := fmt.Sscanf(o.Annotation(positionAnnotation), "%d/%d", &at.group, &at.item)
	if err != nil || !isIndex(at.group, f.carried) || !isIndex(at.item, f.carried[at.group].Items) {
		return nil
	}
	annotations := o.Map("metadata", "annotations")
	if delete(annotations, positionAnnotation); len(annotations) == 0 {
		delete(o.Map("metadata"), "annotations")
	}
	return &at
}

func isIndex[T any](i int, list []T) bool { return 0 <= i && i < len(list) }

// marshal writes maps, lists and scalars as YAML that kustomize reads back exactly.
func marshal(value any) ([]byte, error) { return yaml.Marshal(forKustomize(value)) }

// forKustomize puts text of several lines in double quotes, as a block scalar can lose leading blanks.
// Other text stays plain, because a patch's value inherits the quotes of the one that it replaces.
func forKustomize(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = forKustomize(field)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = forKustomize(item)
		}
		return items
	case string:
		if strings.Contains(value, "\n") {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
		}
	}
	return value
}
