// Package crd compares two revisions of a CustomResourceDefinition, and says which
// resources a difference affects. It is pure.
package crd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Kind is a kind of Difference.
type Kind string

// The kinds of Difference.
const (
	VersionRemoved Kind = "version removed"
	FieldRemoved   Kind = "removed"
	FieldRetyped   Kind = "retyped"
	FieldRequired  Kind = "required"
	// ValuesRemoved is an enum that allows less.
	ValuesRemoved Kind = "values removed"
	// ValidationChanged is any other new or changed constraint.
	ValidationChanged Kind = "validation changed"
	DefaultChanged    Kind = "default changed"
	StorageChanged    Kind = "storage version"
	VersionAdded      Kind = "version added"
	FieldAdded        Kind = "added"
	// Relaxed is a constraint that goes, or an enum that allows more.
	Relaxed     Kind = "relaxed"
	Redescribed Kind = "description changed"
)

// Breaks reports whether a difference of this kind can make a valid resource lose data or be refused.
func (k Kind) Breaks() bool {
	return slices.Contains([]Kind{VersionRemoved, FieldRemoved, FieldRetyped, FieldRequired, ValuesRemoved}, k)
}

// Difference is one way in which a version of a CRD changes.
type Difference struct {
	Version string
	// Path is empty for the version as a whole.
	Path   Path
	Kind   Kind
	Detail string
	// affects judges a value at Path or, for FieldRequired, the object that holds it. If it is nil, any value is affected.
	affects func(value any) bool
}

// Compare returns the differences of every served version, in the order of the old CRD's versions.
func Compare(before, after object.Object) (differences []Difference) {
	old, next := servedVersions(before), servedVersions(after)
	for _, name := range before.ServedVersions() {
		if next[name] == nil {
			differences = append(differences, removedVersion(before, name))
			continue
		}
		c := &comparison{version: name}
		c.compare(nil, old[name].Map("schema", "openAPIV3Schema"), next[name].Map("schema", "openAPIV3Schema"))
		differences = append(differences, c.found...)
	}
	for _, name := range after.ServedVersions() {
		if old[name] == nil {
			differences = append(differences, Difference{Version: name, Kind: VersionAdded})
		}
	}
	if was, is := storageVersion(before), storageVersion(after); was != is {
		differences = append(differences, Difference{Version: is, Kind: StorageChanged, Detail: "it was " + was})
	}
	return differences
}

func servedVersions(definition object.Object) map[string]object.Object {
	served := map[string]object.Object{}
	for _, version := range definition.Items("spec", "versions") {
		if version["served"] == true {
			served[version.Text("name")] = version
		}
	}
	return served
}

func storageVersion(definition object.Object) string {
	for _, version := range definition.Items("spec", "versions") {
		if version["storage"] == true {
			return version.Text("name")
		}
	}
	return ""
}

// removedVersion affects every resource if any may be stored at the version, and otherwise those that were written through it.
func removedVersion(before object.Object, name string) Difference {
	removed := Difference{Version: name, Kind: VersionRemoved}
	if stored, _ := before.Field("status", "storedVersions").([]any); slices.Contains(stored, any(name)) {
		removed.Detail = "resources may still be stored at it"
		return removed
	}
	apiVersion := before.Defines().Group + "/" + name
	removed.affects = func(value any) bool {
		resource, _ := value.(map[string]any)
		return slices.ContainsFunc(object.Object(resource).Items("metadata", "managedFields"), func(entry object.Object) bool {
			return entry.APIVersion() == apiVersion
		})
	}
	return removed
}

// Affects reports whether a resource, read at the difference's version, uses what changes.
func (d Difference) Affects(resource object.Object) bool {
	path := d.Path
	if d.Kind == FieldRequired {
		path = path[:len(path)-1]
	}
	return slices.ContainsFunc(path.values(map[string]any(resource)), func(value any) bool { return d.affects == nil || d.affects(value) })
}

// comparison walks the two schemas of one version.
type comparison struct {
	version string
	found   []Difference
}

func (c *comparison) add(at Path, kind Kind, detail string, affects func(any) bool) {
	c.found = append(c.found, Difference{Version: c.version, Path: at, Kind: kind, Detail: detail, affects: affects})
}

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

func (c *comparison) compare(at Path, before, after object.Object) {
	if was, is := typeOf(before), typeOf(after); was != is {
		c.add(at, FieldRetyped, was+" -> "+is, nil)
		return
	}
	if before.Text("description") != after.Text("description") {
		c.add(at, Redescribed, "", nil)
	}
	if was, is := before["default"], after["default"]; encode(was) != encode(is) {
		c.add(at, DefaultChanged, encode(was)+" -> "+encode(is), nil)
	}
	c.compareEnums(at, before, after)
	c.compareConstraints(at, before, after)
	c.compareRequired(at, before, after)

	old, next := children(before), children(after)
	if before[preserveUnknown] == true && after[preserveUnknown] != true && next[anyKey] == nil {
		c.add(at, FieldRemoved, "its undeclared fields are dropped", func(value any) bool {
			fields, _ := value.(map[string]any)
			return slices.ContainsFunc(slices.Collect(maps.Keys(fields)), func(name string) bool { return next[name] == nil })
		})
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		switch {
		case next[name] != nil:
			c.compare(at.child(name), old[name], next[name])
		case after[preserveUnknown] == true:
			c.add(at.child(name), FieldRemoved, "its value is kept, unchecked", nil)
		default:
			c.add(at.child(name), FieldRemoved, "", nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if old[name] == nil {
			c.add(at.child(name), FieldAdded, "", nil)
		}
	}
}

func typeOf(schema object.Object) string {
	if schema["x-kubernetes-int-or-string"] == true {
		return "integer or string"
	}
	return cmp.Or(schema.Text("type"), "any")
}

// children returns the schemas of what a value holds, by the step that leads to each.
func children(schema object.Object) map[string]object.Object {
	found := map[string]object.Object{}
	for name := range schema.Map("properties") {
		found[name] = schema.Map("properties", name)
	}
	found[anyItem], found[anyKey] = schema.Map("items"), schema.Map("additionalProperties")
	maps.DeleteFunc(found, func(_ string, child object.Object) bool { return child == nil })
	return found
}

func (c *comparison) compareRequired(at Path, before, after object.Object) {
	was, is := list(before["required"]), list(after["required"])
	for _, item := range is {
		name, _ := item.(string)
		// The server fills in a default before it validates.
		if slices.Contains(was, any(name)) || after.Field("properties", name, "default") != nil {
			continue
		}
		c.add(at.child(name), FieldRequired, "", func(holder any) bool {
			fields, isObject := holder.(map[string]any)
			return isObject && fields[name] == nil
		})
	}
	if len(without(was, is)) > 0 {
		c.add(at, Relaxed, "required", nil)
	}
}

func (c *comparison) compareEnums(at Path, before, after object.Object) {
	was, is := list(before["enum"]), list(after["enum"])
	isRefused := func(value any) bool { return len(without([]any{value}, is)) > 0 }
	switch gone := without(was, is); {
	case len(is) > 0 && len(was) == 0:
		c.add(at, ValuesRemoved, "all but "+encode(is), isRefused)
	case len(is) > 0 && len(gone) > 0:
		c.add(at, ValuesRemoved, encode(gone), isRefused)
	case len(was) != len(is):
		c.add(at, Relaxed, "enum", nil)
	}
}

// compareConstraints covers every keyword that has no comparison of its own.
func (c *comparison) compareConstraints(at Path, before, after object.Object) {
	handled := []string{"type", "x-kubernetes-int-or-string", "description", "default", "enum", "required", "properties", "items"}
	both := map[string]any{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	var changed, relaxed []string
	for _, keyword := range slices.Sorted(maps.Keys(both)) {
		was, is := constraint(before, keyword), constraint(after, keyword)
		allowsMore := keyword == "nullable" || keyword == preserveUnknown
		switch {
		case slices.Contains(handled, keyword) || object.Equal(was, is) || encode(was) == encode(is):
		case (is == nil) != allowsMore:
			relaxed = append(relaxed, keyword)
		case keyword != preserveUnknown:
			changed = append(changed, keyword)
		}
	}
	if len(changed) > 0 {
		c.add(at, ValidationChanged, strings.Join(changed, ", "), nil)
	}
	if len(relaxed) > 0 {
		c.add(at, Relaxed, strings.Join(relaxed, ", "), nil)
	}
}

// constraint is nil for an empty value, which the server does not return, and for the schema of a map's values.
func constraint(schema object.Object, keyword string) any {
	switch value := schema[keyword].(type) {
	case bool, string:
		if value == false || value == "" {
			return nil
		}
	case []any:
		if len(value) == 0 {
			return nil
		}
	case map[string]any:
		if keyword == "additionalProperties" {
			return nil
		}
	}
	return schema[keyword]
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func without(items, others []any) []any {
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		return slices.ContainsFunc(others, func(other any) bool { return object.Equal(item, other) })
	})
}

func encode(value any) string {
	if value == nil {
		return "(none)"
	}
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}
