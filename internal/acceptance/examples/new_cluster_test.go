package examples_test

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestClusterAndStackAreMadeInOneApply(t *testing.T) {
	c := example(t, "new-cluster", sandbox.Options{})
	setVariable(c, "endpoint", c.Proxy.Host)
	setVariable(c, "ca_certificate", c.Proxy.CA)
	setVariable(c, "token", c.Proxy.Token)

	c.Plan().Saying(`"Namespace/shop" = jsonencode(`, `"shop" = (known after apply)`)
	if requests := c.Proxy.Requests(); len(requests) > 0 {
		t.Fatalf("the plan reached a cluster that it could not know: %v", requests)
	}
	c.Converge(scenario.PlanFile)
	if label := c.Get("Deployment.apps/shop/web").Text("metadata", "labels", "cluster"); label != "sandbox" {
		t.Fatalf("the label from the cluster's output is %q", label)
	}

	c.Destroy()
	c.Absent("Deployment.apps/shop/web")
}
