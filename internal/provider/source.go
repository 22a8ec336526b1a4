package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// The descriptions of the arguments that several types share.
const (
	aboutPath        = "A `tazuna.yaml`, or the directory that holds it."
	aboutEnvironment = "The environment to render, as the Tazuna CLI's `-e`. It must be declared under `spec.environments`. Defaults to `\"\"`, which is none."
	aboutTags        = "Select the manifests that have any of these tags. Defaults to all manifests."
	aboutFollow      = "With `\"dependencies\"`, also select what the tagged manifests need; with `\"dependents\"`, what needs them. Defaults to neither."
	aboutStrict      = "With `false`, an unknown key in an input file is a warning instead of an error. Defaults to `true`."
	aboutVars        = "Vars for helmfile manifests, as `{ MANIFEST = { NAME = value } }`; `\"*\"` is every such manifest. They override `tazuna.yaml`, and " +
		"a named manifest overrides `\"*\"`. They are shown in the plan and kept in state, even if Terraform marks them sensitive. Defaults to none."
	aboutPatches       = "Patches over rendered objects, applied in order. They are shown in the plan and kept in state. Defaults to none."
	aboutPatchManifest = "The manifest to patch. Defaults to all."
	aboutPatchTarget   = "An object key in which `*` matches any text, such as `Deployment.apps/shop/*`. It is an error if it matches nothing."
	aboutPatchText     = "A strategic-merge patch (a map) or a JSON patch (a list), as YAML or JSON text. `$patch: delete` removes the object."
	aboutVerify        = "OCI artifacts and charts that must carry a cosign signature. Defaults to none."
	aboutReference     = "A reference in which `*` matches any text, such as `registry.example.org/platform/*`."
	aboutPublicKey     = "The public key that must have signed, as PEM."
	aboutObjects       = "Manifest name, then object key (`Kind[.group]/[namespace/]name`), then the object as JSON. Secret values are masked."
	aboutSources       = "What each manifest and `manifest/release` was rendered from: an artifact's digest, a chart's version, and a digest of its settings and tests."
	aboutLayers        = "Manifest names in the order they are applied. Those of one layer are applied side by side."
	aboutContext       = "A kubeconfig context, or a key of the provider's `clusters`. Defaults to the provider's own connection."
	aboutNamespace     = "The namespace of the in-cluster records. Defaults to `\"tazuna\"`."
)

func followValidators() []validator.List {
	return []validator.List{listvalidator.ValueStringsAre(stringvalidator.OneOf("dependencies", "dependents"))}
}

func notEmpty() []validator.String { return []validator.String{stringvalidator.LengthAtLeast(1)} }

// selectionKnown reports whether it can be told which manifests there are.
func selectionKnown(config fields) bool {
	return config.known("path", "environment", "tags", "follow", "strict")
}

// sourceOf reads whichever of the rendering arguments a type has.
func sourceOf(config fields) engine.Source {
	source := engine.Source{
		Path: config.text("path"), Environment: config.text("environment"), Tags: config.texts("tags"), Follow: config.texts("follow"),
		Lenient: !config.flag("strict", true), NoHooks: !config.flag("helm_hooks", true),
		KubeVersion: config.text("kube_version"), APIVersions: config.texts("api_versions"),
	}
	var opaque []string
	source.Vars, source.Opaque = varsOf(config["vars"])
	source.SensitiveVars, opaque = varsOf(config["sensitive_vars_wo"])
	source.Opaque = append(source.Opaque, opaque...)
	if !config.known("kube_version", "api_versions") {
		source.ChartsPending = []string{engine.Everything}
	}
	for _, rule := range config.objects("verify") {
		source.Verify = append(source.Verify, engine.Signature{Reference: rule.text("reference"), PublicKey: rule.text("public_key")})
	}
	patches := config.objects("patches")
	if !config.known("patches") && !slices.ContainsFunc(patches, func(patch fields) bool { return !patch.known("manifest", "target", "patch") }) ||
		len(patches) < len(itemsOf(config["patches"])) {
		source.Pending = []string{engine.Everything}
	}
	for i, patch := range patches {
		manifest := cmp.Or(patch.text("manifest"), engine.Everything)
		if patch.known("manifest", "target", "patch") {
			source.Patches = append(source.Patches, engine.Patch{Index: i, Manifest: manifest, Target: patch.text("target"), Text: patch.text("patch")})
		} else {
			source.Pending = append(source.Pending, manifest)
		}
	}
	return source
}

// varsOf also returns the manifests whose vars are not known even by name. A null var is not set.
func varsOf(value tftypes.Value) (vars map[string]map[string]any, opaque []string) {
	if value.Type() != nil && !value.IsKnown() {
		return nil, []string{engine.Everything}
	}
	vars = map[string]map[string]any{}
	for manifest, values := range fieldsOf(value) {
		if !values.IsKnown() {
			opaque = append(opaque, manifest)
		}
		vars[manifest] = map[string]any{}
		for name, value := range fieldsOf(values) {
			if !value.IsNull() {
				vars[manifest][name] = plainOf(value)
			}
		}
	}
	return vars, opaque
}

// validateSource checks the shape of vars, and warns of faults in the files.
// Those cannot be errors: Terraform also validates before a destroy, which needs no source.
func validateSource(ctx context.Context, config fields, configured bool, diagnostics *diag.Diagnostics) {
	for _, argument := range []string{"vars", "sensitive_vars_wo"} {
		wrong := present(config[argument]) && !isMapping(config[argument])
		for _, values := range fieldsOf(config[argument]) {
			wrong = wrong || present(values) && !isMapping(values)
		}
		if wrong {
			diagnostics.AddAttributeError(path.Root(argument), "Invalid value",
				fmt.Sprintf(`%s has two levels: write { "MANIFEST" = { NAME = value } }, with "*" for every helmfile manifest.`, argument))
		}
	}
	// Once the provider is configured, a plan is under way and reports them itself.
	if configured || diagnostics.HasError() || !selectionKnown(config) {
		return
	}
	if err := engine.Validate(ctx, sourceOf(config)); err != nil {
		diagnostics.AddAttributeWarning(path.Root("path"), "This configuration cannot be planned", err.Error())
	}
}

// placeOf reads where a resource is recorded.
func placeOf(config fields) engine.Place {
	return engine.Place{
		Name: config.text("name"), Context: config.text("context"),
		StateNamespace: cmp.Or(config.text("state_namespace"), engine.DefaultStateNamespace),
	}
}

func placeKnown(config fields) bool { return config.known("name", "context", "state_namespace") }

func (f fields) setPlace(place engine.Place) {
	f["name"], f["state_namespace"], f["id"] = text(place.Name), text(place.StateNamespace), text(place.ID())
	if f.text("context") != place.Context {
		f["context"] = textOrNull(place.Context)
	}
}
