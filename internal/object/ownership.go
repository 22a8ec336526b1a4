package object

import (
	"maps"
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

// ownedItem is an item of a list that is merged by key.
type ownedItem struct {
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
				items = append(items, ownedItem{key, n.child(name)})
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

func isOurs(entry Object) bool {
	return entry.Text("manager") == Manager && entry.Text("operation") == "Apply" && entry.Text("subresource") == ""
}

// UpdatedByUs reports whether we own fields through an update, apart from our apply.
func (o Object) UpdatedByUs() bool {
	return slices.ContainsFunc(o.Items("metadata", "managedFields"), func(entry Object) bool {
		return entry.Text("manager") == Manager && entry.Text("operation") == "Update" && entry.Text("subresource") == ""
	})
}

// isInstaller reports whether a managed fields entry is from a tool that
// installs whole objects, and whose place a stack takes when it adopts one.
func isInstaller(entry Object) bool {
	manager := entry.Text("manager")
	switch {
	case entry.Text("subresource") != "":
		return false
	case manager == "kubectl":
		return entry.Text("operation") == "Apply"
	}
	installers := []string{Manager, "helm", "before-first-apply", "kubectl-client-side-apply", "kubectl-last-applied"}
	return slices.Contains(installers, manager) || strings.HasPrefix(manager, "terraform-provider-helm")
}

// Inherited returns the object's managed fields with those of earlier
// installers given to us, so that our next apply removes what it does not
// state. It returns nil if there is nothing to inherit.
func (o Object) Inherited() []any {
	ours := map[string]any{}
	var entries []any
	changed := false
	for _, entry := range o.Items("metadata", "managedFields") {
		// Fields recorded under another version may mean something else in this one.
		if !isInstaller(entry) || entry.APIVersion() != o.APIVersion() && !isOurs(entry) {
			entries = append(entries, map[string]any(entry))
			continue
		}
		fields := cloneMap(entry.Map("fieldsV1"))
		stringData, _ := fields["f:stringData"].(map[string]any)
		if stringData != nil {
			delete(fields, "f:stringData")
			mergeOwned(fields, map[string]any{"f:data": stringData})
		}
		changed = changed || stringData != nil || !isOurs(entry)
		mergeOwned(ours, fields)
	}
	if !changed {
		return nil
	}
	return append(entries, map[string]any{
		"manager": Manager, "operation": "Apply", "apiVersion": o.APIVersion(), "fieldsType": "FieldsV1", "fieldsV1": ours,
	})
}

func mergeOwned(into, from map[string]any) {
	for name, value := range from {
		existing, exists := into[name].(map[string]any)
		if child, ok := value.(map[string]any); ok && exists {
			mergeOwned(existing, child)
		} else {
			into[name] = value
		}
	}
}

// Leftovers returns the pointers under the pod template of what an earlier
// installer wrote to the live object o, and rendered no longer states. Only
// list items and the keys of free maps count: other fields may be defaults.
func (o Object) Leftovers(rendered Object) []Pointer {
	node := o.ownedBy(isInstaller).child("f:spec").child("f:template")
	return leftovers(PodTemplate, node, rendered.Field("spec", "template"))
}

func leftovers(at Pointer, node owned, rendered any) (found []Pointer) {
	list, _ := rendered.([]any)
	for _, item := range node.items() {
		i := slices.IndexFunc(list, item.matches)
		if i < 0 {
			return []Pointer{at}
		}
		found = append(found, leftovers(at.Index(i), item.node, list[i])...)
	}
	names := map[string]bool{}
	for _, fields := range node {
		for name := range fields {
			if name, ok := strings.CutPrefix(name, "f:"); ok {
				names[name] = true
			}
		}
	}
	fields, _ := rendered.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if fields[name] == nil && neverDefaulted(at, name) {
			found = append(found, at.Child(name))
		} else {
			found = append(found, leftovers(at.Child(name), node.child("f:"+name), fields[name])...)
		}
	}
	return found
}

func neverDefaulted(parent Pointer, name string) bool {
	holder := string(parent[strings.LastIndexByte(string(parent), '/')+1:])
	return slices.Contains([]string{"labels", "annotations", "limits", "requests"}, holder) || slices.Contains([]string{
		"args", "command", "envFrom", "nodeSelector", "tolerations", "affinity", "livenessProbe", "readinessProbe",
		"startupProbe", "lifecycle", "serviceAccountName", "priorityClassName", "runAsUser", "runAsNonRoot", "capabilities",
	}, name)
}
