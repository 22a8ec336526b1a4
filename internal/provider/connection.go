package provider

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// The environment variables of the connection's arguments, as hashicorp/kubernetes names them.
const (
	envConfigPath    = "KUBE_CONFIG_PATH"
	envConfigPaths   = "KUBE_CONFIG_PATHS"
	envConfigContext = "KUBE_CTX"
	envHost          = "KUBE_HOST"
	envToken         = "KUBE_TOKEN"
	envCA            = "KUBE_CLUSTER_CA_CERT_DATA"
	envCertificate   = "KUBE_CLIENT_CERT_DATA"
	envKey           = "KUBE_CLIENT_KEY_DATA"
	envTLSServerName = "KUBE_TLS_SERVER_NAME"
	envInsecure      = "KUBE_INSECURE"
	envProxyURL      = "KUBE_PROXY_URL"
)

// variables maps each argument to its environment variable, for the descriptions.
func variables() map[string]string {
	return map[string]string{
		"config_path": envConfigPath, "config_paths": envConfigPaths, "config_context": envConfigContext,
		"host": envHost, "token": envToken, "cluster_ca_certificate": envCA, "client_certificate": envCertificate, "client_key": envKey,
		"tls_server_name": envTLSServerName, "insecure": envInsecure, "proxy_url": envProxyURL,
	}
}

type connectionModel struct {
	ConfigPath    types.String `tfsdk:"config_path"`
	ConfigPaths   types.List   `tfsdk:"config_paths"`
	ConfigContent types.String `tfsdk:"config_content"`
	ConfigContext types.String `tfsdk:"config_context"`
	Host          types.String `tfsdk:"host"`
	Token         types.String `tfsdk:"token"`
	CA            types.String `tfsdk:"cluster_ca_certificate"`
	Certificate   types.String `tfsdk:"client_certificate"`
	Key           types.String `tfsdk:"client_key"`
	TLSServerName types.String `tfsdk:"tls_server_name"`
	Insecure      types.Bool   `tfsdk:"insecure"`
	ProxyURL      types.String `tfsdk:"proxy_url"`
	InCluster     types.Bool   `tfsdk:"in_cluster"`
	Exec          types.Object `tfsdk:"exec"` // an execModel
	ContextName   types.String `tfsdk:"context_name"`
}

type execModel struct {
	APIVersion types.String `tfsdk:"api_version"`
	Command    types.String `tfsdk:"command"`
	Args       types.List   `tfsdk:"args"`
	Env        types.Map    `tfsdk:"env"`
}

// connectionAttributes declares the provider's own connection, which reads environment variables, or an entry of clusters.
func connectionAttributes(own bool) map[string]schema.Attribute {
	describe := func(name, description string) string {
		if variable := variables()[name]; own && variable != "" {
			return description + " Defaults to the variable `" + variable + "`."
		}
		return description
	}
	sibling := func(name string) path.Expression { return path.MatchRelative().AtParent().AtName(name) }
	attributes := map[string]schema.Attribute{
		"config_paths": schema.ListAttribute{
			Optional: true, ElementType: types.StringType,
			Validators:          []validator.List{listvalidator.ConflictsWith(sibling("config_path"))},
			MarkdownDescription: describe("config_paths", "Kubeconfig files, merged as `KUBECONFIG` merges them."),
		},
		"config_content": schema.StringAttribute{
			Optional: true, Sensitive: true, MarkdownDescription: "A kubeconfig as text.",
			Validators: []validator.String{stringvalidator.ConflictsWith(sibling("config_path"), sibling("config_paths"))},
		},
		"insecure": schema.BoolAttribute{
			Optional: true, MarkdownDescription: describe("insecure", "Whether to skip checking the server's certificate."),
		},
		"in_cluster": schema.BoolAttribute{
			Optional: true, MarkdownDescription: "Use the service account of the Pod that Terraform runs in. Defaults to `false`.",
		},
		"exec": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "A credential plugin. It runs again when its token expires.",
			Attributes: map[string]schema.Attribute{
				"api_version": schema.StringAttribute{Required: true, MarkdownDescription: "Such as `client.authentication.k8s.io/v1`."},
				"command":     schema.StringAttribute{Required: true, MarkdownDescription: "The program to run."},
				"args":        schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Its arguments."},
				"env": schema.MapAttribute{
					Optional: true, Sensitive: true, ElementType: types.StringType,
					MarkdownDescription: "Variables added to its environment.",
				},
			},
		},
	}
	contextName := "The name that `context_matches` is checked against when no kubeconfig names the server."
	if !own {
		contextName = "Has no effect here: the key in `clusters` is the context's name."
	}
	for name, description := range map[string]string{
		"config_path":            "A kubeconfig file. `~` is the home directory. No file is read unless it is named.",
		"config_context":         "The kubeconfig's context, in place of its `current-context`.",
		"host":                   "The API server's URL.",
		"token":                  "A bearer token. It replaces a kubeconfig's credentials, and while it is set `exec` is not run.",
		"cluster_ca_certificate": "The CA that signed the server's certificate, as PEM.",
		"client_certificate":     "A client certificate, as PEM.",
		"client_key":             "That certificate's key, as PEM.",
		"tls_server_name":        "The name to expect in the server's certificate.",
		"proxy_url":              "An HTTP, HTTPS or SOCKS5 proxy for the server.",
		"context_name":           contextName,
	} {
		attributes[name] = schema.StringAttribute{
			Optional: true, Sensitive: name == "token" || name == "client_key", MarkdownDescription: describe(name, description),
		}
	}
	return attributes
}

// withVariables fills unset arguments from the environment. Once the block says which cluster
// it means, who it logs in as or which CA it trusts, no variable may change that.
func (m connectionModel) withVariables() connectionModel {
	anySet := func(arguments ...attr.Value) bool {
		return slices.ContainsFunc(arguments, func(argument attr.Value) bool { return !argument.IsNull() })
	}
	fill := func(argument *types.String, variable string) {
		if value := os.Getenv(variable); value != "" && argument.IsNull() {
			*argument = types.StringValue(value)
		}
	}
	namesKubeconfig := anySet(m.ConfigPath, m.ConfigPaths, m.ConfigContent)
	namesServer := anySet(m.Host) || m.InCluster.ValueBool()
	filled := m
	if !namesKubeconfig && !namesServer {
		fill(&filled.ConfigPath, envConfigPath)
		if paths := os.Getenv(envConfigPaths); paths != "" {
			filled.ConfigPaths = stringList(filepath.SplitList(paths))
		}
		if !anySet(m.ConfigContext) {
			fill(&filled.Host, envHost)
		}
	}
	if namesKubeconfig || !namesServer {
		fill(&filled.ConfigContext, envConfigContext)
	}
	if !m.InCluster.ValueBool() && !anySet(m.Exec, m.Certificate, m.Key) {
		fill(&filled.Token, envToken)
	}
	if !m.InCluster.ValueBool() && !anySet(m.Exec, m.Token) {
		fill(&filled.Certificate, envCertificate)
		fill(&filled.Key, envKey)
	}
	if insecure, err := strconv.ParseBool(os.Getenv(envInsecure)); err == nil && !anySet(m.Insecure, m.CA) {
		filled.Insecure = types.BoolValue(insecure)
	}
	fill(&filled.CA, envCA)
	fill(&filled.TLSServerName, envTLSServerName)
	fill(&filled.ProxyURL, envProxyURL)
	return filled
}

// connection returns nil for a connection that is not known yet.
func (m connectionModel) connection() *engine.Connection {
	if !known(attributesOf(m)...) {
		return nil
	}
	connection := &engine.Connection{
		ConfigPaths:   stringsOf(m.ConfigPaths),
		ConfigContent: m.ConfigContent.ValueString(),
		ConfigContext: m.ConfigContext.ValueString(),
		Host:          m.Host.ValueString(),
		Token:         m.Token.ValueString(),
		CA:            m.CA.ValueString(),
		Certificate:   m.Certificate.ValueString(),
		PrivateKey:    m.Key.ValueString(),
		TLSServerName: m.TLSServerName.ValueString(),
		ProxyURL:      m.ProxyURL.ValueString(),
		ContextName:   m.ContextName.ValueString(),
		Insecure:      m.Insecure.ValueBool(),
		InCluster:     m.InCluster.ValueBool(),
	}
	if file := m.ConfigPath.ValueString(); file != "" {
		connection.ConfigPaths = []string{file}
	}
	if present(m.Exec) {
		exec := modelOf[execModel](m.Exec)
		connection.Exec = &engine.Exec{
			APIVersion: exec.APIVersion.ValueString(), Command: exec.Command.ValueString(), Args: stringsOf(exec.Args),
			Env: stringMapOf(exec.Env),
		}
	}
	return connection
}
