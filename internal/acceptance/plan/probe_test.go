package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// exists is a test of a ConfigMap that fails at its first attempt.
func exists(name string, wanted bool) string {
	return fmt.Sprintf("{type: ExistNonExist, minConsecutiveFailureCount: 1, existNonExist: "+
		"{resource: {apiVersion: v1, kind: ConfigMap}, namespace: NS_, name: %s, shouldExist: %t}}", name, wanted)
}

func waitUntil(condition, settings string) string {
	return fmt.Sprintf("{type: WaitUntil, intervalSeconds: 1, waitUntil: "+
		"{resource: {apiVersion: apps/v1, kind: Deployment}, namespace: NS_, name: web, condition: %q}, %s}", condition, settings)
}

func TestTestsGateLaterManifestsAndRunTestsChoosesThem(t *testing.T) {
	c := scenario.New(t)
	configure := func(own ...string) {
		c.Manifests(entry("app", "tests: ["+strings.Join(own, ", ")+"]"), "later")
		c.Edit("tazuna.yaml", "spec:\n", "spec:\n  tests: ["+exists("approval", true)+"]\n")
	}
	c.Kustomization("app", scenario.Namespace, scenario.Deployment("web", "web:1"))
	c.Kustomization("later", scenario.ConfigMap("later", "1"))
	c.Stack()

	configure(waitUntil("object.status.readyReplicas ==", ""), waitUntil("object.status.ready", ""))
	c.PlanFails().Saying("tazuna.yaml:4", "does not compile", "must have type bool")

	configure(waitUntil("object.spec.replicas == 2", "minConsecutiveFailureCount: 2"))
	c.ApplyFails().Saying("WaitUntil test of "+web, "`object.spec.replicas == 2` is false")
	c.Absent("ConfigMap/NS_/later")

	c.Stack(`run_tests = "none"`)
	c.Converge()
	c.Get("ConfigMap/NS_/later")

	// Tests that were skipped run as soon as they are asked for.
	c.Stack(`run_tests = "manifests"`)
	c.ApplyFails().Saying("is false")
	configure(waitUntil("object.status.readyReplicas == 1", "minConsecutiveSuccessCount: 2"), exists("approval", false))
	c.Apply()

	c.Stack()
	c.ApplyFails().Saying("ExistNonExist test of ConfigMap/NS_/approval", "the object does not exist")
	c.Kubectl("-n", "NS_", "create", "configmap", "approval")
	c.Converge()

	// A manifest's tests run again when it changes.
	c.Edit("app/objects.yaml", "web:1", "web:2")
	c.ApplyFails().Saying("the object exists, and shouldExist is false")
}
