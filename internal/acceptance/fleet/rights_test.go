package fleet_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// forbid answers 403 to one method on the paths with a suffix, as for a user without that right.
func forbid(c *scenario.Case, method, suffix string) (allow func()) {
	c.Proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		if request.Method == method && strings.HasSuffix(request.Path, suffix) {
			return sandbox.Fault{Status: http.StatusForbidden}
		}
		return sandbox.Fault{}
	})
	return func() { c.Proxy.SetHook(nil) }
}

func TestAFailedCreateIsFinishedFromAPlanThatCouldNotReadKubeSystem(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"))
	c.Stack()
	forbid(c, http.MethodPatch, "/configmaps/flags")
	c.ApplyFails()

	allow := forbid(c, http.MethodGet, "/namespaces/kube-system")
	c.Plan()
	allow()
	c.Converge(scenario.PlanFile)
	if !stateHolds(c, c.Get("Namespace/kube-system").UID()) {
		t.Fatal("the cluster's identity is not recorded")
	}
}

func TestACreateThatCannotConfirmThePlannedClusterSaysWhyAndWritesNothing(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"))
	c.Stack()
	c.Plan()

	forbid(c, http.MethodGet, "/namespaces/kube-system")
	c.ApplyFails(scenario.PlanFile).Saying("cluster_uid", "may not read the Namespace kube-system")
	noWrites(t, c.Proxy)

	// The advice works: a plan with the same rights applies.
	c.Plan()
	c.Converge(scenario.PlanFile)
}
