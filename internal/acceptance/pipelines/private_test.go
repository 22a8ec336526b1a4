package pipelines_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestWithNoPrivateStateAnotherClusterIsStillRefused(t *testing.T) {
	c := scenario.New(t)
	// The marker is on the other cluster too, so this one is not the shared cluster either.
	c = elsewhere(c)
	twin := elsewhere(c)
	for _, on := range []*scenario.Case{c, twin} {
		on.App(scenario.ConfigMap("flags", "1"))
		on.Edit("tazuna.yaml", "spec:\n", "spec:\n  environments: {staging: {}}\n")
		on.Stack(`environment = "staging"`)
		on.Write("environment.tf", "resource \"tazuna_environment\" \"e\" {\nname = \"staging\"\nforce_destroy = true\n}")
		on.Apply()
	}
	c.Kustomization("app", scenario.Namespace, scenario.ConfigMap("flags", "2"))
	killProviderAfter(c, patch, "/configmaps/flags")
	if strings.Count(c.Read("terraform.tfstate"), `"private"`) != 1 {
		t.Fatal("Terraform kept the stack's private state, so this test shows nothing")
	}
	check(c, c.TF.DropPrivateState())

	twin.Proxy.Clear()
	c.Write("kubeconfig", twin.Proxy.Kubeconfig())
	c.DestroyFails().Saying("Cannot plan stack", "Cannot plan environment", otherCluster, "cluster_uid")
	c.DestroyFails("-refresh=false").Saying("Cannot destroy stack", "Cannot destroy environment", otherCluster)
	noWrites(twin)

	c.Write("kubeconfig", c.Proxy.Kubeconfig())
	c.Converge()
}

func TestARenameResumesAfterTheProviderIsKilled(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]string{"two receipts": "/tazuna-receipt-NS_-new", "one receipt": "/tazuna-receipt-NS_"} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			c.Stack()
			c.App(scenario.ConfigMap("flags", "1"))
			c.Apply()
			same := c.Pin(configMap("flags"))
			c.Edit("main.tf", `name = "NS_"`, `name = "NS_-new"`)
			killProviderAfter(c, remove, "/tazuna-receipt-NS_")
			if name == "two receipts" {
				// The run is taken back to the moment before that deletion.
				old := c.Get("ConfigMap/NS_-state" + path)
				old.DropServerFields()
				old.SetMeta("name", c.Expand("tazuna-receipt-NS_"))
				c.KubectlWith(old.JSON(), "create", "-f", "-")
			}
			killed := c.Read("terraform.tfstate")
			c.Converge()
			same()
			c.Absent(receipt)

			check(c, c.TF.SetState(killed))
			c.Destroy("-refresh=false")
			c.Absent(configMap("flags"), receipt+"-new")
		})
	}
}

func TestWithNoPrivateStateTheGuardsOfAReplaceHold(t *testing.T) {
	c := scenario.New(t)
	c.Stack("deletion_protection = true")
	c.App(scenario.ConfigMap("flags", "1"))
	c.Apply()
	same := c.Pin(configMap("flags"))
	check(c, c.TF.DropPrivateState())
	c.Stack()
	c.PlanFails("-refresh=false", "-replace=tazuna_stack.s").Saying("has deletion_protection")

	c.Apply("-refresh=false")
	check(c, c.TF.DropPrivateState())
	c.Edit("main.tf", `"s"`, `"renamed"`)
	c.Write("import.tf", "import {\nto = tazuna_stack.renamed\nid = \"NS_-state/NS_\"\n}\n")
	c.ApplyFails("-refresh=false").Saying("is held twice")
	same()
}
