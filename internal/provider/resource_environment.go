package provider

import (
	"context"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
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

func environmentDefaults() fields {
	return fields{"state_namespace": text(engine.DefaultStateNamespace), "deletion_protection": flag(false), "force_destroy": flag(false)}
}

func (*environmentResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	defaults := environmentDefaults()
	resp.Schema = schema.Schema{
		MarkdownDescription: "Marks a cluster as hosting an environment. A cluster that hosts any refuses the stacks of all others, whatever its context is called.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true, Validators: notEmpty(), MarkdownDescription: "The name that stacks give as their `environment`. Changing it replaces the marker.",
			},
			"display_name":        schema.StringAttribute{Optional: true, MarkdownDescription: "A name for people. Defaults to none."},
			"owner":               schema.StringAttribute{Optional: true, MarkdownDescription: "Who answers for it. Defaults to none."},
			"values":              schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Facts for other configurations to read, such as a domain or a zone. Defaults to none."},
			"context":             schema.StringAttribute{Optional: true, MarkdownDescription: aboutContext},
			"state_namespace":     defaults.textAttribute("state_namespace", aboutNamespace+" Changing it replaces the marker.", checked(engine.CheckNamespace)),
			"deletion_protection": defaults.flagAttribute("deletion_protection", "Refuse to destroy or replace the marker. Defaults to `false`."),
			"force_destroy":       defaults.flagAttribute("force_destroy", "Remove the marker even while stacks use the environment. Defaults to `false`."),
			"id":                  schema.StringAttribute{Computed: true, MarkdownDescription: "The import id: `[STATE_NAMESPACE/]NAME[@CONTEXT]`."},
			"cluster_uid":         schema.StringAttribute{Computed: true, MarkdownDescription: "The identity of the marked cluster, or `\"\"` if kube-system may not be read."},
		},
	}
}

func (*environmentResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	importPlace(ctx, req, resp, environmentDefaults())
}

func environmentOf(config fields, marking engine.Marking) *engine.Environment {
	return &engine.Environment{
		Place: placeOf(config), DisplayName: config.text("display_name"), Owner: config.text("owner"), Values: config.textMap("values"),
		ClusterUID: config.text("cluster_uid"), Marking: marking,
	}
}

func (r *environmentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	state, planned := fieldsOf(req.State.Raw), fieldsOf(req.Plan.Raw)
	if planned == nil || r.engine == nil {
		isProtected(state, &resp.Diagnostics)
		return
	}
	replaced := replacing(ctx, req, resp)
	planned["id"] = unknownIf(!placeKnown(planned), text(placeOf(planned).ID()))
	for _, name := range []string{"name", "state_namespace"} {
		if state != nil && !sameValue(state[name], planned[name]) {
			resp.RequiresReplace = append(resp.RequiresReplace, path.Root(name))
		}
	}
	environment := environmentOf(planned, engine.Marking{})
	if state != nil {
		environment.ClusterUID, environment.Marking = state.text("cluster_uid"), existenceOf(ctx, req.Private).Marking
		// After a refresh with no connection the cluster may be a new one, so the apply has to visit it.
		blind := environment.Server == "" || !placeKnown(planned) || !r.engine.ConnectionKnown(environment.Context)
		planned["cluster_uid"] = unknownIf(blind, state["cluster_uid"])
	}
	if placeKnown(planned) && len(resp.RequiresReplace) == 0 {
		report := &engine.Report{}
		err := r.engine.PlanEnvironment(ctx, environment, replaced, report)
		conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot plan environment %q", environment.ID()), err, "")
	}
	resp.Plan.Raw = planned.value(req.Plan.Raw.Type())
}

func (r *environmentResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	planned := fieldsOf(req.Plan.Raw)
	resp.Diagnostics.Append(r.save(ctx, planned, environmentOf(planned, engine.Marking{}), &resp.State, resp.Private, resp.Identity)...)
}

func (r *environmentResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	planned := fieldsOf(req.Plan.Raw)
	environment := environmentOf(planned, existenceOf(ctx, req.Private).Marking)
	environment.ClusterUID = fieldsOf(req.State.Raw).text("cluster_uid")
	resp.Diagnostics.Append(r.save(ctx, planned, environment, &resp.State, resp.Private, resp.Identity)...)
}

func (r *environmentResource) save(ctx context.Context, planned fields, environment *engine.Environment,
	state *tfsdk.State, to private, identity *tfsdk.ResourceIdentity,
) (diagnostics diag.Diagnostics) {
	if err := r.engine.SaveEnvironment(ctx, environment); err != nil {
		diagnostics.AddError(fmt.Sprintf("Cannot write environment %q", environment.ID()), err.Error())
		return diagnostics
	}
	planned.setPlace(environment.Place)
	if !planned["cluster_uid"].IsKnown() {
		planned["cluster_uid"] = text(environment.ClusterUID)
	}
	state.Raw = planned.value(state.Schema.Type().TerraformType(ctx))
	setIdentity(ctx, identity, environment.Place)
	return setMarking(ctx, to, planned, environment.Marking)
}

func (r *environmentResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := fieldsOf(req.State.Raw)
	prior := environmentOf(state, existenceOf(ctx, req.Private).Marking)
	setIdentity(ctx, resp.Identity, prior.Place)
	report := &engine.Report{}
	found, err := r.engine.ReadEnvironment(ctx, prior, report)
	if !conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot read environment %q", prior.ID()), err, environmentAdvice(err)) {
		return
	}
	if found == nil {
		resp.State.RemoveResource(ctx)
		return
	}
	for name, value := range map[string]string{"display_name": found.DisplayName, "owner": found.Owner} {
		if state.text(name) != value {
			state[name] = textOrNull(value)
		}
	}
	if !maps.Equal(prior.Values, found.Values) {
		state["values"] = textMap(found.Values)
	}
	state["cluster_uid"] = text(found.ClusterUID)
	resp.State.Raw = state.value(req.State.Raw.Type())
	resp.Diagnostics.Append(setMarking(ctx, resp.Private, state, found.Marking)...)
}

func (r *environmentResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state, report := fieldsOf(req.State.Raw), &engine.Report{}
	if isProtected(state, &resp.Diagnostics) {
		return
	}
	environment := environmentOf(state, existenceOf(ctx, req.Private).Marking)
	err := r.engine.DeleteEnvironment(ctx, environment, state.flag("force_destroy", false), report)
	conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot destroy environment %q", environment.ID()), err, environmentAdvice(err))
}

func environmentAdvice(err error) string {
	if !engine.IsClusterAbsent(err) {
		return ""
	}
	return "If the cluster is gone for good, forget the environment with `terraform state rm ADDRESS`, or a `removed` block with `destroy = false`."
}
