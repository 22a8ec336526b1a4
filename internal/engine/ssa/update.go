package ssa

import (
	"context"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// A server-side apply keeps defaults and other managers' fields, even where they
// contradict the change: a rollingUpdate under a new strategy, a value beside a
// valueFrom. An update can make the change without them.

// maxUpdates is how often the server may name further contradictions.
const maxUpdates = 5

// fallBackToUpdate updates the live object to body, and drops only what the server refuses beside it.
func (w *Writer) fallBackToUpdate(ctx context.Context, body, live object.Object, refusal error) (updated object.Object, err error) {
	candidate := overlay(live.Clone(), body.Clone())
	// The indexes in the apply's refusal are of no use, as its merge may have had list items in another order.
	refused := slices.DeleteFunc(cluster.InvalidFields(refusal), func(field string) bool { return strings.Contains(field, "[") })
	for range maxUpdates {
		sent := candidate.JSON()
		for _, field := range refused {
			dropRejectedField(candidate, body, field)
		}
		if err != nil && candidate.JSON() == sent {
			break
		}
		updated, err = w.client.Update(ctx, candidate, w.mode)
		if refused = cluster.InvalidFields(err); len(refused) == 0 {
			break
		}
	}
	return updated, err
}

// dropRejectedField removes a rejected field that body does not state. If body does state it, the fault lies
// beside it, so the nearest enclosing part of its list is replaced by body's.
func dropRejectedField(candidate, body object.Object, field string) {
	pointer := strings.NewReplacer(".", "/", "[", "/", "]", "").Replace
	at := object.Pointer("/" + pointer(field))
	if field == "" || slices.ContainsFunc(kinds.ImmutableFields(candidate), at.Within) {
		return
	}
	_, stated := candidate.Counterpart(at, body)
	isListItem := strings.HasSuffix(field, "]")
	if !stated && !isListItem && candidate.Value(at) != nil {
		candidate.Remove(at)
		return
	}
	list, _, inList := strings.Cut(field, "[")
	for inList && at != object.Pointer("/"+pointer(list)) {
		at = at[:strings.LastIndexByte(string(at), '/')]
		if value, stated := candidate.Counterpart(at, body.Clone()); stated {
			candidate.Set(at, value)
			return
		}
	}
}

// overlay merges maps and lists of named items, and replaces everything else.
func overlay(under, over object.Object) object.Object {
	for name, value := range over {
		have, items := under.Items(name), over.Items(name)
		switch {
		case over.Map(name) != nil && under.Map(name) != nil:
			overlay(under.Map(name), over.Map(name))
		case allNamed(have) && allNamed(items):
			under[name] = overlayItems(have, items)
		case value != nil:
			under[name] = value
		}
	}
	return under
}

func allNamed(items []object.Object) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(item object.Object) bool { return item.Text("name") == "" })
}

// overlayItems pairs items by name, each once: a volume may be mounted twice.
func overlayItems(under, over []object.Object) (merged []any) {
	for _, item := range under {
		if i := slices.IndexFunc(over, func(other object.Object) bool { return other.Text("name") == item.Text("name") }); i >= 0 {
			overlay(item, over[i])
			over = slices.Delete(over, i, i+1)
		}
		merged = append(merged, map[string]any(item))
	}
	for _, item := range over {
		merged = append(merged, map[string]any(item))
	}
	return merged
}
