// Package fleet_test proves that a stack reaches the cluster that is meant and no other.
package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m) }

// alone starts a parallel test on a cluster of its own, which has no controllers.
func alone(t *testing.T) *scenario.Case {
	t.Helper()
	t.Parallel()
	return scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
}

// direct is the arguments of a connection with no kubeconfig.
func direct(e sandbox.Endpoint) string {
	return fmt.Sprintf("host = %q\ntoken = %q\ncluster_ca_certificate = %q\n", e.Host, e.Token, e.CA)
}

// outputs decodes the root module's output "result".
func outputs[T any](c *scenario.Case) (result T) {
	c.T.Helper()
	if err := c.TF.Run(c.T.Context(), "output", "-json", "result").Decode(&result); err != nil {
		c.T.Fatal(err)
	}
	return result
}

func noWrites(t *testing.T, proxy *sandbox.Proxy) {
	t.Helper()
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Fatalf("the cluster was written to: %v", writes)
	}
}

func rebuild(c *scenario.Case) {
	c.T.Helper()
	if err := c.Cluster.Rebuild(c.T.Context()); err != nil {
		c.T.Fatal(err)
	}
}

// addToSpec adds a line under spec in tazuna.yaml.
func addToSpec(c *scenario.Case, line string) {
	c.T.Helper()
	c.Edit("tazuna.yaml", "spec:\n", "spec:\n  "+line+"\n")
}

func stateHolds(c *scenario.Case, text string) bool {
	c.T.Helper()
	return strings.Contains(c.Read("terraform.tfstate"), text)
}
