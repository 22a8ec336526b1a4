package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var _ ephemeral.EphemeralResourceWithConfigure = (*secretEphemeralResource)(nil)

type secretEphemeralResource struct {
	engine *engine.Engine
}

type secretModel struct {
	configFileModel
	Manifest types.String `tfsdk:"manifest"`
	Values   types.Map    `tfsdk:"values"`
}

// NewSecretEphemeralResource returns tazuna_secret.
func NewSecretEphemeralResource() ephemeral.EphemeralResource { return &secretEphemeralResource{} }

func (*secretEphemeralResource) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_secret"
}

func (r *secretEphemeralResource) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	r.engine, _ = req.ProviderData.(*engine.Engine)
}

func (*secretEphemeralResource) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "The values of a GenesisSecret, for other providers' write-only arguments. They reach no plan or state. " +
			"It takes the place of the `stdout` output, and needs no cluster.",
		Attributes: map[string]schema.Attribute{
			"path":        schema.StringAttribute{Required: true, Validators: notEmpty(), MarkdownDescription: aboutPath},
			"environment": schema.StringAttribute{Optional: true, MarkdownDescription: aboutEnvironment},
			"strict":      schema.BoolAttribute{Optional: true, MarkdownDescription: aboutStrict},
			"manifest":    schema.StringAttribute{Required: true, MarkdownDescription: "The name of a genesissecret manifest."},
			"values": schema.MapAttribute{
				Computed: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "Its Secret keys and their values.",
			},
		},
	}
}

func (r *secretEphemeralResource) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	config, report := read[secretModel](ctx, req.Config, &resp.Diagnostics), &engine.Report{}
	if resp.Diagnostics.HasError() {
		return
	}
	values, err := r.engine.Secret(ctx, config.configFile(), config.Manifest.ValueString(), report)
	if conclude(&resp.Diagnostics, report, "Cannot read the secret", err, "") {
		config.Values = stringMap(values)
		resp.Diagnostics.Append(resp.Result.Set(ctx, config)...)
	}
}
