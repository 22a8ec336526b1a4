package engine_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// driver calls the engine in the order that Terraform calls the provider, with
// a new Engine wherever Terraform starts a new process.
type driver struct {
	options engine.Options
	stack   *engine.Stack
	// state is nil until a create succeeds.
	state *engine.Prior
	// warnings has everything that the user was told.
	warnings strings.Builder
}

var (
	errInconsistent = errors.New("inconsistent final plan")
	errUnplanned    = errors.New("the result is not what was planned")

	errClusterUnconfirmed = errors.New("the planned cluster_uid is unknown at apply")
)

func (d *driver) hear(report *engine.Report) {
	for _, warning := range report.Warnings() {
		d.warnings.WriteString(warning.Detail + "\n")
	}
}

// refresh returns the refreshed state, which only an apply stores.
func (d *driver) refresh(ctx context.Context, e *engine.Engine, prior *engine.Prior) (_ *engine.Prior, incomplete bool, _ error) {
	if prior == nil {
		return nil, false, nil
	}
	report := &engine.Report{}
	defer d.hear(report)
	refreshed, err := e.Refresh(ctx, prior, false, report)
	if err != nil {
		return nil, false, err
	}
	if refreshed.Gone {
		return nil, false, errors.New("the state forgot the stack")
	}
	next := *prior
	next.Snapshot, err = engine.DecodeSnapshot(refreshed.Snapshot.Encode())
	if !refreshed.Stale {
		next.View = refreshed.View
	}
	return &next, refreshed.Incomplete, err
}

// plan returns a nil plan if there is no change.
func (d *driver) plan(ctx context.Context) (*engine.Prior, *engine.Plan, error) {
	e := engine.New(d.options)
	prior, incomplete, err := d.refresh(ctx, e, d.state)
	if err != nil {
		return nil, nil, err
	}
	report := &engine.Report{}
	defer d.hear(report)
	plan, err := e.Plan(ctx, d.stack, prior, engine.Converge, report)
	if err == nil && prior != nil && !incomplete && reflect.DeepEqual(plan.View, prior.View) {
		plan = nil
	}
	return prior, plan, err
}

// apply returns the state that Terraform would store.
func (d *driver) apply(ctx context.Context, prior *engine.Prior, plan *engine.Plan) (*engine.Prior, error) {
	e, report := engine.New(d.options), &engine.Report{}
	defer d.hear(report)
	final, err := e.Plan(ctx, d.stack, prior, engine.Converge, report)
	if err != nil {
		return prior, err
	}
	if plan.View.ClusterUID == "" {
		plan.View.ClusterUID = final.View.ClusterUID
	}
	// Terraform refuses this too, by design: a user who may not read kube-system cannot confirm a new stack's cluster.
	if prior == nil && plan.View.ClusterUID != "" && final.View.ClusterUID == "" {
		return nil, errClusterUnconfirmed
	}
	if !reflect.DeepEqual(plan, final) {
		return prior, fmt.Errorf("%w:\n%+v\n%+v", errInconsistent, plan, final)
	}
	applied, err := e.Apply(ctx, d.stack, prior, final, report)
	if applied == nil || err != nil && prior == nil {
		return prior, err
	}
	if err == nil && !reflect.DeepEqual(applied.View.Objects, final.View.Objects) {
		err = fmt.Errorf("%w:\n%v\n%v", errUnplanned, applied.View.Objects, final.View.Objects)
	}
	return &engine.Prior{Place: applied.Place, View: applied.View, Snapshot: applied.Snapshot}, err
}

// converge applies until the plan is empty, at most twice. It imports where it is told to.
func (d *driver) converge(ctx context.Context) error {
	for applies := 0; ; applies++ {
		prior, plan, err := d.plan(ctx)
		if d.state == nil && err != nil && strings.Contains(err.Error(), "`import` block") {
			if d.state, _, err = d.refresh(ctx, engine.New(d.options), &engine.Prior{Place: d.stack.Place}); err == nil {
				prior, plan, err = d.plan(ctx)
			}
		}
		switch {
		case err != nil:
			return err
		case plan == nil:
			d.state = prior // An apply with nothing to do still stores the refresh.
			return nil
		case applies == 2:
			return fmt.Errorf("the plan is not empty after two applies:\n%+v\n%+v", prior.View, plan.View)
		}
		if d.state, err = d.apply(ctx, prior, plan); err != nil {
			return err
		}
	}
}

func (d *driver) destroy(ctx context.Context) error {
	report := &engine.Report{}
	defer d.hear(report)
	engine.New(d.options).PlanDestroy(d.state, engine.Teardown{}, report)
	return engine.New(d.options).Destroy(ctx, d.state, engine.Teardown{}, report)
}
