package examples_test

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestFleetGivesEachClusterItsEnvironment(t *testing.T) {
	c := example(t, "fleet", sandbox.Options{})
	production := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
	c.Write("../kubeconfig", sandbox.Kubeconfig("staging-tokyo", map[string]sandbox.Endpoint{
		"staging-tokyo": c.Proxy.Endpoint, "production-tokyo": production.Proxy.Endpoint,
	}))
	replicas := func(on *scenario.Case, want int64) {
		t.Helper()
		if got := on.Get("Deployment.apps/shop/web").Int("spec", "replicas"); got != want {
			t.Fatalf("%d replicas, want %d", got, want)
		}
	}
	c.Converge()
	replicas(c, 1)
	replicas(production, 4)

	// The guide's way past a cluster that is down.
	production.Proxy.Close()
	c.Edit("overlays/staging/kustomization.yaml", "count: 1", "count: 3")
	c.Apply(`-target=tazuna_environment.this["staging-tokyo"]`, `-target=tazuna_stack.shop["staging-tokyo"]`)
	replicas(c, 3)
}
