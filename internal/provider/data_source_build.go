package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var (
	_ datasource.DataSourceWithConfigure      = (*buildDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig = (*buildDataSource)(nil)
)

type buildDataSource struct {
	sourceDataSource
}

// NewBuildDataSource returns tazuna_build.
func NewBuildDataSource() datasource.DataSource { return &buildDataSource{} }

func (*buildDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_build"
}

func (*buildDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Renders a `tazuna.yaml` with no cluster. Secret and generated values are masked, and Helm hooks are left out.",
		Attributes: withSelection(map[string]schema.Attribute{
			"vars": schema.DynamicAttribute{Optional: true, MarkdownDescription: aboutVars},
			"patches": schema.ListNestedAttribute{
				Optional: true, MarkdownDescription: aboutPatches,
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"manifest": schema.StringAttribute{Optional: true, MarkdownDescription: aboutPatchManifest},
					"target":   schema.StringAttribute{Required: true, Validators: checks(engine.CheckPattern), MarkdownDescription: aboutPatchTarget},
					"patch":    schema.StringAttribute{Required: true, Validators: checks(engine.CheckPatch), MarkdownDescription: aboutPatchText},
				}},
			},
			"verify": schema.ListNestedAttribute{
				Optional: true, MarkdownDescription: aboutVerify,
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"reference":  schema.StringAttribute{Required: true, Validators: notEmpty(), MarkdownDescription: aboutReference},
					"public_key": schema.StringAttribute{Required: true, Validators: checks(engine.CheckPublicKey), MarkdownDescription: aboutPublicKey},
				}},
			},
			"kube_version": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The Kubernetes version that charts see. Defaults to a manifest's `kubeVersion`, then to 1.34.",
			},
			"api_versions": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The `group/version` and `group/version/Kind` that charts see, beside the built-in ones and the stack's own CRDs. Defaults to none.",
			},
			"objects": schema.MapAttribute{Computed: true, ElementType: types.MapType{ElemType: types.StringType}, MarkdownDescription: aboutObjects + " Nothing is folded."},
			"sources": schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: aboutSources},
			"yaml":    resultText("All objects as one YAML stream, manifest by manifest."),
			"json":    resultText("The whole build as JSON, in the form of the `Build` schema."),
		}),
	}
}

func (d *buildDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, report := fieldsOf(req.Config.Raw), &engine.Report{}
	var stream string
	var document []byte
	build, err := d.engine.Build(ctx, sourceOf(config), report)
	if err == nil {
		stream, err = build.YAML()
	}
	if err == nil {
		document, err = json.Marshal(build)
	}
	if !conclude(&resp.Diagnostics, report, "Cannot build the configuration", err, "") {
		return
	}
	config["objects"], config["sources"], config["layers"] = objectsValue(build.Objects()), textMap(build.Sources), layersValue(build.Layers)
	config["yaml"], config["json"] = text(stream), text(string(document))
	resp.State.Raw = config.value(req.Config.Raw.Type())
}
