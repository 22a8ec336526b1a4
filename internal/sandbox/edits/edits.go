// Package edits makes seeded edits to sample objects, guided by an API server's OpenAPI schema.
// An edit has the right type and may still be invalid: the server is the judge of that.
package edits

import (
	_ "embed"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

//go:embed samples.yaml
var samplesYAML string

// Samples returns a valid object of each kind, with a run's name in their names, and the CRD that
// one of them needs. They are in the namespaces RUN and spare-RUN, of which only the second is a sample.
func Samples(run string) (samples []object.Object, crd object.Object, _ error) {
	text, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(samplesYAML, "RUN", run)))
	if err != nil {
		return nil, nil, err
	}
	file, err := object.Parse(string(text))
	return file.Items("samples"), file.Map("definition"), err
}

// Editor edits objects of the kinds that it was made for. It is not safe for concurrent use.
type Editor struct {
	random  *rand.Rand
	schemas schemas
	// known has values that a server accepts, by the type and name of their field.
	known map[string][]any
}

// NewEditor returns an Editor that takes most of its values from some valid objects.
func NewEditor(config *rest.Config, valid []object.Object, seed uint64) (*Editor, error) {
	all, err := readSchemas(config, valid)
	if err != nil {
		return nil, err
	}
	e := &Editor{random: rand.New(rand.NewPCG(seed, 0)), schemas: all, known: map[string][]any{}}
	for _, o := range valid {
		for _, p := range e.places(o) {
			isKnown := func(value any) bool { return object.Equal(value, p.value) }
			if p.value != nil && !slices.ContainsFunc(e.known[p.field], isKnown) {
				e.known[p.field] = append(e.known[p.field], p.value)
			}
		}
	}
	return e, nil
}

// place is a field or a list item that an object has, or a field that it could have.
type place struct {
	at object.Pointer
	// field is the same for every use of one field of one type.
	field  string
	schema *schema
	value  any
	inList bool
}

// places lists what can be edited. An object's identity and status cannot.
func (e *Editor) places(o object.Object) []place {
	return e.appendPlaces(nil, place{field: o.Kind(), schema: e.schemas.of(o), value: map[string]any(o)})
}

func (e *Editor) appendPlaces(found []place, parent place) []place {
	var children []place
	switch value := parent.value.(type) {
	case []any:
		for i, item := range value {
			children = append(children, place{parent.at.Index(i), parent.field + "[]", e.schemas.resolve(parent.schema.Items), item, true})
		}
	case map[string]any:
		for _, name := range fieldNames(parent, value) {
			children = append(children, place{parent.at.Child(name), fieldOf(parent, name), e.schemas.field(parent.schema, name), value[name], false})
		}
	}
	for _, child := range children {
		if child.at != "/metadata" {
			found = append(found, child)
		}
		found = e.appendPlaces(found, child)
	}
	return found
}

func fieldNames(parent place, value map[string]any) []string {
	switch {
	case strings.HasSuffix(parent.schema.name, ".ObjectMeta"):
		return []string{"annotations", "labels"}
	case parent.schema.Values != nil:
		return slices.Sorted(maps.Keys(value))
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(parent.schema.Properties)), func(name string) bool {
		isIdentity := parent.at == "" && (name == "apiVersion" || name == "kind")
		// A url would be called, and a CRD's schema is a language of its own.
		return isIdentity || name == "status" || name == "url" || name == "openAPIV3Schema"
	})
}

func fieldOf(parent place, name string) string {
	switch {
	case parent.schema.Values != nil:
		return parent.field + "{}"
	case parent.schema.name != "":
		return parent.schema.name + "." + name
	}
	return parent.field + "." + name
}

// Edit returns a copy of an object with one field added, changed, removed, nulled, emptied or reordered, and says what it did.
func (e *Editor) Edit(o object.Object) (edited object.Object, what string) {
	places := e.places(o)
	for {
		edited = o.Clone()
		verb := pick(e.random, []string{"add", "add", "add", "change", "change", "change", "remove", "remove", "null", "empty", "reorder"})
		fitting := slices.DeleteFunc(slices.Clone(places), func(p place) bool { return !fits(verb, p) })
		if len(fitting) == 0 {
			continue
		}
		p := pick(e.random, fitting)
		e.carryOut(verb, p, edited)
		if edited = edited.Clone(); !object.Equal(o, edited) {
			return edited, fmt.Sprintf("%s %s, giving %s", verb, p.at, object.Object{"value": edited.Value(p.at)}.JSON())
		}
	}
}

func fits(verb string, p place) bool {
	items, isList := p.value.([]any)
	switch verb {
	case "add":
		return p.value == nil || isList || p.schema.Values != nil
	case "reorder":
		return len(items) > 1
	case "null":
		// kustomize turns a null annotation into text.
		return !p.inList && !strings.HasPrefix(string(p.at), "/metadata/annotations/")
	case "empty":
		return true
	}
	return p.value != nil
}

func (e *Editor) carryOut(verb string, p place, o object.Object) {
	items, isList := o.Value(p.at).([]any)
	fields, isMap := o.Value(p.at).(map[string]any)
	switch {
	case verb == "add" && isList:
		item := e.value(place{field: p.field + "[]", schema: e.schemas.resolve(p.schema.Items)}, 0)
		o.Set(p.at, slices.Insert(items, e.random.IntN(len(items)+1), item))
	case verb == "add" && isMap:
		fields[e.key(p)] = e.value(place{field: p.field + "{}", schema: e.schemas.resolve(p.schema.Values)}, 0)
	case verb == "add" || verb == "change":
		o.Set(p.at, e.value(p, 0))
	case verb == "remove" && p.inList:
		list := p.at[:strings.LastIndexByte(string(p.at), '/')]
		siblings, _ := o.Value(list).([]any)
		o.Set(list, slices.DeleteFunc(siblings, func(item any) bool { return object.Equal(item, p.value) }))
	case verb == "remove":
		o.Remove(p.at)
	case verb == "null":
		o.Set(p.at, nil)
	case verb == "empty":
		o.Set(p.at, zero(p.schema))
	case verb == "reorder":
		slices.Reverse(items)
	}
}

func zero(s *schema) any {
	return map[string]any{"object": map[string]any{}, "array": []any{}, "string": "", "integer": int64(0), "boolean": false}[s.Type]
}

var words = []any{"alpha", "beta", "gamma"}

// maxDepth is how deep a made-up struct gets optional fields.
const maxDepth = 2

// value returns a value that is known to suit a field, or else makes one up.
func (e *Editor) value(p place, depth int) any {
	s := p.schema
	switch known := e.known[p.field]; {
	case len(s.Enum) > 0:
		return pick(e.random, s.Enum)
	case len(known) > 0 && e.random.IntN(3) > 0:
		return pick(e.random, known)
	case strings.HasSuffix(s.name, ".Quantity"):
		return pick(e.random, []any{"1", "1000m", "1Gi", "1024Mi", int64(2), 0.5})
	case strings.HasSuffix(s.name, ".IntOrString") || s.Type == "integer":
		return pick(e.random, []any{int64(1), int64(2), int64(3), int64(30), int64(600)})
	case s.Type == "boolean":
		return e.random.IntN(2) == 0
	case s.Format == "byte":
		return pick(e.random, []any{"Y2FuYXJ5LWM=", "Y2FuYXJ5LWQ="})
	case s.Format == "date-time":
		return nil
	case s.Type == "array":
		return []any{e.value(place{field: p.field + "[]", schema: e.schemas.resolve(s.Items)}, depth)}
	case s.Values != nil:
		return map[string]any{e.key(p): e.value(place{field: p.field + "{}", schema: e.schemas.resolve(s.Values)}, depth)}
	case s.Type == "object":
		return e.madeUpStruct(p, depth)
	}
	return pick(e.random, words)
}

// madeUpStruct has the required fields, and one more.
func (e *Editor) madeUpStruct(p place, depth int) map[string]any {
	names := slices.Clone(p.schema.Required)
	if all := fieldNames(place{at: "/nested", schema: p.schema}, nil); len(all) > 0 && depth < maxDepth {
		names = append(names, pick(e.random, all))
	}
	fields := map[string]any{}
	for _, name := range names {
		fields[name] = e.value(place{field: fieldOf(p, name), schema: e.schemas.field(p.schema, name)}, depth+1)
	}
	return fields
}

// key returns a key for a map.
func (e *Editor) key(p place) string {
	if strings.HasSuffix(e.schemas.resolve(p.schema.Values).name, ".Quantity") {
		return pick(e.random, []string{"cpu", "memory", "storage"})
	}
	return fmt.Sprint(pick(e.random, words))
}

// OneIn is true once in n times.
func (e *Editor) OneIn(n int) bool { return e.random.IntN(n) == 0 }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
