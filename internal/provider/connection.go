package provider

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// variables has the environment variable of each connection argument, as hashicorp/kubernetes names them.
func variables() map[string]string {
	return map[string]string{
		"config_path": "KUBE_CONFIG_PATH", "config_paths": "KUBE_CONFIG_PATHS", "config_context": "KUBE_CTX",
		"host": "KUBE_HOST", "token": "KUBE_TOKEN", "cluster_ca_certificate": "KUBE_CLUSTER_CA_CERT_DATA",
		"client_certificate": "KUBE_CLIENT_CERT_DATA", "client_key": "KUBE_CLIENT_KEY_DATA",
		"tls_server_name": "KUBE_TLS_SERVER_NAME", "insecure": "KUBE_INSECURE", "proxy_url": "KUBE_PROXY_URL",
	}
}

// connectionAttributes serves the provider's own connection, which reads variables, and each of clusters.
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
			Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.ConflictsWith(sibling("config_path"))},
			MarkdownDescription: describe("config_paths", "Kubeconfig files, merged as `KUBECONFIG` merges them."),
		},
		"config_content": schema.StringAttribute{
			Optional: true, Sensitive: true, MarkdownDescription: "A kubeconfig as text.",
			Validators: []validator.String{stringvalidator.ConflictsWith(sibling("config_path"), sibling("config_paths"))},
		},
		"insecure":   schema.BoolAttribute{Optional: true, MarkdownDescription: describe("insecure", "Whether to skip checking the server's certificate.")},
		"in_cluster": schema.BoolAttribute{Optional: true, MarkdownDescription: "Use the service account of the Pod that Terraform runs in. Defaults to `false`."},
		"exec": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "A credential plugin. It runs again when its token expires.",
			Attributes: map[string]schema.Attribute{
				"api_version": schema.StringAttribute{Required: true, MarkdownDescription: "Such as `client.authentication.k8s.io/v1`."},
				"command":     schema.StringAttribute{Required: true, MarkdownDescription: "The program to run."},
				"args":        schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Its arguments."},
				"env":         schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "Variables added to its environment."},
			},
		},
	}
	for name, description := range map[string]string{
		"config_path":            "A kubeconfig file. `~` is the home directory. No file is read unless it is named.",
		"config_context":         "The kubeconfig's context, in place of its `current-context`.",
		"host":                   "The API server's URL.",
		"token":                  "A bearer token.",
		"cluster_ca_certificate": "The CA that signed the server's certificate, as PEM.",
		"client_certificate":     "A client certificate, as PEM.",
		"client_key":             "That certificate's key, as PEM.",
		"tls_server_name":        "The name to expect in the server's certificate.",
		"proxy_url":              "An HTTP, HTTPS or SOCKS5 proxy for the server.",
		"context_name":           "The name that `context_matches` is checked against when no kubeconfig names the server.",
	} {
		attributes[name] = schema.StringAttribute{Optional: true, Sensitive: name == "token" || name == "client_key", MarkdownDescription: describe(name, description)}
	}
	return attributes
}

// withVariables fills unset arguments from the environment. Once the block
// says which cluster it means, no variable may point it at another.
func withVariables(config fields) fields {
	config = maps.Clone(config)
	targets := []string{"config_path", "config_paths", "config_content", "host"}
	targeted := config.flag("in_cluster", false) || slices.ContainsFunc(targets, func(name string) bool { return !config[name].IsNull() })
	hostOnly := targeted && !slices.ContainsFunc(targets[:3], func(name string) bool { return !config[name].IsNull() })
	for name, variable := range variables() {
		value := os.Getenv(variable)
		switch {
		case value == "" || !config[name].IsNull() || targeted && slices.Contains(targets, name) || hostOnly && name == "config_context":
		case name == "config_paths":
			config[name] = textList(filepath.SplitList(value))
		case name == "insecure":
			insecure, _ := strconv.ParseBool(value)
			config[name] = flag(insecure)
		default:
			config[name] = text(value)
		}
	}
	return config
}

// connectionOf returns nil for a connection that is not known yet.
func connectionOf(config fields) *engine.Connection {
	if !config.known(slices.Concat(slices.Collect(maps.Keys(variables())), []string{"config_content", "in_cluster", "exec", "context_name"})...) {
		return nil
	}
	connection := &engine.Connection{
		ConfigPaths: config.texts("config_paths"), ConfigContent: config.text("config_content"), ConfigContext: config.text("config_context"),
		Host: config.text("host"), Token: config.text("token"), CA: config.text("cluster_ca_certificate"),
		Certificate: config.text("client_certificate"), PrivateKey: config.text("client_key"),
		TLSServerName: config.text("tls_server_name"), ProxyURL: config.text("proxy_url"), ContextName: config.text("context_name"),
		Insecure: config.flag("insecure", false), InCluster: config.flag("in_cluster", false),
	}
	if file := config.text("config_path"); file != "" {
		connection.ConfigPaths = []string{file}
	}
	if exec := fieldsOf(config["exec"]); exec != nil {
		connection.Exec = &engine.Exec{APIVersion: exec.text("api_version"), Command: exec.text("command"), Args: exec.texts("args"), Env: exec.textMap("env")}
	}
	return connection
}
