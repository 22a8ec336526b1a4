package apply

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/probe"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// kindTimeout is how long an apply waits for an operator to install a CRD.
const kindTimeout = 5 * time.Minute

// Work is a ChangeSet whose intent is recorded, with what else its apply needs.
type Work struct {
	Changes *plan.ChangeSet
	// Approved is the plan that the user saw.
	Approved *plan.Plan
	// Others is what the other stacks record, as read after the intent was saved.
	Others *plan.OtherStacks
	// Tests is by manifest. Those of the whole stack are under desired.Everything.
	Tests map[string][]probe.Probe
}

// Execution carries out one Work.
type Execution struct {
	run     *Run
	work    Work
	changes *plan.ChangeSet
	stack   *plan.Stack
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

// All applies every layer, runs the stack's tests, and then prunes.
func (x *Execution) All(ctx context.Context) error {
	if err := x.layers(ctx, len(x.changes.Desired.Input.Layers)); err != nil {
		return err
	}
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

// UntilServed applies the layers before a manifest that awaits a kind, and waits for something in them to install its CRD.
func (x *Execution) UntilServed(ctx context.Context, m *desired.Manifest) error {
	if err := x.layers(ctx, m.Layer); err != nil {
		return err
	}
	x.run.progress(ctx, "manifest %s: waiting for the kind %s", m.Name, m.MissingKind)
	ctx, cancel := context.WithTimeout(ctx, kindTimeout)
	defer cancel()
	if err := x.run.Client.WaitServed(ctx, m.MissingKind, ""); err != nil {
		return fmt.Errorf("manifest %q: %w: check the kind's spelling, and that an earlier manifest installs its CRD", m.Name, err)
	}
	return nil
}

// layers applies the first count layers. A layer runs to its end even if one of its manifests fails.
func (x *Execution) layers(ctx context.Context, count int) error {
	for layer := range count {
		due := slices.DeleteFunc(slices.Clone(x.changes.Desired.Manifests), func(m *desired.Manifest) bool {
			return m.Layer != layer || !x.changes.Manifests[m.Name].Run
		})
		err := cluster.Each(len(due), due, func(m *desired.Manifest) error {
			return report.InManifest(m.Name, x.manifestStep(ctx, m, func(ctx context.Context) error { return x.manifest(ctx, m) }))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// manifest writes a manifest's groups one after another, waits for them, and runs its tests.
func (x *Execution) manifest(ctx context.Context, m *desired.Manifest) error {
	for _, g := range m.Groups {
		if err := x.group(ctx, g); err != nil {
			return err
		}
	}
	if x.waitsFor(m) {
		if err := x.wait(ctx, m.Wait, m.Groups...); err != nil {
			return err
		}
	}
	if err := x.testManifest(ctx, m); err != nil {
		return err
	}
	x.run.Inventory.RecordSettled(m.Name, x.changes.Manifests[m.Name].Settings)
	return nil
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
	if x.stack.Tests == plan.NoTests {
		return nil
	}
	return x.run.runTests(ctx, "manifest "+m.Name+": ", x.work.Tests[m.Name])
}

// testStack runs spec.tests, unless they have passed since anything last changed.
func (x *Execution) testStack(ctx context.Context) error {
	in := x.changes.Desired.Input
	digest := in.SettingsDigest(in.Config.Tests)
	if x.stack.Tests != plan.AllTests || x.run.Inventory.Records().Receipt.Tested == digest {
		return nil
	}
	if err := x.run.runTests(ctx, "", x.work.Tests[desired.Everything]); err != nil {
		return err
	}
	x.run.Inventory.RecordTested(digest)
	return nil
}
