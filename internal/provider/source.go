package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// The descriptions of the arguments that several types share.
const (
	aboutPath        = "A `tazuna.yaml`, or the directory that holds it."
	aboutEnvironment = "The environment to render, as the Tazuna CLI's `-e`. It must be declared under `spec.environments`. " +
		"Defaults to `\"\"`, which is none."
	aboutTags   = "Select the manifests that have any of these tags. Defaults to all manifests."
	aboutFollow = "With `\"dependencies\"`, also select what the tagged manifests need; with `\"dependents\"`, " +
		"what needs them. Defaults to neither."
	aboutStrict = "With `false`, an unknown key in an input file is a warning instead of an error. Defaults to `true`."
	aboutVars   = "Vars for helmfile and kustomize manifests, as `{ MANIFEST = { NAME = value } }`; `\"*\"` is every helmfile. " +
		"They override `tazuna.yaml`, and a named manifest overrides `\"*\"`. In a kustomization they fill `${NAME}`. " +
		"They are shown in the plan and kept in state, even if Terraform marks them sensitive. Defaults to none."
	aboutPatches = "Patches over rendered objects, applied in order. They are shown in the plan and kept in state. " +
		"Defaults to none."
	aboutPatchManifest = "The manifest to patch. Defaults to all."
	aboutPatchTarget   = "An object key in which `*` matches any text, such as `Deployment.apps/shop/*`. " +
		"It is an error if it matches nothing."
	aboutPatchText = "A strategic-merge patch (a map) or a JSON patch (a list), as YAML or JSON text. " +
		"`$patch: delete` removes the object."
	aboutVerify    = "OCI artifacts and charts that must carry a cosign signature. Defaults to none."
	aboutReference = "A reference in which `*` matches any text, such as `registry.example.org/platform/*`."
	aboutPublicKey = "The public key that must have signed, as PEM."
	aboutObjects   = "Manifest name, then object key (`Kind[.group]/[namespace/]name`), then the object as JSON. " +
		"Secret values are masked."
	aboutSources = "What each manifest and `manifest/release` was rendered from: an artifact's digest, a chart's version, " +
		"and a digest of its settings and tests."
	aboutLayers    = "Manifest names in the order they are applied. Those of one layer are applied side by side."
	aboutContext   = "A kubeconfig context, or a key of the provider's `clusters`. Defaults to the provider's own connection."
	aboutNamespace = "The namespace of the in-cluster records. Defaults to `\"tazuna\"`."
)

func followValidators() []validator.List {
	return []validator.List{listvalidator.ValueStringsAre(stringvalidator.OneOf("dependencies", "dependents"))}
}

func notEmpty() []validator.String { return []validator.String{stringvalidator.LengthAtLeast(1)} }

// configFileModel holds the arguments that load a tazuna.yaml.
type configFileModel struct {
	Path        types.String `tfsdk:"path"`
	Environment types.String `tfsdk:"environment"`
	Strict      types.Bool   `tfsdk:"strict"`
}

// selectionModel adds the arguments that choose among its manifests.
type selectionModel struct {
	configFileModel
	Tags   types.List `tfsdk:"tags"`
	Follow types.List `tfsdk:"follow"`
}

// sourceModel adds the arguments that render them. tazuna_stack and tazuna_build share it.
type sourceModel struct {
	selectionModel
	helmfileModel
	Vars        types.Dynamic `tfsdk:"vars"`
	Patches     types.List    `tfsdk:"patches"` // of patchModel
	Verify      types.List    `tfsdk:"verify"`  // of verifyModel
	KubeVersion types.String  `tfsdk:"kube_version"`
	APIVersions types.List    `tfsdk:"api_versions"`
}

type patchModel struct {
	Manifest types.String `tfsdk:"manifest"`
	Target   types.String `tfsdk:"target"`
	Patch    types.String `tfsdk:"patch"`
}

type verifyModel struct {
	Reference types.String `tfsdk:"reference"`
	PublicKey types.String `tfsdk:"public_key"`
}

// configFile returns a source with all manifests, and nothing to render them with.
func (m configFileModel) configFile() engine.Source {
	return engine.Source{Path: m.Path.ValueString(), Environment: m.Environment.ValueString(), Lenient: !boolOr(m.Strict, true)}
}

// selection returns a source with the chosen manifests, and nothing to render them with.
func (m selectionModel) selection() engine.Source {
	source := m.configFile()
	source.Tags, source.Follow = stringsOf(m.Tags), stringsOf(m.Follow)
	return source
}

// selectionKnown reports whether it is known which manifests there are.
func (m selectionModel) selectionKnown() bool {
	return known(m.Path, m.Environment, m.Tags, m.Follow, m.Strict)
}

// source returns all that a render takes.
func (m sourceModel) source(secrets writeOnlyModel) engine.Source {
	source := m.selection()
	source.KubeVersion, source.APIVersions = m.KubeVersion.ValueString(), stringsOf(m.APIVersions)
	if !known(m.KubeVersion, m.APIVersions) {
		source.ChartsPending = []string{engine.Everything}
	}
	vars, unknownVars := varsOf(m.Vars)
	sensitiveVars, unknownSensitiveVars := varsOf(secrets.SensitiveVars)
	source.Vars, source.SensitiveVars, source.Opaque = vars, sensitiveVars, slices.Concat(unknownVars, unknownSensitiveVars)
	for _, rule := range modelsOf[verifyModel](m.Verify) {
		source.Verify = append(source.Verify,
			engine.Signature{Reference: rule.Reference.ValueString(), PublicKey: rule.PublicKey.ValueString()})
	}
	source.Helmfile = m.helmfileInputs(secrets.SensitiveEnv)
	source.Patches, source.Pending = patchesOf(m.Patches)
	return source
}

// patchesOf returns the known patches, and the manifests that an unknown patch may change.
func patchesOf(list types.List) (patches []engine.Patch, pending []string) {
	models := modelsOf[patchModel](list)
	if list.IsUnknown() || len(models) < len(list.Elements()) {
		pending = []string{engine.Everything}
	}
	for i, patch := range models {
		manifest := cmp.Or(patch.Manifest.ValueString(), engine.Everything)
		if known(patch.Manifest, patch.Target, patch.Patch) {
			patches = append(patches,
				engine.Patch{Index: i, Manifest: manifest, Target: patch.Target.ValueString(), Text: patch.Patch.ValueString()})
		} else {
			pending = append(pending, manifest)
		}
	}
	return patches, pending
}

// varsOf returns the vars by manifest, and the manifests for which not even the names are known. A null var is not set.
func varsOf(argument types.Dynamic) (vars map[string]map[string]any, namesUnknown []string) {
	if concrete(argument).IsUnknown() {
		return nil, []string{engine.Everything}
	}
	vars = map[string]map[string]any{}
	for manifest, values := range entriesOf(argument) {
		if concrete(values).IsUnknown() {
			namesUnknown = append(namesUnknown, manifest)
		}
		vars[manifest] = map[string]any{}
		for name, value := range entriesOf(values) {
			if !concrete(value).IsNull() {
				vars[manifest][name] = plainOf(value)
			}
		}
	}
	return vars, namesUnknown
}

// validateVars refuses vars that are not a map of maps.
func validateVars(argument string, vars types.Dynamic, diagnostics *diag.Diagnostics) {
	notAMap := func(value attr.Value) bool { return present(value) && entriesOf(value) == nil }
	if notAMap(vars) || slices.ContainsFunc(slices.Collect(maps.Values(entriesOf(vars))), notAMap) {
		diagnostics.AddAttributeError(path.Root(argument), "Invalid value",
			fmt.Sprintf(`%s has two levels: write { "MANIFEST" = { NAME = value } }, with "*" for every helmfile manifest.`, argument))
	}
}

// warnOfFileFaults is for `terraform validate`. The faults cannot be errors, because Terraform also validates before a destroy,
// which needs no source. Once the provider is configured, a plan is under way and reports them itself.
func (m selectionModel) warnOfFileFaults(ctx context.Context, configured bool, source engine.Source, diagnostics *diag.Diagnostics) {
	if configured || diagnostics.HasError() || !m.selectionKnown() {
		return
	}
	if err := engine.Validate(ctx, source); err != nil {
		diagnostics.AddAttributeWarning(path.Root("path"), "This configuration cannot be planned", err.Error())
	}
}
