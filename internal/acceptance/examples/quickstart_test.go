package examples_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func TestQuickStartGivesThePlanInTheReadme(t *testing.T) {
	c := example(t, "quickstart", sandbox.Options{Controllers: true})
	c.Converge()
	if ready := c.Get("Deployment.apps/shop/web").Int("status", "readyReplicas"); ready != 2 {
		t.Fatalf("the apply ended with %d ready replicas, want 2", ready)
	}

	c.Edit("shop/deployment.yaml", "web:1", "web:2")
	plan := c.Plan()
	_, shown, found := strings.Cut(read(t, "README.md"), "```diff\n")
	if shown, _, _ = strings.Cut(shown, "```"); !found {
		t.Fatal("the README shows no plan")
	}
	// The README leaves lines out, and keeps the rest in order.
	rest := strings.Join(strings.Fields(plan.Output), " ")
	for line := range strings.Lines(shown) {
		line = strings.Join(strings.Fields(strings.TrimSuffix(strings.TrimSpace(line), "...")), " ")
		if _, rest, found = strings.Cut(rest, line); !found {
			t.Fatalf("the README shows %q, and the plan does not:\n%s", line, plan.Output)
		}
	}

	c.Destroy()
	c.Absent("Deployment.apps/shop/web", "Namespace/shop")
}
