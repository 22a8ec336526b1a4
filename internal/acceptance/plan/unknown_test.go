package plan_test

import (
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// late writes terraform_data.NAME, whose output is unknown in any plan that changes its revision.
func late(c *scenario.Case, name, value string, revision int) {
	c.Write(name+".tf", fmt.Sprintf("resource \"terraform_data\" %q {\ninput = %q\ntriggers_replace = %d\n}\n", name, value, revision))
}

func lateConnection(c *scenario.Case, revision int) {
	late(c, "host", c.Proxy.Host, revision)
	c.Provider(fmt.Sprintf("host = terraform_data.host.output\ntoken = %q\ncluster_ca_certificate = %q", c.Proxy.Token, c.Proxy.CA))
}

func TestAHostAndAVarThatAreUnknownAtPlanTakeOneApply(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := scenario.With(t, scenario.Options{Tool: tool})
			lateConnection(c, 1)
			late(c, "colour", "green", 1)
			c.Stack("vars = { chart = { colour = terraform_data.colour.output } }")
			c.Manifests("app", "{name: chart, type: helmfile, path: chart}")
			c.Kustomization("app", scenario.Namespace, scenario.WidgetCRD(""), scenario.Widget("first", "{colour: red}"), scenario.Secret("db", "password"))
			colourChart(c)
			c.Plan().Saying(`manifest "chart": one of its vars is not known yet`)
			same(c, "the plan's requests", len(c.Proxy.Requests()), 0)
			same(c, "the known objects", len(c.Planned().Objects["app"]), 4)
			c.Converge(scenario.PlanFile)
			holds(c, "ConfigMap/NS_/paint", "/data/colour", "green")
			holds(c, widget, "/spec/colour", "red")
		})
	}
}

// colourChart writes a helmfile that puts the var "colour" in the ConfigMap "paint".
func colourChart(c *scenario.Case) {
	c.Write("chart/helmfile.yaml.gotmpl", "releases:\n  - name: paint\n    namespace: NS_\n    chart: ./paint\n    values: [{colour: {{ .StateValues.colour }} }]\n")
	c.Write("chart/paint/Chart.yaml", "{apiVersion: v2, name: paint, version: 1.0.0}")
	c.Write("chart/paint/values.yaml", "colour: none")
	c.Write("chart/paint/templates/paint.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: paint}\ndata: {colour: {{ .Values.colour }} }\n")
}

func TestAnExistingStackSurvivesAnUnknownConnection(t *testing.T) {
	c := scenario.New(t)
	lateConnection(c, 1)
	c.Stack()
	c.App(scenario.Deployment("web", "web:1"), scenario.Secret("db", "password"), scenario.ConfigMap("flags", "1"), scenario.ConfigMap("old", "1"))
	c.Apply()
	kept := c.Pin(web, "Secret/NS_/db", "ConfigMap/NS_/flags")

	// The plan shows the edits. The apply also repairs the drift that the plan could not see.
	lateConnection(c, 2)
	c.Kubectl("-n", "NS_", "patch", "configmap/flags", "-p", `{"data":{"value":"by hand"}}`)
	c.App(scenario.Deployment("web", "web:2"), scenario.Secret("db", "password"), scenario.ConfigMap("flags", "1"))
	c.Plan().Saying(`"web:1" -> "web:2"`, "delete ConfigMap/NS_/old")
	c.Apply(scenario.PlanFile)
	wroteOnly(c, "deployments/web", "configmaps/flags", "configmaps/old")
	holds(c, "ConfigMap/NS_/flags", "/data/value", "1")
	kept()
	c.PlanEmpty()
}

func TestNothingIsPrunedFromAManifestThatThePlanCouldNotShow(t *testing.T) {
	c := scenario.New(t)
	late(c, "value", "first", 1)
	c.Stack(`patches = [{ manifest = "app", target = "ConfigMap/NS_/flags", patch = jsonencode({ data = { value = terraform_data.value.output } }) }]`)
	c.Manifests("base", "app")
	c.Kustomization("base", scenario.Namespace, scenario.ConfigMap("shown", "1"))
	c.Kustomization("app", scenario.ConfigMap("flags", "1"), scenario.ConfigMap("unseen", "1"), scenario.ConfigMap("elsewhere", "1"))
	c.Apply()

	late(c, "value", "second", 2)
	c.Kustomization("base", scenario.Namespace)
	c.Kustomization("app", scenario.ConfigMap("flags", "1"), scenario.ConfigMap("elsewhere", "1"))
	c.Plan().Saying("delete ConfigMap/NS_/shown").NotSaying("delete ConfigMap/NS_/unseen")
	c.Apply(scenario.PlanFile)
	wroteOnly(c, "configmaps/flags", "configmaps/shown")
	holds(c, "ConfigMap/NS_/flags", "/data/value", "second")
	c.Plan().Saying("delete ConfigMap/NS_/unseen")
	c.Converge(scenario.PlanFile)
	c.Absent("ConfigMap/NS_/unseen")

	// An apply on another machine cannot know what the plan left out, so it stops.
	late(c, "value", "third", 3)
	c.Kustomization("app", scenario.ConfigMap("flags", "1"))
	c.Plan()
	c.TF.Env = []string{"XDG_CACHE_HOME=" + t.TempDir(), "HOME=" + t.TempDir()}
	c.ApplyFails(scenario.PlanFile).Saying("inconsistent final plan", "deletions")
	wroteNothing(c)
	c.Plan().Saying("delete ConfigMap/NS_/elsewhere")
	c.Converge(scenario.PlanFile)
	c.Absent("ConfigMap/NS_/elsewhere")
}
