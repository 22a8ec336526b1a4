package object

import (
	"slices"
	"strings"
)

// Manager is our field manager, which the Tazuna CLI shares.
const Manager = "tazuna"

// owned is one node of an object's managed fields, from each manager that has it.
// The names under it tell how the server merges that field.
type owned []map[string]any

func (o Object) ownedBy(include func(entry Object) bool) (node owned) {
	for _, entry := range o.Items("metadata", "managedFields") {
		if fields := entry.Map("fieldsV1"); fields != nil && include(entry) {
			node = append(node, fields)
		}
	}
	return node
}

func (n owned) child(name string) (children owned) {
	for _, fields := range n {
		if child, ok := fields[name].(map[string]any); ok {
			children = append(children, child)
		}
	}
	return children
}

// atomic reports whether the field is owned, and only as a whole.
func (n owned) atomic() bool {
	return len(n) > 0 && !slices.ContainsFunc(n, func(fields map[string]any) bool { return len(fields) > 0 })
}

// isSet reports whether the field is a list that is merged value by value.
func (n owned) isSet() bool {
	for _, fields := range n {
		for name := range fields {
			if strings.HasPrefix(name, "v:") {
				return true
			}
		}
	}
	return false
}

// item returns the node of a live item of a list that is merged by key or by value.
func (n owned) item(live any) owned {
	for _, item := range n.items() {
		if item.statedBy(live) {
			return item.node
		}
	}
	if _, isMap := live.(map[string]any); isMap {
		return nil
	}
	return n.child("v:" + string(encode(live)))
}

// ownedItem is an item of a list that is merged by key.
type ownedItem struct {
	// name is the key as managed fields spell it.
	name string
	key  Object
	node owned
}

func (n owned) items() (items []ownedItem) {
	seen := map[string]bool{}
	for _, fields := range n {
		for name := range fields {
			text, keyed := strings.CutPrefix(name, "k:")
			if !keyed || seen[name] {
				continue
			}
			seen[name] = true
			if key, err := Parse(text); err == nil {
				items = append(items, ownedItem{name, key, n.child(name)})
			}
		}
	}
	return items
}

// matches reports whether a list item has this key. The item may leave out a
// key field that the server defaults, or hold a mask in its place.
func (i ownedItem) matches(item any) bool {
	fields, ok := item.(map[string]any)
	for name, want := range i.key {
		if have := fields[name]; have != nil && SensitiveVersion(have) == 0 && !Equal(have, want) {
			return false
		}
	}
	return ok
}

// statedBy reports whether a list item has every field of this key.
func (i ownedItem) statedBy(item any) bool {
	fields, _ := item.(map[string]any)
	for name, want := range i.key {
		if !Equal(fields[name], want) {
			return false
		}
	}
	return fields != nil
}

// defaultKeyValue is what a server fills into the key of a port. No other list of a built-in kind has a default in its key.
const defaultKeyValue = "TCP"

// beyond returns the fields of this key that a list item leaves out, and that no default explains.
func (i ownedItem) beyond(item any) (names []string) {
	fields, _ := item.(map[string]any)
	for name, value := range i.key {
		if fields[name] == nil && value != defaultKeyValue {
			names = append(names, name)
		}
	}
	return names
}

// ManagersOf returns the names of the other managers that hold a field, or a part of it.
func (o Object) ManagersOf(p Pointer) (names []string) {
	for _, entry := range o.Items("metadata", "managedFields") {
		node, value := owned{entry.Map("fieldsV1")}, any(map[string]any(o))
		for i, step := range p.steps() {
			if i > 0 && node.atomic() {
				break
			}
			_, inList := value.([]any)
			if value, _ = descend(value, step); inList {
				node = node.item(value)
			} else {
				node = node.child("f:" + step)
			}
		}
		if name := entry.Text("manager"); len(node) > 0 && name != Manager && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
