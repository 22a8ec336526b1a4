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
	const last = "its last value"
	lists := []struct {
		at      object.Pointer
		key     []string
		outcome string
	}{
		{"/containers/*/env", []string{"name"}, last},
		{"/initContainers/*/env", []string{"name"}, last},
		{"/containers/*/ports", []string{"containerPort", "protocol"}, last},
		{"/initContainers/*/ports", []string{"containerPort", "protocol"}, last},
		{"/imagePullSecrets", []string{"name"}, last},
		{"/hostAliases", []string{"ip"}, "all its host names"},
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
				notes = append(notes, fmt.Sprintf("%s repeats %s; it is applied once, with %s", at, strings.Join(repeated, ", "), list.outcome))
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
		if key[0] == "ip" {
			joinHostNames(kept[first], fields)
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

// joinHostNames adds the names of a later hostAliases entry to the first one for its address.
func joinHostNames(first any, later map[string]any) {
	alias, _ := first.(map[string]any)
	names, _ := alias["hostnames"].([]any)
	more, _ := later["hostnames"].([]any)
	for _, name := range more {
		if alias != nil && !slices.ContainsFunc(names, func(have any) bool { return object.Equal(have, name) }) {
			names = append(names, name)
			alias["hostnames"] = names
		}
	}
}
