// Package provider translates between Terraform and the engine: schemas, values
// and diagnostics. It is the only package that imports Terraform's.
package provider

import (
	"context"
	"maps"
	"os"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var _ provider.ProviderWithEphemeralResources = (*tazunaProvider)(nil)

const (
	envReportDir    = "TAZUNA_REPORT_DIR"
	envProgressFile = "TAZUNA_PROGRESS_FILE"
)

type tazunaProvider struct {
	version string
}

type providerModel struct {
	connectionModel
	Clusters      types.Map    `tfsdk:"clusters"`   // of connectionModel
	Registries    types.List   `tfsdk:"registries"` // of registryModel
	CacheDir      types.String `tfsdk:"cache_dir"`
	Offline       types.Bool   `tfsdk:"offline"`
	Parallelism   types.Int64  `tfsdk:"parallelism"`
	TazunaVersion types.String `tfsdk:"tazuna_version"`
	ProgressFile  types.String `tfsdk:"progress_file"`
	ReportDir     types.String `tfsdk:"report_dir"`
}

type registryModel struct {
	Host     types.String `tfsdk:"host"`
	Username types.String `tfsdk:"username"`
	Password types.String `tfsdk:"password"`
}

// New returns the provider's factory.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &tazunaProvider{version: version} }
}

func (p *tazunaProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "tazuna", p.version
}

func (p *tazunaProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	attributes := map[string]schema.Attribute{
		"clusters": schema.MapNestedAttribute{
			Optional: true, NestedObject: schema.NestedAttributeObject{Attributes: connectionAttributes(false)},
			MarkdownDescription: "Named connections for a fleet, chosen by a resource's `context`. " +
				"The key is the name that `context_matches` is checked against. " +
				"One may be unknown while the others are used. They read no environment variable.",
		},
		"registries": schema.ListNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Logins for OCI artifacts and charts. Docker's config is used for any other registry.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"host": schema.StringAttribute{
					Required: true, MarkdownDescription: "The registry's host, with its port if it has one.",
				},
				"username": schema.StringAttribute{Required: true, MarkdownDescription: "The user name."},
				"password": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The password or token."},
			}},
		},
		"cache_dir": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "Where downloads and renders that hold no secret are kept. " +
				"Defaults to `terraform-provider-tazuna` in the user's cache directory.",
		},
		"offline": schema.BoolAttribute{
			Optional: true, MarkdownDescription: "Use only the cache: contact no registry or repository. Defaults to `false`.",
		},
		"parallelism": schema.Int64Attribute{
			Optional: true, Validators: []validator.Int64{int64validator.Between(1, 512)},
			MarkdownDescription: "How many requests to one cluster are in flight at most. Defaults to `32`.",
		},
		"report_dir": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "A directory in which each plan writes a stack's account of the change, as Markdown and as JSON. " +
				"Can be set with `" + envReportDir + "`.",
		},
		"progress_file": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "A file to which an apply or a destroy appends its progress. `/dev/tty` shows it in the terminal. " +
				"Can be set with `" + envProgressFile + "`.",
		},
		"tazuna_version": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "What `minimumSupportedTazunaVersion` is compared with. " +
				"A value that is not semver skips the comparison. Defaults to `1.4.0`.",
		},
	}
	maps.Copy(attributes, connectionAttributes(true))
	resp.Schema = schema.Schema{
		MarkdownDescription: "Plans and applies a `tazuna.yaml` of kustomize directories, helmfiles, " +
			"OCI artifacts and generated Secrets to Kubernetes.",
		Attributes: attributes,
	}
}

func (p *tazunaProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	config := read[providerModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	shared := engine.New(config.options())
	resp.ResourceData, resp.DataSourceData, resp.EphemeralResourceData = shared, shared, shared
}

func (m *providerModel) options() engine.Options {
	options := engine.Options{
		Connection:      m.withVariables().connection(),
		Clusters:        map[string]*engine.Connection{},
		ClustersUnknown: m.Clusters.IsUnknown(),
		LoginsUnknown:   !known(m.Registries, m.Offline),
		CacheDir:        m.CacheDir.ValueString(),
		Offline:         m.Offline.ValueBool(),
		Parallelism:     int(m.Parallelism.ValueInt64()),
		Version:         m.TazunaVersion.ValueString(),
		ReportDir:       argumentOrVariable(m.ReportDir, envReportDir),
		ProgressFile:    argumentOrVariable(m.ProgressFile, envProgressFile),
		Progress:        func(ctx context.Context, message string) { tflog.Info(ctx, message) },
	}
	if m.TazunaVersion.IsUnknown() {
		options.Version = "unknown" // Not semver, so the comparison is skipped.
	}
	for name, cluster := range m.Clusters.Elements() {
		options.Clusters[name] = nil
		if !cluster.IsUnknown() {
			options.Clusters[name] = modelOf[connectionModel](cluster).connection()
		}
	}
	for _, login := range modelsOf[registryModel](m.Registries) {
		options.Logins = append(options.Logins, engine.Login{
			Host: login.Host.ValueString(), Username: login.Username.ValueString(), Password: login.Password.ValueString(),
		})
	}
	return options
}

// argumentOrVariable reads the environment only for an argument that is not set, so "" turns a variable off.
func argumentOrVariable(argument types.String, variable string) string {
	if argument.IsNull() {
		return os.Getenv(variable)
	}
	return argument.ValueString()
}

func (p *tazunaProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{NewStackResource, NewEnvironmentResource}
}

func (p *tazunaProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{NewConfigDataSource, NewBuildDataSource, NewStatusDataSource, NewEnvironmentsDataSource}
}

func (p *tazunaProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{NewSecretEphemeralResource}
}

// engineResource and engineDataSource take the engine from the provider. It is
// nil while Terraform only validates.
type (
	engineResource   struct{ engine *engine.Engine }
	engineDataSource struct{ engine *engine.Engine }
)

func (r *engineResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.engine, _ = req.ProviderData.(*engine.Engine)
}

func (d *engineDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.engine, _ = req.ProviderData.(*engine.Engine)
}
