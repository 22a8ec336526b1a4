package faults_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestDeletionProtectionRefusesDestroyAndReplace(t *testing.T) {
	c := scenario.New(t)
	c.Stack("deletion_protection = true")
	c.App(configMaps("a")...)
	c.Apply()
	c.DestroyFails().Saying("set deletion_protection = false and apply first")
	c.ApplyFails("-replace=tazuna_stack.s").Saying("deletion_protection")
	// To drop the argument in the same run is not enough.
	c.Stack()
	c.ApplyFails("-replace=tazuna_stack.s").Saying("deletion_protection")
	c.Remove("main.tf")
	c.ApplyFails().Saying("deletion_protection")
	nothingDeleted(c)

	same := c.Pin(namespace, configMap("a"))
	c.Stack(allowAll, `on_destroy = "release"`)
	c.Apply()
	c.Destroy().Saying("release all 2 objects")
	same()
	c.Absent(receipt, lease)
}

func TestReplaceWorksUnlessTheStackWouldBeOwnedTwice(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := scenario.With(t, scenario.Options{Tool: tool})
			c.Stack()
			c.App(scenario.ConfigMap("a", "1"), scenario.Secret("b", "hunter2hunter2"), scenario.Claim("data"))
			c.Apply()
			old, same := c.Get(configMap("a")).UID(), c.Pin(namespace, claim)
			c.Apply("-replace=tazuna_stack.s")
			if same(); c.Get(configMap("a")).UID() == old {
				t.Fatal("the ConfigMap was not replaced")
			}

			c.PlanEmpty()
			c.Stack("lifecycle { create_before_destroy = true }")
			c.ApplyFails("-replace=tazuna_stack.s").Saying("create_before_destroy")
			c.Edit("main.tf", `"s"`, `"renamed"`)
			c.ApplyFails().Saying("`moved` block")
			c.Write("import.tf", "import {\nto = tazuna_stack.renamed\nid = \"NS_-state/NS_\"\n}\n")
			c.ApplyFails().Saying("is held twice", "`moved` block")
			c.Remove("import.tf")
			c.Write("moved.tf", "moved {\nfrom = tazuna_stack.s\nto = tazuna_stack.renamed\n}\n")
			c.Apply()
			nothingDeleted(c)
		})
	}
}

func TestADeposedStackIsNotDeleted(t *testing.T) {
	c := scenario.New(t)
	c.Stack("lifecycle { create_before_destroy = true }")
	c.App(configMaps("a")...)
	c.Apply()
	c.Plan("-replace=tazuna_stack.s")
	// On another machine the apply cannot tell a replace from a create, and fails with the stack deposed.
	c.TF.Env = append(c.TF.Env, "HOME="+t.TempDir(), "XDG_CACHE_HOME="+t.TempDir())
	c.ApplyFails(scenario.PlanFile).Saying("already exists")
	c.ApplyFails().Saying("deposed object", "terraform state rm")
	c.Expect(0, c.TF.Run(t.Context(), "state", "rm", "tazuna_stack.s"))
	c.Expect(0, c.TF.Run(t.Context(), "import", "tazuna_stack.s", c.Expand("NS_-state/NS_")))
	c.Apply()
	nothingDeleted(c)
}

func TestAnImportedUnfinishedStackIsNotOwnedTwice(t *testing.T) {
	c := scenario.New(t)
	c.Stack("lifecycle { create_before_destroy = true }")
	c.App(scenario.ConfigMap("a", "1"), scenario.Deployment("web", "web:1"))
	mend := inject(c, sent(c, http.MethodPatch, "/deployments/web"), sandbox.Fault{Status: http.StatusForbidden})
	c.ApplyFails()
	mend()
	c.Expect(0, c.TF.Run(t.Context(), "import", "tazuna_stack.s", c.Expand("NS_-state/NS_")))
	c.ApplyFails("-replace=tazuna_stack.s").Saying("its first apply never finished")
	nothingDeleted(c)
}

func TestObjectsKeepTheirUIDsWhenTheyMove(t *testing.T) {
	c := scenario.New(t)
	const (
		role       = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS_}}"
		autoscaler = "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
			"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
		// The server has one Event under two groups, and so under two keys.
		event = "{apiVersion: v1, kind: Event, metadata: {name: e}, involvedObject: {namespace: NS_}}"
	)
	global := edited(scenario.WidgetCRD(""), "Namespaced", "Cluster")
	manifest := func(name, dir, namespace string) string {
		return fmt.Sprintf("{name: %s, type: kustomize, path: %s, kustomize: {defaultNamespace: %s}}", name, dir, namespace)
	}
	c.Stack(allowAll)
	c.Kustomization("app", scenario.Namespace, scenario.ConfigMap("a", "1"), autoscaler, event)
	c.Kustomization("global", role, global, scenario.Widget("w", "{}"))
	c.Manifests("app", manifest("global", "global", "NS_"))
	c.Apply()
	same := c.Pin(namespace, configMap("a"), "HorizontalPodAutoscaler.autoscaling/NS_/web", "Event/NS_/e",
		"ClusterRole.rbac.authorization.k8s.io/NS_", widgets, "Widget.NS_.example.org/w")

	c.Kustomization("app", scenario.Namespace, edited(autoscaler, "autoscaling/v1", "autoscaling/v2"),
		edited(event, "v1", "events.k8s.io/v1", "involvedObject", "regarding"))
	c.Kustomization("global", role, global, scenario.Widget("w", "{}"), in("NS_", scenario.ConfigMap("a", "1")))
	c.Manifests(manifest("renamed", "app", "NS_"), manifest("global", "global", "default"))
	c.Apply()
	nothingDeleted(c)
	same()
	c.PlanEmpty()
	c.Absent("ConfigMap/NS_-state/tazuna-state-app")
}

// records returns the names of the ConfigMaps and Secrets that the provider has in a namespace.
func records(c *scenario.Case, namespace string) []string {
	return slices.DeleteFunc(strings.Fields(c.Kubectl("get", "configmaps,secrets", "-o", "name", "-n", namespace)),
		func(name string) bool { return !strings.Contains(name, "/tazuna-") })
}

func TestAStackIsRenamedAndMovedEvenIfKilledHalfWay(t *testing.T) {
	t.Parallel()
	for name, at := range map[string][2]string{
		"never":                   {},
		"with two receipts":       {http.MethodDelete, "/tazuna-state-app"},
		"without the old vault":   {http.MethodDelete, "/tazuna-vault-NS_"},
		"without the old receipt": {http.MethodDelete, "/tazuna-receipt-NS_"},
	} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			c.Stack()
			c.App(scenario.Secret("b", "hunter2hunter2"))
			c.Apply()
			c.Edit("main.tf", `name = "NS_"`, `name = "NS_-new"`)
			c.Edit("main.tf", `"NS_-state"`, `"NS_-state-new"`)
			if at[0] != "" {
				killAfter(c, "apply", sent(c, at[0], at[1]))
				breakLocks(c, "NS_-state", "NS_-state-new")
			}
			// With its vault lost, the stack would take the password for a new one.
			c.Plan().NotSaying("sensitive #2")
			c.Apply(scenario.PlanFile)
			if writes := c.ObjectWrites(); len(writes) > 0 {
				t.Fatalf("the move wrote %v", writes)
			}
			c.PlanEmpty()
			if old, moved := records(c, "NS_-state"), records(c, "NS_-state-new"); len(old) != 0 || len(moved) != 3 {
				t.Fatalf("the old namespace has %v, and the new one %v", old, moved)
			}
		})
	}
}

func TestDestroyRemovesTheRecordsOfARenameThatWasKilled(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(scenario.Secret("b", "hunter2hunter2"))
	c.Apply()
	c.Edit("main.tf", `name = "NS_"`, `name = "NS_-new"`)
	killAfter(c, "apply", func(r sandbox.Request) bool {
		return r.Method == http.MethodPost && strings.Contains(string(r.Body), c.Expand("tazuna-receipt-NS_-new"))
	})
	breakLocks(c, "NS_-state")
	c.Destroy()
	if left := records(c, "NS_-state"); len(left) > 0 {
		t.Fatalf("left behind: %v", left)
	}
}
