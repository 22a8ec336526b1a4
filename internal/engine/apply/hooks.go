package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/versions"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// hookRunner runs one release's hooks as Helm does: one at a time, each Job or Pod to its end.
type hookRunner struct {
	run        *Run
	releaseKey string
	hooks      []state.Hook
	// prepare, if set, writes what a hook needs before it can be created.
	prepare func(context.Context, object.Key) error
}

func (h *hookRunner) inPhase(phase render.Phase) []state.Hook {
	return slices.DeleteFunc(slices.Clone(h.hooks), func(hook state.Hook) bool { return !slices.Contains(hook.Phases, string(phase)) })
}

// runPhases runs those of the phases that the release has yet to finish.
func (h *hookRunner) runPhases(ctx context.Context, phases ...render.Phase) error {
	release := h.run.Inventory.Release(h.releaseKey)
	for _, phase := range phases {
		if !model.HasToRun(&release, phase) {
			continue
		}
		due := h.inPhase(phase)
		if err := h.runPhase(ctx, due, phase); err != nil {
			return fmt.Errorf("release %q: %s hook: %w", release.ID, phase, err)
		}
		h.run.Inventory.RecordPhase(h.releaseKey, phase)
		if len(due) == 0 {
			continue
		}
		// Saved at once, so that no later run repeats them.
		if err := h.run.Inventory.Save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (h *hookRunner) runPhase(ctx context.Context, hooks []state.Hook, phase render.Phase) (failure error) {
	var toDelete []object.Object
	for i, hook := range hooks {
		body, err := object.Parse(hook.Object)
		if err != nil {
			return err
		}
		h.run.Report.Secrets().Add(body.SecretValues(hook.Masked)...)
		subject, action := fmt.Sprintf("%s hook %s", phase, body.Key()), fmt.Sprintf("running (hook %d of %d)", i+1, len(hooks))
		failure = h.run.step(ctx, subject, action, func(ctx context.Context) error {
			return h.runHook(ssa.WithWarnings(ctx, h.run.Report, body.Key()), hook, body)
		})
		if failure == nil && hook.DeleteOnSuccess || failure != nil && hook.DeleteOnFailure {
			toDelete = append(toDelete, body)
		}
		if failure != nil {
			break
		}
	}
	// Earlier hooks, such as a ServiceAccount, stay until the later ones that use them have ended.
	for _, body := range slices.Backward(toDelete) {
		if ctx.Err() == nil {
			failure = errors.Join(failure, h.deleteHook(ctx, body))
		}
	}
	return failure
}

func (h *hookRunner) runHook(ctx context.Context, hook state.Hook, body object.Object) error {
	key, client := body.Key(), h.run.Client
	if h.prepare != nil {
		if err := h.prepare(ctx, key); err != nil {
			return err
		}
	}
	if key.Type == object.CRD {
		if held, err := h.holdsStoredVersion(ctx, body); held || err != nil {
			return err
		}
	}
	// A Job that is still there would not run again, whatever its delete policy says.
	if hook.DeleteBefore || kinds.RunsOnce(key.Type) {
		if err := h.deleteHook(ctx, body); err != nil {
			return err
		}
	}
	var reply object.Object
	err := h.run.retry(ctx, key, false, func() (err error) {
		reply, err = client.Apply(ctx, body, cluster.Commit)
		return err
	})
	switch {
	case err != nil:
		return ssa.Trim(err, hook.Masked)
	case key.Type == object.CRD:
		return h.run.Client.WaitEstablished(ctx, reply)
	case kinds.RunsOnce(key.Type):
		return client.WaitReady(ctx, []cluster.Awaited{cluster.AwaitedOf(reply)}, kinds.Completion)
	}
	return nil
}

// holdsStoredVersion reports whether a hook would take a CRD back past a stored version, and warns if so.
func (h *hookRunner) holdsStoredVersion(ctx context.Context, crd object.Object) (bool, error) {
	live, err := h.run.Client.Get(ctx, object.RefOf(crd))
	conflict := versions.Check(crd, live)
	if err != nil || conflict == nil || !conflict.IsRevert() {
		return false, err
	}
	h.run.Report.Warn(report.Held, "%s stays as it is: %s.", crd.Key(), conflict.Explain())
	return true, nil
}

// deleteHook deletes a hook's object and waits for it to go, unless deleting it could lose something.
func (h *hookRunner) deleteHook(ctx context.Context, body object.Object) error {
	ref, client := object.RefOf(body), h.run.Client
	meta, err := client.GetMeta(ctx, ref)
	if err != nil || meta == nil || !h.run.mayDeleteHook(ref.Key, meta) {
		return err
	}
	if err := client.Delete(ctx, ref, cluster.Removal{UID: string(meta.UID)}); err != nil {
		return err
	}
	_, err = client.WaitGone(ctx, []cluster.Awaited{{Ref: ref, UID: string(meta.UID)}})
	return err
}

func (r *Run) mayDeleteHook(key object.Key, meta *object.Meta) bool {
	return r.Policy.MayDeleteHook(key, meta, r.Inventory.Entry(key).UID)
}
