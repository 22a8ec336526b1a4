package helm_test

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const generatedPassword = `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ randAlphaNum 24 | quote }} }}`

// inflated is a stack of one kustomization, "app", that has a Namespace and the chart in ./chart as the release "web".
func inflated(c *scenario.Case, more string, documents ...string) {
	chart(c, documents...)
	c.Write("app/namespace.yaml", scenario.Namespace)
	c.Write("app/kustomization.yaml", "namespace: NS_\nresources: [namespace.yaml]\nhelmGlobals: {chartHome: ..}\n"+
		"helmCharts: [{name: chart, releaseName: web, includeCRDs: true, valuesInline: {value: one}}]\n"+more)
	c.Manifests("{name: app, type: kustomize, path: app}")
	c.Stack()
}

func TestHelmChartsOfAKustomizationAreReleases(t *testing.T) {
	c := scenario.New(t)
	inflated(c, "labels: [{pairs: {team: shop}}]\n", settings, generatedPassword, hook("install", "pre-install"), hook("upgrade", "post-upgrade"))
	c.Write("chart/crds/widgets.yaml", scenario.WidgetCRD(""))
	c.Write("app/widget.yaml", scenario.Widget("own", "{colour: red}"))
	c.Edit("app/kustomization.yaml", "[namespace.yaml]", "[widget.yaml, namespace.yaml]")
	c.Plan()
	c.Apply(scenario.PlanFile)
	wantHooks(c, "install")
	c.PlanEmpty()
	c.Get("Widget.NS_.example.org/NS_/own")
	password := secretData(c, "db", "password")
	if got := c.Get("Secret/NS_/db").Text("metadata", "labels", "team"); got != "shop" {
		t.Errorf("the label is %q", got)
	}

	c.Edit("app/kustomization.yaml", "value: one", "value: two")
	c.Apply().NotSaying(password)
	wantHooks(c, "upgrade")
	wantData(c, "settings", "value", "two")
	if secretData(c, "db", "password") != password {
		t.Error("an upgrade changed the password")
	}

	c.Stack(`regenerate = { "app/web" = "1" }`)
	c.Converge()
	if secretData(c, "db", "password") == password {
		t.Error("regenerate kept the password")
	}
}

func TestOnlyAKustomizationWithChartsWaitsForCapabilities(t *testing.T) {
	c := scenario.New(t)
	inflated(c, "", hook("install", "pre-install"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: {{ .Capabilities.KubeVersion.Minor | quote }} }}`)
	c.Kustomization("plain", scenario.ConfigMap("plain", "known-at-plan"))
	c.Manifests("{name: app, type: kustomize, path: app}", "plain")
	c.Write("late.tf", `resource "terraform_data" "version" { input = "1.31.0" }`)
	c.Stack("kube_version = terraform_data.version.output")
	c.Plan().Saying("known-at-plan", `manifest "app"`, "web 1.0.0 sha256:").NotSaying("ConfigMap/NS_/settings")
	c.Converge(scenario.PlanFile)
	wantData(c, "settings", "value", "31")
}

func TestAPatchedChartFromGitKeepsItsHooksAndPasswords(t *testing.T) {
	c := scenario.New(t)
	repository := fixture.NewGitRepository(t, map[string]string{
		"web/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/templates/all.yaml": settings + "\n---\n" + generatedPassword + "\n---\n" + hook("upgrade", "pre-upgrade"),
	})
	c.Write("extras/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {value: from-a-directory}}")
	c.Write("helmfile.yaml", `releases:
  - name: web
    namespace: NS_
    chart: git::`+repository.URL+`@web?ref=main
    strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: first-patch}}]
  - {name: extras, namespace: NS_, chart: ./extras}
`)
	c.Manifests(appManifest)
	c.Stack()
	c.Converge()
	wantData(c, "settings", "value", "first-patch")
	wantData(c, "extra", "value", "from-a-directory")
	password := secretData(c, "db", "password")

	c.Edit("helmfile.yaml", "first-patch", "second-patch")
	c.Plan().Saying("second-patch").NotSaying(password)
	c.Apply(scenario.PlanFile)
	wantHooks(c, "upgrade")
	if secretData(c, "db", "password") != password {
		t.Error("a changed patch changed the password")
	}
}
