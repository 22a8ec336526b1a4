package fleet_test

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestContextMatchesIsCheckedAtPlanApplyAndDestroy(t *testing.T) {
	c := scenario.New(t)
	use := func(name string) {
		c.Write("kubeconfig", c.Proxy.Kubeconfig(name))
		c.Proxy.Clear()
	}
	c.App(scenario.ConfigMap("flags", "on"))
	addToSpec(c, "context_matches: ['staging-.*']")
	c.Stack()

	use("prod")
	c.PlanFails().Saying(`context "prod" is refused by context_matches`)

	use("staging-tokyo")
	c.Plan()
	use("prod")
	c.ApplyFails(scenario.PlanFile).Saying(`context "prod" is refused by context_matches`)
	noWrites(t, c.Proxy)

	c.Provider(direct(c.Proxy.Endpoint))
	c.PlanFails().Saying("no context name to check", "context_name")
	c.Provider(direct(c.Proxy.Endpoint) + `context_name = "staging-osaka"`)
	c.Apply()

	// The source is gone, so only the recorded rules can refuse.
	c.Provider(`config_path = "kubeconfig"`)
	c.Remove("tazuna.yaml", "main.tf")
	use("prod")
	c.ApplyFails().Saying("rules recorded at the last apply", `context "prod" is refused`)
	noWrites(t, c.Proxy)
	use("staging-tokyo")
	c.Apply()
	c.Absent("ConfigMap/NS_/flags")
}

func TestARenamedContextIsTheSameCluster(t *testing.T) {
	c := scenario.New(t)
	c.Write("kubeconfig", c.Proxy.Kubeconfig("old"))
	c.App(scenario.ConfigMap("flags", "on"))
	c.Stack(`context = "old"`)
	c.Apply()
	unchanged := c.Pin("ConfigMap/NS_/flags")

	// The address changes too: only the identity says that it is the same cluster.
	c.Write("kubeconfig", c.Cluster.Kubeconfig("new"))
	c.Stack(`context = "new"`)
	c.Converge().NotSaying("rebuilt")
	unchanged()
}
