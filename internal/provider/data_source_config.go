package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var (
	_ datasource.DataSourceWithConfigure      = (*configDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig = (*configDataSource)(nil)
)

// withSelection adds the arguments that choose manifests, and the layers that they give.
func withSelection(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	maps.Copy(attributes, map[string]schema.Attribute{
		"path":        schema.StringAttribute{Required: true, Validators: notEmpty(), MarkdownDescription: aboutPath},
		"environment": schema.StringAttribute{Optional: true, MarkdownDescription: aboutEnvironment},
		"tags":        schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: aboutTags},
		"follow": schema.ListAttribute{
			Optional: true, ElementType: types.StringType, Validators: followValidators(), MarkdownDescription: aboutFollow,
		},
		"strict": schema.BoolAttribute{Optional: true, MarkdownDescription: aboutStrict},
		"layers": schema.ListAttribute{
			Computed: true, ElementType: types.ListType{ElemType: types.StringType}, MarkdownDescription: aboutLayers,
		},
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
	engineDataSource
}

type configModel struct {
	selectionModel
	Manifests      []manifestModel `tfsdk:"manifests"`
	Layers         types.List      `tfsdk:"layers"`
	AllTags        types.List      `tfsdk:"all_tags"`
	Environments   types.List      `tfsdk:"environments"`
	ContextMatches types.List      `tfsdk:"context_matches"`
	Graph          types.String    `tfsdk:"graph"`
}

type manifestModel struct {
	Name        string     `tfsdk:"name"`
	Type        string     `tfsdk:"type"`
	Path        string     `tfsdk:"path"`
	Description string     `tfsdk:"description"`
	Tags        types.List `tfsdk:"tags"`
	DependsOn   types.List `tfsdk:"depends_on"`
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

func (d *configDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	if config := read[configModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		config.warnOfFileFaults(ctx, d.engine != nil, config.selection(), &resp.Diagnostics)
	}
}

func (d *configDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, report := read[configModel](ctx, req.Config, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() {
		return
	}
	outline, err := d.engine.Outline(ctx, config.selection(), report)
	if !conclude(&resp.Diagnostics, report, "Cannot load the configuration", err, "") {
		return
	}
	config.Manifests = make([]manifestModel, len(outline.Manifests))
	for i, m := range outline.Manifests {
		config.Manifests[i] = manifestModel{
			Name: m.Name, Type: m.Type, Path: m.Path, Description: m.Description, Tags: stringList(m.Tags),
			DependsOn: stringList(m.DependsOn),
		}
	}
	config.Layers, config.Graph = layersValue(outline.Layers), types.StringValue(outline.Graph)
	config.AllTags = stringList(outline.AllTags)
	config.Environments, config.ContextMatches = stringList(outline.Environments), stringList(outline.ContextPatterns)
	resp.Diagnostics.Append(resp.State.Set(ctx, config)...)
}
