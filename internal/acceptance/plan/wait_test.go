package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// behaving tells the node what to do with a workload's Pods.
func behaving(workload, behaviour string) string {
	annotations := fmt.Sprintf("annotations: {%s: %s}", sandbox.PodAnnotation, behaviour)
	if strings.Contains(workload, "    metadata: {") {
		return strings.Replace(workload, "    metadata: {", "    metadata: {"+annotations+", ", 1)
	}
	return strings.Replace(workload, "  template:\n", "  template:\n    metadata: {"+annotations+"}\n", 1)
}

func failingPod(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s: %s}}, "+
		"spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}", name, sandbox.PodAnnotation, sandbox.PodFail)
}

// podIs waits until a Pod of the Case's namespace is in a state.
func podIs(c *scenario.Case, selector, state string) {
	c.T.Helper()
	c.Eventually("a Pod is "+state, func() bool { return strings.Contains(c.Kubectl("-n", "NS_", "get", "pods", "-l", selector), state) })
}

func TestAFailedWaitNamesWhatIsNotReadyAndWhy(t *testing.T) {
	c := scenario.New(t)
	c.Stack("wait = true")
	c.App(scenario.Deployment("web", "web:1"), scenario.Deployment("fine", "fine:1"))
	c.Apply()
	holds(c, web, "/status/availableReplicas", int64(1))

	// The old replica stays available all along.
	stuck := []string{behaving(scenario.Deployment("web", "web:2"), sandbox.PodStuck), scenario.Deployment("fine", "fine:1"),
		behaving(scenario.Job("endless", "job:1"), sandbox.PodRun)}
	c.Stack()
	c.App(stuck...)
	c.Apply()
	podIs(c, "app=web", "ImagePullBackOff")
	podIs(c, "job-name=endless", "Running")

	// The Pod's failure ends the wait, so no timeout has to be guessed.
	c.Stack("wait = true")
	c.App(append(stuck, failingPod("once"))...)
	failure := c.ApplyFails()
	_, failure.Output, _ = strings.Cut(failure.Output, "Error:")
	failure.Saying("not ready", web+":", "ImagePullBackOff", "Job.batch/NS_/endless: the Job is running", "Pod/NS_/once: the Pod failed", "exited with code 1").
		NotSaying("NS_/fine")
	holds(c, web, "/status/availableReplicas", int64(1))
}

func TestAJobThatItsTTLRemovedIsNoDrift(t *testing.T) {
	c := scenario.New(t)
	const key = "Job.batch/NS_/migrate"
	job := func(image string) string {
		return strings.Replace(scenario.Job("migrate", image), "backoffLimit: 0", "backoffLimit: 0\n  ttlSecondsAfterFinished: 0", 1)
	}
	expired := func() { c.Eventually("the Job is removed", func() bool { return c.Find(key) == nil }) }
	c.Stack("wait = true")
	c.App(job("migrate:1"), scenario.ConfigMap("flags", "1"))
	c.Apply()
	expired()
	c.PlanEmpty()

	c.App(job("migrate:1"), scenario.ConfigMap("flags", "2"))
	c.Apply()
	wroteOnly(c, "configmaps/flags")

	c.App(job("migrate:2"), scenario.ConfigMap("flags", "2"))
	c.Proxy.Clear()
	c.Apply()
	wroteOnly(c, "jobs/migrate")
	expired()

	c.App(behaving(job("migrate:3"), sandbox.PodFail), scenario.ConfigMap("flags", "2"))
	c.ApplyFails().Saying(key + ": the Job failed")
	expired()
	c.Proxy.Clear()
	c.ApplyFails().Saying(key + ": the Job failed")
	wroteOnly(c, "jobs/migrate")
}
