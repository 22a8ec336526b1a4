package provider

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// namedSteps is enough to name one var of one manifest. A deeper key may itself be a secret.
const namedSteps = 3

// unknownArguments names the parts of a configuration that are not known until apply, such as vars.web.replicas.
func unknownArguments(config tfsdk.Config) (names []string) {
	_ = tftypes.Walk(config.Raw, func(at *tftypes.AttributePath, value tftypes.Value) (bool, error) {
		if !value.IsKnown() {
			steps := at.Steps()
			names = append(names, spellPath(steps[:min(len(steps), namedSteps)]))
		}
		return true, nil
	}) // The callback returns no error.
	slices.Sort(names)
	return slices.Compact(names)
}

func spellPath(steps []tftypes.AttributePathStep) (text string) {
	for _, step := range steps {
		switch step := step.(type) {
		case tftypes.AttributeName:
			if text != "" {
				text += "."
			}
			text += string(step)
		case tftypes.ElementKeyString:
			text += fmt.Sprintf("[%q]", string(step))
		case tftypes.ElementKeyInt:
			text += fmt.Sprintf("[%d]", int64(step))
		}
	}
	return text
}
