package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var _ datasource.DataSourceWithConfigure = (*environmentsDataSource)(nil)

type environmentsDataSource struct {
	engineDataSource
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
				Optional: true, Validators: checks(engine.CheckNamespace),
				MarkdownDescription: "The namespace to search if ConfigMaps may not be listed in all of them. Defaults to `\"tazuna\"`.",
			},
			"environments": schema.MapNestedAttribute{
				Computed: true, MarkdownDescription: "The environments, by name. Of two markers with one name, the one in `state_namespace` is given.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"name":            resultText("Its name."),
					"display_name":    resultText("Its name for people."),
					"owner":           resultText("Who answers for it."),
					"state_namespace": resultText("Where its marker is."),
					"values":          schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "Its facts."},
					"stacks":          resultList("Its stacks, as `[STATE_NAMESPACE/]NAME`."),
				}},
			},
		},
	}
}

func (d *environmentsDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, report := fieldsOf(req.Config.Raw), &engine.Report{}
	environments, err := d.engine.Environments(ctx, placeOf(config), report)
	if !conclude(&resp.Diagnostics, report, "Cannot read the environments", err, "") {
		return
	}
	byName, element := map[string]*engine.Environment{}, elementType(config["environments"])
	for _, environment := range environments {
		if byName[environment.Name] == nil || environment.StateNamespace == placeOf(config).StateNamespace {
			byName[environment.Name] = environment
		}
	}
	config["environments"] = mapOf(element, byName, func(e *engine.Environment) tftypes.Value {
		return fields{
			"name": text(e.Name), "display_name": text(e.DisplayName), "owner": text(e.Owner),
			"state_namespace": text(e.StateNamespace), "values": textMap(e.Values), "stacks": textList(e.Stacks),
		}.value(element)
	})
	resp.State.Raw = config.value(req.Config.Raw.Type())
}
