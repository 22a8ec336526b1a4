package helm_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const versioned = `{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {version: {{ .Chart.Version }} }}`

func TestChartsComeFromAnHTTPRepository(t *testing.T) {
	c := scenario.New(t)
	release(c, versioned)
	publish := func(version string) {
		helm(c, "package chart --destination repository --version "+version)
		helm(c, "repo index repository")
	}
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(c.TF.Dir, "repository"))))
	defer server.Close()
	publish("1.0.0")
	c.Write("helmfile.yaml", "repositories: [{name: acme, url: '"+server.URL+"'}]\n"+strings.Replace(webRelease, "./chart", "acme/web, version: ^1", 1))
	c.Provider("config_path = \"kubeconfig\"\noffline = true")
	c.PlanFails().Saying("run once without `offline`")
	c.Provider(`config_path = "kubeconfig"`)
	c.Apply().Saying(`"app/web" = "web 1.0.0 sha256:`)

	publish("1.1.0")
	publish("2.0.0")
	c.Plan().Saying(`"1.0.0" -> "1.1.0"`)
	c.Write("helmfile.lock", "dependencies: [{name: web, version: 1.0.0, repository: '"+server.URL+"'}]")
	c.PlanEmpty()
	c.Edit("helmfile.lock", "1.0.0", "2.0.0")
	c.PlanFails().Saying("helmfile.lock has no version of the chart web ^1 that fits")
	c.Remove("helmfile.lock")
	server.Close()
	c.Provider("config_path = \"kubeconfig\"\noffline = true")
	c.Converge()
	wantData(c, "chart", "version", "1.1.0")
}

func TestChartsComeSignedFromARegistry(t *testing.T) {
	c := scenario.New(t)
	release(c, versioned)
	registry, key := fixture.NewRegistry(t, fixture.RegistryOptions{}), fixture.NewKey(t, fixture.ECDSA)
	helm(c, "package chart")
	helm(c, "push web-1.0.0.tgz oci://"+registry.Host+"/charts --plain-http")
	c.Write("helmfile.yaml", strings.Replace(webRelease, "./chart", "'oci://"+registry.Host+"/charts/web', version: 1.0.0", 1))
	c.Apply().Saying(`"app/web" = "web 1.0.0 sha256:`)
	wantData(c, "chart", "version", "1.0.0")

	c.Write("cosign.pub", key.Public)
	c.Stack(`verify = [{ reference = "*/charts/*", public_key = file("cosign.pub") }]`)
	c.PlanFails().Saying("charts/web", "sign")
	registry.Sign(t, "charts/web:1.0.0", key, fixture.Bundle)
	c.Apply()

	registry.Close()
	c.Provider("config_path = \"kubeconfig\"\noffline = true")
	c.PlanEmpty()
}

func TestARegistryWithItsOwnAuthorityNeedsItsCAFile(t *testing.T) {
	c := scenario.New(t)
	release(c, versioned)
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{TLS: true})
	c.Write("ca.pem", registry.Certificate())
	helm(c, "package chart")
	helm(c, "push web-1.0.0.tgz oci://"+registry.Host+"/charts --ca-file ca.pem")
	c.Write("helmfile.yaml", "repositories: [{name: acme, url: '"+registry.Host+"/charts', oci: true}]\n"+strings.Replace(webRelease, "./chart", "acme/web", 1))
	c.PlanFails().Saying("caFile")
	c.Edit("helmfile.yaml", "oci: true", "oci: true, caFile: ca.pem")
	c.Plan().Saying(`version = "1.0.0"`)
}
