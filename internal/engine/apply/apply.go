package apply

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/probe"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Work is a ChangeSet whose intent is recorded, with what else its apply needs.
type Work struct {
	Changes *plan.ChangeSet
	// Approved is the plan that the user saw.
	Approved *model.Plan
	// Others is what the other stacks record, as read after the intent was saved.
	Others *guard.OtherStacks
	// Tests is by manifest. Those of the whole stack are under desired.Everything.
	Tests map[string][]probe.Probe
	// Baseline and Outcomes last for the whole apply, which is more than one Work if a manifest awaits a kind.
	Baseline *inventory.Baseline
	Outcomes *Outcomes
}

// Execution carries out one Work.
type Execution struct {
	run     *Run
	work    Work
	changes *plan.ChangeSet
	stack   *model.Stack
	writer  *ssa.Writer
	writes  map[object.Key]*write
	// started counts the manifests that have begun.
	started atomic.Int64
}

// Start returns an Execution that has done nothing yet.
func (r *Run) Start(work Work) *Execution {
	x := &Execution{run: r, work: work, changes: work.Changes, stack: work.Changes.Basis.Stack, writes: map[object.Key]*write{}}
	x.writer = ssa.NewWriter(r.Client, work.Changes, work.Others, x.mayRecreate)
	for _, c := range work.Changes.Writes {
		x.writes[c.Key] = &write{change: c}
	}
	return x
}

// TestAndPrune runs the stack's tests, and then prunes. Every manifest has to be complete.
func (x *Execution) TestAndPrune(ctx context.Context) error {
	if err := x.testStack(ctx); err != nil {
		return err
	}
	prune, vanished := x.changes.Prune(x.run.Inventory.Records().Receipt, x.work.Approved)
	x.run.Inventory.Forget(vanished...)
	if prune.IsEmpty() {
		return nil
	}
	return x.run.Prune(ctx, prune)
}

// manifest writes a manifest's groups one after another, waits for them, and runs its tests.
func (x *Execution) manifest(ctx context.Context, m *desired.Manifest) (err error) {
	verify := func(ctx context.Context) error { return x.verify(ctx, m) }
	if x.rollsBackManifest(m) {
		err = x.updateOrRollBack(ctx, "the update", m.Groups, verify)
	} else if err = x.groups(ctx, m); err == nil {
		err = verify(ctx)
	}
	if err == nil {
		x.run.Inventory.RecordSettled(m.Name, x.changes.Manifests[m.Name].Settings)
	}
	return err
}

// groups applies the groups of a manifest that is not rolled back as a whole.
func (x *Execution) groups(ctx context.Context, m *desired.Manifest) (err error) {
	for _, g := range m.Groups {
		if x.rollsBackRelease(g) {
			// Such a release has a wait of its own, so nothing is left to verify.
			err = x.updateOrRollBack(ctx, fmt.Sprintf("release %q", g.ReleaseID()), []*desired.Group{g}, func(context.Context) error { return nil })
		} else {
			err = x.group(ctx, g)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// verify waits for a manifest that has been written, and runs its tests.
func (x *Execution) verify(ctx context.Context, m *desired.Manifest) error {
	if x.waitsFor(m) {
		if err := x.wait(ctx, m.Wait, m.Groups...); err != nil {
			return err
		}
	}
	return x.testManifest(ctx, m)
}

// group writes a release, or a plain manifest, stage by stage. Pre hooks run once its Namespaces and CRDs exist.
func (x *Execution) group(ctx context.Context, g *desired.Group) error {
	hooks := x.hooksOf(g)
	if err := x.stage(ctx, g, kinds.Definitions); err != nil {
		return err
	}
	if err := hooks.runPhases(ctx, render.PreInstall, render.PreUpgrade); err != nil {
		return err
	}
	for stage := kinds.Definitions + 1; stage < kinds.StageCount; stage++ {
		if err := x.stage(ctx, g, stage); err != nil {
			return err
		}
	}
	// Saved at once, so that a run that is killed later does not start these Jobs again.
	if slices.ContainsFunc(g.Objects, func(o *desired.Object) bool { return kinds.RunsOnce(o.Key.Type) && x.writes[o.Key] != nil }) {
		if err := x.run.Inventory.Save(ctx); err != nil {
			return err
		}
	}
	if g.Release == nil {
		return nil
	}
	// As under helm --wait, post hooks find their release ready.
	hasPostHooks := len(hooks.inPhase(render.PostInstall))+len(hooks.inPhase(render.PostUpgrade)) > 0
	if g.Release.Wait > 0 || hasPostHooks && x.waitsFor(g.Manifest) {
		if err := x.wait(ctx, max(g.Release.Wait, g.Manifest.Wait), g); err != nil {
			return err
		}
	}
	return hooks.runPhases(ctx, render.PostInstall, render.PostUpgrade)
}

// hooksOf returns the due hooks of a group. One that is not a release has none.
func (x *Execution) hooksOf(g *desired.Group) *hookRunner {
	runner := &hookRunner{run: x.run}
	if release := x.changes.ReleaseOf(g); release != nil {
		runner.releaseKey = release.Next.Key()
		runner.prepare = func(ctx context.Context, key object.Key) error { return x.writeDefinitions(ctx, key, g.Manifest) }
		for _, hook := range release.DueHooks() {
			runner.hooks = append(runner.hooks, plan.RecordHook(hook))
		}
	}
	return runner
}

func (x *Execution) testManifest(ctx context.Context, m *desired.Manifest) error {
	if x.stack.Tests == model.NoTests {
		return nil
	}
	return x.run.runTests(ctx, "manifest "+m.Name+": ", x.work.Tests[m.Name])
}

// testStack runs spec.tests, unless they have passed since anything last changed.
func (x *Execution) testStack(ctx context.Context) error {
	in := x.changes.Desired.Input
	digest := in.SettingsDigest(in.Config.Tests)
	if x.stack.Tests != model.AllTests || x.run.Inventory.Records().Receipt.Tested == digest {
		return nil
	}
	if err := x.run.runTests(ctx, "", x.work.Tests[desired.Everything]); err != nil {
		return err
	}
	x.run.Inventory.RecordTested(digest)
	return nil
}
