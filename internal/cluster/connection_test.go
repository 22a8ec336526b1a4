package cluster

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func kubeconfigWith(server, user string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: own, contexts: [{name: own, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}], users: [{name: u, user: {%s}}]}`, server, user)
}

func TestArgumentsOverruleTheKubeconfig(t *testing.T) {
	const server, pem = "https://own.invalid", "-----BEGIN X"
	certified := kubeconfigWith(server, "client-certificate-data: YQ==, client-key-data: YQ==")
	for name, one := range map[string]struct {
		connection Connection
		context    string
		holds      func(*rest.Config) bool
	}{
		"a token, its certificate": {Connection{ConfigContent: certified, Token: "t"}, "own", func(c *rest.Config) bool {
			return c.BearerToken == "t" && len(c.CertData)+len(c.KeyData) == 0
		}},
		"a certificate, its token": {Connection{ConfigContent: kubeconfigWith(server, "token: t"), Certificate: pem, PrivateKey: pem}, "own", func(c *rest.Config) bool {
			return c.BearerToken == "" && string(c.CertData) == pem
		}},
		"a CA, its insecurity":    {Connection{ConfigContent: certified, CA: pem}, "own", func(c *rest.Config) bool { return !c.Insecure && len(c.CertData) > 0 }},
		"a host, its context":     {Connection{ConfigContent: certified, Host: "other.invalid"}, "", func(c *rest.Config) bool { return c.Host == "https://other.invalid" }},
		"the same host, nothing":  {Connection{ConfigContent: certified, Host: server + "/", ContextName: "x"}, "own", func(c *rest.Config) bool { return c.Host == server }},
		"a fleet's key, its name": {Connection{ConfigContent: certified, Alias: "east"}, "east", func(c *rest.Config) bool { return c.Host == server }},
	} {
		if config, context, err := one.connection.resolve(); err != nil || context != one.context || !one.holds(config) {
			t.Errorf("%s: context %q, %v, %v", name, context, config, err)
		}
	}
}

func TestAConnectionThatCannotWorkIsRefused(t *testing.T) {
	const host = "own.invalid"
	for says, connection := range map[string]Connection{
		"none is ever assumed":        {Token: "t"},
		"cannot be combined":          {InCluster: true, Host: host},
		"needs a kubeconfig":          {Host: host, ConfigContext: "east"},
		"has no server":               {ConfigContent: kubeconfigWith("", "")},
		"has no current-context":      {ConfigContent: strings.Replace(kubeconfigWith(host, ""), "current-context: own,", "", 1)},
		"cannot read the kubeconfig":  {ConfigPaths: []string{t.TempDir()}},
		"proxy_url is not a URL":      {Host: host, ProxyURL: "proxy:3128"},
		"certificate is not PEM text": {Host: host, CA: "ca.crt"},
		"set both or neither":         {Host: host, PrivateKey: "-----BEGIN X"},
		"cannot be used":              {Host: host, CA: "-----BEGIN X"},
	} {
		if _, err := New(connection, 0); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, have %v", says, err)
		}
	}
}

func TestAKubeconfigMayUseTheOIDCAuthProvider(t *testing.T) {
	claims := fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(24*time.Hour).Unix())
	token, sent := "a."+base64.RawURLEncoding.EncodeToString(claims)+".c", make(chan string, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Authorization")
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	user := fmt.Sprintf("auth-provider: {name: oidc, config: {idp-issuer-url: %q, client-id: c, id-token: %q}}", server.URL, token)
	client, err := New(Connection{ConfigContent: kubeconfigWith(server.URL, user)}, 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.KubeVersion(t.Context()); err != nil {
		t.Fatal(err)
	}
	if header := <-sent; header != "Bearer "+token {
		t.Fatalf("the header is %s", cmp.Or(header, "absent"))
	}
}
