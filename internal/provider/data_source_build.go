package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/arguments"
)

var (
	_ datasource.DataSourceWithConfigure      = (*buildDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig = (*buildDataSource)(nil)
)

type buildDataSource struct {
	engineDataSource
}

type buildModel struct {
	sourceModel
	Objects  types.Map    `tfsdk:"objects"`
	Sources  types.Map    `tfsdk:"sources"`
	Layers   types.List   `tfsdk:"layers"`
	Releases types.Map    `tfsdk:"releases"`
	YAML     types.String `tfsdk:"yaml"`
	JSON     types.String `tfsdk:"json"`
}

// NewBuildDataSource returns tazuna_build.
func NewBuildDataSource() datasource.DataSource { return &buildDataSource{} }

func (*buildDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_build"
}

func (*buildDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Renders a `tazuna.yaml` with no cluster. Secret and generated values are masked, " +
			"and Helm hooks are left out.",
		Attributes: withSelection(map[string]schema.Attribute{
			"vars": schema.DynamicAttribute{Optional: true, MarkdownDescription: aboutVars},
			"env":  schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutEnv},
			"helmfile_hooks": schema.StringAttribute{
				Optional: true, Validators: helmfileHooksValidators(), MarkdownDescription: aboutHelmfileHooks,
			},
			"patches": schema.ListNestedAttribute{
				Optional: true, MarkdownDescription: aboutPatches,
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"manifest": schema.StringAttribute{Optional: true, MarkdownDescription: aboutPatchManifest},
					"target": schema.StringAttribute{
						Required: true, Validators: checks(arguments.CheckPattern), MarkdownDescription: aboutPatchTarget,
					},
					"patch": schema.StringAttribute{
						Required: true, Validators: checks(arguments.CheckPatch), MarkdownDescription: aboutPatchText,
					},
				}},
			},
			"verify": schema.ListNestedAttribute{
				Optional: true, MarkdownDescription: aboutVerify,
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"reference": schema.StringAttribute{Required: true, Validators: notEmpty(), MarkdownDescription: aboutReference},
					"public_key": schema.StringAttribute{
						Required: true, Validators: checks(arguments.CheckPublicKey), MarkdownDescription: aboutPublicKey,
					},
				}},
			},
			"kube_version": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The Kubernetes version that charts see. " +
					"Defaults to a manifest's `kubeVersion`, then to 1.34.",
			},
			"api_versions": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The `group/version` and `group/version/Kind` that charts see, " +
					"beside the built-in ones and the stack's own CRDs. Defaults to none.",
			},
			"objects": schema.MapAttribute{
				Computed: true, ElementType: types.MapType{ElemType: types.StringType},
				MarkdownDescription: aboutObjects + " Nothing is folded.",
			},
			"sources":  schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: aboutSources},
			"releases": schema.MapAttribute{Computed: true, ElementType: releaseType, MarkdownDescription: aboutReleases},
			"yaml":     resultText("All objects as one YAML stream, manifest by manifest."),
			"json":     resultText("The whole build as JSON, in the form of the `Build` schema."),
		}),
	}
}

func (d *buildDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	config := read[buildModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	validateVars("vars", config.Vars, &resp.Diagnostics)
	config.warnOfFileFaults(ctx, d.engine != nil, config.source(writeOnlyModel{}), &resp.Diagnostics)
}

func (d *buildDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, report := read[buildModel](ctx, req.Config, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() {
		return
	}
	var stream string
	var document []byte
	build, err := d.engine.Build(ctx, config.source(writeOnlyModel{}), report)
	if err == nil {
		stream, err = build.YAML()
	}
	if err == nil {
		document, err = json.Marshal(build)
	}
	if !conclude(&resp.Diagnostics, report, "Cannot build the configuration", err, "") {
		return
	}
	config.Objects, config.Sources, config.Layers = objectsValue(build.Objects()), stringMap(build.Sources), layersValue(build.Layers)
	config.Releases = releasesValue(build.Releases)
	config.YAML, config.JSON = types.StringValue(stream), types.StringValue(string(document))
	resp.Diagnostics.Append(resp.State.Set(ctx, config)...)
}
