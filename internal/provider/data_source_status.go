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
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var _ datasource.DataSourceWithConfigure = (*statusDataSource)(nil)

type statusDataSource struct {
	engineDataSource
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
			"name": schema.StringAttribute{Optional: true, Validators: checks(engine.CheckName), MarkdownDescription: "The stack to read. Set this, `manifests` or both."},
			"manifests": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{
					listvalidator.AtLeastOneOf(path.MatchRoot("name")), listvalidator.SizeAtLeast(1),
				},
				MarkdownDescription: "The manifests to read, whoever applied them. For one that only the Tazuna CLI has applied, drift is " +
					"limited to missing objects. Defaults to all of the stack's.",
			},
			"context":         schema.StringAttribute{Optional: true, MarkdownDescription: aboutContext},
			"state_namespace": schema.StringAttribute{Optional: true, Validators: checks(engine.CheckNamespace), MarkdownDescription: aboutNamespace},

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
	config, report := fieldsOf(req.Config.Raw), &engine.Report{}
	place, manifests := placeOf(config), config.texts("manifests")
	status, err := d.engine.Status(ctx, place, manifests, report)
	place.Name = cmp.Or(place.Name, strings.Join(manifests, ","))
	if !conclude(&resp.Diagnostics, report, fmt.Sprintf("Cannot read the status of %q", place.ID()), err, "") {
		return
	}
	ready, drifted, element := true, false, elementType(config["objects"])
	config["objects"] = mapOf(element, status.Objects, func(o engine.ObjectStatus) tftypes.Value {
		ready, drifted = ready && o.Ready, drifted || o.Drifted
		return fields{
			"manifest": text(o.Manifest), "ready": flag(o.Ready), "reason": text(o.Reason),
			"drifted": flag(o.Drifted), "missing": flag(o.Missing), "status": text(o.Status),
		}.value(element)
	})
	config["ready"], config["drifted"], config["complete"] = flag(ready), flag(drifted), flag(!status.Incomplete)
	resp.State.Raw = config.value(req.Config.Raw.Type())
}
