package cluster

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

// Assess judges a live object; nil is a missing one. It follows kstatus,
// which however takes a running Job and a failed Pod for done.
func Assess(live object.Object) Readiness {
	switch t := live.Key().Type; {
	case live == nil:
		return Readiness{Reason: "it does not exist"}
	case t == object.Job:
		return assessJob(live)
	case t == object.Pod && live.Text("status", "phase") == "Failed":
		return Readiness{Failed: true, Reason: strings.TrimSpace("the Pod failed " + live.Text("status", "reason"))}
	case t == object.Pod && live.Text("spec", "restartPolicy") != "Always":
		return Completion(live)
	case t == object.Type{Group: "apiregistration.k8s.io", Kind: "APIService"} && !live.Terminating():
		available := condition(live, "Available")
		return Readiness{Ready: available.Text("status") == "True", Reason: describe(available)}
	}
	result, err := status.Compute(&unstructured.Unstructured{Object: live})
	if err != nil {
		return Readiness{Reason: "its status cannot be read: " + err.Error()}
	}
	verdict := Readiness{Ready: result.Status == status.CurrentStatus, Reason: result.Message}
	// A Pod that crashes or cannot be placed may yet recover.
	verdict.Failed = result.Status == status.FailedStatus && live.Key().Type != object.Pod
	if blocked := condition(live, "ReplicaFailure"); !verdict.Ready && blocked.Text("status") == "True" {
		verdict.Reason += "; " + describe(blocked)
	}
	return verdict
}

// Completion judges a Job or Pod by whether it has run to its end.
func Completion(live object.Object) Readiness {
	if phase := live.Text("status", "phase"); live.Key().Type == object.Pod && phase != "Failed" {
		return Readiness{Ready: phase == "Succeeded", Reason: "the Pod is " + phase}
	}
	return Assess(live)
}

func assessJob(job object.Object) Readiness {
	if failed := condition(job, "Failed"); failed.Text("status") == "True" {
		return Readiness{Failed: true, Reason: "the Job failed: " + describe(failed)}
	}
	if condition(job, "Complete").Text("status") == "True" {
		return Readiness{Ready: true, Reason: "the Job is complete"}
	}
	if job.Field("spec", "suspend") == true {
		return Readiness{Ready: true, Reason: "the Job is suspended"}
	}
	return Readiness{Reason: fmt.Sprintf("the Job is running: %d active, %d succeeded, %d failed",
		job.Int("status", "active"), job.Int("status", "succeeded"), job.Int("status", "failed"))}
}

func condition(o object.Object, name string) object.Object {
	for _, one := range o.Items("status", "conditions") {
		if one.Text("type") == name {
			return one
		}
	}
	return nil
}

func describe(condition object.Object) string {
	if condition == nil {
		return "it has no status yet"
	}
	return strings.Trim(condition.Text("reason")+": "+condition.Text("message"), ": ")
}
