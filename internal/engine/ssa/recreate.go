package ssa

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// recreate deletes an object and creates it again, but only once the server has accepted its replacement.
func (w *Writer) recreate(ctx context.Context, c *plan.Change, live object.Object) (result Result, _ error) {
	// The server validates and admits an object before it checks that the name is free, so a conflict is a pass.
	_, err := w.client.Create(ctx, withoutOwnPorts(c.Desired.Body, live), cluster.DryRun)
	if err != nil && !cluster.IsConflict(err) && !lacksOwnQuota(err, c) {
		return result, err
	}
	if w.mode == cluster.DryRun {
		// An apply makes the replacement, and refuses some bodies that a create accepts.
		if _, err := w.client.Apply(ctx, c.Desired.Body, w.mode); cluster.IsSchemaError(err) {
			return result, err
		}
		return Result{Reply: live}, nil
	}
	if err := w.mayRecreate(ctx, c); err != nil {
		return result, err
	}
	stranded, err := w.strandedPods(ctx, c, live)
	if err != nil {
		return result, err
	}
	if err := w.checkUnchanged(ctx, c, live); err != nil {
		return result, err
	}
	// A StatefulSet's Pods and claims stay, and its replacement adopts them.
	old := []cluster.Awaited{cluster.AwaitedOf(live)}
	if err := w.deleteAndWait(ctx, old, c.Key.Type == object.StatefulSet); err != nil {
		return result, err
	}
	if err := w.delete(ctx, stranded, false); err != nil {
		return result, err
	}
	result.Reply, err = w.client.Apply(ctx, c.Desired.Body, w.mode)
	return result, err
}

func (w *Writer) delete(ctx context.Context, objects []cluster.Awaited, orphan bool) error {
	return cluster.Each(w.client.Parallelism(), objects, func(o cluster.Awaited) error {
		return w.client.Delete(ctx, o.Ref, cluster.Removal{UID: o.UID, Orphan: orphan})
	})
}

func (w *Writer) deleteAndWait(ctx context.Context, objects []cluster.Awaited, orphan bool) error {
	if err := w.delete(ctx, objects, orphan); err != nil {
		return err
	}
	_, err := w.client.WaitGone(ctx, objects)
	return err
}

// strandedPods returns the Pods of a StatefulSet that its replacement would not adopt, and whose names it needs.
// They are deleted one by one, because to delete them along with the set could take its claims too.
func (w *Writer) strandedPods(ctx context.Context, c *plan.Change, live object.Object) (stranded []cluster.Awaited, _ error) {
	if c.Key.Type != object.StatefulSet || object.Equal(live.Field("spec", "selector"), c.Desired.Body.Field("spec", "selector")) {
		return nil, nil
	}
	pods, err := w.client.ListMeta(ctx, cluster.Query{Type: object.Pod, Namespace: c.Key.Namespace, Labels: kinds.PodSelector(live).String()})
	if err != nil {
		return nil, fmt.Errorf("%s is not recreated, as its Pods cannot be compared with its new selector: %w", c.Key, err)
	}
	selector := kinds.PodSelector(c.Desired.Body)
	for key, meta := range pods.Items {
		if owner := metav1.GetControllerOf(meta); owner != nil && string(owner.UID) == live.UID() && !selector.Matches(labels.Set(meta.Labels)) {
			stranded = append(stranded, cluster.Awaited{Ref: object.Ref{Key: key, Version: "v1"}, UID: string(meta.UID)})
		}
	}
	return stranded, nil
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
