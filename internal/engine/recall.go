package engine

import (
	"context"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/emptyplan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
)

// recall repeats the stack's last empty plan if nothing has changed since. Otherwise it returns nil, and prepares for remember.
func (p *planner) recall(ctx context.Context, basis *plan.Basis, view *desired.ClusterView) *Plan {
	if !emptyplan.Suits(basis) {
		return nil
	}
	p.emptyPlans = emptyplan.Open(p.engine.cache, basis, p.input, view, p.report.Lines())
	last := p.emptyPlans.Recall(ctx, func() string {
		// The warnings of this pass are among the stored ones, or else the real render gives them.
		return desired.NewRendering(p.engine.renderers, p.input, *view, &Report{}).DigestInputs(ctx, plan.NewRevisions(basis).History)
	})
	if last == nil {
		return nil
	}
	p.engine.options.Progress(ctx, "no input has changed since the last empty plan, so no chart is rendered")
	p.report.Add(last.Warnings...)
	p.engine.noteUndecided(p.prior, nil, false, p.report)
	p.publish(last.Account)
	return &last.Plan
}

// remember stores a plan for recall, if it is empty.
func (p *planner) remember(changes *plan.ChangeSet, planned *Plan, account *Account) {
	if p.emptyPlans != nil && p.emptyPlans.CanStore(changes, planned) {
		p.emptyPlans.Store(changes, emptyplan.Outcome{Plan: *planned, Warnings: p.report.Lines(), Account: account})
	}
}
