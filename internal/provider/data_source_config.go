package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var (
	_ datasource.DataSourceWithConfigure      = (*configDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig = (*configDataSource)(nil)
)

// sourceDataSource is a data source that reads a tazuna.yaml.
type sourceDataSource struct {
	engineDataSource
}

func (d *sourceDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	validateSource(ctx, fieldsOf(req.Config.Raw), d.engine != nil, &resp.Diagnostics)
}

// withSelection adds the arguments that choose manifests, and the layers that they give.
func withSelection(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	maps.Copy(attributes, map[string]schema.Attribute{
		"path":        schema.StringAttribute{Required: true, Validators: notEmpty(), MarkdownDescription: aboutPath},
		"environment": schema.StringAttribute{Optional: true, MarkdownDescription: aboutEnvironment},
		"tags":        schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutTags},
		"follow":      schema.ListAttribute{Optional: true, ElementType: types.StringType, Validators: followValidators(), MarkdownDescription: aboutFollow},
		"strict":      schema.BoolAttribute{Optional: true, MarkdownDescription: aboutStrict},
		"layers":      schema.ListAttribute{Computed: true, ElementType: types.ListType{ElemType: types.StringType}, MarkdownDescription: aboutLayers},
	})
	return attributes
}

func resultText(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func resultFlag(description string) schema.Attribute {
	return schema.BoolAttribute{Computed: true, MarkdownDescription: description}
}

func resultList(description string) schema.Attribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

type configDataSource struct {
	sourceDataSource
}

// NewConfigDataSource returns tazuna_config.
func NewConfigDataSource() datasource.DataSource { return &configDataSource{} }

func (*configDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_config"
}

func (*configDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Loads and checks a `tazuna.yaml`, and gives its structure. It renders nothing and needs no cluster.",
		Attributes: withSelection(map[string]schema.Attribute{
			"manifests": schema.ListNestedAttribute{
				Computed: true, MarkdownDescription: "The selected manifests, in the order they are applied.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"name":        resultText("Its name."),
					"type":        resultText("`kustomize`, `helmfile`, `genesissecret` or `oras`."),
					"path":        resultText("Its path as written, or its artifact's reference."),
					"description": resultText("Its description."),
					"tags":        resultList("Its tags."),
					"depends_on":  resultList("The manifests that it needs."),
				}},
			},
			"all_tags":        resultList("Every tag in the configuration, selected or not."),
			"environments":    resultList("The declared environments."),
			"context_matches": resultList("The context patterns of this environment."),
			"graph":           resultText("The order of the manifests, as Mermaid text."),
		}),
	}
}

func (d *configDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, report := fieldsOf(req.Config.Raw), &engine.Report{}
	outline, err := d.engine.Outline(ctx, sourceOf(config), report)
	if !conclude(&resp.Diagnostics, report, "Cannot load the configuration", err, "") {
		return
	}
	element := elementType(config["manifests"])
	config["manifests"] = listOf(element, outline.Manifests, func(m engine.OutlinedManifest) tftypes.Value {
		return fields{
			"name": text(m.Name), "type": text(m.Type), "path": text(m.Path), "description": text(m.Description),
			"tags": textList(m.Tags), "depends_on": textList(m.DependsOn),
		}.value(element)
	})
	config["layers"], config["graph"], config["all_tags"] = layersValue(outline.Layers), text(outline.Graph), textList(outline.AllTags)
	config["environments"], config["context_matches"] = textList(outline.Environments), textList(outline.ContextPatterns)
	resp.State.Raw = config.value(req.Config.Raw.Type())
}
