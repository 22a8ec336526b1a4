// Package cluster talks to one Kubernetes API server: connection, discovery,
// reads, writes and readiness.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs name it as their auth-provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Connection says how to reach a cluster. Nothing is implied: an empty
// Connection reaches none.
type Connection struct {
	ConfigPaths   []string
	ConfigContent string
	ConfigContext string

	Host, Token                 string
	CA, Certificate, PrivateKey string
	TLSServerName, ProxyURL     string
	Insecure, InCluster         bool
	Exec                        *Exec

	// ContextName stands for the context when no kubeconfig names the server.
	ContextName string
	// Alias, when set, is the context's name whatever a kubeconfig calls it.
	Alias string
}

// Exec is a credential plugin.
type Exec struct {
	APIVersion, Command string
	Args                []string
	Env                 map[string]string
}

// ErrNoConnection is the error of an empty Connection.
var ErrNoConnection = errors.New(`no cluster connection is configured, and none is ever assumed. ` +
	`In the provider block, set config_path = "~/.kube/config" (or the variable KUBE_CONFIG_PATH), ` +
	`or host with its credentials, or in_cluster = true`)

// HasKubeconfig reports whether the connection has contexts to choose from.
func (c Connection) HasKubeconfig() bool { return len(c.ConfigPaths) > 0 || c.ConfigContent != "" }

// resolve returns the client settings and the context's name, which may be empty.
func (c Connection) resolve() (config *rest.Config, name string, err error) {
	switch {
	case c.InCluster && (c.HasKubeconfig() || c.Host != ""):
		return nil, "", errors.New("in_cluster cannot be combined with a kubeconfig or host: remove one")
	case c.InCluster:
		if config, err = rest.InClusterConfig(); err != nil {
			err = fmt.Errorf("in_cluster is set, but Terraform does not run in a Pod with a service account token: %w", err)
		}
	case c.HasKubeconfig():
		config, name, err = c.fromKubeconfig()
	case c.ConfigContext != "":
		err = fmt.Errorf("context %q needs a kubeconfig: set config_path, or name a key of clusters", c.ConfigContext)
	case c.Host != "":
		config = &rest.Config{}
	default:
		err = ErrNoConnection
	}
	if err != nil {
		return nil, "", err
	}
	// A context's name says nothing about a server that host puts in its place.
	if name == "" || c.Host != "" && c.host() != strings.TrimSuffix(config.Host, "/") {
		name = c.ContextName
	}
	return config, cmp.Or(c.Alias, name), c.override(config)
}

func (c Connection) host() string {
	host := strings.TrimSuffix(c.Host, "/")
	if !strings.Contains(host, "://") {
		return "https://" + host
	}
	return host
}

func (c Connection) fromKubeconfig() (*rest.Config, string, error) {
	kubeconfig, err := c.loadKubeconfig()
	if err != nil {
		return nil, "", err
	}
	name := c.ConfigContext
	if name == "" {
		name = kubeconfig.CurrentContext
	}
	known := strings.Join(slices.Sorted(maps.Keys(kubeconfig.Contexts)), ", ")
	context := kubeconfig.Contexts[name]
	switch {
	case name == "":
		return nil, "", fmt.Errorf("the kubeconfig has no current-context: set config_context to one of: %s", known)
	case context == nil:
		return nil, "", fmt.Errorf("the kubeconfig has no context %q; it has: %s", name, known)
	case kubeconfig.Clusters[context.Cluster] == nil || kubeconfig.Clusters[context.Cluster].Server == "":
		return nil, "", fmt.Errorf("context %q names cluster %q, for which the kubeconfig has no server", name, context.Cluster)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("context %q: %w", name, err)
	}
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
	}
	// A refresh token may be good for one use, so its successor goes back to the file.
	config.AuthConfigPersister = unsaved{}
	if c.ConfigContent == "" {
		config.AuthConfigPersister = clientcmd.PersisterForUser(c.files(), context.AuthInfo)
	}
	return config, name, nil
}

// unsaved keeps an auth-provider's renewed tokens for this run alone.
type unsaved struct{}

func (unsaved) Persist(map[string]string) error { return nil }

func (c Connection) files() *clientcmd.ClientConfigLoadingRules {
	rules := &clientcmd.ClientConfigLoadingRules{}
	for _, path := range c.ConfigPaths {
		rules.Precedence = append(rules.Precedence, ExpandHome(path))
	}
	return rules
}

func (c Connection) loadKubeconfig() (*api.Config, error) {
	// The parser's own messages can quote credentials, so they are not passed on.
	const malformed = "%s is not a valid kubeconfig: check it with kubectl config view"
	if c.ConfigContent != "" {
		kubeconfig, err := clientcmd.Load([]byte(c.ConfigContent))
		if err != nil {
			return nil, fmt.Errorf(malformed, "config_content")
		}
		return kubeconfig, nil
	}
	files := c.files()
	for _, path := range files.Precedence {
		if _, err := os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the kubeconfig %s does not exist: correct the path, or if this apply creates it, pass its text as config_content", path)
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
		}
	}
	kubeconfig, err := files.Load()
	if err != nil {
		return nil, fmt.Errorf(malformed, strings.Join(files.Precedence, " or "))
	}
	return kubeconfig, nil
}

// ExpandHome replaces a leading ~ with the user's home directory.
func ExpandHome(path string) string {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/")
	if home, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func (c Connection) override(config *rest.Config) error {
	if c.Host != "" {
		config.Host = c.host()
	}
	// Credentials are replaced whole. Mixed, the kubeconfig's would win, and the run would be another user's.
	if c.Token != "" || c.Certificate != "" || c.Exec != nil {
		config.BearerToken, config.BearerTokenFile, config.Username, config.Password = c.Token, "", "", ""
		config.CertData, config.CertFile, config.KeyData, config.KeyFile = []byte(c.Certificate), "", []byte(c.PrivateKey), ""
		config.ExecProvider, config.AuthProvider = nil, nil
	}
	if c.CA != "" {
		config.CAData, config.CAFile, config.Insecure = []byte(c.CA), "", false
	}
	if c.TLSServerName != "" {
		config.ServerName = c.TLSServerName
	}
	if c.Insecure {
		config.Insecure, config.CAData, config.CAFile = true, nil, ""
	}
	if c.ProxyURL != "" {
		proxy, err := url.Parse(c.ProxyURL)
		if err != nil || proxy.Host == "" {
			return errors.New("proxy_url is not a URL: write it like http://proxy.example.org:3128")
		}
		config.Proxy = http.ProxyURL(proxy)
	}
	if c.Exec != nil {
		config.ExecProvider = &api.ExecConfig{
			APIVersion: c.Exec.APIVersion, Command: c.Exec.Command, Args: c.Exec.Args, InteractiveMode: api.NeverExecInteractiveMode,
		}
		for _, name := range slices.Sorted(maps.Keys(c.Exec.Env)) {
			config.ExecProvider.Env = append(config.ExecProvider.Env, api.ExecEnvVar{Name: name, Value: c.Exec.Env[name]})
		}
	}
	return c.checkPEM()
}

func (c Connection) checkPEM() error {
	for _, one := range [][2]string{{"cluster_ca_certificate", c.CA}, {"client_certificate", c.Certificate}, {"client_key", c.PrivateKey}} {
		if one[1] != "" && !strings.Contains(one[1], "-----BEGIN") {
			return fmt.Errorf("%s is not PEM text: use file() for a path, or base64decode() for an encoded value", one[0])
		}
	}
	if (c.Certificate == "") != (c.PrivateKey == "") {
		return errors.New("client_certificate and client_key go together: set both or neither")
	}
	return nil
}
