package kinds

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Readiness is a verdict on one object.
type Readiness struct {
	Ready bool
	// Failed means that waiting longer will not help.
	Failed bool
	Reason string
}

// Assess judges a live object; nil is a missing one. Where helm --wait has a rule for
// a kind, what it waits for is waited for here. Other kinds follow Argo CD's health checks.
func Assess(live object.Object) Readiness {
	if live == nil {
		return Readiness{Reason: "it does not exist"}
	}
	switch t := live.Key().Type; {
	// A Job that its TTL is removing has still ended as its status says.
	case live.Terminating() && !RunsOnce(t):
		return Readiness{Reason: "it is being deleted"}
	case Of(t).Ready != nil:
		return Of(t).Ready(live)
	case object.BuiltInGroup(t.Group):
		return kstatusReadiness(live)
	}
	return customReadiness(live)
}

// Completion judges a hook's Job or Pod by whether it has run to its end. A suspended Job has not.
func Completion(live object.Object) Readiness {
	switch live.Key().Type {
	case object.Pod:
		return podCompletion(live)
	case object.Job:
		return jobCompletion(live)
	}
	return Assess(live)
}

// IsObserved reports whether a status is about the object's present generation, or does not say.
func IsObserved(live object.Object) bool { return !isOutdated(live, live.Map("status")) }

// isOutdated reports whether a status or a condition names an earlier generation. Some controllers write that as
// text: a number, or a hash of the spec, which tells nothing.
func isOutdated(live, report object.Object) bool {
	observed, err := strconv.ParseInt(fmt.Sprint(report["observedGeneration"]), 10, 64)
	return err == nil && observed < live.Int("metadata", "generation")
}

func notObserved(live object.Object) Readiness {
	return Readiness{Reason: fmt.Sprintf("its controller has not reported on generation %d yet", live.Int("metadata", "generation"))}
}

func kstatusReadiness(live object.Object) Readiness {
	result, err := status.Compute(&unstructured.Unstructured{Object: live})
	if err != nil {
		return Readiness{Reason: "its status cannot be read: " + err.Error()}
	}
	verdict := Readiness{Ready: result.Status == status.CurrentStatus, Failed: result.Status == status.FailedStatus, Reason: result.Message}
	if blocked := live.Condition("ReplicaFailure"); !verdict.Ready && isTrue(blocked) {
		verdict.Reason += "; " + DescribeCondition(blocked)
	}
	return verdict
}

// summaryConditions are those with which controllers say that a resource works. The first that it has decides.
var summaryConditions = []string{"Ready", "Healthy", "Available"}

// customReadiness judges a custom resource by the usual conditions. One that has none of them is ready.
func customReadiness(live object.Object) Readiness {
	if !IsObserved(live) {
		return notObserved(live)
	}
	if reconciling := live.Condition("Reconciling"); isTrue(reconciling) {
		return Readiness{Reason: DescribeCondition(reconciling)}
	}
	if stalled := live.Condition("Stalled"); isTrue(stalled) {
		// A failure of an earlier generation may be what this change repairs.
		return Readiness{Failed: !isOutdated(live, stalled), Reason: DescribeCondition(stalled)}
	}
	for _, name := range summaryConditions {
		switch condition := live.Condition(name); {
		case condition == nil:
		case isOutdated(live, condition):
			return notObserved(live)
		case isTrue(condition):
			return Readiness{Ready: true, Reason: "it is " + name}
		default:
			return Readiness{Reason: strings.TrimSuffix("it is not "+name+": "+DescribeCondition(condition), ": ")}
		}
	}
	return Readiness{Ready: true, Reason: "it has no condition to wait for"}
}

func isTrue(condition object.Object) bool { return condition.Text("status") == "True" }

// DescribeCondition gives a condition's reason and message. nil is one that is not reported yet.
func DescribeCondition(condition object.Object) string {
	if condition == nil {
		return "it has no status yet"
	}
	return strings.Trim(condition.Text("reason")+": "+condition.Text("message"), ": ")
}
