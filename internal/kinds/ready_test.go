package kinds

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func liveObject(t *testing.T, apiVersion, kind, fields string) object.Object {
	t.Helper()
	objects, _, err := object.Decode([]byte("{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a, generation: 2}, " + fields + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func TestAssess(t *testing.T) {
	const ready, waiting, failed = "ready", "waiting", "failed"
	const rolledOut = `conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`
	deployment := func(status string) object.Object {
		return liveObject(t, "apps/v1", "Deployment", "spec: {replicas: 1, progressDeadlineSeconds: 600}, status: {"+status+"}")
	}
	job := func(fields string) object.Object { return liveObject(t, "batch/v1", "Job", fields) }
	pod := func(policy, status string) object.Object {
		return liveObject(t, "v1", "Pod", "spec: {restartPolicy: "+policy+"}, status: {"+status+"}")
	}
	daemonSet := func(strategy string, observed int) object.Object {
		return liveObject(t, "apps/v1", "DaemonSet", fmt.Sprintf("spec: {updateStrategy: {type: %s}}, "+
			"status: {observedGeneration: %d, desiredNumberScheduled: 1, currentNumberScheduled: 1}", strategy, observed))
	}
	service := func(spec, status string) object.Object {
		return liveObject(t, "v1", "Service", "spec: {clusterIP: 127.96.0.2, "+spec+"}, status: {"+status+"}")
	}
	autoscaler := func(conditions string) object.Object {
		return liveObject(t, "autoscaling/v2", "HorizontalPodAutoscaler", "status: {conditions: ["+conditions+"]}")
	}
	widget := func(status string) object.Object {
		return liveObject(t, "example.org/v1", "Widget", "status: {"+status+"}")
	}
	const address = "loadBalancer: {ingress: [{ip: 127.0.0.2}]}"
	const available = "updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, " + rolledOut
	const serving = `phase: Running, conditions: [{type: Ready, status: "True"}]`
	for name, test := range map[string]struct {
		live         object.Object
		want, reason string
	}{
		"missing":                      {nil, waiting, "does not exist"},
		"rolled out":                   {deployment("observedGeneration: 2, replicas: 1, " + available), ready, ""},
		"a stale status":               {deployment("observedGeneration: 1, replicas: 1, " + available), waiting, "generation"},
		"an old replica":               {deployment("observedGeneration: 2, replicas: 2, " + available), waiting, "termination"},
		"past its deadline":            {deployment(`observedGeneration: 2, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`), failed, "deadline"},
		"over its quota":               {deployment(`observedGeneration: 2, conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]`), waiting, "exceeded quota"},
		"a running Job":                {job("status: {active: 1, startTime: '2020-01-01T00:00:00Z'}"), waiting, "1 active"},
		"a complete Job":               {job(`status: {conditions: [{type: Complete, status: "True"}]}`), ready, ""},
		"a failed Job":                 {job(`status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`), failed, "BackoffLimitExceeded"},
		"a suspended Job":              {job("spec: {suspend: true}"), ready, "suspended"},
		"a failed Pod":                 {pod("Never", "phase: Failed, reason: Evicted"), failed, "Evicted"},
		"an unfinished Pod":            {pod("Never", serving), waiting, "Running"},
		"a finished Pod":               {pod("OnFailure", "phase: Succeeded"), ready, ""},
		"a serving Pod":                {pod("Always", serving), ready, ""},
		"a crashing Pod":               {pod("Always", "phase: Running, containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]"), waiting, "CrashLoop"},
		"a new APIService":             {liveObject(t, "apiregistration.k8s.io/v1", "APIService", ""), waiting, "no status yet"},
		"a namesake of it":             {liveObject(t, "example.org/v1", "APIService", ""), ready, ""},
		"a custom resource":            {liveObject(t, "example.org/v1", "Widget", `status: {conditions: [{type: Ready, status: "False", message: no paint}]}`), waiting, "no paint"},
		"a malformed status":           {liveObject(t, "example.org/v1", "Widget", "status: {observedGeneration: text, conditions: {a: b}}"), ready, ""},
		"a paused Deployment":          {liveObject(t, "apps/v1", "Deployment", "spec: {replicas: 1, paused: true}"), ready, "paused"},
		"an OnDelete DaemonSet":        {daemonSet("OnDelete", 2), ready, "only when they are deleted"},
		"one not yet observed":         {daemonSet("OnDelete", 1), waiting, "generation"},
		"a rolling DaemonSet":          {daemonSet("RollingUpdate", 2), waiting, "Updated: 0/1"},
		"a plain Service":              {service("type: ClusterIP", ""), ready, ""},
		"a new LoadBalancer":           {service("type: LoadBalancer", ""), waiting, "no address"},
		"one with an address":          {service("type: LoadBalancer", address), ready, ""},
		"one with externalIPs":         {service("type: LoadBalancer, externalIPs: [127.0.0.2]", ""), ready, ""},
		"a new Ingress":                {liveObject(t, "networking.k8s.io/v1", "Ingress", "status: {loadBalancer: {}}"), waiting, "ready_when"},
		"a served Ingress":             {liveObject(t, "networking.k8s.io/v1", "Ingress", "status: {"+address+"}"), ready, ""},
		"an autoscaler with no target": {autoscaler(`{type: AbleToScale, status: "False", reason: FailedGetScale}`), waiting, "FailedGetScale"},
		"one with no metrics yet":      {autoscaler(`{type: AbleToScale, status: "True"}, {type: ScalingActive, reason: FailedGetResourceMetric}`), ready, ""},
		"an outdated Ready":            {widget(`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`), waiting, "generation 2"},
		"a current Ready":              {widget(`conditions: [{type: Ready, status: "True", observedGeneration: 2}]`), ready, ""},
		"a stalled resource":           {widget(`conditions: [{type: Stalled, status: "True", reason: NoPaint}]`), failed, "NoPaint"},
		"an outdated Stalled":          {widget(`conditions: [{type: Stalled, status: "True", observedGeneration: 1}]`), waiting, ""},
		"a hash for a generation":      {widget(`observedGeneration: 5d8f7c, conditions: [{type: Available, status: "False"}]`), waiting, "not Available"},
		"a generation as text":         {widget(`observedGeneration: "2", conditions: [{type: Available, status: "True"}]`), ready, ""},
		"an old generation as text":    {widget(`observedGeneration: "1", conditions: [{type: Available, status: "True"}]`), waiting, "generation 2"},
		"a new Rollout":                {liveObject(t, "argoproj.io/v1alpha1", "Rollout", ""), waiting, "no status"},
		"a healthy Rollout":            {liveObject(t, "argoproj.io/v1alpha1", "Rollout", `status: {observedGeneration: "2", phase: Healthy}`), ready, ""},
		"a failed Workflow":            {liveObject(t, "argoproj.io/v1alpha1", "Workflow", "status: {phase: Error, message: no disk}"), failed, "no disk"},
		"a claim with no use":          {liveObject(t, "v1", "PersistentVolumeClaim", "status: {phase: Pending}"), waiting, "Pending"},
	} {
		got := Assess(test.live)
		if got.Ready != (test.want == ready) || got.Failed != (test.want == failed) || !strings.Contains(got.Reason, test.reason) {
			t.Errorf("%s: got %+v, want %s for %q", name, got, test.want, test.reason)
		}
	}
}

func TestASuspendedHookJobHasNotRun(t *testing.T) {
	if got := Completion(liveObject(t, "batch/v1", "Job", "spec: {suspend: true}")); got.Ready || got.Failed {
		t.Errorf("got %+v", got)
	}
}
