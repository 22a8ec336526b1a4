package ssa

import (
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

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
	rendered, last := c.Desired.Body, c.LastApplied()
	fields := slices.Concat(writableParts(c.Ignored, rendered), c.Pinned)
	if autoscaled {
		fields = append(fields, object.Replicas)
	}
	body := kinds.WithRewrites(rendered, last, live)
	if len(fields) == 0 {
		return body
	}
	body = body.Clone()
	for _, p := range fields {
		value, isLive := rendered.Counterpart(p, live)
		_, wasApplied := rendered.Counterpart(p, last)
		switch {
		case isLive:
			body.Set(p, value)
		case wasApplied && !c.Adopt && slices.ContainsFunc(c.Ignored, p.Within):
			body.Remove(p) // Someone has removed it since we set it.
		}
	}
	body.DropServerMetadata()
	body.SetMeta("resourceVersion", live.ResourceVersion())
	return body
}

// writableParts replaces the whole of metadata, most of which is the server's, with the parts that the source states.
func writableParts(ignored []object.Pointer, rendered object.Object) []object.Pointer {
	i := slices.Index(ignored, "/metadata")
	if i < 0 {
		return ignored
	}
	stated := slices.Concat(rendered.Expand("/metadata/labels/*"), rendered.Expand("/metadata/annotations/*"), rendered.Expand("/metadata/finalizers"))
	return slices.Concat(ignored[:i], stated, ignored[i+1:])
}
