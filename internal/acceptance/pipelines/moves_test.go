package pipelines_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const (
	takeWeb    = `take_over = ["ConfigMap/NS_/web"]`
	giverFirst = "depends_on = [tazuna_stack.a]"
	keepWeb    = `keep = ["ConfigMap/NS_/web"]`
	needsCache = "The apply needs this plan's cache_dir"
)

// releaseInA applies stack a with the release, and returns a check that the release has been neither deleted nor uninstalled.
func releaseInA(c *scenario.Case, arguments ...string) (survives func()) {
	c.T.Helper()
	chart(c)
	stack(c, "a", true, arguments...)
	c.Apply()
	same := c.Pin(configMap("web"))
	return func() {
		c.T.Helper()
		same()
		c.Absent(configMap("uninstalled"))
	}
}

func TestASavedMoveSurvivesAnotherPlanOnItsCache(t *testing.T) {
	c := scenario.New(t)
	survives := releaseInA(c)
	stack(c, "a", false)
	stack(c, "b", true, takeWeb, giverFirst)
	c.Plan().Saying(needsCache, keepWeb)

	c.Expect(2, c.TF.Plan(t.Context(), "other.tfplan", "-target=tazuna_stack.a"))
	c.Converge(scenario.PlanFile)
	survives()
}

func TestAnEarlierMoveSparesNothingFromADestroyWithNoRefresh(t *testing.T) {
	c := scenario.New(t)
	releaseInA(c)
	stack(c, "a", false)
	stack(c, "b", true, takeWeb)
	c.Apply()
	stack(c, "a", true, takeWeb)
	stack(c, "b", false)
	c.Apply()
	c.Destroy("-refresh=false")
	c.Absent(configMap("web"))
}

func TestAMoveSurvivesTheLossOfTheGiversRecords(t *testing.T) {
	c := scenario.New(t)
	survives := releaseInA(c)
	c.Kubectl("delete", "configmap", "--namespace", c.Expand("NS_-state"), c.Expand("tazuna-receipt-NS_-a"))
	check(c, c.TF.DropPrivateState())
	stack(c, "a", false)
	stack(c, "b", true, takeWeb, giverFirst)
	c.Plan().Saying(needsCache, keepWeb)
	c.Converge(scenario.PlanFile)
	survives()
}

func TestANoteThatCannotBeWrittenIsReported(t *testing.T) {
	c := scenario.New(t)
	releaseInA(c)
	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"kubeconfig/cache\"")
	stack(c, "a", false)
	stack(c, "b", true, takeWeb)
	c.Plan().Saying("A note for the apply could not be written", keepWeb)
}

func TestKeepMovesAReleaseWithNoCacheInEitherOrder(t *testing.T) {
	c := scenario.New(t)
	survives := releaseInA(c)
	stack(c, "a", false, keepWeb)
	stack(c, "b", true, takeWeb, giverFirst)
	c.Plan().Saying("release " + configMap("web") + ": keep matches it").NotSaying(needsCache)
	changeMachine(c)
	c.Apply(scenario.PlanFile)
	survives()

	stack(c, "a", true, takeWeb)
	stack(c, "b", false, keepWeb, giverFirst)
	c.Plan().NotSaying(needsCache)
	changeMachine(c)
	c.Converge(scenario.PlanFile)
	survives()
}

func TestABlockIsReplacedByAnotherWithNoCache(t *testing.T) {
	t.Parallel()
	t.Run("keep", func(t *testing.T) {
		c := scenario.New(t)
		survives := releaseInA(c, keepWeb)
		// The destroy goes first, which is the worst order.
		c.Destroy().Saying("keep matches it")
		c.Remove("a.tf")
		stack(c, "b", true)
		changeMachine(c)
		c.Converge()
		survives()
	})
	t.Run("removed", func(t *testing.T) {
		c := scenario.New(t)
		survives := releaseInA(c)
		c.Remove("a.tf")
		stack(c, "b", true, `take_over = ["*"]`)
		output := c.Plan().Saying(needsCache, keepWeb).Output

		// The block is the one that the warning quotes.
		_, quoted, _ := strings.Cut(output, "removed {")
		quoted, _, _ = strings.Cut(quoted, "or put")
		c.Write("a.tf", "removed {"+strings.Replace(quoted, "ADDRESS", "tazuna_stack.a", 1))
		c.Plan().NotSaying(needsCache)
		changeMachine(c)
		c.Converge(scenario.PlanFile)
		survives()
	})
}

func TestWhatKeepMatchesIsNotRecreatedAndHoldsItsNamespace(t *testing.T) {
	c := scenario.New(t)
	frozen := func(value string) string {
		return strings.Replace(scenario.ConfigMap("web", value), " data:", " immutable: true, data:", 1)
	}
	c.Stack(keepWeb, `allow_recreate = ["*"]`, `allow_delete = ["*"]`)
	c.App(frozen("1"), scenario.ConfigMap("other", "1"))
	c.Apply()
	same := c.Pin(configMap("web"), "Namespace/NS_")
	c.App(frozen("2"), scenario.ConfigMap("other", "1"))
	c.PlanFails().Saying("it may not be deleted: keep matches it")
	c.Destroy("-refresh=false").Saying("it still holds " + configMap("web"))
	same()
	c.Absent(configMap("other"))
}

func TestAReleaseThatMovesToADeselectedManifestIsLeftRunning(t *testing.T) {
	c := scenario.New(t)
	const base = "{name: app, tags: [core], type: kustomize, path: app, kustomize: {defaultNamespace: NS_}}"
	chart(c)
	c.App(scenario.ConfigMap("old", "1"))
	c.Manifests(base, "{name: here, tags: [core], type: helmfile, path: helmfile.yaml}")
	c.Stack(`tags = ["core"]`)
	c.Apply()
	same := c.Pin(configMap("web"))

	c.Manifests(base, "{name: there, tags: [extra], type: helmfile, path: helmfile.yaml}")
	c.Write("chart/templates/broken.yaml", `{{ fail "it is broken" }}`)
	c.PlanFails().Saying(configMap("web")+` would be deleted, but may only have moved to manifest "there"`, "it is broken", "allow_delete")

	c.Remove("chart/templates/broken.yaml")
	c.Apply().Saying(`it has moved to manifest "there"`)
	same()
	c.Absent(configMap("uninstalled"))

	// The error's advice works for an object that is meant to go.
	c.Write("chart/templates/broken.yaml", `{{ fail "it is broken" }}`)
	c.Kustomization("app", scenario.Namespace, scenario.ConfigMap("new", "1"))
	c.Stack(`tags = ["core"]`, `allow_delete = ["ConfigMap/NS_/old"]`)
	c.Converge()
	c.Absent(configMap("old"))
}

func TestAValueThatIsUnknownInEveryPlanIsNamedWithAWayOut(t *testing.T) {
	c := scenario.New(t)
	chart(c)
	c.Write("chart/templates/old.yaml", scenario.ConfigMap("old", "1"))
	c.App()
	c.Manifests("app", "{name: chart, type: helmfile, path: helmfile.yaml}")
	c.Stack("vars = { chart = { stamp = timestamp() } }", "triggers = { chart = uuid() }")
	c.Apply().NotSaying("is pruned")

	c.Remove("chart/templates/old.yaml")
	c.Plan().Saying("Nothing is pruned in this run from the manifests chart", `triggers["chart"], vars.chart.stamp`, "plantimestamp()", "cache_dir")
	// A plan that can show the manifest leaves the saved one's note alone.
	saved := c.Read("main.tf")
	c.Stack("vars = { chart = { stamp = plantimestamp() } }")
	c.Expect(2, c.TF.Plan(t.Context(), "other.tfplan"))
	c.Write("main.tf", saved)
	c.Apply(scenario.PlanFile).Saying(configMap("old") + " has left the source")
	c.Get(configMap("old"))

	c.Stack("vars = { chart = { stamp = plantimestamp() } }")
	c.Plan().Saying("delete " + configMap("old"))
	changeMachine(c)
	c.Apply(scenario.PlanFile)
	c.Absent(configMap("old"))
}

func TestAMoveNeedsNoCacheIfTheTakerGoesFirst(t *testing.T) {
	c := scenario.New(t)
	survives := releaseInA(c)
	stack(c, "a", false, "depends_on = [tazuna_stack.b]")
	stack(c, "b", true, takeWeb)
	c.Plan()
	changeMachine(c)
	c.Converge(scenario.PlanFile)
	survives()
}
