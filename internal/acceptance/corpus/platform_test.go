// Package corpus_test applies real third-party stacks.
package corpus_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func emptyCluster(t *testing.T, tool string) *scenario.Case {
	t.Helper()
	return scenario.With(t, scenario.Options{Tool: tool, Cluster: sandbox.StartForTest(t, sandbox.Options{Controllers: true})})
}

func stack(path string, arguments ...string) string {
	return fmt.Sprintf("resource \"tazuna_stack\" \"s\" {\nname = \"corpus\"\npath = %q\nallow_delete = [\"*\"]\n%s\n}\n", path, strings.Join(arguments, "\n"))
}

// roundTrip applies a saved plan, plans again, and destroys. Only what may be kept is left.
func roundTrip(t *testing.T, c *scenario.Case, objects int, kept func(key string) bool) {
	t.Helper()
	c.Plan().NotSaying("cannot be shown until apply", "Check the stack's input")
	planned := c.Planned()
	c.Converge(scenario.PlanFile)
	var keys []string
	for _, shown := range planned.Objects {
		for key := range shown {
			keys = append(keys, key)
			c.Get(key)
		}
	}
	if len(keys) != objects {
		t.Errorf("the plan shows %d objects, want %d", len(keys), objects)
	}
	c.Destroy()
	for _, key := range keys {
		live := c.Find(key)
		if gone := live == nil || live.Terminating() && live.Kind() == "Namespace"; gone == kept(key) {
			t.Errorf("%s: gone is %t after the destroy", key, gone)
		}
	}
}

// withoutNewerAPIs takes out of the platform what Kubernetes 1.29 refuses from any tool.
const withoutNewerAPIs = `patches = concat(
  [for target in ["ValidatingAdmissionPolicy*", "CustomResourceDefinition*/tlsroutes.*"] :
    { target = target, patch = jsonencode({ "$patch" = "delete" }) }],
  [for name in ["certificaterequests", "certificates", "challenges.acme", "orders.acme"] :
    { target = "CustomResourceDefinition*/${name}.cert-manager.io", patch = jsonencode([{ op = "remove", path = "/spec/versions/0/selectableFields" }]) }],
)`

func TestThePlatformGoesInWithOneApplyAndOutWithOneDestroy(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			path := testenv.Corpus(t, "platform")
			c := emptyCluster(t, tool)
			c.Write("kubeconfig", c.Proxy.Kubeconfig("staging-tokyo"))
			// The corpus counts 300 with 11 hooks. cert-manager's CRDs have the keep policy.
			objects, patches := 289, ""
			if version, _ := c.Client.KubeVersion(t.Context()); strings.HasPrefix(version, "v1.29.") {
				objects, patches = objects-3, withoutNewerAPIs
			}
			c.Write("main.tf", stack(path, `environment = "staging"`, patches))
			roundTrip(t, c, objects, func(key string) bool {
				return strings.HasPrefix(key, "CustomResourceDefinition") && strings.HasSuffix(key, "cert-manager.io")
			})
		})
	}
}
