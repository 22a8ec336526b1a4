package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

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
	adviceDestroy = "If you are destroying this stack, that needs no source: run `terraform destroy -refresh=false`, " +
		"or remove the resource's block and apply."
	adviceForget = "If the cluster is gone for good, forget the stack with `terraform state rm ADDRESS`, " +
		"or a `removed` block with `destroy = false`."
	adviceDestroyAgain = "What is left stays recorded. The next destroy goes on from here."
	adviceResume       = "Nothing is tainted or rolled back. The next apply goes on from here."
	adviceRolledBack   = "Nothing is tainted. The next plan shows the change again, and the next apply tries it again."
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
	config := read[stackModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	validateVars("vars", config.Vars, &resp.Diagnostics)
	validateVars("sensitive_vars_wo", config.SensitiveVars, &resp.Diagnostics)
	config.warnOfFileFaults(ctx, r.engine != nil, config.stack(config.writeOnlyModel).Source, &resp.Diagnostics)
}

func (*stackResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if importPlace(ctx, req, resp); !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("disruptions"), stringMap(nil))...)
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("deletions"), stringList(nil))...)
	}
}

// adviceFor returns the usual advice, unless the cluster cannot be reached.
func adviceFor(err error, usual string) string {
	switch {
	case engine.MayBeGone(err):
		return adviceForget
	case engine.IsClusterAbsent(err):
		return "" // The error itself says to log in again.
	}
	return usual
}

func adviceAfterApply(err error) string {
	if engine.WasRolledBack(err) {
		return adviceRolledBack
	}
	return adviceResume
}

func (r *stackResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	// The response starts as a copy of the request's state.
	resp.Diagnostics.Append(fillDefaults(ctx, &resp.State)...)
	state, report := readStackState(ctx, resp.State, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, "read", state.Timeouts.Read)
	defer cancel()
	var refreshed *engine.Refreshed
	prior, err := state.prior(ctx, req.Private)
	if err == nil {
		refreshed, err = r.engine.Refresh(ctx, prior, state.releasesOnDestroy(), report)
	}
	if !conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot read stack %q", prior.Place.ID()), err, adviceFor(err, "")) {
		return
	}
	resp.Diagnostics.Append(setIdentity(ctx, resp.Identity, prior.Place)...)
	if refreshed.Gone {
		resp.State.RemoveResource(ctx)
		return
	}
	resp.Diagnostics.Append(state.saveSnapshot(ctx, resp.Private, refreshed.Snapshot)...)
	if refreshed.Stale {
		return
	}
	state.show(refreshed.View)
	resp.Diagnostics.Append(state.saveObjects(ctx, resp.Private, refreshed.View.Objects)...)
	state.Status = types.StringValue(statusApplied)
	if refreshed.Incomplete {
		state.Status = types.StringValue(statusIncomplete)
	}
	if prior.Snapshot == nil {
		state.Environment = types.StringValue(refreshed.Environment)
	}
	resp.Diagnostics.Append(writeStack(ctx, &resp.State, *state)...)
}

func (m *stackModel) saveSnapshot(ctx context.Context, private privateState, snapshot *engine.Snapshot) diag.Diagnostics {
	return slices.Concat(private.SetKey(ctx, snapshotKey, snapshot.Encode()),
		setExistence(ctx, private, m.DeletionProtection, engine.Marking{}))
}

func (r *stackResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	state := readStackState(ctx, req.State, &resp.Diagnostics)
	planned, config := read[stackModel](ctx, req.Plan, &resp.Diagnostics), read[stackModel](ctx, req.Config, &resp.Diagnostics)
	var prior *engine.Prior
	var err error
	intent, advice, report := engine.Converge, "", &engine.Report{}
	switch {
	case resp.Diagnostics.HasError():
		return
	case planned == nil && state != nil:
		r.planDestroy(ctx, state, req.Private, &resp.Diagnostics)
		return
	case planned == nil || r.engine == nil:
		return
	case state != nil:
		prior, err = state.refreshedPrior(ctx, req.Private)
		resp.Diagnostics.Append(setExistence(ctx, resp.Private, state.DeletionProtection, engine.Marking{})...)
		if advice = adviceDestroy; state.releasesOnDestroy() {
			intent = engine.ConvergeIfReachable
		}
		if err == nil {
			if err = r.engine.CheckHolder(prior, engine.Stays); err != nil {
				advice = ""
			}
		}
	case checkReplace(ctx, req.Private, planned.Name, planned.DeletionProtection, &resp.Diagnostics):
		if intent = engine.Replace; resp.Diagnostics.HasError() {
			return
		}
	}
	ctx, cancel := withTimeout(ctx, "read", planned.Timeouts.Read)
	defer cancel()
	var plan *engine.Plan
	if err == nil && planned.plannable() {
		plan, err = r.engine.Plan(ctx, planned.stack(config.writeOnlyModel), prior, intent, report)
	} else if err == nil {
		plan = r.engine.PlanUnknown(planned.place(), prior, report)
	}
	if err == nil {
		engine.ExplainUndecided(prior, plan, unknownArguments(req.Config), report)
	}
	if prior != nil {
		advice = adviceFor(err, advice)
	}
	r.engine.DropRepeats(planned.place(), "plan", report)
	if conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot plan stack %q", planned.place().ID()), err, advice) {
		planned.setPlan(plan, state)
		resp.Diagnostics.Append(writeStack(ctx, &resp.Plan, *planned)...)
	}
}

func (r *stackResource) planDestroy(ctx context.Context, state *stackModel, private privateState, diagnostics *diag.Diagnostics) {
	if refuseIfProtected(state.Name, state.DeletionProtection.ValueBool(), diagnostics) {
		return
	}
	report := &engine.Report{}
	prior, err := state.prior(ctx, private)
	if err == nil && r.engine != nil {
		err = r.engine.CheckHolder(prior, engine.Destroyed)
		r.engine.ExpectDestroy(prior, state.teardown(), report)
	}
	if err == nil && r.engine != nil {
		r.engine.PlanDestroy(prior, state.teardown(), report)
	}
	conclude(diagnostics, report, fmt.Sprintf("Cannot plan the destroy of stack %q", prior.Place.ID()), err, "")
}

func (r *stackResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	planned, config := readStackPlan(ctx, req.Plan, &resp.Diagnostics), read[stackModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, "create", planned.Timeouts.Create)
	defer cancel()
	stack, report := planned.stack(config.writeOnlyModel), &engine.Report{}
	applied, err := r.engine.Apply(ctx, stack, nil, planned.plan(), report)
	r.engine.DropRepeats(stack.Place, "create", report)
	advice := ""
	if applied != nil {
		advice = fmt.Sprintf("%s To remove what was applied instead, take the stack with `terraform import ADDRESS %s` and destroy it.",
			adviceAfterApply(err), stack.Place.ID())
	}
	// After an error no state is returned. Terraform would taint it, and the next apply would destroy the stack.
	if conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot create stack %q", stack.Place.ID()), err, advice) {
		resp.Diagnostics.Append(planned.saveApplied(ctx, applied, statusApplied, &resp.State, resp.Private, resp.Identity)...)
	}
}

func (r *stackResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	state := readStackState(ctx, req.State, &resp.Diagnostics)
	planned, config := readStackPlan(ctx, req.Plan, &resp.Diagnostics), read[stackModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, "update", planned.Timeouts.Update)
	defer cancel()
	var applied *engine.Applied
	stack, report := planned.stack(config.writeOnlyModel), &engine.Report{}
	prior, err := state.refreshedPrior(ctx, req.Private)
	if err == nil {
		applied, err = r.engine.Apply(ctx, stack, prior, planned.plan(), report)
	}
	r.engine.DropRepeats(stack.Place, "update", report)
	status := statusIncomplete
	if conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot update stack %q", stack.Place.ID()), err, adviceAfterApply(err)) {
		status = statusApplied
	}
	// The arguments are saved even after a failure, so that one which is needed
	// for a destroy, such as allow_delete, can be set on a stack that never becomes ready.
	if applied != nil {
		resp.Diagnostics.Append(planned.saveApplied(ctx, applied, status, &resp.State, resp.Private, resp.Identity)...)
	}
}

func (m *stackModel) saveApplied(ctx context.Context, applied *engine.Applied, status string,
	state *tfsdk.State, private privateState, identity *tfsdk.ResourceIdentity,
) diag.Diagnostics {
	m.setApplied(applied, status)
	return slices.Concat(writeStack(ctx, state, *m), m.saveSnapshot(ctx, private, applied.Snapshot),
		m.saveObjects(ctx, private, applied.View.Objects), setIdentity(ctx, identity, applied.Place))
}

func (r *stackResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state, report := readStackState(ctx, req.State, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() || refuseIfProtected(state.Name, state.DeletionProtection.ValueBool(), &resp.Diagnostics) {
		return
	}
	ctx, cancel := withTimeout(ctx, "delete", state.Timeouts.Delete)
	defer cancel()
	prior, err := state.prior(ctx, req.Private)
	if err == nil {
		err = r.engine.Destroy(ctx, prior, state.teardown(), report)
	}
	conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot destroy stack %q", prior.Place.ID()), err, adviceFor(err, adviceDestroyAgain))
}
