package sandbox

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func workload(kind, name, behaviour string) string {
	version, spec, restart := "apps/v1", "selector: {matchLabels: {app: "+name+"}}", "Always"
	switch kind {
	case "Job":
		version, spec, restart = "batch/v1", "backoffLimit: 0", "Never"
		if name == "expiring" {
			spec = "ttlSecondsAfterFinished: 0"
		}
	case "StatefulSet":
		spec += "\n  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	}
	return fmt.Sprintf(`---
apiVersion: %s
kind: %s
metadata: {name: %s}
spec:
  %s
  template:
    metadata: {labels: {app: %[3]s}, annotations: {%[5]s: %[6]q}}
    spec: {restartPolicy: %[7]s, containers: [{name: main, image: "web:1"}]}
`, version, kind, name, spec, PodAnnotation, behaviour, restart)
}

func TestWorkloadsBehaveAsAnnotated(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "kubectl")
	c := StartForTest(t, Options{Controllers: true})
	run := func(stdin, command string) {
		t.Helper()
		if _, err := c.Kubectl(t.Context(), stdin, strings.Fields(command)...); err != nil {
			t.Fatalf("%v\n%s", err, c.Logs())
		}
	}
	expect := func(objects, path, want string) {
		t.Helper()
		err := c.await(t.Context(), objects, func(context.Context) error {
			got, err := c.Kubectl(t.Context(), "", append(strings.Fields("get "+objects), "-o=jsonpath={"+path+"}")...)
			if err == nil && got != want {
				err = fmt.Errorf("%s is %q, want %q", path, got, want)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	run(workload("Deployment", "web", "")+workload("StatefulSet", "db", "")+workload("DaemonSet", "agent", "")+
		workload("Deployment", "stuck", PodStuck)+workload("Deployment", "crash", PodFail)+workload("Job", "expiring", "")+
		workload("Job", "done", "")+workload("Job", "failed", PodFail)+workload("Job", "running", PodRun), "create -f -")

	expect("deployment/web statefulset/db", ".items[*].status.readyReplicas", "1 1")
	expect("daemonset/agent", ".status.numberReady", "1")
	expect("pvc/data-db-0", ".status.phase", "Bound")
	expect("job/done", `.status.conditions[?(@.type=="Complete")].status`, "True")
	expect("job/failed", `.status.conditions[?(@.type=="Failed")].status`, "True")
	expect("jobs", ".items[*].metadata.name", "done failed running")
	expect("job/running", ".status.ready", "1")
	expect("pods -l app=stuck", "..waiting.reason", "ImagePullBackOff")
	expect("pods -l app=crash", "..waiting.reason", "CrashLoopBackOff")

	run("", "annotate pods -l app=running "+PodAnnotation+"-")
	expect("job/running", ".status.succeeded", "1")
	run("", "delete deployments,statefulsets,daemonsets,jobs,pvc --all --wait=false")
	expect("pods,pvc,pv", ".items[*].metadata.name", "")
}

func TestRebuildKeepsTheAddressAndChangesTheIdentity(t *testing.T) {
	t.Parallel()
	c := StartForTest(t, Options{})
	var before, after corev1.Namespace
	if err := c.get(t.Context(), "/api/v1/namespaces/kube-system", &before); err != nil {
		t.Fatal(err)
	}
	c.Stop()
	if err := c.get(t.Context(), "/readyz", nil); err == nil {
		t.Fatal("a stopped cluster still answers")
	}
	if err := c.Rebuild(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := c.get(t.Context(), "/api/v1/namespaces/kube-system", &after); err != nil || after.UID == before.UID {
		t.Fatalf("UID %s, then %s; error %v", before.UID, after.UID, err)
	}
}

func TestFailedStartShowsTheLog(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "etcd")
	testenv.Tool(t, "kube-apiserver")
	_, err := Start(t.Context(), Options{APIServerArgs: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Fatalf("got %v", err)
	}
}
