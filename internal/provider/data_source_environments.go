package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/arguments"
)

var _ datasource.DataSourceWithConfigure = (*environmentsDataSource)(nil)

type environmentsDataSource struct {
	engineDataSource
}

type environmentsModel struct {
	Context        types.String                      `tfsdk:"context"`
	StateNamespace types.String                      `tfsdk:"state_namespace"`
	Environments   map[string]hostedEnvironmentModel `tfsdk:"environments"`
}

type hostedEnvironmentModel struct {
	Name           string     `tfsdk:"name"`
	DisplayName    string     `tfsdk:"display_name"`
	Owner          string     `tfsdk:"owner"`
	StateNamespace string     `tfsdk:"state_namespace"`
	Values         types.Map  `tfsdk:"values"`
	Stacks         types.List `tfsdk:"stacks"`
}

// NewEnvironmentsDataSource returns tazuna_environments.
func NewEnvironmentsDataSource() datasource.DataSource { return &environmentsDataSource{} }

func (*environmentsDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_environments"
}

func (*environmentsDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "The environments that a cluster hosts, each with its values and stacks.",
		Attributes: map[string]schema.Attribute{
			"context": schema.StringAttribute{Optional: true, MarkdownDescription: aboutContext},
			"state_namespace": schema.StringAttribute{
				Optional: true, Validators: checks(arguments.CheckNamespace),
				MarkdownDescription: "The namespace to search if ConfigMaps may not be listed in all of them. Defaults to `\"tazuna\"`.",
			},
			"environments": schema.MapNestedAttribute{
				Computed: true, MarkdownDescription: "The environments, by name. Of two markers with one name, " +
					"the one in `state_namespace` is given.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"name":            resultText("Its name."),
					"display_name":    resultText("Its name for people."),
					"owner":           resultText("Who answers for it."),
					"state_namespace": resultText("Where its marker is."),
					"values": schema.MapAttribute{
						Computed: true, ElementType: types.StringType, MarkdownDescription: "Its facts.",
					},
					"stacks": resultList("Its stacks, as `[STATE_NAMESPACE/]NAME`."),
				}},
			},
		},
	}
}

func (d *environmentsDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, report := read[environmentsModel](ctx, req.Config, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() {
		return
	}
	place := placeModel{Context: config.Context, StateNamespace: config.StateNamespace}.place()
	environments, err := d.engine.Environments(ctx, place, report)
	if !conclude(&resp.Diagnostics, report, "Cannot read the environments", err, "") {
		return
	}
	config.Environments = map[string]hostedEnvironmentModel{}
	for _, e := range environments {
		if _, seen := config.Environments[e.Place.Name]; !seen || e.Place.StateNamespace == place.StateNamespace {
			config.Environments[e.Place.Name] = hostedEnvironmentModel{
				Name: e.Place.Name, DisplayName: e.DisplayName, Owner: e.Owner, StateNamespace: e.Place.StateNamespace,
				Values: stringMap(e.Values), Stacks: stringList(e.Stacks),
			}
		}
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, config)...)
}
