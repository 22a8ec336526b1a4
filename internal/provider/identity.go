package provider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// placeModel says where a stack or an environment is recorded. It is also the resource's identity.
type placeModel struct {
	Name           types.String `tfsdk:"name"`
	StateNamespace types.String `tfsdk:"state_namespace"`
	Context        types.String `tfsdk:"context"`
}

func (m placeModel) place() engine.Place {
	return engine.Place{
		Name:           m.Name.ValueString(),
		StateNamespace: cmp.Or(m.StateNamespace.ValueString(), engine.DefaultStateNamespace),
		Context:        m.Context.ValueString(),
	}
}

func (m placeModel) placeKnown() bool { return known(m.Name, m.StateNamespace, m.Context) }

func (m placeModel) plannedID() types.String {
	return unknownIf(!m.placeKnown(), types.StringValue(m.place().ID()))
}

func (m *placeModel) setPlace(place engine.Place) {
	m.Name, m.StateNamespace = types.StringValue(place.Name), types.StringValue(place.StateNamespace)
	// A context that is configured as "" must not turn into null.
	if m.Context.ValueString() != place.Context {
		m.Context = stringOrNull(place.Context)
	}
}

func (*engineResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"name":            identityschema.StringAttribute{RequiredForImport: true, Description: "The name in the cluster."},
		"state_namespace": identityschema.StringAttribute{OptionalForImport: true, Description: aboutNamespace},
		"context":         identityschema.StringAttribute{OptionalForImport: true, Description: aboutContext},
	}}
}

func setIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, place engine.Place) diag.Diagnostics {
	if identity == nil {
		return nil
	}
	var model placeModel
	model.setPlace(place)
	return identity.Set(ctx, model)
}

// importPlace starts an import, by id or by identity, with the other arguments at their defaults.
func importPlace(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	place, err := engine.ParseID(req.ID)
	if req.ID == "" && req.Identity != nil {
		var identity placeModel
		resp.Diagnostics.Append(req.Identity.Get(ctx, &identity)...)
		place, err = identity.place(), nil
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot import", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), place.ID())...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("name"), place.Name)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("state_namespace"), place.StateNamespace)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("context"), stringOrNull(place.Context))...)
	resp.Diagnostics.Append(fillDefaults(ctx, &resp.State)...)
	resp.Diagnostics.Append(setIdentity(ctx, resp.Identity, place)...)
}
