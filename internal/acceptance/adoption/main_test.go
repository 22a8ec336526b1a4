// Package adoption_test proves that what other tools applied, and users with few rights, work here.
package adoption_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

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

// web is a Deployment with these environment variables, in flow style.
func web(env string) string {
	return scenario.Deployment("web", "web:1") + "\n          resources: {requests: {cpu: 0.5}}\n          env: [" + env + "]"
}

// notRestarted returns a check that the Deployment's spec is as it is now.
func notRestarted(c *scenario.Case) func() {
	c.T.Helper()
	const key = "Deployment.apps/NS_/web"
	same, before := c.Pin(key), c.Get(key).Map("spec", "template")
	return func() {
		c.T.Helper()
		same()
		if diff := cmp.Diff(before, c.Get(key).Map("spec", "template")); diff != "" {
			c.T.Fatalf("the pod template changed:\n%s", diff)
		}
	}
}

func envNames(c *scenario.Case) string {
	c.T.Helper()
	return c.Kubectl("get", "deployment", "web", "-n", "NS_", "-o", "jsonpath={.spec.template.spec.containers[0].env[*].name}")
}
