package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/state"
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
func (e *Engine) Plan(ctx context.Context, stack *Stack, prior *Prior, intent Intent, report *Report) (*Plan, error) {
	plan, err := e.plan(ctx, stack, prior, intent, report)
	return plan, report.clean(err)
}

// PlanUnknown is the plan of a stack whose files or policies are not known until apply.
func (e *Engine) PlanUnknown(prior *Prior) *Plan {
	e.carryUndecided(prior, []string{Everything})
	return &Plan{Deletions: []string{}, Blind: prior != nil}
}

func (e *Engine) plan(ctx context.Context, stack *Stack, prior *Prior, intent Intent, report *Report) (*Plan, error) {
	in, err := e.loadStack(ctx, stack, report)
	if err != nil {
		return nil, err
	}
	s, rec, err := e.openForPlan(ctx, in, stack, prior, intent, report)
	if err != nil && prior == nil && intent == Converge && e.replacesEarly(rec) {
		defer e.noteReplace(rec, false)
		intent = Replace
		s, rec, err = e.openForPlan(ctx, in, stack, prior, intent, report)
	}
	if err != nil {
		return nil, err
	}
	a, err := e.newAssessment(ctx, in, stack, prior, s, rec, true, report)
	if err != nil {
		return nil, err
	}
	a.undecided = e.recallUndecided(prior)
	if intent == Replace {
		// What is in the cluster now will be gone by the second plan.
		a.session, a.world.replacing = nil, true
	}
	if err := a.assess(ctx); err != nil {
		return nil, err
	}
	if err := a.validate(ctx, func(*manifest) bool { return true }); err != nil {
		return nil, err
	}
	e.carryUndecided(prior, a.undecided)
	a.announce()
	return a.plan(), nil
}

func (e *Engine) loadStack(ctx context.Context, stack *Stack, report *Report) (*input, error) {
	in, err := e.load(ctx, stack.Source, report)
	if in != nil {
		for name := range stack.Triggers {
			err = errors.Join(err, in.checkManifest("triggers", name, false))
		}
	}
	return in, err
}

// openForPlan returns no session if the cluster cannot be looked at yet.
func (e *Engine) openForPlan(ctx context.Context, in *input, stack *Stack, prior *Prior, intent Intent, report *Report) (*session, *record, error) {
	blank := &record{receipt: state.NewReceipt(stack.Name), vault: state.NewVault()}
	s, err := e.session(stack.Context)
	lost := intent == ConvergeIfReachable && prior.Snapshot.Sight == sightLost
	if stack.Unplaced || errors.Is(err, ErrUnknownConnection) || err != nil && lost {
		return nil, blank, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if err := in.config.Contexts.Check(s.Context); err != nil {
		return nil, nil, err
	}
	var rec *record
	err = all(
		func() (err error) {
			// During an apply, what ran before this stack may have added APIs.
			if !e.hasRefreshed(prior) {
				if _, err := s.Rediscover(ctx); err != nil {
					return err
				}
			}
			rec, err = e.open(ctx, s, stack, prior, intent == Replace)
			return err
		},
		func() error { return checkEnvironment(ctx, s, stack, true, report) },
	)
	switch {
	case lost && IsClusterAbsent(err):
		return nil, blank, nil
	case err != nil:
		return nil, rec, err
	case intent == Replace && rec.stored && !rec.receipt.Claimed:
		// Under create_before_destroy the create would resume it, and the destroy would then delete it.
		return nil, nil, fmt.Errorf("stack %q cannot be replaced, as its first apply never finished: apply or destroy it first", stack.Name)
	case intent == Replace:
		e.noteReplace(rec, true)
		blank.store, blank.clusterUID, blank.secretsHidden = rec.store, rec.systemUID, rec.secretsHidden
		return s, blank, nil
	case rec.standing == rebuilt:
		report.warn(topicRebuild, "%s has a new identity, so stack %q is applied afresh and nothing is deleted.", s, stack.Name)
	}
	return s, rec, nil
}

// open reads a stack's records where they are now, and checks that it may use them and its new name.
func (e *Engine) open(ctx context.Context, s *session, stack *Stack, prior *Prior, replacing bool) (*record, error) {
	place := stack.Place
	if prior != nil {
		place = prior.Place
	}
	rec, err := openRecord(ctx, s.Client, place, prior)
	if err != nil || replacing {
		return rec, err
	}
	if err := rec.refusal(s.Client, prior); err != nil || rec.store.Address == stack.address() {
		return rec, err
	}
	occupant, err := state.NewStore(s.Client, stack.address()).Receipt(ctx)
	if occupant != nil && occupant.ID != rec.receipt.ID {
		err = fmt.Errorf("stack %q cannot be renamed to %q: another stack has that name", rec.store.Address.String(), stack.address().String())
	}
	return rec, err
}

// plan shows the assessment.
func (a *assessment) plan() *Plan {
	blind := a.world.client == nil
	plan := &Plan{View: a.show(), Deletions: []string{}, Blind: blind && a.prior != nil}
	for _, one := range a.removals {
		if one.spared == "" {
			plan.Deletions = append(plan.Deletions, one.key.String())
		}
	}
	if a.session != nil && len(a.known()) == len(a.manifests) && len(a.ChartsPending) == 0 {
		plan.Disruptions = a.disruptions()
	}
	return plan
}

// show is the stack as it will be.
func (a *assessment) show() View {
	view := View{Objects: Objects{}, Hooks: map[string]string{}, Sources: a.sources(), Layers: a.layerNames(), ClusterUID: a.clusterUID}
	for _, one := range a.rollouts {
		addHooks(view.Hooks, one.next.Hooks, a.stack.Summary)
	}
	for _, m := range a.manifests {
		view.Objects[m.Name] = map[string]string{}
		if m.unknown != "" {
			view.Objects[m.Name] = nil
			if usesHelmfile(m.Manifest) {
				view.Hooks = nil
			}
		}
	}
	// With no record to compare with, mask versions and ignored fields cannot be told.
	blind := a.world.client == nil && a.prior != nil
	for key, c := range a.changes {
		shown := line(c.shown, a.stack.Summary)
		if blind && len(c.masked)+len(c.ignored) > 0 {
			shown = ""
		}
		view.Objects[c.manifest().Name][key.String()] = shown
	}
	return view
}

func (a *assessment) disruptions() map[string]Disruption {
	disruptions := map[string]Disruption{}
	for _, one := range a.rollouts {
		for _, hook := range one.due() {
			disruptions[hook.Key.String()] = Hook
		}
	}
	for _, release := range a.retired {
		if a.uninstalls(release) && runsDeleteHooks(release, a.stack.NoHooks) {
			for _, key := range release.DeleteHooks {
				disruptions[key.String()] = Hook
			}
		}
	}
	for _, one := range a.removals {
		if a.objects[one.key] == nil {
			disruptions[one.key.String()] = one.disruption()
		}
	}
	for key, c := range a.changes {
		if c.disruption != "" {
			disruptions[key.String()] = c.disruption
		}
	}
	return disruptions
}
