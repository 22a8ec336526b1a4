package plan_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestABadValueIsRefusedAtPlanBeforeItsNamespaceExists(t *testing.T) {
	c := scenario.New(t)
	c.App(strings.Replace(scenario.Service("web"), "port: 80", "port: 80000", 1))
	c.Stack()
	c.PlanFails().Saying("Service/NS_/web", "spec.ports[0].port")
}
