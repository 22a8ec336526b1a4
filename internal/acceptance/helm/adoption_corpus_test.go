package helm_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// running returns what a takeover must leave as it is: pod templates, Secret data and webhooks.
func running(c *scenario.Case) map[string]any {
	c.T.Helper()
	var list object.Object
	if err := json.Unmarshal([]byte(c.Kubectl("get", "-n", "NS_", "deployments,secrets,validatingwebhookconfigurations", "-o", "json")), &list); err != nil {
		c.T.Fatal(err)
	}
	parts := map[string]any{}
	for _, o := range list.Items("items") {
		parts[o.Key().String()] = []any{o.Field("spec", "template"), o["data"], o["webhooks"]}
	}
	return parts
}

func TestRealChartsAreAdoptedFromHelmUndisturbed(t *testing.T) {
	t.Parallel()
	charts := map[string]struct{ dir, values string }{
		// Its password is behind lookup, and hashed into its Deployment.
		"grafana": {"platform/grafana/chart", "{}"},
		// A Job patches the caBundle into its webhook.
		"ingress": {"platform/ingress-nginx/chart", "{}"},
		// Its certificate is in a Secret that is a hook.
		"operator": {"cases/generated-certs/release/chart", "{admissionWebhooks: {certManager: {enabled: false}}}"},
	}
	corpus := testenv.Corpus(t)
	// These charts register webhooks for the whole cluster.
	c := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{Controllers: true})})
	helmfile := "releases:\n"
	for name, chart := range charts {
		if err := os.CopyFS(filepath.Join(c.TF.Dir, name), os.DirFS(filepath.Join(corpus, chart.dir))); err != nil {
			t.Fatal(err)
		}
		c.Write(name+".yaml", chart.values)
		helm(c, fmt.Sprintf("install %s ./%[1]s --namespace NS_ --create-namespace --values %[1]s.yaml", name))
		helmfile += fmt.Sprintf("  - {name: %s, namespace: NS_, chart: ./%[1]s, values: [%[1]s.yaml]}\n", name)
	}
	c.Write("helmfile.yaml", helmfile)
	c.Manifests(appManifest)
	c.Stack("allow_restart = []")
	before := running(c)

	c.Plan().NotSaying("renders differently")
	wantDisruptions(c)
	c.Converge(scenario.PlanFile)
	if diff := cmp.Diff(before, running(c)); diff != "" {
		t.Fatalf("the adoption changed:\n%s", diff)
	}

	c.Stack("allow_restart = []", `triggers = { app = "upgrade" }`)
	c.Converge()
	if diff := cmp.Diff(before, running(c)); diff != "" {
		t.Fatalf("the first upgrade changed:\n%s", diff)
	}
}
