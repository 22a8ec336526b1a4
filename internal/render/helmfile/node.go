package helmfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// node is a YAML value that knows where it was written. Layering works on
// nodes, so a fault in a merged release still names its own file and line.
// Nil reads as null.
type node struct {
	// at is the line of the value's key, where it has one.
	at     spec.Position
	scalar any
	// written is a scalar's text before it was given a type.
	written string
	// bare marks text that has no quotes.
	bare bool
	// items is not nil in a list, and fields in a map.
	items  []*node
	fields map[string]*node
}

func textNode(at spec.Position, text string) *node { return &node{at: at, scalar: text, written: text} }

func (n *node) isMap() bool    { return n != nil && n.fields != nil }
func (n *node) isList() bool   { return n != nil && n.items != nil }
func (n *node) isScalar() bool { return n != nil && n.scalar != nil }
func (n *node) isNull() bool   { return !n.isMap() && !n.isList() && !n.isScalar() }

// isEmpty reports whether a key with this value asks for nothing.
func (n *node) isEmpty() bool {
	if n == nil {
		return true
	}
	hasEntries := len(n.items) > 0 || len(n.fields) > 0
	return !hasEntries && (n.text() == "" || n.scalar == false)
}

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

func (n *node) keys() []string {
	if n == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(n.fields))
}

// list returns the entries that are not null. A scalar is a list of itself.
func (n *node) list() []*node {
	if n.isScalar() {
		return []*node{n}
	}
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.items), (*node).isNull)
}

func (n *node) text() string {
	if !n.isScalar() {
		return ""
	}
	return n.written
}

func (n *node) texts() (texts []string) {
	for _, item := range n.list() {
		texts = append(texts, item.text())
	}
	return texts
}

func (n *node) flag(fallback bool) bool {
	if value, ok := parseFlag(n.text()); ok {
		return value
	}
	return fallback
}

func parseFlag(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "y":
		return true, true
	case "false", "no", "off", "n":
		return false, true
	}
	return false, false
}

// or returns the first of two nodes that is not null.
func (n *node) or(other *node) *node {
	if n.isNull() {
		return other
	}
	return n
}

// value returns a fresh copy as plain maps, lists and scalars.
func (n *node) value() any {
	switch {
	case n.isMap():
		fields := make(map[string]any, len(n.fields))
		for key, field := range n.fields {
			fields[key] = field.value()
		}
		return fields
	case n.isList():
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.value()
		}
		return items
	case n.isScalar():
		return n.scalar
	}
	return nil
}

// without returns a map less some keys.
func (n *node) without(keys ...string) *node {
	if !n.isMap() {
		return n
	}
	rest := &node{at: n.at, fields: maps.Clone(n.fields)}
	for _, key := range keys {
		delete(rest.fields, key)
	}
	return rest
}

// with returns a map with one key set. A node that is not a map counts as an empty one.
func (n *node) with(key string, value *node) *node {
	changed := &node{fields: map[string]*node{}}
	if n.isMap() {
		changed = n.without()
	}
	changed.fields[key] = value
	return changed
}

// listRule says what an overlay does with two lists.
type listRule bool

const (
	appendLists  listRule = true
	replaceLists listRule = false
)

// overlay returns over laid on under, and changes neither.
func overlay(under, over *node, lists listRule) *node {
	isEmptyList := over.isList() && len(over.items) == 0
	switch {
	case over.isNull(), isEmptyList && under.isList():
		return under
	case over.isList() && under.isList() && lists == appendLists:
		return &node{at: over.at, items: slices.Concat(under.items, over.items)}
	case over.isMap() && under.isMap():
		merged := &node{at: over.at, fields: maps.Clone(under.fields)}
		for key, field := range over.fields {
			merged.fields[key] = overlay(under.fields[key], field, lists)
		}
		return merged
	}
	return over
}
