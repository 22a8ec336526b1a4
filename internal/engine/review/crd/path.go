package crd

import (
	"maps"
	"slices"
	"strings"
)

// Path leads from a resource to one of its fields.
type Path []string

// The steps of a Path that stand for every item of a list, and every value of a map.
const (
	anyItem = "[]"
	anyKey  = "*"
)

// String is such as spec.ports[].name.
func (p Path) String() string { return strings.ReplaceAll(strings.Join(p, "."), "."+anyItem, anyItem) }

func (p Path) child(step string) Path { return append(slices.Clip(p), step) }

// values returns what a value holds at the path.
func (p Path) values(value any) (found []any) {
	if value == nil {
		return nil
	}
	if len(p) == 0 {
		return []any{value}
	}
	fields, _ := value.(map[string]any)
	next := []any{fields[p[0]]}
	switch p[0] {
	case anyItem:
		next = list(value)
	case anyKey:
		next = slices.Collect(maps.Values(fields))
	}
	for _, child := range next {
		found = append(found, p[1:].values(child)...)
	}
	return found
}
