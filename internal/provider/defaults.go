package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/defaults"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
)

// stringArgument declares an optional argument with a default.
func stringArgument(fallback, description string, validators ...validator.String) schema.Attribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, Default: stringdefault.StaticString(fallback),
		MarkdownDescription: description, Validators: validators,
	}
}

// boolArgument declares an optional argument with a default.
func boolArgument(fallback bool, description string) schema.Attribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(fallback), MarkdownDescription: description,
	}
}

// fillDefaults gives each null argument in a state its default. An argument is null after an import, and in a state
// that was stored before the argument existed. Left so, it would show in the next plan as a change.
func fillDefaults(ctx context.Context, state *tfsdk.State) (diagnostics diag.Diagnostics) {
	for name, attribute := range state.Schema.GetAttributes() {
		fallback := defaultOf(ctx, attribute)
		if fallback == nil {
			continue
		}
		var stored attr.Value
		if diagnostics.Append(state.GetAttribute(ctx, path.Root(name), &stored)...); diagnostics.HasError() {
			break
		}
		if stored.IsNull() {
			diagnostics.Append(state.SetAttribute(ctx, path.Root(name), fallback)...)
		}
	}
	return diagnostics
}

// defaultOf returns the default that stringArgument or boolArgument gave an attribute, or nil.
func defaultOf(ctx context.Context, attribute schema.Attribute) attr.Value {
	if text, ok := attribute.(schema.StringAttribute); ok && text.Default != nil {
		var resp defaults.StringResponse
		text.Default.DefaultString(ctx, defaults.StringRequest{}, &resp)
		return resp.PlanValue
	}
	if flag, ok := attribute.(schema.BoolAttribute); ok && flag.Default != nil {
		var resp defaults.BoolResponse
		flag.Default.DefaultBool(ctx, defaults.BoolRequest{}, &resp)
		return resp.PlanValue
	}
	return nil
}
