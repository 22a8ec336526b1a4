package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// The bounds of the extra look that follows a failed wait.
const (
	explainTimeout = 10 * time.Second
	maxExplained   = 20
)

// addPodTroubles adds what is wrong with the Pods of each workload that a wait ended
// on, since a workload's own status only counts them.
func (c *Client) addPodTroubles(ctx context.Context, failure *WaitError, seen map[object.Key]object.Object) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), explainTimeout)
	defer cancel()
	workloads := slices.DeleteFunc(object.SortedKeys(failure.Reasons), func(key object.Key) bool {
		return seen[key] == nil || !kinds.RunsPods(key.Type) && !kinds.RunsOnce(key.Type)
	})
	for _, key := range workloads[:min(len(workloads), maxExplained)] {
		pods := c.podsOf(ctx, seen[key])
		for _, pod := range object.SortedKeys(pods) {
			if trouble := podTrouble(pods[pod]); trouble != "" {
				failure.Reasons[key] += fmt.Sprintf("; in Pod %s, %s", pod.Name, trouble) + stuckRolloutAdvice(seen[key], pods[pod])
				break
			}
		}
	}
}

// stuckRolloutAdvice is for a StatefulSet whose broken Pod is of an earlier revision. Its controller replaces no Pod
// until that one is ready, so even a revert does not go through: https://github.com/kubernetes/kubernetes/issues/67250
func stuckRolloutAdvice(workload, pod object.Object) string {
	revision := pod.Text("metadata", "labels", "controller-revision-hash")
	if workload.Key().Type != object.StatefulSet || revision == workload.Text("status", "updateRevision") {
		return ""
	}
	return fmt.Sprintf(". That Pod is of an earlier revision, and the StatefulSet waits for it to be ready, so the old Pod must be deleted: "+
		"run `kubectl delete pod -n %s %s`, and apply again", pod.Namespace(), pod.Name())
}

// podsOf returns nothing if the Pods cannot be read, as the wait's own error matters more.
func (c *Client) podsOf(ctx context.Context, workload object.Object) map[object.Key]object.Object {
	if key := workload.Key(); key.Type == object.Pod {
		return map[object.Key]object.Object{key: workload}
	}
	var selector metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(workload.Map("spec", "selector"), &selector) != nil {
		return nil
	}
	labels, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil || labels.Empty() {
		return nil
	}
	page, _ := c.List(ctx, Query{Type: object.Pod, Namespace: workload.Namespace(), Labels: labels.String()})
	return page.Items
}

// podTrouble says what keeps a Pod from working, or "". It leaves out a
// container's last words, which can hold anything.
func podTrouble(pod object.Object) string {
	if pod.Terminating() {
		return ""
	}
	if scheduled := pod.Condition("PodScheduled"); scheduled.Text("status") == "False" {
		return "no node is found: " + kinds.DescribeCondition(scheduled)
	}
	for _, container := range slices.Concat(pod.Items("status", "initContainerStatuses"), pod.Items("status", "containerStatuses")) {
		subject := fmt.Sprintf("container %q", container.Text("name"))
		switch state := object.Object(container.Map("state")); {
		case state.Map("waiting") != nil:
			return subject + " is waiting: " + kinds.DescribeCondition(state.Map("waiting"))
		case state.Int("terminated", "exitCode") != 0:
			return fmt.Sprintf("%s exited with code %d (%s)", subject, state.Int("terminated", "exitCode"), state.Text("terminated", "reason"))
		case state.Map("running") != nil && container["ready"] != true:
			return subject + " runs, but is not ready"
		}
	}
	return ""
}
