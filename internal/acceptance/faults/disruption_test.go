package faults_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const (
	recreateAll = `allow_recreate = ["*"]`
	noRestart   = "allow_restart = []"

	statefulSet = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: "db:1"}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
	binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: who}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}"
	pod = `{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {restartPolicy: Never, volumes: [{name: tmp, emptyDir: {}}], ` +
		`tolerations: [{key: spot, operator: Exists}], containers: [{name: main, image: "pod:1", volumeMounts: [{name: tmp, mountPath: /tmp}]}]}}`

	db      = "StatefulSet.apps/NS_/db"
	who     = "RoleBinding.rbac.authorization.k8s.io/NS_/who"
	once    = "Job.batch/NS_/once"
	barePod = "Pod/NS_/bare"
)

func TestAnImmutableChangeIsADeclaredRecreate(t *testing.T) {
	c := scenario.New(t)
	c.Stack("wait = true")
	c.App(statefulSet, binding, scenario.Deployment("web", "web:1"), scenario.Job("once", "job:1"))
	c.Apply()
	same := c.Pin("Pod/NS_/db-0", "PersistentVolumeClaim/NS_/data-db-0")

	c.App(edited(statefulSet, "1Gi", "2Gi"), edited(binding, "view", "edit"), scenario.Job("once", "job:2"),
		strings.ReplaceAll(scenario.Deployment("web", "web:1"), "app: web", "app: shop"))
	c.PlanFails().Saying(
		db+" would have to be deleted and created again, because the immutable field /spec/volumeClaimTemplates/0/spec/resources/requests/storage changes",
		"/roleRef/name", "/spec/selector/matchLabels/app", `add "`+web+`" to allow_recreate`).NotSaying(once)

	c.Stack("wait = true", recreateAll)
	c.Plan()
	disrupts(c, map[string]string{db: "recreate", who: "recreate", web: "recreate", once: "recreate"})
	c.Converge(scenario.PlanFile)
	same()
	holds(c, who, "/roleRef/name", "edit")
	holds(c, db, "/spec/volumeClaimTemplates/0/spec/resources/requests/storage", "2Gi")
	holds(c, web, "/spec/selector/matchLabels/app", "shop")
}

func TestARecreateDeletesNothingThatIsProtectedOrCannotComeBack(t *testing.T) {
	c := scenario.New(t)
	onPort := func(name string, port int) string {
		return edited(scenario.Service(name), "spec: {", "spec: {type: NodePort, ", "port: 80", fmt.Sprintf("port: 80, nodePort: %d", port))
	}
	c.Stack(recreateAll)
	c.App(scenario.Claim("data"), kept(binding), kept(scenario.Job("once", "job:1")), onPort("front", 30071))
	c.Apply()

	shared := edited(scenario.Claim("data"), "ReadWriteOnce", "ReadWriteMany")
	c.App(shared, edited(kept(binding), "view", "edit"), kept(scenario.Job("once", "job:2")), onPort("front", 30071))
	c.PlanFails().Saying(`add "`+claim+`" to allow_delete`, who+" would have to be deleted", once+" would have to be deleted", keep)

	c.Stack(recreateAll, allowAll)
	invalid := `annotations: {"not a name": x}`
	moved := edited(onPort("front", 30071), "spec: {", "spec: {clusterIP: 127.96.0.71, ")
	c.App(withMeta(shared, invalid), withMeta(moved, invalid))
	c.ApplyFails().Saying(claim, "Service/NS_/front", "not a name")
	c.App(withMeta(scenario.Claim("data"), invalid))
	c.ApplyFails().Saying(claim, "not a name")
	nothingDeleted(c)

	// The keep policy counts even if it is added at the last moment.
	c.App(shared, moved)
	run, resume := pause(c, "apply", sent(c, http.MethodPatch, "/persistentvolumeclaims/data"))
	c.Kubectl("annotate", "pvc", "data", "-n", "NS_", keep+"=keep")
	same := c.Pin(claim)
	resume()
	c.Expect(1, run.Wait()).Saying(claim, keep)
	same()

	c.Kubectl("annotate", "pvc", "data", "-n", "NS_", keep+"-")
	c.Converge()
	holds(c, claim, "/spec/accessModes/0", "ReadWriteMany")
	holds(c, "Service/NS_/front", "/spec/clusterIP", "127.96.0.71")
}

func TestACRDIsRecreatedOnlyWhenItHasNoResources(t *testing.T) {
	c := scenario.New(t)
	c.Stack(recreateAll, allowAll)
	c.App(scenario.WidgetCRD(""))
	c.Apply()
	c.KubectlWith(scenario.Widget("theirs", "{colour: red}"), "create", "-n", "NS_", "-f", "-")
	same := c.Pin(widgets)

	global := edited(scenario.WidgetCRD(""), "Namespaced", "Cluster")
	c.App(global)
	c.ApplyFails().Saying(widgets, "cannot be recreated")
	same()

	c.Kubectl("delete", "widgets.NS_.example.org", "theirs", "-n", "NS_")
	c.App(global, scenario.Widget("ours", "{colour: blue}"))
	c.Plan()
	disrupts(c, map[string]string{widgets: "recreate"})
	c.Converge(scenario.PlanFile)
	holds(c, widgets, "/spec/scope", "Cluster")
	if colour := c.Kubectl("get", "--raw", "/apis/NS_.example.org/v1/widgets/ours"); !strings.Contains(colour, "blue") {
		t.Fatalf("the resource is %s", colour)
	}

	// The receipt now has a key that the CRD's scope rules out.
	c.Kubectl("delete", "crd", "widgets.NS_.example.org")
	c.KubectlWith(scenario.WidgetCRD(""), "apply", "--server-side", "-f", "-")
	c.Kubectl("wait", "--for=condition=Established", "crd/widgets.NS_.example.org")
	c.App(scenario.WidgetCRD(""), scenario.Widget("ours", "{colour: green}"))
	c.Converge()
	holds(c, "Widget.NS_.example.org/NS_/ours", "/spec/colour", "green")
}

func TestAnotherSpellingDisruptsNothing(t *testing.T) {
	c := scenario.New(t)
	deployment := scenario.Deployment("web", "web:1") + "\n          resources: {limits: {cpu: 500m}}\n          ports: [{containerPort: 80}]"
	plain := []string{statefulSet, binding, deployment, scenario.Job("once", "job:1"), scenario.Claim("data"), pod}
	c.Stack(noRestart)
	c.App(plain...)
	c.Apply()
	same := c.Pin(db, who, web, once, claim, barePod)
	template := c.Get(web).Field("spec", "template")

	for _, documents := range [][]string{{
		edited(statefulSet, "1Gi", "1024Mi", "serviceName: db", "serviceName: db\n  podManagementPolicy: OrderedReady",
			"- metadata:", "- apiVersion: v1\n      kind: PersistentVolumeClaim\n      metadata:", "{accessModes", "{volumeMode: Filesystem, accessModes"),
		edited(binding, "apiGroup: rbac.authorization.k8s.io, ", ""),
		edited(deployment, "500m", "0.5", "containerPort: 80", "containerPort: 80, protocol: TCP",
			"      containers:", "      dnsPolicy: ClusterFirst\n      hostNetwork: false\n      terminationGracePeriodSeconds: 30\n      securityContext: {}\n      containers:") +
			"\n          imagePullPolicy: IfNotPresent\n          env: []",
		scenario.Job("once", "job:1") + "\n          imagePullPolicy: IfNotPresent",
		edited(scenario.Claim("data"), "1Gi", "1024Mi", "spec: {", "spec: {volumeMode: Filesystem, "),
		edited(pod, "name: main", "name: main, imagePullPolicy: IfNotPresent"),
	}, plain} {
		c.App(documents...)
		c.Plan()
		disrupts(c, nil)
		c.Converge(scenario.PlanFile)
		same()
		holds(c, web, "/spec/template", template)
	}
}

func TestEveryRestartIsDeclared(t *testing.T) {
	c := scenario.New(t)
	inPod := func(field string) [2]string {
		return [2]string{"      containers:", "      " + field + "\n      containers:"}
	}
	changes := map[string][2]string{
		"/spec/containers/0/image":           {"web:1", "web:2"},
		"/spec/nodeSelector/role":            inPod(`nodeSelector: {role: ""}`),
		"/spec/automountServiceAccountToken": inPod("automountServiceAccountToken: false"),
		"/spec/shareProcessNamespace":        inPod("shareProcessNamespace: false"),
		"/metadata/annotations/flag":         {"metadata: {labels:", `metadata: {annotations: {flag: ""}, labels:`},
	}
	var before, after, refusals []string
	restarts := map[string]string{web: "restart"}
	for field, change := range changes {
		name := strings.ToLower(path.Base(field))
		deployment := edited(scenario.Deployment(name, "web:1"), "replicas: 1", "replicas: 0")
		before, after = append(before, deployment), append(after, edited(deployment, change[:]...))
		restarts["Deployment.apps/NS_/"+name] = "restart"
		refusals = append(refusals, fmt.Sprintf("Deployment.apps/NS_/%s would restart its Pods, because /spec/template%s changes", name, field))
	}
	c.Stack(noRestart)
	c.App(append(before, scenario.Deployment("web", "web:1"), scenario.Deployment("scaled", "web:1"))...)
	c.Apply()

	// To repair a hand edit restarts Pods too. To scale does not.
	c.Kubectl("set", "image", "deployment/web", "main=web:9", "-n", "NS_")
	c.App(append(after, scenario.Deployment("web", "web:1"), edited(scenario.Deployment("scaled", "web:1"), "replicas: 1", "replicas: 2"))...)
	c.PlanFails().Saying(refusals...).Saying(`add "` + web + `" to allow_restart`).NotSaying("NS_/scaled")
	c.Stack(`allow_restart = ["Deployment.apps/NS_/*"]`)
	c.Plan()
	disrupts(c, restarts)
}

func TestJobsAndPodsRunAgainOnlyWhenTheyChange(t *testing.T) {
	c := scenario.New(t)
	c.Stack(noRestart)
	c.App(scenario.ConfigMap("a", "1"))
	c.Apply()
	c.Eventually("Pods can be created", func() bool { return c.Find("ServiceAccount/NS_/default") != nil })

	// What the server adds to a Pod is no change, even if the run that wrote it was killed.
	c.App(pod, scenario.Job("once", "job:1"))
	killAfter(c, "apply", sent(c, http.MethodPatch, "/pods/bare"))
	breakLocks(c, "NS_-state")
	samePod := c.Pin(barePod)
	c.Apply()
	sameJob := c.Pin(once)

	c.App(withMeta(pod, "labels: {team: a}"), withMeta(scenario.Job("once", "job:1"), "labels: {team: a}"))
	c.Apply()
	samePod()
	sameJob()

	old := c.Get(barePod).UID()
	c.App(edited(pod, "pod:1", "pod:2"), scenario.Job("once", "job:2"))
	c.Plan()
	disrupts(c, map[string]string{barePod: "recreate", once: "recreate"})
	c.Converge(scenario.PlanFile)
	holds(c, once, "/spec/template/spec/containers/0/image", "job:2")
	if c.Get(barePod).UID() == old {
		t.Fatal("the Pod did not run again")
	}
}

func TestAFieldThatTheUserNeverWroteDoesNotBlockAChange(t *testing.T) {
	c := scenario.New(t)
	balanced := edited(scenario.Service("front"), "spec: {", "spec: {type: LoadBalancer, externalTrafficPolicy: Local, ")
	deployment := scenario.Deployment("web", "web:1")
	c.Stack()
	c.App(deployment+"\n          env: [{name: A, value: one}, {name: GOES, value: one}]", balanced, scenario.Service("alias"))
	c.Apply()
	same := c.Pin(web, "Service/NS_/front", "Service/NS_/alias")
	c.Kubectl("set", "env", "deployment/web", "A=by-hand", "THEIRS=one", "-n", "NS_")

	c.App(edited(deployment, "replicas: 1", "replicas: 1\n  strategy: {type: Recreate}")+"\n          env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
		scenario.Service("front"), "{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: example.org}}")
	c.Converge()
	same()
	holds(c, web, "/spec/strategy", map[string]any{"type": "Recreate"})
	holds(c, web, "/spec/template/spec/containers/0/env/1/name", "THEIRS")
	holds(c, web, "/spec/template/spec/containers/0/env/2", nil)
	holds(c, "Service/NS_/front", "/spec/type", "ClusterIP")

	// The fields are still the stack's to remove.
	c.App(deployment, scenario.Service("front"), scenario.Service("alias"))
	c.Converge()
	same()
	holds(c, web, "/spec/template/spec/containers/0/env", []any{map[string]any{"name": "THEIRS", "value": "one"}})
	holds(c, web, "/spec/strategy/type", "RollingUpdate")
}

func TestAFieldStaysTheStacksWhenItsUpdateIsCutShort(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusConflict, http.StatusForbidden} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			c := scenario.New(t)
			deployment := scenario.Deployment("web", "web:1")
			c.Stack()
			c.App(deployment)
			c.Apply()

			// The write that follows the update hands its fields to the stack's apply.
			var updated, struck atomic.Bool
			update, patch := sent(c, http.MethodPut, "/web"), sent(c, http.MethodPatch, "/web")
			inject(c, func(r sandbox.Request) bool {
				updated.CompareAndSwap(false, update(r))
				return updated.Load() && patch(r) && !struck.Swap(true)
			}, sandbox.Fault{Status: status})
			c.App(edited(deployment, "replicas: 1", "replicas: 1\n  strategy: {type: Recreate}"))
			if status == http.StatusForbidden {
				c.ApplyFails()
			}
			c.Converge()
			if !struck.Load() {
				t.Fatal("no write followed an update")
			}

			c.App(deployment)
			c.Converge()
			holds(c, web, "/spec/strategy/type", "RollingUpdate")
		})
	}
}

func TestIgnoredFieldsAreSetOnceAndDisruptNothing(t *testing.T) {
	c := scenario.New(t)
	const image = "/spec/template/spec/containers/0/image"
	c.Stack(noRestart, `ignore_fields = [{target = "Deployment.apps/*", paths = ["`+image+`"]}]`)
	c.App(scenario.Deployment("web", "web:1"))
	c.Apply()
	holds(c, web, image, "web:1")
	c.Kubectl("set", "image", "deployment/web", "main=web:9", "-n", "NS_")
	c.PlanEmpty()
	c.App(edited(scenario.Deployment("web", "web:2"), "replicas: 1", "replicas: 2"))
	c.Converge()
	holds(c, web, image, "web:9")
	holds(c, web, "/spec/replicas", int64(2))
}
