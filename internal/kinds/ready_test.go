package kinds

import (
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
	const available = "updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, " + rolledOut
	const serving = `phase: Running, conditions: [{type: Ready, status: "True"}]`
	for name, test := range map[string]struct {
		live         object.Object
		want, reason string
	}{
		"missing":             {nil, waiting, "does not exist"},
		"rolled out":          {deployment("observedGeneration: 2, replicas: 1, " + available), ready, ""},
		"a stale status":      {deployment("observedGeneration: 1, replicas: 1, " + available), waiting, "generation"},
		"an old replica":      {deployment("observedGeneration: 2, replicas: 2, " + available), waiting, "termination"},
		"past its deadline":   {deployment(`observedGeneration: 2, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`), failed, "deadline"},
		"over its quota":      {deployment(`observedGeneration: 2, conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]`), waiting, "exceeded quota"},
		"a running Job":       {job("status: {active: 1, startTime: '2020-01-01T00:00:00Z'}"), waiting, "1 active"},
		"a complete Job":      {job(`status: {conditions: [{type: Complete, status: "True"}]}`), ready, ""},
		"a failed Job":        {job(`status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`), failed, "BackoffLimitExceeded"},
		"a suspended Job":     {job("spec: {suspend: true}"), ready, "suspended"},
		"a failed Pod":        {pod("Never", "phase: Failed, reason: Evicted"), failed, "Evicted"},
		"an unfinished Pod":   {pod("Never", serving), waiting, "Running"},
		"a finished Pod":      {pod("OnFailure", "phase: Succeeded"), ready, ""},
		"a serving Pod":       {pod("Always", serving), ready, ""},
		"a crashing Pod":      {pod("Always", "phase: Running, containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]"), waiting, "CrashLoop"},
		"a new APIService":    {liveObject(t, "apiregistration.k8s.io/v1", "APIService", ""), waiting, "no status yet"},
		"a namesake of it":    {liveObject(t, "example.org/v1", "APIService", ""), ready, ""},
		"a custom resource":   {liveObject(t, "example.org/v1", "Widget", `status: {conditions: [{type: Ready, status: "False", message: no paint}]}`), waiting, "no paint"},
		"a malformed status":  {liveObject(t, "example.org/v1", "Widget", "status: {observedGeneration: text}"), waiting, "cannot be read"},
		"a claim with no use": {liveObject(t, "v1", "PersistentVolumeClaim", "status: {phase: Pending}"), waiting, "Pending"},
	} {
		got := Assess(test.live)
		if got.Ready != (test.want == ready) || got.Failed != (test.want == failed) || !strings.Contains(got.Reason, test.reason) {
			t.Errorf("%s: got %+v, want %s for %q", name, got, test.want, test.reason)
		}
	}
}
