package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/arguments"
)

var (
	_ resource.ResourceWithConfigure   = (*environmentResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*environmentResource)(nil)
	_ resource.ResourceWithImportState = (*environmentResource)(nil)
	_ resource.ResourceWithIdentity    = (*environmentResource)(nil)
)

type environmentResource struct {
	engineResource
}

// NewEnvironmentResource returns tazuna_environment.
func NewEnvironmentResource() resource.Resource { return &environmentResource{} }

func (*environmentResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = req.ProviderTypeName+"_environment", true
}

type environmentModel struct {
	placeModel
	DisplayName        types.String `tfsdk:"display_name"`
	Owner              types.String `tfsdk:"owner"`
	Values             types.Map    `tfsdk:"values"`
	DeletionProtection types.Bool   `tfsdk:"deletion_protection"`
	ForceDestroy       types.Bool   `tfsdk:"force_destroy"`
	ID                 types.String `tfsdk:"id"`
	ClusterUID         types.String `tfsdk:"cluster_uid"`
}

func (*environmentResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Marks a cluster as hosting an environment. A cluster that hosts any refuses the stacks of all " +
			"others, whatever its context is called.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true, Validators: notEmpty(),
				MarkdownDescription: "The name that stacks give as their `environment`. Changing it replaces the marker.",
			},
			"display_name": schema.StringAttribute{Optional: true, MarkdownDescription: "A name for people. Defaults to none."},
			"owner":        schema.StringAttribute{Optional: true, MarkdownDescription: "Who answers for it. Defaults to none."},
			"values": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Facts for other configurations to read, such as a domain or a zone. Defaults to none.",
			},
			"context": schema.StringAttribute{Optional: true, MarkdownDescription: aboutContext},
			"state_namespace": stringArgument(engine.DefaultStateNamespace,
				aboutNamespace+" Changing it replaces the marker.", checked(arguments.CheckNamespace)),
			"deletion_protection": boolArgument(false, "Refuse to destroy or replace the marker. Defaults to `false`."),
			"force_destroy":       boolArgument(false, "Remove the marker even while stacks use the environment. Defaults to `false`."),
			"id": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The import id: `[STATE_NAMESPACE/]NAME[@CONTEXT]`.",
			},
			"cluster_uid": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The identity of the marked cluster, or `\"\"` if kube-system may not be read.",
			},
		},
	}
}

func (*environmentResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	importPlace(ctx, req, resp)
}

func (m *environmentModel) environment(marking engine.Marking) *engine.Environment {
	return &engine.Environment{
		Place: m.place(), DisplayName: m.DisplayName.ValueString(), Owner: m.Owner.ValueString(), Values: stringMapOf(m.Values),
		ClusterUID: m.ClusterUID.ValueString(), Marking: marking,
	}
}

// marking reads which cluster a stored environment has marked. Only an import has no cluster_uid yet.
func (m *environmentModel) marking(ctx context.Context, private privateState) engine.Marking {
	marking := existenceOf(ctx, private).Marking
	marking.Lost = marking.MarkerUID == "" && !m.ClusterUID.IsNull()
	return marking
}

func (r *environmentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	state, planned := read[environmentModel](ctx, req.State, &resp.Diagnostics), read[environmentModel](ctx, req.Plan, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	if planned == nil || r.engine == nil {
		if state != nil {
			refuseIfProtected(state.Name, state.DeletionProtection.ValueBool(), &resp.Diagnostics)
		}
		return
	}
	replaced := state == nil && checkReplace(ctx, req.Private, planned.Name, planned.DeletionProtection, &resp.Diagnostics)
	planned.ID = planned.plannedID()
	environment := planned.environment(engine.Marking{})
	if state != nil {
		if !planned.Name.Equal(state.Name) {
			resp.RequiresReplace.Append(path.Root("name"))
		}
		if !planned.StateNamespace.Equal(state.StateNamespace) {
			resp.RequiresReplace.Append(path.Root("state_namespace"))
		}
		environment.ClusterUID, environment.Marking = state.ClusterUID.ValueString(), state.marking(ctx, req.Private)
		resp.Diagnostics.Append(setExistence(ctx, resp.Private, state.DeletionProtection, environment.Marking)...)
		// After a refresh with no connection the cluster may be a new one. An unknown cluster_uid makes Terraform call Update.
		clusterUnseen := environment.Marking.Server == "" || !planned.placeKnown() || !r.engine.ConnectionKnown(environment.Place.Context)
		planned.ClusterUID = unknownIf(clusterUnseen, state.ClusterUID)
	}
	if planned.placeKnown() && len(resp.RequiresReplace) == 0 {
		report := &engine.Report{}
		err := r.engine.PlanEnvironment(ctx, environment, replaced, report)
		conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot plan environment %q", environment.Place.ID()), err, "")
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, planned)...)
}

func (r *environmentResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	planned := read[environmentModel](ctx, req.Plan, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	resp.Diagnostics.Append(r.save(ctx, planned, planned.environment(engine.Marking{}), &resp.State, resp.Private, resp.Identity)...)
}

func (r *environmentResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	state, planned := read[environmentModel](ctx, req.State, &resp.Diagnostics), read[environmentModel](ctx, req.Plan, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	environment := planned.environment(state.marking(ctx, req.Private))
	environment.ClusterUID = state.ClusterUID.ValueString()
	resp.Diagnostics.Append(r.save(ctx, planned, environment, &resp.State, resp.Private, resp.Identity)...)
}

func (r *environmentResource) save(ctx context.Context, planned *environmentModel, environment *engine.Environment,
	state *tfsdk.State, private privateState, identity *tfsdk.ResourceIdentity,
) diag.Diagnostics {
	if err := r.engine.SaveEnvironment(ctx, environment); err != nil {
		return diag.Diagnostics{diag.NewErrorDiagnostic(fmt.Sprintf("Cannot write environment %q", environment.Place.ID()), err.Error())}
	}
	planned.setPlace(environment.Place)
	planned.ID = types.StringValue(environment.Place.ID())
	if planned.ClusterUID.IsUnknown() {
		planned.ClusterUID = types.StringValue(environment.ClusterUID)
	}
	return slices.Concat(
		state.Set(ctx, planned),
		setIdentity(ctx, identity, environment.Place),
		setExistence(ctx, private, planned.DeletionProtection, environment.Marking),
	)
}

func (r *environmentResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	// The response starts as a copy of the request's state.
	resp.Diagnostics.Append(fillDefaults(ctx, &resp.State)...)
	state, report := read[environmentModel](ctx, resp.State, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() {
		return
	}
	prior := state.environment(state.marking(ctx, req.Private))
	resp.Diagnostics.Append(setIdentity(ctx, resp.Identity, prior.Place)...)
	found, err := r.engine.ReadEnvironment(ctx, prior, report)
	if !conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot read environment %q", prior.Place.ID()), err, environmentAdvice(err)) {
		return
	}
	if found == nil {
		resp.State.RemoveResource(ctx)
		return
	}
	// The marker does not tell null from empty, so only a value that differs is replaced.
	if found.DisplayName != prior.DisplayName {
		state.DisplayName = stringOrNull(found.DisplayName)
	}
	if found.Owner != prior.Owner {
		state.Owner = stringOrNull(found.Owner)
	}
	if !maps.Equal(found.Values, prior.Values) {
		state.Values = stringMap(found.Values)
	}
	state.ClusterUID = types.StringValue(found.ClusterUID)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	resp.Diagnostics.Append(setExistence(ctx, resp.Private, state.DeletionProtection, found.Marking)...)
}

func (r *environmentResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state, report := read[environmentModel](ctx, req.State, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() || refuseIfProtected(state.Name, state.DeletionProtection.ValueBool(), &resp.Diagnostics) {
		return
	}
	environment := state.environment(state.marking(ctx, req.Private))
	err := r.engine.DeleteEnvironment(ctx, environment, state.ForceDestroy.ValueBool(), report)
	conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot destroy environment %q", environment.Place.ID()), err, environmentAdvice(err))
}

func environmentAdvice(err error) string {
	if !engine.MayBeGone(err) {
		return ""
	}
	return "If the cluster is gone for good, forget the environment with `terraform state rm ADDRESS`, " +
		"or a `removed` block with `destroy = false`."
}
