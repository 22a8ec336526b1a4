package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// A server-side apply keeps defaults and other managers' fields, even where they
// contradict the change: a rollingUpdate under a new strategy, a value beside a
// valueFrom. An update can make the change without them.

// maxRestatements is how often the server may name further contradictions.
const maxRestatements = 5

// restate updates the live object to body, and drops only what the server refuses beside it.
func (w *writer) restate(ctx context.Context, body, live object.Object, refusal error) (updated object.Object, err error) {
	candidate := overlay(live.Clone(), body.Clone())
	// The apply's merge may have had list items in another order.
	refused := slices.DeleteFunc(cluster.InvalidFields(refusal), func(field string) bool { return strings.Contains(field, "[") })
	for range maxRestatements {
		sent := candidate.JSON()
		for _, field := range refused {
			giveWay(candidate, body, field)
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

// giveWay removes a refused field that body does not state. If that is not the
// cause, the nearest part of a list around it becomes as body has it.
func giveWay(candidate, body object.Object, field string) {
	pointer := strings.NewReplacer(".", "/", "[", "/", "]", "").Replace
	at := object.Pointer("/" + pointer(field))
	if field == "" || slices.ContainsFunc(immutableFields(candidate), at.Within) {
		return
	}
	if _, stated := candidate.Counterpart(at, body); !stated && valueAt(candidate, at) != nil && !strings.HasSuffix(field, "]") {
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
	unnamed := func(item object.Object) bool { return item.Text("name") == "" }
	for name, value := range over {
		have, items := under.Items(name), over.Items(name)
		switch {
		case over.Map(name) != nil && under.Map(name) != nil:
			overlay(under.Map(name), over.Map(name))
		case len(have) > 0 && len(items) > 0 && !slices.ContainsFunc(slices.Concat(have, items), unnamed):
			under[name] = overlayItems(have, items)
		case value != nil:
			under[name] = value
		}
	}
	return under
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
