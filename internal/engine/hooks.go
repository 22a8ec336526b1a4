package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// hookRunner runs Helm hooks as Helm does: one at a time, each Job or Pod to its end.
type hookRunner struct {
	*journal
	policy Policy
	// before, if set, readies what a hook needs.
	before func(context.Context, object.Key) error
}

func inPhase(hook state.Hook, phase render.Phase) bool {
	return slices.Contains(hook.Phases, string(phase))
}

// runsDeleteHooks is false for a release that never got past its pre-install hooks.
func runsDeleteHooks(release *state.Release, noHooks bool) bool {
	return !noHooks && len(release.DeleteHooks) > 0 && !slices.Contains(release.Todo, string(render.PreInstall))
}

// phases runs those of the phases that the release has yet to finish. release may be nil.
func (h hookRunner) phases(ctx context.Context, release *state.Release, hooks []state.Hook, phases ...render.Phase) error {
	for _, phase := range phases {
		if release == nil || !slices.Contains(release.Todo, string(phase)) {
			continue
		}
		due := slices.DeleteFunc(slices.Clone(hooks), func(hook state.Hook) bool { return !inPhase(hook, phase) })
		if err := h.phase(ctx, due, phase); err != nil {
			return fmt.Errorf("release %q: %s hook: %w", release.ID, phase, err)
		}
		h.edit(func() {
			release.Todo = slices.DeleteFunc(slices.Clone(release.Todo), func(todo string) bool { return todo == string(phase) })
		})
		// Saved at once, so that no later run repeats them.
		if len(due) > 0 {
			if err := h.save(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h hookRunner) phase(ctx context.Context, hooks []state.Hook, phase render.Phase) (failure error) {
	var done []object.Object
	for _, hook := range hooks {
		body, err := object.Parse(hook.Object)
		if err != nil {
			return err
		}
		h.report.secrets.Add(secretValues(body, hook.Masked)...)
		h.progress(ctx, "running the %s hook %s", phase, body.Key())
		failure = h.hook(h.report.about(ctx, body.Key()), hook, body)
		if failure == nil && hook.DeleteOnSuccess || failure != nil && hook.DeleteOnFailure {
			done = append(done, body)
		}
		if failure != nil {
			break
		}
	}
	// Earlier hooks, such as a ServiceAccount, stay until the later ones that use them have ended.
	for _, body := range slices.Backward(done) {
		if ctx.Err() == nil {
			failure = errors.Join(failure, h.discard(ctx, body))
		}
	}
	return failure
}

func (h hookRunner) hook(ctx context.Context, hook state.Hook, body object.Object) error {
	key := body.Key()
	if h.before != nil {
		if err := h.before(ctx, key); err != nil {
			return err
		}
	}
	// A Job that is still there would not run again.
	if hook.DeleteBefore || key.RunsOnce() {
		if err := h.discard(ctx, body); err != nil {
			return err
		}
	}
	var reply object.Object
	err := h.persist(ctx, key, false, func() (err error) {
		reply, err = h.client.Apply(ctx, body, cluster.Commit)
		return err
	})
	switch {
	case err != nil:
		return (&desired{masked: hook.Masked}).quiet(err)
	case key.Type == object.CRD:
		return h.established(ctx, reply)
	case key.RunsOnce():
		return h.client.WaitReady(ctx, []cluster.Awaited{cluster.AwaitedOf(reply)}, cluster.Completion)
	}
	return nil
}

// discard deletes a hook's object, unless deleting it could lose something.
func (h hookRunner) discard(ctx context.Context, body object.Object) error {
	ref := cluster.RefOf(body)
	meta, err := h.client.GetMeta(ctx, ref)
	if err != nil || meta == nil || !h.disposable(ref.Key, meta) {
		return err
	}
	if err := h.client.Delete(ctx, ref, cluster.Removal{UID: string(meta.UID)}); err != nil {
		return err
	}
	_, err = h.client.WaitGone(ctx, []cluster.Awaited{{Ref: ref, UID: string(meta.UID)}})
	return err
}

// disposable reports whether a live object is only a hook's.
func (h hookRunner) disposable(key object.Key, meta *cluster.Meta) bool {
	var confirmed bool
	h.edit(func() { confirmed = h.receipt.Objects[key] != nil && h.receipt.Objects[key].UID == string(meta.UID) })
	kept := meta.Annotations[object.KeepAnnotation] == "keep" && !key.RunsOnce()
	return !confirmed && !kept && meta.Annotations["helm.sh/hook"] != "" && key.Type != object.Namespace && key.Type != object.CRD &&
		guards{Policy: h.policy}.protectedKind(key) == ""
}
