package kinds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// dropRepeats removes list items that a plain create accepts twice but
// server-side apply does not. As in a container, the last one counts.
func dropRepeats(o object.Object, spec object.Pointer) (notes []string, err error) {
	lists := []struct {
		at  object.Pointer
		key []string
	}{
		{"/containers/*/env", []string{"name"}},
		{"/initContainers/*/env", []string{"name"}},
		{"/containers/*/ports", []string{"containerPort", "protocol"}},
		{"/initContainers/*/ports", []string{"containerPort", "protocol"}},
		{"/imagePullSecrets", []string{"name"}},
		{"/hostAliases", []string{"ip"}},
	}
	for _, list := range lists {
		for _, at := range o.Expand(spec + list.at) {
			items, _ := o.Value(at).([]any)
			kept, repeated, err := withoutRepeats(items, list.key)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", at, err)
			}
			if len(repeated) > 0 {
				o.Set(at, kept)
				notes = append(notes, fmt.Sprintf("%s repeats %s; it is applied once, with its last value", at, strings.Join(repeated, ", ")))
			}
		}
	}
	return notes, nil
}

func withoutRepeats(items []any, key []string) (kept []any, repeated []string, err error) {
	if len(items) < 2 {
		return items, nil, nil
	}
	place := map[string]int{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		id := fmt.Sprint(fields[key[0]])
		if len(key) > 1 && fields[key[1]] != nil && fields[key[1]] != "TCP" {
			id += fmt.Sprint("/", fields[key[1]])
		}
		first, seen := place[id]
		if !seen {
			place[id] = len(kept)
			kept = append(kept, item)
			continue
		}
		if !slices.Contains(repeated, id) {
			repeated = append(repeated, id)
		}
		if object.Equal(kept[first], item) {
			continue
		}
		// Only an env var has a rule for which one counts, and only while nothing expands the first.
		since := object.Object{"items": append(slices.Clone(kept[first:]), item)}
		if expanded := strings.Contains(since.JSON(), "$("+id+")"); key[0] != "name" || expanded {
			return nil, nil, fmt.Errorf("%s is listed twice in different ways, and server-side apply can keep only one: remove or patch out the other", id)
		}
		// It moves to the later place, where the variables that it expands are defined.
		kept[first] = nil
		place[id] = len(kept)
		kept = append(kept, item)
	}
	return slices.DeleteFunc(kept, func(item any) bool { return item == nil }), repeated, nil
}
