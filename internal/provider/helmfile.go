package provider

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// The descriptions of the arguments that reach every helmfile.
const (
	aboutEnv = "The environment variables that a helmfile's `env` and `requiredEnv` see. They never see the machine's own. " +
		"The values are shown in the plan and kept in state. Defaults to none."
	aboutSensitiveEnv = "Secret environment variables, overriding `env`, such as a repository's `NAME_PASSWORD`. " +
		"They are read on every plan and apply, masked, and never stored. Needs Terraform or OpenTofu 1.11. Defaults to none."
	aboutHelmfileHooks = "What to do with a helmfile's own `hooks`, which would run programs: `\"refuse\"` the helmfile, " +
		"or `\"skip\"` them with a warning that lists them. Defaults to `\"refuse\"`."
)

func helmfileHooksValidators() []validator.String {
	return []validator.String{stringvalidator.OneOf(string(engine.RefuseHooks), string(engine.SkipHooks))}
}

// helmfileModel holds the arguments that reach every helmfile, apart from the write-only one.
type helmfileModel struct {
	Env           types.Map    `tfsdk:"env"`
	HelmfileHooks types.String `tfsdk:"helmfile_hooks"`
}

func (m helmfileModel) helmfileInputs(sensitiveEnv types.Map) engine.HelmfileInputs {
	env, unknown := variablesOf(m.Env)
	sensitive, unknownSensitive := variablesOf(sensitiveEnv)
	overridden := func(name string) bool { _, found := sensitive[name]; return found }
	return engine.HelmfileInputs{
		Env: env, SensitiveEnv: sensitive, UnknownEnv: append(slices.DeleteFunc(unknown, overridden), unknownSensitive...),
		Pending: m.Env.IsUnknown() || sensitiveEnv.IsUnknown() || m.HelmfileHooks.IsUnknown(),
		Hooks:   engine.HookPolicy(m.HelmfileHooks.ValueString()),
	}
}

// variablesOf returns the known variables, and the names of the others. A null one is not set.
func variablesOf(variables types.Map) (values map[string]string, unknown []string) {
	values = map[string]string{}
	for name, value := range variables.Elements() {
		if value.IsUnknown() {
			unknown = append(unknown, name)
		} else if !value.IsNull() {
			values[name] = stringOf(value)
		}
	}
	return values, unknown
}
