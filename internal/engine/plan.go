package engine

import (
	"context"
	"errors"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa"
)

// Intent says which of Terraform's plans this is.
type Intent int

const (
	// Converge is a create or an update.
	Converge Intent = iota
	// Replace is a create that follows the destroy of what is there now.
	Replace
	// ConvergeIfReachable is Converge for a stack that can be destroyed with its cluster gone.
	ConvergeIfReachable
)

// Plan says what an apply would do. prior is nil for a new stack. It writes nothing to the cluster.
func (e *Engine) Plan(ctx context.Context, stack *Stack, prior *Prior, intent Intent, out *Report) (_ *Plan, err error) {
	defer func() { err = out.Clean(err) }()
	e.withdrawReports(stack.Place, out)
	source, err := e.loadStack(ctx, stack, out)
	if err != nil {
		return nil, err
	}
	p := &planner{engine: e, stack: stack, prior: prior, input: source.input, report: out, purpose: desired.ForPlan}
	if err := p.connect(ctx, intent); err != nil {
		return nil, err
	}
	basis, view, err := p.basis(ctx)
	if err != nil {
		return nil, err
	}
	if planned := p.recall(ctx, basis, &view); planned != nil {
		return planned, nil
	}
	changes, err := p.decide(ctx, basis, view)
	if err != nil {
		return nil, err
	}
	planned := changes.Plan()
	// Both the dry runs and the reads for the account mostly wait for the server.
	var drafted *accountDraft
	err = cluster.All(
		func() error { return p.validate(ctx, changes) },
		func() error { drafted = p.draftAccount(ctx, changes, planned); return nil },
	)
	if err != nil {
		return nil, err
	}
	p.tellLaterSteps(changes)
	if drafted != nil {
		account := p.finishAccount(drafted)
		p.remember(changes, planned, account)
		p.publish(account)
	}
	return planned, nil
}

func (p *planner) validate(ctx context.Context, changes *plan.ChangeSet) error {
	missing, err := ssa.Validate(ctx, p.client(), changes, func(*desired.Manifest) bool { return true }, p.checklist(), p.report)
	if changes.Desired.AllKnown() {
		for _, namespace := range missing {
			p.report.Warn(report.Input, "%s. The apply fails unless something creates it first.", namespace)
		}
	}
	return err
}

// PlanUnknown is the plan of a stack whose files or policies are not known until apply.
func (e *Engine) PlanUnknown(place Place, prior *Prior, out *Report) *Plan {
	e.publish(review.Unplanned(place, prior), place, false, out)
	if prior != nil {
		e.noteUndecided(prior, []string{Everything}, false, out)
	}
	return &Plan{Deletions: []string{}, Blind: prior != nil}
}

// connect opens the stack's cluster and records for a plan, unless the cluster cannot be looked at yet.
func (p *planner) connect(ctx context.Context, intent Intent) error {
	if intent == Replace {
		p.purpose = desired.ForReplace
	}
	mayBeGone := intent == ConvergeIfReachable && p.prior.Snapshot.Status == model.RefreshFailed
	s, err := p.engine.session(p.stack.Place.Context)
	switch {
	case p.stack.Unplaced || errors.Is(err, ErrUnknownConnection) || err != nil && mayBeGone:
		return nil
	case err != nil:
		return err
	}
	if err := p.input.Config.Contexts.Check(s.client.Context); err != nil {
		return err
	}
	var inv *inventory.Inventory
	err = cluster.All(
		func() (err error) { inv, err = p.openForPlan(ctx, s.client); return err },
		func() error { return checkEnvironment(ctx, s, p.stack, true, p.report) },
	)
	switch {
	case mayBeGone && IsClusterAbsent(err):
		return nil
	case err != nil:
		return err
	case inv.Records().Identity == model.RebuiltCluster:
		p.report.Warn(report.Rebuild, "%s has a new identity, so stack %q is applied afresh and nothing is deleted.", s.client, p.stack.Place.Name)
	case p.prior == nil && inv.SystemUID() == "":
		p.report.Warn(report.Unchecked, "This user may not read the Namespace kube-system, so it cannot confirm the cluster_uid that a saved plan "+
			"shows for a new stack. Make the plan as this user, or grant it `get` on that Namespace.")
	}
	p.session, p.inventory = s, inv
	return nil
}

func (p *planner) openForPlan(ctx context.Context, client *cluster.Client) (*inventory.Inventory, error) {
	// In an apply, earlier resources may have added APIs.
	if !p.refreshedHere() {
		if _, err := client.Rediscover(ctx); err != nil {
			return nil, err
		}
	}
	inv, err := p.open(ctx, client)
	switch {
	case err != nil:
		return nil, err
	case p.purpose == desired.ForReplace:
		return inv, p.engine.planReplace(inv, p.report)
	}
	err = p.checkOwner(ctx, inv)
	if err != nil && p.prior == nil && p.engine.resumesReplace(inv) {
		p.purpose, err = desired.ForReplace, nil
	}
	return inv, err
}

// tellLaterSteps passes on what the apply, and the plans of later stacks, need to know of this plan.
func (p *planner) tellLaterSteps(changes *plan.ChangeSet) {
	p.engine.leaveNotes(changes, p.report)
	if changes.Basis.Access == plan.Connected {
		p.session.notePlannedCRDs(changes)
	}
}
