package engine

import (
	"context"
	"errors"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/emptyplan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// planner does the reading that package plan cannot: it renders a stack, and fetches what
// the decisions need. A plan and an apply both use it, so they decide in the same way.
type planner struct {
	engine  *Engine
	stack   *Stack
	input   *desired.Input
	report  *Report
	purpose desired.Purpose
	// prior is nil for a new stack.
	prior *Prior
	// session and inventory are set if the cluster can be looked at.
	session   *session
	inventory *inventory.Inventory
	// emptyPlans is set by recall, if the plan can use it.
	emptyPlans *emptyplan.Cache
}

// decide renders the stack, and compares it with its records and its cluster. It writes nothing.
func (p *planner) decide(ctx context.Context, basis *plan.Basis, view desired.ClusterView) (*plan.ChangeSet, error) {
	rendered, releases, err := p.render(ctx, basis, view)
	if err != nil {
		return nil, err
	}
	draft := plan.NewDraft(basis, rendered, releases)
	facts, err := p.fetch(ctx, draft.Needs())
	if err != nil {
		return nil, err
	}
	changes, err := draft.Decide(facts)
	p.report.Add(changes.Warnings...)
	return changes, err
}

// client is nil if the cluster cannot be looked at.
func (p *planner) client() *cluster.Client {
	if p.session == nil {
		return nil
	}
	return p.session.client
}

// open reads the stack's records where they are now, which in a rename is under its old name.
func (p *planner) open(ctx context.Context, client *cluster.Client) (*inventory.Inventory, error) {
	place := p.stack.Place
	if p.prior != nil {
		place = p.prior.Place
	}
	return inventory.Open(ctx, client, place, p.prior, p.report)
}

// checkOwner refuses records, or a new name, that are not this stack's to use.
func (p *planner) checkOwner(ctx context.Context, inv *inventory.Inventory) error {
	if err := inv.CheckOwner(p.prior); err != nil {
		return err
	}
	return inv.CheckRename(ctx, p.stack.Place.Address())
}

// basis gathers what the render is compared with, and what charts may see.
func (p *planner) basis(ctx context.Context) (basis *plan.Basis, view desired.ClusterView, err error) {
	basis = &plan.Basis{
		Stack: p.stack, Prior: p.prior, Applying: p.purpose == desired.ForApply,
		Access: plan.Blind, Records: model.NoRecords(p.stack.Place), Planned: &Snapshot{},
	}
	if p.prior != nil {
		basis.Planned, basis.Undecided = p.prior.Snapshot, p.engine.notes.Undecided(notesOf(p.prior))
	}
	basis.Current = &model.Observation{Snapshot: basis.Planned}
	view = desired.ClusterView{Purpose: p.purpose, Owners: p.prior.Owners()}
	if p.session == nil {
		return basis, view, nil
	}
	if basis.Catalog, err = p.client().Catalog(ctx); err != nil {
		return nil, view, err
	}
	view.Catalog, view.Reader = basis.Catalog, &chartReader{client: p.client()}
	if p.purpose == desired.ForReplace {
		// What is in the cluster now will be gone by Terraform's second plan, so the first must not use it.
		basis.Access, basis.Records.ClusterUID = plan.Replacing, p.inventory.SystemUID()
		return basis, view, nil
	}
	basis.Access, basis.Records, basis.ChangingTypes = plan.Connected, p.inventory.Records(), p.session.plannedTypes()
	view.SuspendedMasks = basis.SuspendedMasks()
	view.Receipt, view.Reuse = basis.Records.Receipt, p.reuse()
	// Both plans use what the refresh saw, if it saw anything. The apply looks again.
	if basis.Applying || !basis.WasRefreshed() {
		if basis.Current, err = p.inventory.Observe(ctx); err != nil {
			return nil, view, err
		}
	}
	if basis.WasRefreshed() {
		view.Refreshed = basis.Planned.Capabilities
	} else {
		basis.Planned = basis.Current.Snapshot
	}
	return basis, view, nil
}

// reuse leaves out the plan of a new stack, which asks more of its charts than the apply does.
func (p *planner) reuse() render.Reuse {
	switch {
	case p.prior == nil || p.refreshedHere():
		return render.NoReuse
	case p.purpose == desired.ForApply:
		return render.TakeFromPlan
	}
	return render.KeepForApply
}

// refreshedHere reports whether this process has refreshed the stack. One that has not may be an apply.
func (p *planner) refreshedHere() bool {
	return p.prior != nil && p.engine.notes.WasRefreshed(notesOf(p.prior).Stack)
}

// render renders each release as it was last applied, and then again as an upgrade if it has changed.
func (p *planner) render(ctx context.Context, basis *plan.Basis, view desired.ClusterView) (*desired.Set, []*plan.ReleaseChange, error) {
	rendering, revisions := desired.NewRendering(p.engine.renderers, p.input, view, p.report), plan.NewRevisions(basis)
	rendered, err := rendering.Render(ctx, revisions.History)
	if p.session != nil {
		err = errors.Join(rendered.CheckContexts(p.client().Context), err)
	}
	if err != nil {
		return nil, nil, err
	}
	revisions.Compare(rendered)
	if basis.Access == plan.Connected {
		inHelm, err := p.inventory.HelmRevisions(ctx, revisions.New())
		if err != nil {
			return nil, nil, err
		}
		revisions.AdoptFromHelm(inHelm)
		inherited, err := p.inventory.InheritedValues(ctx, p.stack, revisions.New())
		if err != nil {
			return nil, nil, err
		}
		revisions.Inherit(inherited)
	}
	for again := revisions.Revise(); len(again) > 0; again = revisions.Revise() {
		if rendered, err = rendering.RenderAgain(ctx, again); err != nil {
			return nil, nil, err
		}
		revisions.Compare(rendered)
	}
	rendering.WarnOfUnreadVars()
	releases, err := revisions.Finish()
	return rendered, releases, err
}
