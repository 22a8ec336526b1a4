package object

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Pointer is a JSON pointer (RFC 6901).
type Pointer string

// Pointers to fields that several packages treat specially.
const (
	// PodTemplate is where a long-running workload describes its Pods.
	PodTemplate Pointer = "/spec/template"
	// Replicas is the field that an autoscaler sets.
	Replicas Pointer = "/spec/replicas"
)

// ParsePointer checks that text names a field.
func ParsePointer(text string) (Pointer, error) {
	if !strings.HasPrefix(text, "/") || text == "/" || strings.Count(text, "~") != strings.Count(text, "~0")+strings.Count(text, "~1") {
		return "", fmt.Errorf("%q is not a JSON pointer: write it like /spec/replicas, with ~1 for a / and ~0 for a ~ inside a name", text)
	}
	return Pointer(text), nil
}

// Child returns the pointer of a field of the map at p.
func (p Pointer) Child(name string) Pointer {
	return p + "/" + Pointer(strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1"))
}

// Index returns the pointer of an item of the list at p.
func (p Pointer) Index(i int) Pointer { return p + "/" + Pointer(strconv.Itoa(i)) }

// Within reports whether p is parent or lies under it.
func (p Pointer) Within(parent Pointer) bool {
	rest, ok := strings.CutPrefix(string(p), string(parent))
	return ok && (rest == "" || rest[0] == '/')
}

func (p Pointer) steps() []string {
	steps := strings.Split(string(p), "/")[1:]
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps
}

func descend(value any, step string) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		child, ok := value[step]
		return child, ok
	case []any:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(value) {
			return value[i], true
		}
	}
	return nil, false
}

func (o Object) follow(steps []string) (value any, ok bool) {
	value, ok = map[string]any(o), true
	for _, step := range steps {
		if value, ok = descend(value, step); !ok {
			break
		}
	}
	return value, ok
}

// At returns the value at a pointer.
func (o Object) At(p Pointer) (any, bool) { return o.follow(p.steps()) }

// Value returns the value at a pointer, or nil.
func (o Object) Value(p Pointer) any {
	value, _ := o.At(p)
	return value
}

// Set stores a value at a pointer whose parent exists.
func (o Object) Set(p Pointer, value any) {
	steps := p.steps()
	last := steps[len(steps)-1]
	parent, _ := o.follow(steps[:len(steps)-1])
	switch parent := parent.(type) {
	case map[string]any:
		parent[last] = value
	case []any:
		if i, err := strconv.Atoi(last); err == nil && i >= 0 && i < len(parent) {
			parent[i] = value
		}
	}
}

// Remove deletes the map field at a pointer.
func (o Object) Remove(p Pointer) {
	steps := p.steps()
	parent, _ := o.follow(steps[:len(steps)-1])
	if fields, ok := parent.(map[string]any); ok {
		delete(fields, steps[len(steps)-1])
	}
}

// Expand returns the object's pointers that match p, in which a step of * is
// every field or item.
func (o Object) Expand(p Pointer) []Pointer {
	return expand(map[string]any(o), "", p.steps())
}

func expand(value any, at Pointer, steps []string) (found []Pointer) {
	if len(steps) == 0 {
		return []Pointer{at}
	}
	names := steps[:1]
	if steps[0] == "*" {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		names = slices.Sorted(maps.Keys(fields))
		for i := range items {
			names = append(names, strconv.Itoa(i))
		}
	}
	for _, name := range names {
		if child, ok := descend(value, name); ok {
			found = append(found, expand(child, at.Child(name), steps[1:])...)
		}
	}
	return found
}

// Counterpart returns other's value for o's field at p. List items that have
// a name are paired by it, as the two lists may be in different orders.
func (o Object) Counterpart(p Pointer, other Object) (any, bool) {
	var ours, theirs any = map[string]any(o), map[string]any(other)
	for _, step := range p.steps() {
		next, _ := descend(ours, step)
		items, isList := theirs.([]any)
		same, ok := descend(theirs, step)
		if name := itemName(next); isList && name != "" && itemName(same) != name {
			i := slices.IndexFunc(items, func(item any) bool { return itemName(item) == name })
			same, ok = descend(items, strconv.Itoa(i))
		}
		if !ok {
			return nil, false
		}
		ours, theirs = next, same
	}
	return theirs, true
}

func itemName(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// Named returns p with the names of list items in place of their indexes, so
// that it stays the same when other items come and go.
func (o Object) Named(p Pointer) (named Pointer) {
	var value any = map[string]any(o)
	for _, step := range p.steps() {
		_, isList := value.([]any)
		value, _ = descend(value, step)
		if name := itemName(value); isList && name != "" {
			step = "name=" + name
		}
		named = named.Child(step)
	}
	return named
}
