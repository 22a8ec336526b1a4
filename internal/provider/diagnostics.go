package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// conclude turns a step's warnings and its error into diagnostics, and reports whether the step succeeded.
// The summary is that of the error, such as `Cannot plan stack "shop"`. The advice, if any, follows the error's text.
func conclude(diagnostics *diag.Diagnostics, report *engine.Report, summary string, err error, advice string) bool {
	// Terraform shows only one of the warnings that share a summary, so each names its step.
	step := strings.TrimPrefix(summary, "Cannot ")
	for _, warning := range report.Warnings() {
		diagnostics.AddWarning(warning.Summary+" ("+step+report.Qualifier+")", warning.Detail)
	}
	if errors.Is(err, engine.ErrUnknownConnection) {
		advice = "Add depends_on for what the connection is made from, so that this is read during apply."
	}
	if err != nil && advice != "" {
		diagnostics.AddError(summary, err.Error()+"\n\n"+advice)
	} else if err != nil {
		diagnostics.AddError(summary, err.Error())
	}
	return err == nil
}

// checked makes a validator of one of the engine's check functions.
type checked func(string) error

var _ validator.String = checked(nil)

func (checked) Description(context.Context) string { return "must be well formed" }

func (c checked) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (c checked) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := c(req.ConfigValue.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid value", err.Error())
	}
}

func checks(check func(string) error) []validator.String { return []validator.String{checked(check)} }
