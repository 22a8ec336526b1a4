package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/arguments"
)

var _ datasource.DataSourceWithConfigure = (*statusDataSource)(nil)

type statusDataSource struct {
	engineDataSource
}

type statusModel struct {
	placeModel
	Manifests types.List                   `tfsdk:"manifests"`
	Ready     types.Bool                   `tfsdk:"ready"`
	Drifted   types.Bool                   `tfsdk:"drifted"`
	Complete  types.Bool                   `tfsdk:"complete"`
	Objects   map[string]objectStatusModel `tfsdk:"objects"`
}

type objectStatusModel struct {
	Manifest string `tfsdk:"manifest"`
	Ready    bool   `tfsdk:"ready"`
	Reason   string `tfsdk:"reason"`
	Drifted  bool   `tfsdk:"drifted"`
	Missing  bool   `tfsdk:"missing"`
	Status   string `tfsdk:"status"`
}

// NewStatusDataSource returns tazuna_status.
func NewStatusDataSource() datasource.DataSource { return &statusDataSource{} }

func (*statusDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_status"
}

func (*statusDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Reads how a stack, or some manifests, are doing now. It needs no source, does not wait, and never writes.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Optional: true, Validators: checks(arguments.CheckName),
				MarkdownDescription: "The stack to read. Set this, `manifests` or both.",
			},
			"manifests": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{
					listvalidator.AtLeastOneOf(path.MatchRoot("name")), listvalidator.SizeAtLeast(1),
				},
				MarkdownDescription: "The manifests to read, whoever applied them. " +
					"For one that only the Tazuna CLI has applied, drift is limited to missing objects. " +
					"Defaults to all of the stack's.",
			},
			"context": schema.StringAttribute{Optional: true, MarkdownDescription: aboutContext},
			"state_namespace": schema.StringAttribute{
				Optional: true, Validators: checks(arguments.CheckNamespace), MarkdownDescription: aboutNamespace,
			},

			"ready":    resultFlag("Whether every object is ready."),
			"drifted":  resultFlag("Whether any object has drifted or is missing."),
			"complete": resultFlag("Whether the last apply has nothing left to do."),
			"objects": schema.MapNestedAttribute{
				Computed: true, MarkdownDescription: "Each object, by its key.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"manifest": resultText("The manifest that renders it."),
					"ready":    resultFlag("Whether a wait would pass on it."),
					"reason":   resultText("Why it is ready, or why not."),
					"drifted":  resultFlag("Whether it differs from what was applied, or is missing."),
					"missing":  resultFlag("Whether it does not exist."),
					"status":   resultText("Its live `status` as JSON, or `{}`."),
				}},
			},
		},
	}
}

func (d *statusDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, report := read[statusModel](ctx, req.Config, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() {
		return
	}
	place, manifests := config.place(), stringsOf(config.Manifests)
	status, err := d.engine.Status(ctx, place, manifests, report)
	place.Name = cmp.Or(place.Name, strings.Join(manifests, ","))
	if !conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot read the status of %q", place.ID()), err, "") {
		return
	}
	ready, drifted := true, false
	config.Objects = make(map[string]objectStatusModel, len(status.Objects))
	for key, o := range status.Objects {
		ready, drifted = ready && o.Ready, drifted || o.Drifted
		config.Objects[key] = objectStatusModel{
			Manifest: o.Manifest, Ready: o.Ready, Reason: o.Reason, Drifted: o.Drifted, Missing: o.Missing, Status: o.Status,
		}
	}
	config.Ready, config.Drifted, config.Complete = types.BoolValue(ready), types.BoolValue(drifted), types.BoolValue(!status.Incomplete)
	resp.Diagnostics.Append(resp.State.Set(ctx, config)...)
}
