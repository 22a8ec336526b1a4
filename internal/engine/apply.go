package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// kindPatience is how long an apply waits for an operator to install a CRD.
const kindPatience = 5 * time.Minute

// Applied is a stack after an apply.
type Applied struct {
	View
	Place    Place
	Snapshot *Snapshot
	// Disruptions are those of the apply, for a plan that could not tell them.
	Disruptions map[string]Disruption
}

// run is one apply.
type run struct {
	*journal
	stack   *Stack
	prior   *Prior
	plan    *Plan
	session *session
	in      *input
	// begun is set once the intent is in the cluster.
	begun       bool
	disruptions map[string]Disruption
}

// Apply carries out a plan. prior is nil for a new stack. If it fails after it
// has recorded anything, it also returns where the stack stands.
func (e *Engine) Apply(ctx context.Context, stack *Stack, prior *Prior, plan *Plan, report *Report) (*Applied, error) {
	applied, err := e.apply(ctx, stack, prior, plan, report)
	return applied, report.clean(err)
}

func (e *Engine) apply(ctx context.Context, stack *Stack, prior *Prior, plan *Plan, report *Report) (*Applied, error) {
	in, err := e.loadStack(ctx, stack, report)
	if err != nil {
		return nil, err
	}
	s, err := e.session(stack.Context)
	if err == nil {
		err = in.config.Contexts.Check(s.Context)
	}
	if err != nil {
		return nil, err
	}
	// The lock is a write, so the cluster is checked before it, and read again under it.
	var rec *record
	if err := all(
		func() (err error) { rec, err = e.open(ctx, s, stack, prior, false); return err },
		func() error { return checkEnvironment(ctx, s, stack, false, report) },
	); err != nil {
		return nil, err
	}
	if plan.ClusterUID != "" && rec.systemUID != "" && plan.ClusterUID != rec.clusterUID {
		return nil, fmt.Errorf("%s is not the cluster that the plan was made for: plan again", s)
	}
	ctx, unlock, err := e.lock(ctx, s.Client, rec.store.Address, stack.address())
	if err != nil {
		return nil, err
	}
	defer unlock()
	if rec, err = e.open(ctx, s, stack, prior, false); err != nil {
		return nil, err
	}
	if rec.clusterUID == "" {
		rec.clusterUID = receiptIdentity + rec.receipt.ID
	}
	r := &run{
		journal: &journal{record: rec, engine: e, client: s.Client, report: report, commit: state.GitCommit(in.config.Dir)},
		stack:   stack, plan: plan, session: s, in: in, disruptions: map[string]Disruption{},
	}
	if prior != nil {
		// Drift is struck off a copy as it is repaired.
		own, snapshot := *prior, *prior.Snapshot
		snapshot.Drift = maps.Clone(snapshot.Drift)
		own.Snapshot, r.prior = &snapshot, &own
	}
	a, err := r.converge(ctx)
	if err != nil && r.begun {
		err = r.abandon(ctx, err)
	}
	return r.outcome(ctx, a, err), err
}

// converge applies layer by layer. Where a manifest needs a kind that only an
// operator of an earlier layer installs, it waits and assesses again.
func (r *run) converge(ctx context.Context) (*assessment, error) {
	undecided := r.engine.recallUndecided(r.prior)
	for {
		a, err := r.engine.newAssessment(ctx, r.in, r.stack, r.prior, r.session, r.record, false, r.report)
		if err != nil {
			return nil, err
		}
		a.undecided = slices.Clone(undecided)
		if err := r.preflight(ctx, a); err != nil {
			return nil, err
		}
		maps.Copy(r.disruptions, a.disruptions())
		if err := r.intend(ctx, a); err != nil {
			return nil, err
		}
		blocked := slices.IndexFunc(a.manifests, func(m *manifest) bool { return m.unknown != "" })
		if blocked < 0 {
			if err := r.execute(ctx, a, len(a.layers)); err != nil {
				return a, err
			}
			return a, r.finish(ctx, a)
		}
		m := a.manifests[blocked]
		if err := r.execute(ctx, a, m.layer); err != nil {
			return a, err
		}
		if err := r.awaitKind(ctx, m); err != nil {
			return a, err
		}
	}
}

func (r *run) awaitKind(ctx context.Context, m *manifest) error {
	r.progress(ctx, "manifest %s: waiting for the kind %s", m.Name, m.unserved)
	ctx, cancel := context.WithTimeout(ctx, kindPatience)
	defer cancel()
	if err := r.client.WaitServed(ctx, *m.unserved, ""); err != nil {
		return fmt.Errorf("manifest %q: %w: check the kind's spelling, and that an earlier manifest installs its CRD", m.Name, err)
	}
	return nil
}

// finish runs the stack's tests, prunes, and closes the receipt.
func (r *run) finish(ctx context.Context, a *assessment) error {
	if digest := a.settingsDigest(a.config.Tests); r.stack.Tests == AllTests && r.receipt.Tested != digest {
		for _, test := range a.probes[Everything] {
			r.progress(ctx, "running %s", test)
			if err := test.Run(ctx, r.client); err != nil {
				return err
			}
		}
		r.receipt.Tested = digest
	}
	if err := r.prune(ctx, a); err != nil {
		return err
	}
	if err := r.saveCLIStates(ctx); err != nil {
		return err
	}
	claimed := r.receipt.Claimed
	r.receipt.Unfinished, r.receipt.Claimed = false, true
	err := r.save(ctx)
	if err != nil {
		r.receipt.Unfinished, r.receipt.Claimed = true, claimed
	}
	r.engine.carryUndecided(r.prior, nil)
	return err
}

// outcome is nil if the apply failed before it recorded anything.
func (r *run) outcome(ctx context.Context, a *assessment, failure error) *Applied {
	if !r.begun {
		return nil
	}
	catalog, err := r.client.Catalog(ctx)
	if err != nil {
		return nil
	}
	place := Place{Name: r.store.Name, StateNamespace: r.store.Namespace, Context: r.stack.Context}
	applied := &Applied{Place: place, Snapshot: r.snapshot(r.client, catalog), Disruptions: r.disruptions}
	if failure == nil {
		applied.View = a.show()
		return applied
	}
	// Until the next refresh, only what was confirmed is known to exist.
	for key, entry := range r.receipt.Objects {
		if entry.UID == "" {
			applied.Snapshot.Drift[key] = ""
		}
	}
	applied.Snapshot.Sight = sightLost
	applied.View = r.view(applied.Snapshot, r.stack.Summary)
	return applied
}
