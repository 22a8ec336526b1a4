package fleet_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const reader = `data "tazuna_environments" "all" {}`

// tunnel is an HTTP proxy that connects to one endpoint and counts its tunnels.
func tunnel(t *testing.T, to sandbox.Endpoint) (url string, opened *atomic.Int32) {
	opened = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		upstream, err := net.Dial("tcp", strings.TrimPrefix(to.Host, "https://"))
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer func() { _ = upstream.Close() }()
		caller, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = caller.Close() }()
		opened.Add(1)
		_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(caller, upstream) }()
		_, _ = io.Copy(upstream, caller)
	}))
	t.Cleanup(server.Close)
	return server.URL, opened
}

// plugin is a credential plugin that prints the token in a file.
func plugin(c *scenario.Case, tokenFile string) string {
	c.Write("plugin.sh", `printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat "$TOKEN_FILE")"`)
	return fmt.Sprintf(`exec = { api_version = "client.authentication.k8s.io/v1", command = "sh", args = ["plugin.sh"], env = { TOKEN_FILE = %q } }`, tokenFile)
}

func administrator(c *scenario.Case) sandbox.User {
	c.T.Helper()
	user, err := c.Cluster.NewUser()
	if err == nil {
		err = c.Cluster.Grant(c.T.Context(), user, "", rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}})
	}
	if err != nil {
		c.T.Fatal(err)
	}
	return user
}

// reachedWith fails unless a proxy had requests, all with one token.
func reachedWith(t *testing.T, name string, proxy *sandbox.Proxy, token string) {
	t.Helper()
	requests := proxy.Requests()
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r sandbox.Request) bool { return r.Token != token }) {
		t.Errorf("%s: %d requests arrived, and not all with the credentials that were given", name, len(requests))
	}
}

func TestEveryConnectionArgumentReachesItsCluster(t *testing.T) {
	c := scenario.New(t)
	admin, other := c.Cluster.Token, administrator(c)
	c.Write("token", other.Token)
	certificate := fmt.Sprintf("client_certificate = %q\nclient_key = %q", c.Cluster.ClientCertificate, c.Cluster.ClientKey)
	var tunnels *atomic.Int32
	connections := map[string]struct {
		token     string
		arguments func(sandbox.Endpoint) string
	}{
		"home": {admin, func(e sandbox.Endpoint) string {
			testenv.WriteFiles(t, c.TF.Home, map[string]string{"named": e.Kubeconfig()})
			return `config_path = "~/named"`
		}},
		"merged": {admin, func(e sandbox.Endpoint) string {
			c.Write("second", e.Kubeconfig("second"))
			return "config_paths = [\"kubeconfig\", \"second\"]\nconfig_context = \"second\""
		}},
		"content": {admin, func(e sandbox.Endpoint) string { return fmt.Sprintf("config_content = %q", e.Kubeconfig()) }},
		"token-over-kubeconfig": {other.Token, func(e sandbox.Endpoint) string {
			return fmt.Sprintf("config_content = %q\ntoken = %q", e.Kubeconfig(), other.Token)
		}},
		"exec-over-kubeconfig": {other.Token, func(e sandbox.Endpoint) string {
			return fmt.Sprintf("config_content = %q\n%s", e.Kubeconfig(), plugin(c, "token"))
		}},
		"certificate": {"", func(e sandbox.Endpoint) string { return direct(e.As(sandbox.User{})) + certificate }},
		"insecure": {admin, func(e sandbox.Endpoint) string {
			return fmt.Sprintf("host = %q\ntoken = %q\ninsecure = true", strings.TrimPrefix(e.Host, "https://"), e.Token)
		}},
		"server-name": {admin, func(e sandbox.Endpoint) string { return direct(e) + `tls_server_name = "kubernetes"` }},
		"tunnel": {admin, func(e sandbox.Endpoint) string {
			var url string
			url, tunnels = tunnel(t, e)
			return direct(e) + fmt.Sprintf("proxy_url = %q", url)
		}},
	}
	var clusters, readers strings.Builder
	proxies := map[string]*sandbox.Proxy{}
	for name, connection := range connections {
		proxies[name] = sandbox.ProxyForTest(t, c.Cluster)
		fmt.Fprintf(&clusters, "%q = {\n%s\n}\n", name, connection.arguments(proxies[name].Endpoint))
		fmt.Fprintf(&readers, "data \"tazuna_environments\" %q { context = %[1]q }\n", name)
	}
	c.Provider("clusters = {\n" + clusters.String() + "}")
	c.Write("main.tf", readers.String())
	// Named connections read no variable.
	c.TF.Env = append(c.TF.Env, "KUBE_TOKEN=not-a-token", "KUBE_HOST="+c.Proxy.Host)
	c.PlanEmpty()
	for name, connection := range connections {
		reachedWith(t, name, proxies[name], connection.token)
	}
	if tunnels.Load() == 0 || len(c.Proxy.Requests()) > 0 {
		t.Errorf("%d tunnels were opened, and a connection that was not chosen had %v", tunnels.Load(), c.Proxy.Requests())
	}
}

func TestEveryVariableReachesItsCluster(t *testing.T) {
	c := scenario.New(t)
	target := sandbox.ProxyForTest(t, c.Cluster)
	url, tunnels := tunnel(t, target.Endpoint)
	c.Provider("")
	c.Write("main.tf", reader)
	c.Write("target", target.Kubeconfig("target"))
	for _, one := range []struct {
		token     string
		variables []string
	}{
		{target.Token, []string{"KUBE_CONFIG_PATH=target"}},
		{target.Token, []string{"KUBE_CONFIG_PATHS=kubeconfig" + string(os.PathListSeparator) + "target", "KUBE_CTX=target"}},
		{target.Token, []string{"KUBE_HOST=" + target.Host, "KUBE_TOKEN=" + target.Token, "KUBE_INSECURE=true", "KUBE_PROXY_URL=" + url}},
		{"", []string{
			"KUBE_HOST=" + target.Host, "KUBE_CLUSTER_CA_CERT_DATA=" + target.CA, "KUBE_TLS_SERVER_NAME=kubernetes",
			"KUBE_CLIENT_CERT_DATA=" + c.Cluster.ClientCertificate, "KUBE_CLIENT_KEY_DATA=" + c.Cluster.ClientKey,
		}},
	} {
		target.Clear()
		c.TF.Env = one.variables
		c.PlanEmpty()
		reachedWith(t, one.variables[0], target, one.token)
	}
	if tunnels.Load() == 0 {
		t.Error("KUBE_PROXY_URL was not used")
	}
}

func TestNoConnectionIsEverAssumed(t *testing.T) {
	c := scenario.New(t)
	testenv.WriteFiles(t, c.TF.Home, map[string]string{".kube/config": c.Proxy.Kubeconfig()})
	c.TF.Env = append(c.TF.Env, "KUBECONFIG="+filepath.Join(c.TF.Dir, "kubeconfig"), "KUBERNETES_MASTER="+c.Proxy.Host)
	c.Provider("")
	c.App()
	c.Stack()
	c.PlanFails().Saying("no cluster connection is configured", `config_path = "~/.kube/config"`, "KUBE_CONFIG_PATH")
	if requests := c.Proxy.Requests(); len(requests) > 0 {
		t.Fatalf("a cluster that nobody named had %v", requests)
	}
}

func TestAFaultyConnectionSaysWhatToChange(t *testing.T) {
	c := scenario.New(t)
	untrusted, refused := c.Proxy.Endpoint, c.Proxy.Endpoint
	untrusted.CA, refused.Token = c.Cluster.CA, "not-a-token"
	var clusters, readers strings.Builder
	var wanted []string
	for name, one := range map[string][2]string{
		"pod":       {"in_cluster = true", "in_cluster is set, but Terraform does not run in a Pod"},
		"absent":    {`config_path = "absent"`, "pass its text as config_content"},
		"garbled":   {`config_content = "token: [hunter2"`, "config_content is not a valid kubeconfig"},
		"misnamed":  {"config_path = \"kubeconfig\"\nconfig_context = \"prod\"", `no context "prod"; it has: sandbox`},
		"untrusted": {direct(untrusted), "certificate signed by unknown authority"},
		"name":      {direct(c.Proxy.Endpoint) + `tls_server_name = "other"`, "not other"},
		"refused":   {direct(refused), `context "refused"`},
		"plugin": {
			direct(c.Proxy.As(sandbox.User{})) + `exec = { api_version = "client.authentication.k8s.io/v1", command = "./no-such-plugin" }`,
			"no-such-plugin",
		},
	} {
		fmt.Fprintf(&clusters, "%q = {\n%s\n}\n", name, one[0])
		fmt.Fprintf(&readers, "data \"tazuna_environments\" %q { context = %[1]q }\n", name)
		wanted = append(wanted, one[1])
	}
	c.Provider("clusters = {\n" + clusters.String() + "}")
	c.Write("main.tf", readers.String()+`data "tazuna_environments" "typo" { context = "pods" }`)
	c.PlanFails().Saying(wanted...).Saying("set it to a key of the provider's clusters: absent,").NotSaying("hunter2", "not-a-token")
}

func TestAnExecTokenThatExpiresDuringAWaitIsRenewed(t *testing.T) {
	c := scenario.New(t)
	first, second := administrator(c), administrator(c)
	c.Write("token", first.Token)
	c.Provider(direct(c.Proxy.As(sandbox.User{})) + plugin(c, "token"))
	c.App(strings.Replace(scenario.Deployment("web", "web:1"), "metadata: {labels:",
		fmt.Sprintf("metadata: {annotations: {%s: %s}, labels:", sandbox.PodAnnotation, sandbox.PodStuck), 1))
	c.Stack("wait = true")
	run, err := c.TF.Start(t.Context(), "apply", "-auto-approve")
	if err != nil {
		t.Fatal(err)
	}
	c.Eventually("the Pod exists", func() bool { return c.Kubectl("get", "pods", "-n", "NS_", "-o", "name") != "" })

	c.Write("token", second.Token)
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Token == first.Token {
			return sandbox.Fault{Status: http.StatusUnauthorized}
		}
		return sandbox.Fault{}
	})
	c.Eventually("the new token is used", func() bool {
		return slices.ContainsFunc(c.Proxy.Requests(), func(r sandbox.Request) bool { return r.Token == second.Token })
	})
	c.Kubectl("annotate", "pods", "--all", "-n", "NS_", "--overwrite", sandbox.PodAnnotation+"="+sandbox.PodRun)
	c.Expect(0, run.Wait())
}
