package kinds

import (
	"fmt"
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

// Assess judges a live object, by its kind's own rule if it has one. nil is a missing object.
func Assess(live object.Object) Readiness {
	if live == nil {
		return Readiness{Reason: "it does not exist"}
	}
	if ready := Of(live.Key().Type).Ready; ready != nil {
		return ready(live)
	}
	return genericReadiness(live)
}

// Completion judges a Job or Pod by whether it has run to its end.
func Completion(live object.Object) Readiness {
	if live.Key().Type == object.Pod {
		return podCompletion(live)
	}
	return Assess(live)
}

// genericReadiness is kstatus's verdict.
func genericReadiness(live object.Object) Readiness {
	result, err := status.Compute(&unstructured.Unstructured{Object: live})
	if err != nil {
		return Readiness{Reason: "its status cannot be read: " + err.Error()}
	}
	verdict := Readiness{Ready: result.Status == status.CurrentStatus, Failed: result.Status == status.FailedStatus, Reason: result.Message}
	if blocked := live.Condition("ReplicaFailure"); !verdict.Ready && blocked.Text("status") == "True" {
		verdict.Reason += "; " + DescribeCondition(blocked)
	}
	return verdict
}

// podReadiness departs from kstatus, which takes a failed Pod for done.
func podReadiness(pod object.Object) Readiness {
	if pod.Text("status", "phase") == "Failed" || pod.Text("spec", "restartPolicy") != "Always" {
		return podCompletion(pod)
	}
	verdict := genericReadiness(pod)
	verdict.Failed = false // A Pod that crashes or cannot be placed may yet recover.
	return verdict
}

func podCompletion(pod object.Object) Readiness {
	phase := pod.Text("status", "phase")
	if phase == "Failed" {
		return Readiness{Failed: true, Reason: strings.TrimSpace("the Pod failed " + pod.Text("status", "reason"))}
	}
	return Readiness{Ready: phase == "Succeeded", Reason: "the Pod is " + phase}
}

// jobReadiness departs from kstatus, which takes a running Job for done.
func jobReadiness(job object.Object) Readiness {
	if failed := job.Condition("Failed"); failed.Text("status") == "True" {
		return Readiness{Failed: true, Reason: "the Job failed: " + DescribeCondition(failed)}
	}
	if job.Condition("Complete").Text("status") == "True" {
		return Readiness{Ready: true, Reason: "the Job is complete"}
	}
	if job.Field("spec", "suspend") == true {
		return Readiness{Ready: true, Reason: "the Job is suspended"}
	}
	return Readiness{Reason: fmt.Sprintf("the Job is running: %d active, %d succeeded, %d failed",
		job.Int("status", "active"), job.Int("status", "succeeded"), job.Int("status", "failed"))}
}

func apiServiceReadiness(service object.Object) Readiness {
	if service.Terminating() {
		return genericReadiness(service)
	}
	available := service.Condition("Available")
	return Readiness{Ready: available.Text("status") == "True", Reason: DescribeCondition(available)}
}

// DescribeCondition gives a condition's reason and message. nil is one that is not reported yet.
func DescribeCondition(condition object.Object) string {
	if condition == nil {
		return "it has no status yet"
	}
	return strings.Trim(condition.Text("reason")+": "+condition.Text("message"), ": ")
}
