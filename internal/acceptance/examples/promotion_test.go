package examples_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// publishChart adds a version of the chart web to the repository in a directory.
func publishChart(t *testing.T, repository, version string) {
	t.Helper()
	chart := filepath.Join(t.TempDir(), "web")
	testenv.WriteFiles(t, chart, map[string]string{
		"Chart.yaml":             fmt.Sprintf("{apiVersion: v2, name: web, version: %s, appVersion: app-%[1]s}", version),
		"templates/version.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: version}, data: {chart: {{ .Chart.Version }} }}",
	})
	for _, arguments := range [][]string{{"package", chart, "--destination", repository}, {"repo", "index", repository}} {
		helm := exec.CommandContext(t.Context(), testenv.Tool(t, "helm"), arguments...)
		helm.Env = []string{"HOME=" + t.TempDir()}
		if output, err := helm.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
}

func TestPromotionGivesProductionStagingsExactChart(t *testing.T) {
	c := example(t, "promotion", sandbox.Options{})
	production := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
	c.Write("../kubeconfig", sandbox.Kubeconfig("staging", map[string]sandbox.Endpoint{"staging": c.Proxy.Endpoint, "production": production.Proxy.Endpoint}))
	repository := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(repository)))
	t.Cleanup(server.Close)
	setVariable(c, "repository", server.URL)
	runs := func(want string) {
		t.Helper()
		for _, on := range []*scenario.Case{c, production} {
			if got := on.Get("ConfigMap/shop/version").Text("data", "chart"); got != want {
				t.Fatalf("a cluster runs %s, want %s", got, want)
			}
		}
	}
	publishChart(t, repository, "1.0.0")
	c.Converge()
	runs("1.0.0")

	publishChart(t, repository, "1.1.0")
	publishChart(t, repository, "2.0.0")
	c.Plan().Saying(`"app-1.0.0" -> "app-1.1.0"`)
	c.Converge(scenario.PlanFile)
	runs("1.1.0")
}
