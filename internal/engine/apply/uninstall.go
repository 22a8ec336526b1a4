package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// beginUninstalls runs the pre-delete hooks of releases, side by side, from what the vault recorded.
func (p *pruner) beginUninstalls(ctx context.Context, releaseKeys []string) (uninstalls []*hookRunner, _ error) {
	if len(releaseKeys) == 0 {
		return nil, nil
	}
	if err := p.readOthers(ctx); err != nil {
		return nil, err
	}
	inv := p.run.Inventory
	wantedElsewhere := func(key object.Key) bool { return p.others.Wants(key) != "" || p.run.Policy.Keep.Match(key) }
	for _, key := range releaseKeys {
		if plan.LivesOn(inv.Records().Receipt, key, wantedElsewhere) {
			inv.DropHooks(key)
		}
		uninstalls = append(uninstalls, &hookRunner{run: p.run, releaseKey: key})
	}
	return uninstalls, cluster.Each(len(uninstalls), uninstalls, func(hooks *hookRunner) (err error) {
		if !p.runsDeleteHooks(hooks.releaseKey) {
			return nil
		}
		if hooks.hooks, err = inv.BeginUninstall(hooks.releaseKey); err != nil {
			return err
		}
		return p.runDeleteHooks(ctx, hooks, render.PreDelete)
	})
}

func (p *pruner) runsDeleteHooks(releaseKey string) bool {
	release := p.run.Inventory.Release(releaseKey)
	return model.RunsDeleteHooks(&release, p.run.NoHooks)
}

func (p *pruner) runDeleteHooks(ctx context.Context, hooks *hookRunner, phase render.Phase) error {
	switch err := hooks.runPhases(ctx, phase); {
	case cluster.IsNotFound(err):
		p.run.Report.Warn(report.LeftBehind, "A hook did not run, as its namespace is gone: %v", err)
	case err != nil:
		return fmt.Errorf("%w\nTo go on without delete hooks, apply helm_hooks = false first", err)
	}
	return nil
}

// finishUninstall runs a release's post-delete hooks, deletes what its other hooks left, and forgets it.
func (p *pruner) finishUninstall(ctx context.Context, hooks *hookRunner) error {
	if p.runsDeleteHooks(hooks.releaseKey) {
		if err := p.runDeleteHooks(ctx, hooks, render.PostDelete); err != nil {
			return err
		}
	}
	metas, err := p.run.Client.Survey(ctx, p.leftByHooks(hooks.releaseKey))
	if err != nil {
		return err
	}
	for key, meta := range metas {
		if !object.WrittenByUs(meta) || !p.run.mayDeleteHook(key, meta) {
			continue
		}
		if err := p.run.Client.Delete(ctx, object.Ref{Key: key}, cluster.Removal{UID: string(meta.UID)}); err != nil {
			return err
		}
	}
	p.run.Inventory.ForgetRelease(hooks.releaseKey)
	return nil
}

// leftByHooks returns what a release's install and upgrade hooks may have left, and nothing else uses.
func (p *pruner) leftByHooks(releaseKey string) (refs []object.Ref) {
	release := p.run.Inventory.Release(releaseKey)
	for _, key := range release.HookObjects {
		// A delete hook that has just run is left to its own policy.
		justRan := model.RunsDeleteHooks(&release, p.run.NoHooks) && slices.Contains(release.DeleteHooks, key)
		shared := p.run.Inventory.SharesHook(releaseKey, key) || p.others.Holder(key) != nil
		if !justRan && !shared && !p.run.Policy.Keep.Match(key) {
			refs = append(refs, object.Ref{Key: key})
		}
	}
	return refs
}
