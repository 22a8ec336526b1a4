package adoption_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// chartObjects are a generated password, a Deployment with its checksum, and a ConfigMap.
func chartObjects(password, checksum, mode string) []string {
	return []string{
		scenario.Secret("db", password), scenario.ConfigMap("flags", mode),
		strings.Replace(web(oneVar), "metadata: {labels:", "metadata: {annotations: {checksum: '"+checksum+"'}, labels:", 1),
	}
}

// chart writes the manifest "chart", which renders chartObjects and an install hook into a Namespace that exists.
func chart(c *scenario.Case, mode string) {
	c.T.Helper()
	c.Manifests("{name: chart, type: helmfile, path: helmfile.yaml, helmfile: {defaultNamespace: NS_}}")
	c.Write("helmfile.yaml", "releases: [{name: shop, namespace: NS_, chart: ./chart, set: [{name: mode, value: "+mode+"}]}]\n")
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}\n")
	c.Write("chart/values.yaml", "mode: plain\n")
	c.Write("chart/templates/all.yaml", "{{ $password := randAlphaNum 16 }}\n"+
		strings.Join(chartObjects("{{ $password }}", "{{ sha256sum $password }}", "{{ .Values.mode }}"), "\n---\n"))
	c.Write("chart/templates/hook.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: seeded, annotations: {helm.sh/hook: pre-install}}}")
}

func TestAChartThatTheCLIAppliedKeepsItsPasswordAndItsPods(t *testing.T) {
	c := scenario.New(t)
	c.Kubectl("create", "namespace", "NS_")
	// Without the helmfile's "set", the chart's default applies.
	saved := cliApply(c, currentKeys, "chart", chartObjects("from-the-cli", "0123abcd", "plain")...)
	running, password := notRestarted(c), c.Get("Secret/NS_/db").Text("data", "password")
	chart(c, "fancy")
	c.Stack("allow_restart = []")
	c.Converge().Saying("adopt ConfigMap/NS_/flags: it renders differently here").NotSaying("NS_/web: it renders", "NS_/db: it renders")
	running()
	c.Absent("ConfigMap/NS_/seeded")
	if c.Get("Secret/NS_/db").Text("data", "password") != password {
		t.Error("the password was made anew")
	}
	ours := cliEntries(c, "ConfigMap/NS_-state/tazuna-state-chart")
	for key := range saved {
		if ours[key] == nil {
			t.Errorf("%s is not among %v", key, ours)
		}
	}
}

func TestAReaderWithNoSecretsPlansAChartAndRotatesNothing(t *testing.T) {
	c := scenario.New(t)
	c.Kubectl("create", "namespace", "NS_")
	chart(c, "fancy")
	c.Stack("allow_restart = []")
	c.Apply()
	running, password := notRestarted(c), c.Get("Secret/NS_/db").Text("data", "password")

	c.Write("kubeconfig", kubeconfigOf(c, "", reads("", "namespaces", "configmaps"), reads("apps", "*")))
	c.PlanEmpty().Saying("Secrets may not be read")
	chart(c, "sober")
	c.Plan()
	c.Write("kubeconfig", c.Proxy.Kubeconfig())
	c.Converge(scenario.PlanFile)
	running()
	if c.Get("Secret/NS_/db").Text("data", "password") != password || c.Get("ConfigMap/NS_/flags").Text("data", "value") != "sober" {
		t.Error("the password was made anew, or the change was not applied")
	}
}
