package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// writer makes one change, for real or as a dry run.
type writer struct {
	client  *cluster.Client
	mode    cluster.Mode
	scalers *scalers
	claims  *claims
	// pins has, for each object, the generated fields that keep their live values.
	pins map[object.Key][]object.Pointer
	// mayDelete has the last word before a recreate. It may be nil in a dry run.
	mayDelete func(context.Context, *change) error
}

// written is the outcome of a write.
type written struct {
	reply object.Object
	// scaled means that the replicas were left to an autoscaler.
	scaled bool
}

// errStale makes a write start over, as the live object moved under it.
var errStale = errors.New("the object keeps changing")

func (a *assessment) writer(mode cluster.Mode) *writer {
	w := &writer{client: a.session.Client, mode: mode, claims: a.claims, pins: map[object.Key][]object.Pointer{}}
	w.scalers = &scalers{client: w.client}
	for _, c := range a.changes {
		if c.Type == object.Autoscaler {
			w.scalers.rendered = append(w.scalers.rendered, scaleTarget(c.body))
		}
		if c.write {
			w.pins[c.Key] = c.pins(a.vault)
		}
	}
	return w
}

// pins returns the generated fields that keep their live values: all of them
// at adoption, and later each one for as long as it renders the same.
func (c *change) pins(vault *state.Vault) []object.Pointer {
	prints := vault.Objects[c.Key]
	return slices.DeleteFunc(slices.Clone(c.generated), func(p object.Pointer) bool {
		value := valueAt(c.body, p)
		if c.adopt {
			live, ok := c.body.Counterpart(p, c.live)
			return !ok || object.Equal(live, value)
		}
		named := c.body.Named(p)
		return !slices.Contains(prints.Pinned, named) || prints.Rendered[named] != vault.Print(value)
	})
}

func (w *writer) write(ctx context.Context, c *change) (out written, err error) {
	mayFold := w.mode == cluster.Commit && c.Type != object.Namespace
	for range 8 {
		out, err = w.attempt(ctx, c)
		// An update of ours that was cut short still owns fields, which no apply could remove.
		if err == nil && mayFold && out.reply.UpdatedByUs() {
			if _, err = w.inherit(ctx, c, out.reply); err == nil {
				mayFold, err = false, errStale
			}
		}
		if !errors.Is(err, errStale) {
			break
		}
	}
	return out, err
}

func (w *writer) attempt(ctx context.Context, c *change) (out written, err error) {
	live, err := w.liveFor(ctx, c)
	if err != nil {
		return out, err
	}
	if live == nil && c.Type == object.Namespace && w.mode == cluster.Commit {
		if out.reply, live, err = w.createNamespace(ctx, c); live == nil {
			return out, err
		}
	}
	switch {
	case live != nil && c.implied && (c.adopt || c.entry != nil && c.entry.Adopted):
		// The release only asks that its namespace exist, and its user may have no right to more.
		return written{reply: live}, nil
	case live == nil && c.Type == object.Job && c.before != "" && c.disruption == "" && !c.unconfirmed():
		// Its TTL has removed it, and what it runs has not changed.
		return out, nil
	}
	body := c.body
	if live == nil {
		out.reply, err = w.client.Apply(ctx, body, w.mode)
		if !cluster.IsInvalid(err) || c.before == "" {
			return out, err
		}
		if live, _ = w.client.Get(ctx, c.Ref); live == nil {
			return out, err
		}
		out.reply, err = w.overcome(ctx, c, body, live, err)
		return out, err
	}
	if c.RunsOnce() && (c.rerun || c.disruption == Recreate && len(transition{body: body, live: live}.unmet("/spec")) > 0) {
		out.reply, err = w.recreate(ctx, c, live)
		return out, err
	}
	if c.adopt && c.Type != object.Namespace {
		if live, err = w.inherit(ctx, c, live); err != nil {
			return out, err
		}
	}
	if body, out.scaled, err = w.cede(ctx, c, body, live); err != nil {
		return out, err
	}
	if c.Type == object.Namespace {
		body = w.claims.share(c, body, live)
	}
	out.reply, err = w.client.Apply(ctx, body, w.mode)
	switch {
	case cluster.IsConflict(err):
		err = fmt.Errorf("%w: %w", errStale, err)
	case cluster.IsInvalid(err):
		out.reply, err = w.overcome(ctx, c, body, live, err)
	}
	return out, err
}

// liveFor reads the live object if the write depends on it. It returns nil otherwise.
func (w *writer) liveFor(ctx context.Context, c *change) (object.Object, error) {
	exists := c.before != "" || c.live != nil
	scales := c.body.Field("spec", "replicas") != nil || c.entry != nil && strings.Contains(c.entry.Shown, `"replicas":`) ||
		slices.Contains(w.scalers.rendered, c.Key)
	if !exists || !c.adopt && c.Type != object.Namespace && !scales && c.disruption != Recreate && !c.RunsOnce() && len(c.ignored)+len(w.pins[c.Key]) == 0 {
		return nil, nil
	}
	return w.client.Get(ctx, c.Ref)
}

// inherit makes the fields of the tool that installed an object ours.
func (w *writer) inherit(ctx context.Context, c *change, live object.Object) (object.Object, error) {
	managers := live.Inherited()
	if managers == nil || w.mode == cluster.DryRun {
		return live, nil
	}
	live, err := w.client.SetFields(ctx, c.Ref, map[object.Pointer]any{
		"/metadata/managedFields": managers, "/metadata/resourceVersion": live.ResourceVersion(),
	})
	if cluster.IsConflict(err) {
		err = fmt.Errorf("%w: %w", errStale, err)
	}
	return live, err
}

// cede puts the live values into the fields that are left to others. To omit
// them would delete those that only we own.
func (w *writer) cede(ctx context.Context, c *change, body, live object.Object) (_ object.Object, scaled bool, err error) {
	fields := slices.Concat(c.ignored, w.pins[c.Key])
	wanted := body.Field("spec", "replicas")
	if have := live.Field("spec", "replicas"); have != nil && !object.Equal(wanted, have) && !c.setsReplicas() {
		if scaled, err = w.scalers.scale(ctx, c.Key); scaled {
			fields = append(fields, replicas)
		}
	}
	if len(fields) == 0 {
		return body, false, err
	}
	body = body.Clone()
	for _, p := range fields {
		if value, ok := c.body.Counterpart(p, live); ok {
			body.Set(p, value)
		} else if slices.Contains(c.ignored, p) && !c.adopt && c.applied(p) {
			body.Remove(p) // Someone has removed it since it was set.
		}
	}
	body.SetMeta("resourceVersion", live.ResourceVersion())
	return body, scaled, err
}

// applied reports whether the last apply had a field.
func (c *change) applied(p object.Pointer) bool {
	last, _ := object.Parse(c.entry.Shown)
	_, ok := c.body.Counterpart(p, last)
	return ok
}

// setsReplicas reports whether the source has a new number of replicas, which is meant even under an autoscaler.
func (c *change) setsReplicas() bool {
	wanted := c.body.Field("spec", "replicas")
	if c.unconfirmed() || wanted == nil {
		return false
	}
	last, _ := object.Parse(c.entry.Shown)
	return !object.Equal(wanted, last.Field("spec", "replicas"))
}

// overcome deals with an apply that the server found invalid.
func (w *writer) overcome(ctx context.Context, c *change, body, live object.Object, refusal error) (object.Object, error) {
	if c.disruption == Recreate {
		return w.recreate(ctx, c, live)
	}
	updated, err := w.restate(ctx, body, live, refusal)
	switch {
	case cluster.IsConflict(err):
		return nil, fmt.Errorf("%w: %w", errStale, err)
	case cluster.IsInvalid(err):
		return nil, refusal
	case err != nil || w.mode == cluster.DryRun:
		return updated, err
	}
	if _, err := w.inherit(ctx, c, updated); err != nil {
		return nil, err
	}
	body = body.Clone()
	body.Remove("/metadata/resourceVersion")
	return w.client.Apply(ctx, body, w.mode)
}

// recreate deletes an object only once the server has accepted its replacement.
func (w *writer) recreate(ctx context.Context, c *change, live object.Object) (object.Object, error) {
	// Validation and admission come before the check that the name is free.
	_, err := w.client.Create(ctx, withoutOwnPorts(c.body, live), cluster.DryRun)
	if err != nil && !cluster.IsConflict(err) && !lacksOwnQuota(err, c) {
		return nil, err
	}
	if w.mode == cluster.DryRun {
		return live, nil
	}
	if err := w.mayDelete(ctx, c); err != nil {
		return nil, err
	}
	if err := w.checkUnchanged(ctx, c, live); err != nil {
		return nil, err
	}
	// A StatefulSet's Pods and claims stay, and its replacement adopts them.
	if err := w.client.Delete(ctx, c.Ref, cluster.Removal{UID: live.UID(), Orphan: c.Type == object.StatefulSet}); err != nil {
		return nil, err
	}
	if _, err := w.client.WaitGone(ctx, []cluster.Awaited{cluster.AwaitedOf(live)}); err != nil {
		return nil, err
	}
	return w.client.Apply(ctx, c.body, w.mode)
}

// checkUnchanged refuses to delete an object that is no longer as the guards judged it.
func (w *writer) checkUnchanged(ctx context.Context, c *change, live object.Object) error {
	meta, err := w.client.GetMeta(ctx, c.Ref)
	switch {
	case meta == nil:
		return err
	case string(meta.UID) != cmp.Or(c.live.UID(), live.UID()):
		return fmt.Errorf("%s is not recreated, as someone has replaced it during the apply: plan again", c.Key)
	case meta.Annotations[object.KeepAnnotation] == "keep":
		return fmt.Errorf("%s is not recreated, as it now has the annotation %s: keep", c.Key, object.KeepAnnotation)
	}
	return nil
}

// withoutOwnPorts leaves out the node ports that the old Service is about to
// give up. The server would refuse those before it validates anything else.
func withoutOwnPorts(body, live object.Object) object.Object {
	if body.Key().Type != (object.Type{Kind: "Service"}) {
		return body
	}
	ports := func(o object.Object) []object.Pointer {
		return append(o.Expand("/spec/ports/*/nodePort"), o.Expand("/spec/healthCheckNodePort")...)
	}
	body = body.Clone()
	for _, wanted := range ports(body) {
		if slices.ContainsFunc(ports(live), func(held object.Pointer) bool { return object.Equal(valueAt(body, wanted), valueAt(live, held)) }) {
			body.Remove(wanted)
		}
	}
	return body
}

// lacksOwnQuota reports whether a valid Job or Pod was refused for a quota that the old one still counts against.
func lacksOwnQuota(err error, c *change) bool {
	return c.RunsOnce() && cluster.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}
