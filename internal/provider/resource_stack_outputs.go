package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/arguments"
)

// This file has what a stack passes on to other resources: output_values and releases.

const aboutReleases = "The Helm releases by `manifest/release`, each with its `namespace`, and its chart's name (`chart`), " +
	"`version`, `app_version` and `digest`."

var releaseType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"namespace": types.StringType, "chart": types.StringType, "version": types.StringType,
	"app_version": types.StringType, "digest": types.StringType,
}}

func stackOutputAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"outputs": schema.MapNestedAttribute{
			Optional: true,
			MarkdownDescription: "Live fields of the stack's objects, by a name of your choice. The apply waits for each to have a value. " +
				"A Secret's data and masked fields are refused. Defaults to none.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"object": requiredString("An object key, such as `Service/shop/web`.", checks(arguments.CheckKey)),
				"path":   requiredString("A JSON pointer, such as `/status/loadBalancer/ingress/0/ip`.", checks(arguments.CheckOutputPath)),
			}},
		},
		"output_values": computedMap("The value of each of `outputs`: text, or JSON for a list or map. " +
			"It is unknown in a plan only if its object is created or recreated, or changes in a way that can move it."),
		"releases": schema.MapAttribute{Computed: true, ElementType: releaseType, MarkdownDescription: aboutReleases},
	}
}

type outputModel struct {
	Object types.String `tfsdk:"object"`
	Path   types.String `tfsdk:"path"`
}

// outputsOf gives the zero Output for one that is not known yet, and leaves out a null one.
func outputsOf(declared types.Map) map[string]engine.Output {
	outputs := map[string]engine.Output{}
	for name, value := range declared.Elements() {
		if !value.IsNull() {
			output := modelOf[outputModel](value)
			outputs[name] = engine.ParseOutput(output.Object.ValueString(), output.Path.ValueString())
		}
	}
	return outputs
}

func outputValuesOf(values types.Map) map[string]engine.OutputValue {
	read := map[string]engine.OutputValue{}
	for name, value := range values.Elements() {
		read[name] = engine.OutputValue{Known: present(value), Text: stringOf(value)}
	}
	return read
}

func outputValuesValue(values map[string]engine.OutputValue) types.Map {
	return unknownIf(values == nil, mapValue(types.StringType, values, func(value engine.OutputValue) types.String {
		return unknownIf(!value.Known, types.StringValue(value.Text))
	}))
}

func releasesValue(releases map[string]engine.ReleaseInfo) types.Map {
	return unknownIf(releases == nil, mapValue(releaseType, releases, func(release engine.ReleaseInfo) types.Object {
		appVersion := types.StringValue(release.Chart.AppVersion)
		if release.AppVersionLost {
			appVersion = types.StringNull()
		}
		return types.ObjectValueMust(releaseType.AttrTypes, map[string]attr.Value{
			"namespace": types.StringValue(release.Namespace), "chart": types.StringValue(release.Chart.Name),
			"version": types.StringValue(release.Chart.Version), "app_version": appVersion, "digest": types.StringValue(release.Chart.Digest),
		})
	}))
}
