package plan_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAnEditPlansFieldByFieldAndARemovedObjectIsPruned(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := scenario.With(t, scenario.Options{Tool: tool})
			c.Stack()
			c.App(scenario.Deployment("web", "web:1"), scenario.Service("web"), scenario.ConfigMap("old", "1"))
			c.Converge()
			kept := c.Pin(web, "Service/NS_/web")

			c.App(scenario.Deployment("web", "web:2"), scenario.Service("web"))
			c.Plan().Saying(`"web:1" -> "web:2"`, "delete ConfigMap/NS_/old", "0 to add, 1 to change, 0 to destroy").NotSaying("matchLabels", "Service/NS_/web")
			same(c, "disruptions", c.Planned().Disruptions, map[string]string{c.Expand(web): "restart", c.Expand("ConfigMap/NS_/old"): "delete"})
			c.Apply(scenario.PlanFile)
			wroteOnly(c, "deployments/web", "configmaps/old")
			holds(c, web, imageOfMain, "web:2")
			c.Absent("ConfigMap/NS_/old")
			kept()
			c.PlanEmpty()
		})
	}
}

func TestAWrongContextIsRefusedWithNoWrite(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(scenario.ConfigMap("flags", "1"))
	c.Edit("tazuna.yaml", "spec:\n", "spec:\n  context_matches: ['^staging-', prod]\n")
	c.Write("kubeconfig", c.Proxy.Kubeconfig("staging-tokyo"))
	c.ApplyFails().Saying("staging-tokyo", "staging-.*")
	wroteNothing(c)

	// The context is checked again when a saved plan is applied.
	c.Write("kubeconfig", c.Proxy.Kubeconfig("prod"))
	c.Plan()
	c.Write("kubeconfig", c.Proxy.Kubeconfig("preprod"))
	c.ApplyFails(scenario.PlanFile).Saying("preprod", "context_matches")
	wroteNothing(c)
}

func TestASavedPlanAppliesWhatItShowedOrNothing(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(scenario.ConfigMap("flags", "one"))
	c.Plan()
	c.App(scenario.ConfigMap("flags", "two"))
	c.ApplyFails(scenario.PlanFile).Saying("inconsistent final plan")
	wroteNothing(c)

	large := func(end string) string { return scenario.ConfigMap("large", strings.Repeat("x", 10_000)+end) }
	c.App(scenario.ConfigMap("flags", "two"), large("a"))
	c.Apply()
	for name, edit := range map[string]func(){
		"a folded value":   func() { c.Edit("app/objects.yaml", "xa", "xb") },
		"a new object":     func() { c.App(scenario.ConfigMap("flags", "three"), large("a"), scenario.Service("web")) },
		"a removed object": func() { c.App(scenario.ConfigMap("flags", "three")) },
		"a new test":       func() { c.Manifests(entry("app", "tests: ["+exists("flags", true)+"]")) },
	} {
		t.Log("after the plan:", name)
		c.App(scenario.ConfigMap("flags", "three"), large("a"))
		c.Plan()
		edit()
		c.ApplyFails(scenario.PlanFile).Saying("inconsistent final plan")
		wroteNothing(c)
	}
}

func TestServerWarningsArePassedOn(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Manifests("app")
	c.Kustomization("app", scenario.Deployment("web", "web:1"),
		"{apiVersion: v1, kind: Namespace, metadata: {name: NS_, labels: {pod-security.kubernetes.io/warn: restricted}}}")
	c.Apply().Saying("The API server has warnings", web+": would violate PodSecurity")
	c.Edit("app/objects.yaml", "web:1", "web:2")
	c.Plan().Saying("The API server has warnings", web+": would violate PodSecurity")
}

func TestASummaryHasOneShortLineForEachObject(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(scenario.Deployment("web", "web:1"), scenario.Secret("db", "first-password"), scenario.ConfigMap("old", "1"))
	c.Apply()

	c.Stack(`plan_detail = "summary"`)
	c.Proxy.Clear()
	c.Apply()
	wroteOnly(c)
	c.PlanEmpty()
	before := c.Stored().Objects["app"]
	same(c, "the number of objects", len(before), 4)
	for key, line := range before {
		if len(line) > 80 || strings.Contains(line, "{") {
			t.Fatalf("%s is shown as %s", key, line)
		}
	}

	c.Kubectl("-n", "NS_", "set", "image", "deployment/web", "main=web:by-hand")
	c.App(scenario.Deployment("web", "web:1"), scenario.Secret("db", "second-password"))
	c.Plan().Saying(`~ "`+web+`"`, `~ "Secret/NS_/db"`, `- "ConfigMap/NS_/old"`).NotSaying("Namespace/NS_", "web:1")
	c.Apply(scenario.PlanFile)
	wroteOnly(c, "deployments/web", "secrets/db", "configmaps/old")
	holds(c, web, imageOfMain, "web:1")

	c.Stack()
	c.Proxy.Clear()
	c.Apply()
	wroteOnly(c)
	c.PlanEmpty()
	same(c, "the mask", c.Stored().Object(c.Expand("Secret/NS_/db")).Text("data", "password"), "(sensitive #2)")
}
