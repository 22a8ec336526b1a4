package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAFirstApplyThatTimesOutIsResumed(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.Claim("data"), scenario.Deployment("web", "web:1"))
	mend := inject(c, sent(c, http.MethodPatch, "/deployments/web"), sandbox.Fault{Hang: true})
	// On a slow machine the time can run out before the claim is written.
	for seconds := 3; c.Find(claim) == nil; seconds *= 2 {
		c.Stack(fmt.Sprintf(`timeouts = {create = "%ds"}`, seconds))
		c.ApplyFails().Saying("timeouts.create ran out")
	}
	if state, _ := c.TF.State(); strings.Contains(state, "tainted") {
		t.Fatalf("the stack is tainted:\n%s", state)
	}
	same := c.Pin(namespace, claim)
	mend()
	c.Stack()
	c.Converge()
	same()
	c.Get(web)
}

func TestAKilledRunOrphansNothing(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(configMaps("stays", "first")...)
	killAfter(c, "apply", sent(c, http.MethodPatch, "/configmaps/first"))
	same := c.Pin(namespace, configMap("first"))
	c.Get(lease)

	// This apply has to outwait the dead run's lock. A create prunes nothing.
	c.App(configMaps("stays")...)
	c.Apply()
	same()
	c.Plan().Saying("delete " + configMap("first"))
	c.Apply(scenario.PlanFile)
	c.Absent(configMap("first"), lease)

	c.App(configMaps("stays", "second")...)
	killAfter(c, "apply", sent(c, http.MethodPatch, "/configmaps/second"))
	breakLocks(c, "NS_-state")
	c.App(configMaps("stays")...)
	c.Converge()
	c.Absent(configMap("second"))
}

func TestKilledAfterACreatesLastWriteTheErrorSaysToImport(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(configMaps("a")...)
	killAfter(c, "apply", sent(c, http.MethodDelete, "/tazuna-lock-NS_"))
	same := c.Pin(configMap("a"))
	c.ApplyFails().Saying("`import` block", `id = "NS_-state/NS_"`)
	c.Write("import.tf", "import {\nto = tazuna_stack.s\nid = \"NS_-state/NS_\"\n}\n")
	c.Converge()
	same()
}

func TestAKilledDestroyIsFinishedByTheNext(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(scenario.Deployment("web", "web:1"), scenario.ConfigMap("a", "1"))
	c.Apply()
	killAfter(c, "destroy", sent(c, http.MethodDelete, "/deployments/web"))
	breakLocks(c, "NS_-state")
	c.Get(configMap("a"))
	c.Remove("tazuna.yaml", "app")
	c.DestroyFails().Saying("destroy -refresh=false")
	c.Destroy("-refresh=false")
	c.Absent(web, configMap("a"), receipt, "ConfigMap/NS_-state/tazuna-state-app")
}

func TestCtrlCStopsAndReleasesTheLease(t *testing.T) {
	c := scenario.New(t)
	c.Stack("wait = true")
	c.App(stuck(scenario.Deployment("web", "web:1")))
	run := start(c, "apply")
	c.Eventually("the Deployment is written", func() bool { return c.Find(web) != nil })
	c.Get(lease)
	// The wait would go on for half an hour.
	run.Interrupt()
	c.Expect(1, run.Wait()).NotSaying("state rm")
	c.Absent(lease)

	same := c.Pin(web)
	c.App(scenario.Deployment("web", "web:1"))
	c.Converge()
	same()
}

func TestTwoRunsAtOnceOneIsToldWhoHoldsTheLock(t *testing.T) {
	c := scenario.New(t)
	other := twin(c)
	for _, one := range []*scenario.Case{c, other} {
		one.Stack()
		one.App(configMaps("a")...)
	}
	run, resume := pause(c, "apply", sent(c, http.MethodPatch, "/configmaps/a"))
	other.ApplyFails().Saying("is locked by " + c.Get(lease).Text("spec", "holderIdentity"))
	if writes := other.ObjectWrites(); len(writes) > 0 {
		t.Fatalf("the second run wrote %v", writes)
	}
	resume()
	c.Expect(0, run.Wait())

	other.Proxy.Clear()
	other.ApplyFails().Saying("already exists", "import", "moved")
	nothingDeleted(other)
	c.PlanEmpty()
}

func TestAFailedRolloutIsTriedAgainAndKeepsTheOldConfigMap(t *testing.T) {
	c := scenario.New(t)
	source := func(value, deployment string) {
		c.App(deployment + "\n          envFrom: [{configMapRef: {name: settings}}]")
		c.Write("app/kustomization.yaml", "resources: [objects.yaml]\nconfigMapGenerator: [{name: settings, literals: [value="+value+"]}]\n")
	}
	mounted := func() string {
		name, _ := c.Get(web).At("/spec/template/spec/containers/0/envFrom/0/configMapRef/name")
		return configMap(name.(string))
	}
	c.Stack("wait = true")
	source("1", scenario.Deployment("web", "web:1"))
	c.Apply()
	old := mounted()

	// The rollout fails by its own deadline, so the apply needs no short timeout.
	source("2", edited(stuck(scenario.Deployment("web", "web:1")), "replicas: 1", "replicas: 1\n  progressDeadlineSeconds: 1"))
	c.ApplyFails().Saying(web)
	c.Get(old)
	c.Plan().Saying(`"incomplete" -> "applied"`, "delete "+old)
	c.ApplyFails(scenario.PlanFile).Saying(web)
	c.Get(old)

	source("2", scenario.Deployment("web", "web:1"))
	c.Converge()
	c.Absent(old)
	c.Get(mounted())
}

func TestAFailedTestIsTriedAgainAndHoldsThePruneBack(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(configMaps("a", "old")...)
	c.Apply()
	c.App(configMaps("a")...)
	c.Write("tazuna.yaml", c.Read("tazuna.yaml")+`  tests:
    - type: ExistNonExist
      existNonExist: {resource: {apiVersion: v1, kind: ConfigMap}, namespace: NS_, name: signal, shouldExist: true}
      timeoutSeconds: 1
`)
	c.ApplyFails().Saying("signal")
	c.Get(configMap("old"))
	c.Kubectl("create", "configmap", "signal", "-n", "NS_")
	c.Plan()
	c.Apply(scenario.PlanFile)
	c.Absent(configMap("old"))
	c.PlanEmpty()
}

func TestAFailedPostHookIsTriedAgain(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Manifests("{name: app, type: helmfile, path: helmfile.yaml}")
	c.Write("helmfile.yaml", "releases: [{name: app, namespace: NS_, chart: ./chart, createNamespace: true}]")
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	c.Write("chart/templates/a.yaml", scenario.ConfigMap("a", "1"))
	c.Write("chart/templates/hook.yaml", withMeta(scenario.Job("after", "job:1"), "annotations: {helm.sh/hook: post-upgrade}"))
	c.Apply()

	c.Write("chart/templates/a.yaml", scenario.ConfigMap("a", "2"))
	mend := inject(c, sent(c, http.MethodPatch, "/jobs/after"), sandbox.Fault{Status: http.StatusForbidden})
	c.ApplyFails().Saying("post-upgrade hook")
	mend()
	c.Plan()
	disrupts(c, map[string]string{"Job.batch/NS_/after": "hook"})
	c.Converge(scenario.PlanFile)
	holds(c, "Job.batch/NS_/after", "/status/succeeded", int64(1))
}

func TestAfterAFailureTheNextPlanListsWhatIsLeft(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(configMaps("done", "left", "deleted", "denied")...)
	c.Apply()
	c.App(scenario.ConfigMap("done", "2"), scenario.ConfigMap("left", "2"))

	inject(c, sent(c, http.MethodPatch, "/configmaps/left"), sandbox.Fault{Status: http.StatusForbidden})
	c.ApplyFails().Saying(configMap("left"), "The next apply goes on from here")
	nothingDeleted(c)
	c.Plan().Saying(`"`+configMap("left")+`"`, "delete "+configMap("deleted"), "delete "+configMap("denied")).NotSaying(configMap("done"))

	mend := inject(c, sent(c, http.MethodDelete, "/configmaps/denied"), sandbox.Fault{Status: http.StatusForbidden})
	c.ApplyFails(scenario.PlanFile).Saying(configMap("denied"))
	c.Plan()
	disrupts(c, map[string]string{configMap("denied"): "delete"})
	mend()
	c.Converge(scenario.PlanFile)
	c.Absent(configMap("deleted"), configMap("denied"))
}
