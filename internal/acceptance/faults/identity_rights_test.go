package faults_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAFailedCreateIsFinishedFromAPlanThatCouldNotReadKubeSystem(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"))
	c.Stack()
	inject(c, sent(c, http.MethodPatch, "/configmaps/flags"), sandbox.Fault{Status: http.StatusForbidden})
	c.ApplyFails()

	allow := inject(c, sent(c, http.MethodGet, "/namespaces/kube-system"), sandbox.Fault{Status: http.StatusForbidden})
	c.Plan()
	allow()
	c.Converge(scenario.PlanFile)
	if !strings.Contains(c.Read("terraform.tfstate"), c.Get("Namespace/kube-system").UID()) {
		t.Fatal("the cluster's identity is not recorded")
	}
}

func TestACreateThatCannotConfirmThePlannedClusterSaysWhyAndWritesNothing(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"))
	c.Stack()
	c.Plan()

	inject(c, sent(c, http.MethodGet, "/namespaces/kube-system"), sandbox.Fault{Status: http.StatusForbidden})
	c.ApplyFails(scenario.PlanFile).Saying("cluster_uid", "may not read the Namespace kube-system")
	if writes := c.Proxy.Writes(); len(writes) > 0 {
		t.Fatalf("the refused apply wrote %v", writes)
	}

	// The advice works: a plan with the same rights applies.
	c.Plan()
	c.Converge(scenario.PlanFile)
}
