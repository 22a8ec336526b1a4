package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/apply"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Applied is a stack after an apply.
type Applied struct {
	Place    Place
	View     View
	Snapshot *Snapshot
	// Disruptions are those of the apply, for a plan that could not tell them.
	Disruptions map[string]Disruption
}

// Apply carries out an approved plan. prior is nil for a new stack. If it fails
// after it has recorded anything, it also returns where the stack stands.
func (e *Engine) Apply(ctx context.Context, stack *Stack, prior *Prior, approved *Plan, out *Report) (_ *Applied, err error) {
	var work apply.Work
	defer func() { err = work.Outcomes.AppendTo(out.Clean(err), out) }()
	source, err := e.loadStack(ctx, stack, out)
	if err != nil {
		return nil, err
	}
	p := &planner{engine: e, stack: stack, prior: prior, input: source.input, report: out, purpose: desired.ForApply}
	// Taking the lock is a write, so the cluster is checked before it, and the records are read again under it.
	if err := p.connectForApply(ctx, approved); err != nil {
		return nil, err
	}
	ctx, unlock, err := p.inventory.Lock(ctx, e.options.LeaseDuration, stack.Place.Address())
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := p.openForApply(ctx); err != nil {
		return nil, err
	}
	p.inventory.BeginApply(source.input.Config.Dir)

	applied := &Applied{Disruptions: map[string]Disruption{}}
	work = apply.Work{Approved: approved, Tests: source.tests, Baseline: p.inventory.Baseline(), Outcomes: apply.NewOutcomes(source.input)}
	err = p.converge(ctx, work, applied)
	if !p.inventory.Begun() {
		return nil, err
	}
	if err != nil {
		p.inventory.SaveProgress(ctx, err)
	}
	return p.describe(ctx, applied, err), err
}

// WasRolledBack reports whether the apply that ended with an error has tried a rollback.
func WasRolledBack(err error) bool { return apply.WasRolledBack(err) }

// converge decides, checks, records its intent, and only then writes. If a manifest needs a kind that
// only an operator of an earlier layer installs, it applies what it can, waits, and starts over.
func (p *planner) converge(ctx context.Context, work apply.Work, applied *Applied) error {
	run := p.engine.newRun(p.client(), p.inventory, p.prior, p.stack.Policy, p.stack.Source.NoHooks, p.report)
	for {
		basis, view, err := p.basis(ctx)
		if err != nil {
			return err
		}
		if work.Changes, err = p.decide(ctx, basis, view); err != nil {
			return err
		}
		if err := p.preflight(ctx, work.Changes, work.Approved); err != nil {
			return err
		}
		applied.View = work.Changes.View()
		maps.Copy(applied.Disruptions, work.Changes.Disruptions())
		if work.Others, err = p.inventory.RecordIntent(ctx, work.Changes, p.engine.options.LeaseDuration); err != nil {
			return err
		}
		execution := run.Start(work)
		if err := execution.Manifests(ctx); err != nil {
			return err
		}
		if !work.Changes.Desired.AllKnown() {
			p.prior = withoutDrift(p.prior, execution.Written())
			continue
		}
		if applied.View.Outputs, err = run.AwaitOutputs(ctx, p.stack.Outputs, work.Approved.View.Outputs); err != nil {
			return err
		}
		return p.finish(ctx, execution)
	}
}

// preflight makes every check that can be made before the first write.
func (p *planner) preflight(ctx context.Context, changes *plan.ChangeSet, approved *Plan) error {
	if err := changes.CheckVault(); err != nil {
		return err
	}
	// Terraform's second plan has just validated the manifests that it could show.
	wasUnknown := func(m *desired.Manifest) bool { return approved.View.Objects[m.Name] == nil }
	missingForUnknown, invalid := ssa.Validate(ctx, p.client(), changes, wasUnknown, p.checklist(), p.report)
	missing, err := ssa.MissingNamespaces(ctx, p.client(), changes)
	if err != nil {
		return err
	}
	return errors.Join(approved.View.CheckStill(changes.View()), invalid, changes.CheckPrerequisites(append(missingForUnknown, missing...)))
}

// finish tests and prunes, and closes the receipt.
func (p *planner) finish(ctx context.Context, execution *apply.Execution) error {
	if err := execution.TestAndPrune(ctx); err != nil {
		return err
	}
	err := p.inventory.Finish(ctx)
	if p.prior != nil {
		p.engine.noteUndecided(p.prior, nil, false, p.report)
	}
	return err
}

// connectForApply checks the context, the environment and the cluster's identity.
func (p *planner) connectForApply(ctx context.Context, approved *Plan) (err error) {
	if p.session, err = p.engine.session(p.stack.Place.Context); err != nil {
		return err
	}
	if err := p.input.Config.Contexts.Check(p.client().Context); err != nil {
		return err
	}
	if err := cluster.All(
		func() error { return p.openForApply(ctx) },
		func() error { return checkEnvironment(ctx, p.session, p.stack, false, p.report) },
	); err != nil {
		return err
	}
	canCompare := approved.View.ClusterUID != "" && p.inventory.SystemUID() != ""
	if canCompare && approved.View.ClusterUID != p.inventory.Records().ClusterUID {
		return fmt.Errorf("%s is not the cluster that the plan was made for: plan again", p.client())
	}
	return nil
}

func (p *planner) openForApply(ctx context.Context) (err error) {
	if p.inventory, err = p.open(ctx, p.client()); err != nil {
		return err
	}
	return p.checkOwner(ctx, p.inventory)
}

// withoutDrift returns a copy of prior, which may be nil, without the drift that a run has repaired.
func withoutDrift(prior *Prior, repaired []object.Key) *Prior {
	if prior == nil {
		return nil
	}
	copied, snapshot := *prior, *prior.Snapshot
	copied.Snapshot, snapshot.Drift = &snapshot, maps.Clone(snapshot.Drift)
	for _, key := range repaired {
		delete(snapshot.Drift, key)
	}
	return &copied
}

// describe completes the result of an apply that has begun. It is nil if even that cannot be done.
func (p *planner) describe(ctx context.Context, applied *Applied, failure error) *Applied {
	snapshot, err := p.inventory.Snapshot(ctx)
	if err != nil {
		return nil
	}
	records := p.inventory.Records()
	applied.Place = Place{Name: records.Address.Name, StateNamespace: records.Address.Namespace, Context: p.stack.Place.Context}
	// A later run with -refresh=false starts from this mark, and must not obey the notes of earlier plans.
	applied.Snapshot, snapshot.NotesMark = snapshot, int64(p.engine.notes.End(records.Receipt.ID))
	if failure == nil {
		return applied
	}
	// Until the next refresh, only what was confirmed is known to exist.
	for key, entry := range records.Receipt.Objects {
		if entry.UID == "" {
			snapshot.Drift[key] = ""
		}
	}
	snapshot.Status = model.RefreshFailed
	stable := applied.View.Outputs
	maps.DeleteFunc(stable, func(_ string, value OutputValue) bool { return !value.Known })
	applied.View = records.View(snapshot, p.stack.Summary)
	maps.Copy(applied.View.Outputs, stable)
	return applied
}

// newRun wires an apply or a destroy to the engine's progress and notes.
func (e *Engine) newRun(client *cluster.Client, inv *inventory.Inventory, prior *Prior, policy Policy, noHooks bool, out *Report) *apply.Run {
	receipt := inv.Records().Receipt
	return &apply.Run{
		Client: client, Inventory: inv, Report: out, Policy: policy, NoHooks: noHooks,
		Progress:          e.progressOf(receipt.Name, out),
		ExplainWaits:      e.options.ProgressFile != "",
		ExpectedTakeovers: func() map[object.Key]string { return e.expectedTakeovers(receipt.ID, prior) },
	}
}
