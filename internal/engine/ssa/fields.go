package ssa

import (
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// migrateManagers gives our field manager the fields of the tool that installed an object,
// so that our next apply removes those that the source does not state.
func (w *Writer) migrateManagers(ctx context.Context, c *plan.Change, live object.Object) (object.Object, error) {
	managers := live.Inherited()
	if managers == nil || w.mode == cluster.DryRun {
		return live, nil
	}
	live, err := w.client.SetFields(ctx, c.Desired.Ref(), map[object.Pointer]any{
		"/metadata/managedFields": managers, "/metadata/resourceVersion": live.ResourceVersion(),
	})
	return live, retryIfConflict(err)
}

// leavesReplicas reports whether an autoscaler's number of replicas is to stay.
func (w *Writer) leavesReplicas(ctx context.Context, c *plan.Change, live object.Object) (bool, error) {
	wanted, have := c.Desired.Body.Value(object.Replicas), live.Value(object.Replicas)
	// A new number in the source is meant, even under an autoscaler.
	edited := wanted != nil && !c.Unconfirmed() && !object.Equal(wanted, c.LastApplied().Value(object.Replicas))
	if have == nil || object.Equal(wanted, have) || edited {
		return false, nil
	}
	if slices.Contains(w.autoscaled, c.Key) {
		return true, nil
	}
	return w.autoscalers.Scale(ctx, c.Key)
}

// keepLiveFields returns the body to apply, with the live values in the fields that are left
// to others. To omit those fields instead would delete the ones that only we own.
func keepLiveFields(c *plan.Change, live object.Object, autoscaled bool) object.Object {
	rendered, fields := c.Desired.Body, slices.Concat(c.Ignored, c.Pinned)
	if autoscaled {
		fields = append(fields, object.Replicas)
	}
	if len(fields) == 0 {
		return rendered
	}
	body, last := rendered.Clone(), c.LastApplied()
	for _, p := range fields {
		value, isLive := rendered.Counterpart(p, live)
		_, wasApplied := rendered.Counterpart(p, last)
		switch {
		case isLive:
			body.Set(p, value)
		case wasApplied && !c.Adopt && slices.Contains(c.Ignored, p):
			body.Remove(p) // Someone has removed it since we set it.
		}
	}
	body.SetMeta("resourceVersion", live.ResourceVersion())
	return body
}
