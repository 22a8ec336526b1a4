package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// Both resources are identified, imported and protected alike.

func (*engineResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"name":            identityschema.StringAttribute{RequiredForImport: true, Description: "The name in the cluster."},
		"state_namespace": identityschema.StringAttribute{OptionalForImport: true, Description: aboutNamespace},
		"context":         identityschema.StringAttribute{OptionalForImport: true, Description: aboutContext},
	}}
}

func setIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, place engine.Place) {
	if identity != nil {
		identity.Raw = fields{
			"name": text(place.Name), "state_namespace": text(place.StateNamespace), "context": textOrNull(place.Context),
		}.value(identity.Schema.Type().TerraformType(ctx))
	}
}

// importPlace starts an import, by id or by identity, with the arguments at their defaults.
func importPlace(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse, defaults fields) {
	place, err := engine.ParseID(req.ID)
	if req.ID == "" && req.Identity != nil {
		place, err = placeOf(fieldsOf(req.Identity.Raw)), nil
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot import", err.Error())
		return
	}
	t, _ := resp.State.Schema.Type().TerraformType(ctx).(tftypes.Object)
	for name, attribute := range t.AttributeTypes {
		if _, set := defaults[name]; !set {
			defaults[name] = tftypes.NewValue(attribute, nil)
		}
	}
	defaults.setPlace(place)
	resp.State.Raw = defaults.value(t)
	setIdentity(ctx, resp.Identity, place)
}

// private is Terraform's private state.
type private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// existence is in the private state of every resource that exists. The first
// plan of a replace has no prior state, and sees only this.
type existence struct {
	Format    int  `json:"format"`
	Protected bool `json:"protected"`
	// Marking is set for an environment.
	engine.Marking
}

const existenceKey = "existence"

func setExistence(ctx context.Context, to private, state fields, server string) diag.Diagnostics {
	return setMarking(ctx, to, state, engine.Marking{Server: server})
}

func setMarking(ctx context.Context, to private, state fields, marking engine.Marking) diag.Diagnostics {
	encoded, _ := json.Marshal(existence{Format: 1, Protected: state.flag("deletion_protection", false), Marking: marking}) // It always encodes.
	return to.SetKey(ctx, existenceKey, encoded)
}

func existenceOf(ctx context.Context, from private) (found existence) {
	encoded, _ := from.GetKey(ctx, existenceKey)
	_ = json.Unmarshal(encoded, &found) // No text is no resource.
	return found
}

// replacing reports whether a plan is a replace, and refuses that under deletion_protection.
func replacing(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) bool {
	old := existenceOf(ctx, req.Private)
	if !req.State.Raw.IsNull() || old.Format == 0 {
		return false
	}
	if config := fieldsOf(req.Plan.Raw); old.Protected || config.flag("deletion_protection", false) {
		refuseDeletion(&resp.Diagnostics, config)
	}
	return true
}

// isProtected refuses a destroy under deletion_protection.
func isProtected(state fields, diagnostics *diag.Diagnostics) bool {
	protected := state.flag("deletion_protection", false)
	if protected {
		refuseDeletion(diagnostics, state)
	}
	return protected
}

func refuseDeletion(diagnostics *diag.Diagnostics, state fields) {
	diagnostics.AddError("Deletion is refused", `"`+state.text("name")+`" has deletion_protection, so it is neither destroyed nor replaced. `+
		"To allow that, set deletion_protection = false and apply first.")
}
