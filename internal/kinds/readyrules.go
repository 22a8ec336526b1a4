package kinds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// This file has the readiness rules that rows of the table name, where the general ones would be wrong.

// deploymentReadiness passes a paused Deployment, which rolls nothing out.
func deploymentReadiness(deployment object.Object) Readiness {
	if deployment.Field("spec", "paused") == true {
		return Readiness{Ready: true, Reason: "the Deployment is paused"}
	}
	return kstatusReadiness(deployment)
}

// daemonSetReadiness passes an OnDelete DaemonSet, whose Pods stay as they are until someone deletes them.
func daemonSetReadiness(set object.Object) Readiness {
	if set.Text("spec", "updateStrategy", "type") == "OnDelete" && set.Int("status", "observedGeneration") == set.Int("metadata", "generation") {
		return Readiness{Ready: true, Reason: "the DaemonSet updates its Pods only when they are deleted"}
	}
	return kstatusReadiness(set)
}

// podReadiness departs from kstatus, which takes a failed Pod for done.
func podReadiness(pod object.Object) Readiness {
	if pod.Text("status", "phase") == "Failed" || pod.Text("spec", "restartPolicy") != "Always" {
		return podCompletion(pod)
	}
	verdict := kstatusReadiness(pod)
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

// jobReadiness departs from kstatus, which takes a running Job for done. A Job that its source suspends is not waited for.
func jobReadiness(job object.Object) Readiness {
	verdict := jobCompletion(job)
	verdict.Ready = verdict.Ready || !verdict.Failed && job.Field("spec", "suspend") == true
	return verdict
}

func jobCompletion(job object.Object) Readiness {
	switch failed := job.Condition("Failed"); {
	case isTrue(failed):
		return Readiness{Failed: true, Reason: "the Job failed: " + DescribeCondition(failed)}
	case isTrue(job.Condition("Complete")):
		return Readiness{Ready: true, Reason: "the Job is complete"}
	case job.Field("spec", "suspend") == true:
		return Readiness{Reason: "the Job is suspended"}
	}
	return Readiness{Reason: fmt.Sprintf("the Job is running: %d active, %d succeeded, %d failed",
		job.Int("status", "active"), job.Int("status", "succeeded"), job.Int("status", "failed"))}
}

func serviceReadiness(service object.Object) Readiness {
	externalIPs, _ := service.Field("spec", "externalIPs").([]any)
	if service.Text("spec", "type") == "LoadBalancer" && len(externalIPs) == 0 {
		return addressReadiness(service)
	}
	return kstatusReadiness(service)
}

// addressReadiness waits for a load balancer or an ingress controller to publish an address.
func addressReadiness(live object.Object) Readiness {
	if len(live.Items("status", "loadBalancer", "ingress")) == 0 {
		return Readiness{Reason: "it has no address yet; if nothing on this cluster assigns one, give it a rule in ready_when"}
	}
	return Readiness{Ready: true, Reason: "it has an address"}
}

// autoscalerReadiness waits only while an autoscaler says that it cannot scale its target. Missing metrics
// do not count, because they follow some time after the Pods, and nor does one that has not reported yet.
func autoscalerReadiness(autoscaler object.Object) Readiness {
	able := autoscaler.Condition("AbleToScale")
	if slices.Contains([]string{"FailedGetScale", "FailedUpdateScale"}, able.Text("reason")) {
		return Readiness{Reason: "it cannot scale its target: " + DescribeCondition(able)}
	}
	return Readiness{Ready: true, Reason: "nothing keeps it from scaling"}
}

func apiServiceReadiness(service object.Object) Readiness {
	available := service.Condition("Available")
	return Readiness{Ready: isTrue(available), Reason: DescribeCondition(available)}
}

// byPhase returns the rule of a custom kind that sums its state up in status.phase. Until it has one, its conditions decide.
func byPhase(ready, failed []string) func(object.Object) Readiness {
	return func(live object.Object) Readiness {
		switch phase := live.Text("status", "phase"); {
		case len(live.Map("status")) == 0:
			return Readiness{Reason: DescribeCondition(nil)}
		case phase == "" || !IsObserved(live):
			return customReadiness(live)
		default:
			reason := strings.TrimSuffix("it is "+phase+": "+live.Text("status", "message"), ": ")
			return Readiness{Ready: slices.Contains(ready, phase), Failed: slices.Contains(failed, phase), Reason: reason}
		}
	}
}
