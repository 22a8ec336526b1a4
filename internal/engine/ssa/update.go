package ssa

import (
	"context"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// A server-side apply keeps defaults and other managers' fields, even where the plan showed them go or they contradict
// the change: a rollingUpdate under a new strategy, a value beside a valueFrom. An update makes the whole change
// without them in one request, so that Pods restart once and a dry run can try it.

// maxUpdates is how often the server may name further contradictions.
const maxUpdates = 5

// merge works out what the live object should become.
func merge(c *plan.Change, body, live object.Object) object.Merged {
	body = kinds.WithoutNulls(body)
	// The plan has found no change in the immutable fields, so whatever is in them stays.
	keep := slices.Concat(kinds.ImmutableFields(live), c.Ignored)
	if c.Entry != nil {
		keep = append(keep, c.Entry.Ignored...)
	}
	merged := object.Merge{Body: body, Live: live, Before: c.ShownBefore(), Adopting: c.TakesOver(), Keep: keep}.Result()
	merged.NeedsUpdate = kinds.DropStaleDefaults(merged.Object, body, live) || merged.NeedsUpdate
	return merged
}

// updateThenApply updates the live object to its merged form, and then applies body so that we own what it states.
// refusal is the server's answer to a plain apply, if one was tried.
func (w *Writer) updateThenApply(ctx context.Context, body, live, merged object.Object, refusal error) (object.Object, error) {
	updated, err := w.update(ctx, body, live, merged, refusal)
	switch {
	case cluster.IsInvalid(err) && cluster.IsInvalid(refusal):
		return nil, refusal
	case err != nil:
		return nil, retryIfConflict(err)
	}
	body = body.Clone()
	body.Remove("/metadata/resourceVersion")
	if w.mode == cluster.DryRun {
		// The update was not stored, so of the apply only the form of its body can be checked.
		if _, err := w.client.Apply(ctx, body, w.mode); cluster.IsSchemaError(err) {
			return nil, err
		}
		return updated, nil
	}
	if updated.UpdatedByUs() {
		if _, err := w.client.SetFields(ctx, object.RefOf(body), map[object.Pointer]any{
			"/metadata/managedFields": updated.WithoutOurUpdate(body), "/metadata/resourceVersion": updated.ResourceVersion(),
		}); err != nil {
			return nil, retryIfConflict(err)
		}
	}
	reply, err := w.client.Apply(ctx, body, w.mode)
	if cluster.IsUnmergeable(err) {
		// The update has made the object what was planned. While it has such a list, the server records no owners.
		return updated, nil
	}
	return reply, err
}

// update sends a merged object, and drops from it what the server refuses beside body.
func (w *Writer) update(ctx context.Context, body, live, merged object.Object, refusal error) (updated object.Object, err error) {
	// The indexes in the apply's refusal are of no use, as its merge may have had list items in another order.
	refused := slices.DeleteFunc(cluster.InvalidFields(refusal), func(field string) bool { return strings.Contains(field, "[") })
	for range maxUpdates {
		sent := merged.JSON()
		for _, field := range refused {
			dropRejectedField(merged, body, field)
		}
		if err != nil && merged.JSON() == sent {
			break
		}
		if updated, err = w.client.Update(ctx, merged, w.mode); cluster.IsUnauthorised(err) {
			updated, err = w.client.Replace(ctx, live, merged, w.mode)
		}
		if refused = cluster.InvalidFields(err); len(refused) == 0 {
			break
		}
	}
	return updated, err
}

// dropRejectedField removes a rejected field that body does not state. If body does state it, the fault lies
// beside it, so the nearest enclosing part of its list that differs from body's is replaced by that.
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
		if value, stated := candidate.Counterpart(at, body.Clone()); stated && !object.Equal(value, candidate.Value(at)) {
			candidate.Set(at, value)
			return
		}
	}
}
