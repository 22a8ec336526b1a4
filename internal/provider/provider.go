// Package provider translates between Terraform and the engine: schemas, values
// and diagnostics. It is the only package that imports Terraform's.
package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

var _ provider.ProviderWithEphemeralResources = (*tazunaProvider)(nil)

type tazunaProvider struct {
	version string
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
			MarkdownDescription: "Named connections for a fleet, chosen by a resource's `context`. The key is the name that `context_matches` " +
				"is checked against. One may be unknown while the others are used. They read no environment variable.",
		},
		"registries": schema.ListNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Logins for OCI artifacts and charts. Docker's config is used for any other registry.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"host":     schema.StringAttribute{Required: true, MarkdownDescription: "The registry's host, with its port if it has one."},
				"username": schema.StringAttribute{Required: true, MarkdownDescription: "The user name."},
				"password": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The password or token."},
			}},
		},
		"cache_dir": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "Where downloads and renders that hold no secret are kept. Defaults to `terraform-provider-tazuna` in the user's cache directory.",
		},
		"offline": schema.BoolAttribute{
			Optional: true, MarkdownDescription: "Use only the cache: contact no registry or repository. Defaults to `false`.",
		},
		"parallelism": schema.Int64Attribute{
			Optional: true, Validators: []validator.Int64{int64validator.Between(1, 512)},
			MarkdownDescription: "How many requests to one cluster are in flight at most. Defaults to `32`.",
		},
		"tazuna_version": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "What `minimumSupportedTazunaVersion` is compared with. A value that is not semver skips the comparison. Defaults to `1.4.0`.",
		},
	}
	maps.Copy(attributes, connectionAttributes(true))
	resp.Schema = schema.Schema{
		MarkdownDescription: "Plans and applies a `tazuna.yaml` of kustomize directories, helmfiles, OCI artifacts and generated Secrets to Kubernetes.",
		Attributes:          attributes,
	}
}

func (p *tazunaProvider) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	config := fieldsOf(req.Config.Raw)
	parallelism, _ := plainOf(config["parallelism"]).(int64)
	options := engine.Options{
		Connection: connectionOf(withVariables(config)), Clusters: map[string]*engine.Connection{}, ClustersUnknown: !config["clusters"].IsKnown(),
		LoginsUnknown: !config.known("registries", "offline"),
		CacheDir:      config.text("cache_dir"), Offline: config.flag("offline", false), Parallelism: int(parallelism), Version: config.text("tazuna_version"),
		Progress: func(ctx context.Context, message string) { tflog.Info(ctx, message) },
	}
	if !config.known("tazuna_version") {
		options.Version = "unknown"
	}
	for name, value := range fieldsOf(config["clusters"]) {
		options.Clusters[name] = nil
		if value.IsKnown() {
			options.Clusters[name] = connectionOf(fieldsOf(value))
		}
	}
	for _, login := range config.objects("registries") {
		options.Logins = append(options.Logins, engine.Login{Host: login.text("host"), Username: login.text("username"), Password: login.text("password")})
	}
	shared := engine.New(options)
	resp.ResourceData, resp.DataSourceData, resp.EphemeralResourceData = shared, shared, shared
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
