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
		attributes[name] = schema.StringAttribute{Optional: true, Sensitive: name == "token" || name == "client_key", MarkdownDescription: describe(name, description)}
	}
	return attributes
}

// overruled reports whether the block's own arguments leave an argument's variable no say. Once
// the block says which cluster it means, who it is or whom it trusts, no variable may change that.
func overruled(config fields, name string) bool {
	set := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return !config[name].IsNull() })
	}
	kubeconfig, inCluster := set("config_path", "config_paths", "config_content"), config.flag("in_cluster", false)
	server := set("host") || inCluster
	switch name {
	case "config_path", "config_paths":
		return kubeconfig || server
	case "host":
		return kubeconfig || server || set("config_context")
	case "config_context":
		return set(name) || server && !kubeconfig
	case "token":
		return inCluster || set(name, "exec", "client_certificate", "client_key")
	case "client_certificate", "client_key":
		return inCluster || set(name, "exec", "token")
	case "insecure":
		return set(name, "cluster_ca_certificate")
	}
	return set(name)
}

// withVariables fills unset arguments from the environment.
func withVariables(block fields) fields {
	config := maps.Clone(block)
	for name, variable := range variables() {
		value := os.Getenv(variable)
		switch {
		case value == "" || overruled(block, name):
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
