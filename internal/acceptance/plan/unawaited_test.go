package plan_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAJobThatFailsWithNoWaitIsNamedByEveryPlan(t *testing.T) {
	c := scenario.New(t)
	failing := "  template:\n    metadata: {annotations: {" + sandbox.PodAnnotation + ": " + sandbox.PodFail + "}}\n"
	c.App(strings.Replace(scenario.Job("migrate", "migrate:1"), "  template:\n", failing, 1))
	c.Stack()
	c.Apply()
	c.Eventually("the Job failed", func() bool { return kinds.Assess(c.Get("Job.batch/NS_/migrate")).Failed })
	c.PlanEmpty().Saying("Job.batch/NS_/migrate has failed", "triggers")
}
