package ssa

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// recreate deletes an object and creates it again, but only once the server has accepted its replacement.
func (w *Writer) recreate(ctx context.Context, c *plan.Change, live object.Object) (object.Object, error) {
	// The server validates and admits an object before it checks that the name is free, so a conflict is a pass.
	_, err := w.client.Create(ctx, withoutOwnPorts(c.Desired.Body, live), cluster.DryRun)
	if err != nil && !cluster.IsConflict(err) && !lacksOwnQuota(err, c) {
		return nil, err
	}
	if w.mode == cluster.DryRun {
		return live, nil
	}
	if err := w.mayRecreate(ctx, c); err != nil {
		return nil, err
	}
	if err := w.checkUnchanged(ctx, c, live); err != nil {
		return nil, err
	}
	// A StatefulSet's Pods and claims stay, and its replacement adopts them.
	removal := cluster.Removal{UID: live.UID(), Orphan: c.Key.Type == object.StatefulSet}
	if err := w.client.Delete(ctx, c.Desired.Ref(), removal); err != nil {
		return nil, err
	}
	if _, err := w.client.WaitGone(ctx, []cluster.Awaited{cluster.AwaitedOf(live)}); err != nil {
		return nil, err
	}
	return w.client.Apply(ctx, c.Desired.Body, w.mode)
}

// checkUnchanged refuses to delete an object that is no longer as the guards judged it.
func (w *Writer) checkUnchanged(ctx context.Context, c *plan.Change, live object.Object) error {
	meta, err := w.client.GetMeta(ctx, c.Desired.Ref())
	switch {
	case meta == nil:
		return err
	case string(meta.UID) != cmp.Or(c.Live.UID(), live.UID()):
		return fmt.Errorf("%s is not recreated, as someone has replaced it during the apply: plan again", c.Key)
	case object.HasKeepPolicy(meta):
		return fmt.Errorf("%s is not recreated, as it now has the annotation %s: keep", c.Key, object.KeepAnnotation)
	}
	return nil
}

// withoutOwnPorts leaves out the node ports that the old Service is about to
// give up. The server would refuse those before it validates anything else.
func withoutOwnPorts(body, live object.Object) object.Object {
	if body.Key().Type != object.Service {
		return body
	}
	ports := func(o object.Object) []object.Pointer {
		return append(o.Expand("/spec/ports/*/nodePort"), o.Expand("/spec/healthCheckNodePort")...)
	}
	body = body.Clone()
	for _, wanted := range ports(body) {
		if slices.ContainsFunc(ports(live), func(held object.Pointer) bool { return object.Equal(body.Value(wanted), live.Value(held)) }) {
			body.Remove(wanted)
		}
	}
	return body
}

// lacksOwnQuota reports whether a valid Job or Pod was refused for a quota that the old one still counts against.
func lacksOwnQuota(err error, c *plan.Change) bool {
	return kinds.RunsOnce(c.Key.Type) && cluster.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}
