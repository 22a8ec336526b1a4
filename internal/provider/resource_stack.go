package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var (
	_ resource.ResourceWithConfigure      = (*stackResource)(nil)
	_ resource.ResourceWithValidateConfig = (*stackResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*stackResource)(nil)
	_ resource.ResourceWithImportState    = (*stackResource)(nil)
	_ resource.ResourceWithIdentity       = (*stackResource)(nil)
)

// What to do next, after each kind of failure.
const (
	adviceDestroy = "If you are destroying this stack, that needs no source: run `terraform destroy -refresh=false`, or remove the resource's block and apply."
	adviceForget  = "If the cluster is gone for good, forget the stack with `terraform state rm ADDRESS`, or a `removed` block with `destroy = false`."
	adviceResume  = "Nothing is tainted or rolled back. The next apply goes on from here."
)

type stackResource struct {
	engineResource
}

// NewStackResource returns tazuna_stack.
func NewStackResource() resource.Resource { return &stackResource{} }

func (*stackResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = req.ProviderTypeName+"_stack", true
}

func (r *stackResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	validateSource(ctx, fieldsOf(req.Config.Raw), r.engine != nil, &resp.Diagnostics)
}

func (*stackResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	defaults := stackDefaults()
	defaults["disruptions"], defaults["deletions"] = textMap(nil), textList(nil)
	importPlace(ctx, req, resp, defaults)
}

// adviceFor picks between the advice for a cluster that is not to be had, and the usual.
func adviceFor(err error, usual string) string {
	if engine.IsClusterAbsent(err) {
		return adviceForget
	}
	return usual
}

func (r *stackResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state, report := priorFields(ctx, req.State.Raw), &engine.Report{}
	ctx, cancel := withTimeout(ctx, state, "read")
	defer cancel()
	var refreshed *engine.Refreshed
	prior, err := priorOf(ctx, state, req.Private)
	if err == nil {
		refreshed, err = r.engine.Refresh(ctx, prior, releasesOnDestroy(state), report)
	}
	if !conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot read stack %q", prior.ID()), err, adviceFor(err, "")) {
		return
	}
	setIdentity(ctx, resp.Identity, prior.Place)
	if refreshed.Gone {
		resp.State.RemoveResource(ctx)
		return
	}
	resp.Diagnostics.Append(remember(ctx, resp.Private, state, refreshed.Snapshot)...)
	if refreshed.Stale {
		return
	}
	state.setView(refreshed.View)
	state["status"] = text(statusApplied)
	if refreshed.Incomplete {
		state["status"] = text(statusIncomplete)
	}
	if prior.Snapshot == nil {
		state["environment"] = text(refreshed.Environment)
	}
	resp.State.Raw = state.answer(ctx, req.State.Raw.Type())
}

func remember(ctx context.Context, in private, state fields, snapshot *engine.Snapshot) diag.Diagnostics {
	return slices.Concat(in.SetKey(ctx, snapshotKey, snapshot.Encode()), setExistence(ctx, in, state, ""))
}

func (r *stackResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	state, planned, report := priorFields(ctx, req.State.Raw), fieldsOf(req.Plan.Raw), &engine.Report{}
	var prior *engine.Prior
	var err error
	intent, advice := engine.Converge, ""
	switch {
	case planned == nil && state != nil:
		r.planDestroy(ctx, state, req.Private, &resp.Diagnostics)
		return
	case planned == nil || r.engine == nil:
		return
	case state != nil:
		prior, err = appliedPriorOf(ctx, state, req.Private)
		if advice = adviceDestroy; releasesOnDestroy(state) {
			intent = engine.ConvergeIfReachable
		}
		if err == nil {
			if err = r.engine.CheckHolder(prior, engine.Stays); err != nil {
				advice = ""
			}
		}
	case replacing(ctx, req, resp):
		if intent = engine.Replace; resp.Diagnostics.HasError() {
			return
		}
	}
	ctx, cancel := withTimeout(ctx, planned, "read")
	defer cancel()
	var plan *engine.Plan
	if err == nil && plannable(planned) {
		plan, err = r.engine.Plan(ctx, stackOf(planned, fieldsOf(req.Config.Raw)), prior, intent, report)
	} else if err == nil {
		plan = r.engine.PlanUnknown(prior)
	}
	if prior != nil {
		advice = adviceFor(err, advice)
	}
	if conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot plan stack %q", placeOf(planned).ID()), err, advice) {
		resp.Plan.Raw = showPlan(planned, state, plan).answer(ctx, req.Plan.Raw.Type())
	}
}

func (r *stackResource) planDestroy(ctx context.Context, state fields, from private, diagnostics *diag.Diagnostics) {
	if isProtected(state, diagnostics) {
		return
	}
	report := &engine.Report{}
	prior, err := priorOf(ctx, state, from)
	if err == nil && r.engine != nil {
		err = r.engine.CheckHolder(prior, engine.Destroyed)
	}
	if err == nil {
		engine.PlanDestroy(prior, teardownOf(state), report)
	}
	conclude(diagnostics, report, fmt.Sprintf("Cannot plan the destroy of stack %q", prior.ID()), err, "")
}

// showPlan fills in the computed attributes.
func showPlan(planned, state fields, plan *engine.Plan) fields {
	planned.setView(plan.View)
	planned["id"] = unknownIf(!placeKnown(planned), text(placeOf(planned).ID()))
	planned["status"] = unknownIf(plan.Blind, text(statusApplied))
	planned["disruptions"], planned["deletions"] = disruptionsValue(plan.Disruptions), textList(plan.Deletions)
	if state == nil || len(plan.Deletions) > 0 {
		return planned
	}
	// These two describe a change, so they must not be one themselves.
	same := maps.Clone(planned)
	same["disruptions"], same["deletions"], same["sensitive_vars_wo"] = state["disruptions"], state["deletions"], state["sensitive_vars_wo"]
	if maps.EqualFunc(same, state, sameValue) {
		return same
	}
	return planned
}

// sameValue is Value.Equal, which is slow on large maps and panics on values of different types.
func sameValue(a, b tftypes.Value) bool {
	switch {
	case !a.IsKnown() || !b.IsKnown():
		return false
	case a.IsNull() || b.IsNull():
		return a.IsNull() == b.IsNull()
	case !a.Type().Equal(b.Type()):
		return false
	case a.Type().Is(tftypes.String):
		return textOf(a) == textOf(b)
	case isMapping(a):
		return maps.EqualFunc(fieldsOf(a), fieldsOf(b), sameValue)
	}
	return a.Equal(b)
}

func (r *stackResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	planned, report := plannedFields(ctx, req.Plan.Raw), &engine.Report{}
	ctx, cancel := withTimeout(ctx, planned, "create")
	defer cancel()
	stack := stackOf(planned, fieldsOf(req.Config.Raw))
	applied, err := r.engine.Apply(ctx, stack, nil, planOf(planned), report)
	advice := ""
	if applied != nil {
		advice = fmt.Sprintf("%s To remove what was applied instead, take the stack with `terraform import ADDRESS %s` and destroy it.", adviceResume, stack.ID())
	}
	// State that comes with an error would be tainted, and the next apply would destroy the stack.
	if conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot create stack %q", stack.ID()), err, advice) {
		resp.State.Raw = showApplied(planned, applied, statusApplied).answer(ctx, req.Plan.Raw.Type())
		resp.Diagnostics.Append(remember(ctx, resp.Private, planned, applied.Snapshot)...)
		setIdentity(ctx, resp.Identity, applied.Place)
	}
}

func (r *stackResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	state, planned, report := priorFields(ctx, req.State.Raw), plannedFields(ctx, req.Plan.Raw), &engine.Report{}
	ctx, cancel := withTimeout(ctx, planned, "update")
	defer cancel()
	var applied *engine.Applied
	stack := stackOf(planned, fieldsOf(req.Config.Raw))
	prior, err := appliedPriorOf(ctx, state, req.Private)
	if err == nil {
		applied, err = r.engine.Apply(ctx, stack, prior, planOf(planned), report)
	}
	succeeded := conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot update stack %q", stack.ID()), err, adviceResume)
	if applied == nil {
		return
	}
	// The arguments are kept even after a failure, so that one which is needed
	// for a destroy, such as allow_delete, can be set on a stack that never becomes ready.
	status := statusIncomplete
	if succeeded {
		status = statusApplied
	}
	resp.State.Raw = showApplied(planned, applied, status).answer(ctx, req.Plan.Raw.Type())
	resp.Diagnostics.Append(remember(ctx, resp.Private, planned, applied.Snapshot)...)
	setIdentity(ctx, resp.Identity, applied.Place)
}

func showApplied(planned fields, applied *engine.Applied, status string) fields {
	planned.setPlace(applied.Place)
	planned.setView(applied.View)
	planned["status"] = text(status)
	if !planned["disruptions"].IsKnown() {
		planned["disruptions"] = disruptionsValue(applied.Disruptions)
	}
	return planned
}

func (r *stackResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state, report := priorFields(ctx, req.State.Raw), &engine.Report{}
	if isProtected(state, &resp.Diagnostics) {
		return
	}
	ctx, cancel := withTimeout(ctx, state, "delete")
	defer cancel()
	prior, err := priorOf(ctx, state, req.Private)
	if err == nil {
		err = r.engine.Destroy(ctx, prior, teardownOf(state), report)
	}
	conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot destroy stack %q", prior.ID()), err, adviceFor(err, "What is left stays recorded. The next destroy goes on from here."))
}
