package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestWhatIsAppliedIsWhatWasPlanned(t *testing.T) {
	runWriteCases(t, map[string]func(*writeCase){
		"whoever applied an object gives it up":           whoeverAppliedAnObjectGivesItUp,
		"a field that others hold too goes or is named":   aSharedFieldGoesOrIsNamed,
		"what others put inside a removed part goes":      whatOthersPutInsideARemovedPartGoes,
		"defaults follow their causes":                    defaultsFollowTheirCauses,
		"a planned recreate is done":                      aPlannedRecreateIsDone,
		"an adopted Service stops being headless":         anAdoptedServiceStopsBeingHeadless,
		"an empty map does not freeze the labels":         anEmptyMapDoesNotFreezeTheLabels,
		"defaults that the server gave an owner follow":   defaultsThatTheServerGaveAnOwnerStillFollow,
		"a port that was renumbered by hand is put back":  aRenumberedPortIsPutBack,
		"an emptied map stays":                            anEmptiedMapStays,
		"a null that is stored can drift":                 aNullThatIsStoredCanDrift,
		"a reordered Pod is recreated":                    aReorderedPodIsRecreated,
		"a list item with no key is no dead end":          aListItemWithNoKeyIsNoDeadEnd,
		"a null states nothing":                           aNullStatesNothing,
		"a custom resource moves to another version":      aCustomResourceMovesToAnotherVersion,
		"status is stored unless it is a subresource":     statusIsStoredUnlessItIsASubresource,
		"a StatefulSet keeps only Pods that it can adopt": aStatefulSetKeepsOnlyPodsThatItCanAdopt,
		"held Pods are not said to restart":               heldPodsAreNotSaidToRestart,
		"an object that becomes a hook stays":             anObjectThatBecomesAHookStays,
		"everything can be ignored":                       everythingCanBeIgnored,
		"a renamed Service is told who has its port":      aRenamedServiceIsToldWhoHasItsPort,
		"all that an apply would change is drift":         allThatAnApplyWouldChangeIsDrift,
		"a saved plan repairs only the drift it showed":   aSavedPlanRepairsOnlyTheDriftItShowed,
		"what a platform rewrites is not drift":           whatAPlatformRewritesIsNotDrift,
	})
}

func whoeverAppliedAnObjectGivesItUp(c *writeCase) {
	const flags = "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {%s}}"
	c.applyAs("home-made", webWith("hostNetwork: true, hostPID: true,", ""))
	c.applyAs("injector", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: proxy, image: proxy}]}}}}")
	c.applyAs("platform", fmt.Sprintf(flags, "ours: a, theirs: b, more: c"))

	plan := c.applies(webWith("hostNetwork: true,", ""), fmt.Sprintf(flags, "ours: a"))
	c.disrupted(plan, webKey, "restart")
	c.warned("adoption removes what its installer set and the source does not: /spec/template/spec/hostPID")
	c.holds(webKey, webPod+"/hostPID", "null")
	if managers := c.get(webKey).ManagersOf(webPod); strings.Join(managers, " ") != "injector" {
		c.t.Errorf("the pod spec is shared with %v", managers)
	}

	c.applies(webWith("", ""), fmt.Sprintf(flags, ""))
	c.holds(webKey, webPod+"/hostNetwork", "null")
	c.holds(webKey, webPod+"/containers/1/name", "proxy")
	c.holds("ConfigMap/NS/flags", "/data", "{theirs: b, more: c}")
}

func aSharedFieldGoesOrIsNamed(c *writeCase) {
	all := webWith("hostNetwork: true, hostname: ours, subdomain: ours,", "")
	c.applies(all)
	c.applyAs("old-pipeline", all)
	c.applyAs("policy", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {subdomain: ours}}}}")
	c.patchAs("a-person", "deployment/web", `[{"op": "replace", "path": "/spec/template/spec/hostname", "value": "theirs"}]`)

	c.applies(webWith("", ""))
	c.holds(webKey, webPod+"/hostNetwork", "null")
	c.holds(webKey, webPod+"/hostname", "null")
	c.holds(webKey, webPod+"/subdomain", "ours")
	c.warned(webKey+": /spec/template/spec/subdomain is still set", "policy")
}

func whatOthersPutInsideARemovedPartGoes(c *writeCase) {
	c.applies(workloadOf("Deployment", "", "", "{name: main, image: 'web:1', securityContext: {runAsNonRoot: true}, env: [{name: OURS}]}, {name: side, image: side}"))
	c.applyAs("injector", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: "+
		"[{name: main, securityContext: {runAsUser: 7}, env: [{name: THEIRS}]}, {name: side, env: [{name: THEIRS}]}]}}}}")
	generation := c.get(webKey).Int("metadata", "generation")

	c.applies(webWith("", ""))
	c.holds(webKey, webPod+"/containers/1", "null")
	c.holds(webKey, webBox+"/securityContext", "null")
	c.holds(webKey, webBox+"/env", "[{name: THEIRS}]")
	c.holds(webKey, "/metadata/generation", fmt.Sprint(generation+1))
}

func defaultsFollowTheirCauses(c *writeCase) {
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, %s}}"
	c.applies(webWith("serviceAccountName: runner,", ""), fmt.Sprintf(policy, ""))
	c.applies(workloadOf("Deployment", "", "", "{name: main, image: 'web:latest'}"), fmt.Sprintf(policy, "egress: [{ports: [{port: 53}]}]"))
	c.holds(webKey, webPod+"/serviceAccountName", "null")
	c.holds(webKey, webBox+"/imagePullPolicy", "Always")
	c.holds("NetworkPolicy.networking.k8s.io/NS/deny", "/spec/policyTypes", "[Ingress, Egress]")

	c.applies(webWith("serviceAccount: one,", ""))
	c.applies(webWith("serviceAccount: two, hostAliases: [{ip: 127.0.0.9, hostnames: [a]}, {ip: 127.0.0.9, hostnames: [b, a]}],", ""))
	c.holds(webKey, webPod+"/serviceAccountName", "two")
	c.holds(webKey, webPod+"/hostAliases", "[{ip: 127.0.0.9, hostnames: [a, b]}]")
}

const frontService = "{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {%s}}"

func aPlannedRecreateIsDone(c *writeCase) {
	const key = "Service/NS/front"
	c.applies(fmt.Sprintf(frontService, "clusterIP: None, ports: [{port: 80}]"))
	c.disrupted(c.applies(fmt.Sprintf(frontService, "ports: [{port: 80}]")), key, "recreate")
	if address := c.get(key).Text("spec", "clusterIP"); !strings.HasPrefix(address, "127.") {
		c.t.Errorf("its address is %q", address)
	}
}

func anAdoptedServiceStopsBeingHeadless(c *writeCase) {
	c.applyAs("helm", fmt.Sprintf(frontService, "clusterIP: None, ports: [{port: 80}]"))
	c.disrupted(c.applies(fmt.Sprintf(frontService, "ports: [{port: 80}]")), "Service/NS/front", "recreate")
}

func anEmptyMapDoesNotFreezeTheLabels(c *writeCase) {
	const frozen = "{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen, labels: {team: %s}}, immutable: true, data: {a: b}, binaryData: {}}"
	c.applies(fmt.Sprintf(frozen, "one"))
	c.disrupted(c.applies(fmt.Sprintf(frozen, "two")), "ConfigMap/NS/frozen", "")
	c.holds("ConfigMap/NS/frozen", "/metadata/labels/team", "two")
}

func defaultsThatTheServerGaveAnOwnerStillFollow(c *writeCase) {
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, labels: {step: %s}}, spec: {podSelector: {}, %s}}"
	c.applies(fmt.Sprintf(policy, "one", ""))
	c.patchAs("a-person", "networkpolicy/deny", `[{"op": "replace", "path": "/metadata/managedFields", "value": [{}]}]`)
	c.applies(fmt.Sprintf(policy, "two", ""))
	c.applies(fmt.Sprintf(policy, "two", "egress: [{ports: [{port: 53}]}]"))
	c.holds("NetworkPolicy.networking.k8s.io/NS/deny", "/spec/policyTypes", "[Ingress, Egress]")
}

func aRenumberedPortIsPutBack(c *writeCase) {
	const ports = "[{name: dns, containerPort: 53, protocol: TCP}, {name: http, containerPort: 80, protocol: TCP}]"
	c.applies(webWith("", "ports: "+ports+","))
	c.patchAs("a-person", "deployment/web", `[{"op": "replace", "path": "`+string(webBox)+`/ports", "value": [{"name": "http", "containerPort": 81}]}]`)
	c.applies()
	c.holds(webKey, webBox+"/ports", ports)
}

func anEmptiedMapStays(c *writeCase) {
	c.applies(webWith("", "securityContext: {capabilities: {drop: [ALL]}},"))
	c.applies(webWith("", "securityContext: {capabilities: {}},"))
	c.holds(webKey, webBox+"/securityContext", "{capabilities: {}}")
}

func aNullThatIsStoredCanDrift(c *writeCase) {
	const key = "ConfigMap/NS/flags"
	c.applies(`{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {debug: null, other: a}}`)
	for _, edit := range []string{`"op": "replace", "value": "on"`, `"op": "remove"`} {
		c.patchAs("a-person", "configmap/flags", `[{`+edit+`, "path": "/data/debug"}]`)
		c.applies()
		c.holds(key, "/data", "{debug: '', other: a}")
	}
}

func aReorderedPodIsRecreated(c *writeCase) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {containers: [{name: main, image: main, env: [%s]}]}}"
	c.applies(fmt.Sprintf(pod, "{name: A}, {name: B}"))
	c.disrupted(c.applies(fmt.Sprintf(pod, "{name: B}, {name: A}")), "Pod/NS/once", "recreate")
}

func aListItemWithNoKeyIsNoDeadEnd(c *writeCase) {
	const key, account = "ServiceAccount/NS/runner", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}, secrets: [%s]}"
	c.applies(fmt.Sprintf(account, "{name: one}"))
	c.patchAs("a-person", "serviceaccount/runner", `[{"op": "replace", "path": "/secrets/0/name", "value": ""}]`)
	c.applies()
	c.holds(key, "/secrets", "[{name: one}]")

	c.applies(fmt.Sprintf(account, "{name: ''}"))
	c.applies(fmt.Sprintf(account, "{name: two}"))
	c.holds(key, "/secrets", "[{name: two}]")
}

func aNullStatesNothing(c *writeCase) {
	const (
		key   = "PersistentVolumeClaim/NS/data"
		claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {team: %s}}, " +
			"spec: {storageClassName: null, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	)
	c.applyAs("admin", "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.org/disk, "+
		"metadata: {name: NS, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}")
	service := fmt.Sprintf(frontService, "ports: [{name: http, port: 80, protocol: null}]")
	c.applies(fmt.Sprintf(claim, "a"), service)
	c.applies(fmt.Sprintf(claim, "b"), strings.Replace(service, "port: 80", "port: 81", 1))
	c.holds(key, "/spec/storageClassName", "NS")
	c.holds("Service/NS/front", "/spec/ports", "[{name: http, port: 81, targetPort: 81, protocol: TCP}]")

	// A release that sent the null holds the field.
	c.patchAs("tazuna", "pvc/data", `[{"op": "add", "path": "/metadata/managedFields/0/fieldsV1/f:spec/f:storageClassName", "value": {}}]`)
	c.applies(fmt.Sprintf(claim, "c"), service)
	c.holds(key, "/spec/storageClassName", "NS")
}

// gearCRD has a version v2 that defaults a field which v1 lacks, and has a status subresource as v1 does not.
const gearCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gears.NS.example.org}
spec:
  group: NS.example.org
  scope: Namespaced
  names: {kind: Gear, plural: gears}
  versions:
    - name: v1
      served: true
      storage: false
      schema: {openAPIV3Schema: {type: object, properties: {
        spec: {type: object, properties: {teeth: {type: integer}, note: {type: string}}},
        status: {type: object, properties: {phase: {type: string}}}}}}
    - name: v2
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, properties: {
        spec: {type: object, properties: {teeth: {type: integer}, note: {type: string}, metal: {type: string, default: steel}}},
        status: {type: object, properties: {phase: {type: string}}}}}}`

const (
	gear    = "{apiVersion: NS.example.org/%s, kind: Gear, metadata: {name: first}, %s}"
	gearKey = "Gear.NS.example.org/NS/first"
)

func aCustomResourceMovesToAnotherVersion(c *writeCase) {
	c.applies(gearCRD, fmt.Sprintf(gear, "v1", "spec: {teeth: 1}"))
	c.applyAs("operator", fmt.Sprintf(gear, "v1", "spec: {note: theirs}"))
	c.applies(gearCRD, fmt.Sprintf(gear, "v2", "spec: {teeth: 2}"))
	c.applies(gearCRD, fmt.Sprintf(gear, "v2", "spec: {teeth: 3}"))
	c.holds(gearKey, "/spec", "{teeth: 3, metal: steel, note: theirs}")
}

func statusIsStoredUnlessItIsASubresource(c *writeCase) {
	c.applies(gearCRD, fmt.Sprintf(gear, "v1", "status: {phase: one}"))
	c.holds(gearKey, "/status/phase", "one")
	// The CRD is released, so that only discovery can tell.
	c.applies(fmt.Sprintf(gear, "v1", "status: {phase: two}"))
	c.holds(gearKey, "/status/phase", "two")
	plan := c.applies(fmt.Sprintf(gear, "v2", "status: {phase: three}"))
	if shown := plan.View.Objects["app"][c.expand(gearKey)]; strings.Contains(shown, "three") {
		c.t.Errorf("the plan shows a status that cannot be applied: %s", shown)
	}
}

func aStatefulSetKeepsOnlyPodsThatItCanAdopt(c *writeCase) {
	const key = "StatefulSet.apps/NS/web"
	set := workloadOf("StatefulSet", "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, "+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],", "", "{name: main, image: db}")
	c.applies(set)
	for name, labels := range map[string]string{"web-0": "app: web", "web-1": "app: web, tier: db"} {
		c.applyAs("controller", fmt.Sprintf("{apiVersion: v1, kind: Pod, spec: {containers: [{name: main, image: db}]}, metadata: {name: %s, labels: {%s}, "+
			"ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, controller: true, uid: %s}]}}", name, labels, c.get(key).UID()))
	}
	c.disrupted(c.applies(strings.NewReplacer("app: web", "app: web, tier: db", "1Gi", "2Gi").Replace(set)), key, "recreate")
	c.warned("its Pods are all deleted", "stay as they are: data-web-0, data-web-1")
	if c.get("Pod/NS/web-0") != nil || c.get("Pod/NS/web-1") == nil {
		c.t.Error("web-0 must go, and web-1 must stay")
	}
}

func heldPodsAreNotSaidToRestart(c *writeCase) {
	workloads := func(paused, onDelete, image string) []string {
		container := "{name: main, image: '" + image + "'}"
		return []string{
			workloadOf("Deployment", paused, "", container), workloadOf("DaemonSet", onDelete, "", container), workloadOf("StatefulSet", onDelete, "", container),
		}
	}
	c.stack.Policy.AllowRestart = nil
	c.applies(workloads("paused: true,", "updateStrategy: {type: OnDelete},", "web:1")...)
	c.applies(workloads("paused: true,", "updateStrategy: {type: OnDelete},", "web:2")...)
	c.warned(webKey+": its Pods stay as they are until it is resumed", "DaemonSet.apps/NS/web: its Pods stay as they are until they are deleted",
		"StatefulSet.apps/NS/web: its Pods stay as they are until they are deleted")

	c.source(workloads("", "", "web:2")...)
	_, _, err := c.plan(c.t.Context())
	c.says(fmt.Sprint(err), webKey+" would restart its Pods, because /spec/paused changes", "DaemonSet.apps/NS/web would restart")
}

func anObjectThatBecomesAHookStays(c *writeCase) {
	chart := func(annotations string) {
		testenv.WriteFiles(c.t, c.dir, map[string]string{
			"tazuna.yaml":                "spec: {manifests: [{name: app, type: helmfile, path: helmfile.yaml}]}",
			"helmfile.yaml":              c.expand("releases: [{name: web, namespace: NS, chart: ./chart, createNamespace: false}]"),
			"chart/Chart.yaml":           "{apiVersion: v2, name: web, version: 1.0.0}",
			"chart/templates/flags.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}",
			"chart/templates/sa.yaml":    "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, annotations: {" + annotations + "}}}",
		})
	}
	chart("")
	c.applies()
	chart("helm.sh/hook: pre-upgrade")
	c.applies()
	c.holds("ServiceAccount/NS/runner", "/metadata/name", "runner")
	must(c.t, c.destroy(c.t.Context()))
	c.holds("ServiceAccount/NS/runner", "/metadata/name", "null")
}

func everythingCanBeIgnored(c *writeCase) {
	const (
		flags     = "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, labels: {team: a}}, data: {a: %s}}"
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: NS-late, labels: {team: a}}}"
	)
	c.stack.Ignore = []engine.Ignore{{Target: "*", Paths: []string{"/*"}}}
	c.applyAs("platform", fmt.Sprintf(flags, "theirs"))
	c.applies(fmt.Sprintf(flags, "ours"), strings.ReplaceAll(namespace, "NS-late", "NS"))
	c.holds("ConfigMap/NS/flags", "/data/a", "theirs")

	// The state namespace is made before anything is written, so this Namespace is new to the plan and exists at its write.
	c.state, c.stack.Place = nil, engine.Place{Name: c.expand("NS-late"), StateNamespace: c.expand("NS-late")}
	c.source(namespace)
	testenv.WriteFiles(c.t, c.dir, map[string]string{"tazuna.yaml": "spec: {manifests: [{name: late, type: kustomize, path: app}]}"})
	c.applies()
	c.holds("Namespace/NS-late", "/metadata/labels/team", "a")
}

func aRenamedServiceIsToldWhoHasItsPort(c *writeCase) {
	service := fmt.Sprintf(frontService, "type: NodePort, ports: [{port: 80, nodePort: 30013}]")
	c.applies(service)
	c.source(strings.Replace(service, "front", "shop", 1), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: written-first}}")
	_, _, err := c.plan(c.t.Context())
	c.says(fmt.Sprint(err), "Service/NS/shop needs the value at /spec/ports/0/nodePort", "this stack's own Service/NS/front", "kubectl delete service -n NS front")
}

func allThatAnApplyWouldChangeIsDrift(c *writeCase) {
	c.applies(webWith("", "env: [{name: A}, {name: B}],"), fmt.Sprintf(frontService, "ports: [{port: 53}]"),
		"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}")

	c.patchAs("narrower", "networkpolicy/deny", `[{"op": "add", "path": "/spec/podSelector/matchLabels", "value": {"app": "none"}}]`)
	c.applies()
	c.warned(`was changed by narrower`, `{ target = "NetworkPolicy.networking.k8s.io/NS/deny", paths = ["/spec/podSelector"] }`)
	c.holds("NetworkPolicy.networking.k8s.io/NS/deny", "/spec/podSelector", "{}")

	c.patchAs("a-person", "service/front", `[{"op": "replace", "path": "/spec/ports/0/protocol", "value": "UDP"}]`)
	c.applies()
	c.holds("Service/NS/front", "/spec/ports", "[{port: 53, targetPort: 53, protocol: TCP}]")

	c.patchAs("a-person", "deployment/web", `[{"op": "move", "from": "/spec/template/spec/containers/0/env/0", "path": "/spec/template/spec/containers/0/env/1"}]`)
	c.disrupted(c.applies(), webKey, "restart")
	c.holds(webKey, webBox+"/env", "[{name: A}, {name: B}]")
}

func aSavedPlanRepairsOnlyTheDriftItShowed(c *writeCase) {
	const flags = "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {a: %s}}"
	applyAfter := func(handEdit ...string) error {
		prior, plan, err := c.plan(c.t.Context())
		must(c.t, err)
		c.kubectl("", handEdit...)
		c.state, err = c.apply(c.t.Context(), prior, plan)
		return err
	}
	c.applies(webWith("", ""), fmt.Sprintf(flags, "one"))
	c.source(webWith("", ""), fmt.Sprintf(flags, "two"))
	must(c.t, applyAfter("set", "image", "deployment/web", "main=web:hotfix"))
	c.holds(webKey, webBox+"/image", "web:hotfix")
	c.holds("ConfigMap/NS/flags", "/data/a", "two")

	// The plan shows this field go back, whatever it holds by then.
	must(c.t, applyAfter("set", "image", "deployment/web", "main=web:again"))
	c.holds(webKey, webBox+"/image", "web:1")

	c.source(workloadOf("Deployment", "replicas: 2,", "", "{name: main, image: 'web:1'}"), fmt.Sprintf(flags, "three"))
	c.says(fmt.Sprint(applyAfter("set", "image", "deployment/web", "main=web:hotfix")), webKey+" was changed at /spec/template/spec/containers/0/image after the plan")
	c.holds("ConfigMap/NS/flags", "/data/a", "two")
	c.applies()
}

func whatAPlatformRewritesIsNotDrift(c *writeCase) {
	const (
		key     = "ValidatingWebhookConfiguration.admissionregistration.k8s.io/NS"
		account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, labels: {team: %s}}, imagePullSecrets: [{name: ours}]}"
		webhook = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS, labels: {team: %s}}, " +
			"webhooks: [{name: validation.istio.io, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore, " +
			"namespaceSelector: {matchLabels: {mesh: 'yes'}}, clientConfig: {service: {namespace: nowhere, name: absent}}}]}"
	)
	c.applies(fmt.Sprintf(account, "a"), fmt.Sprintf(webhook, "a"))
	c.patchAs("admissionsenforcer", "validatingwebhookconfiguration/NS", `[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions",
		"value": [{"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}]}]`)
	c.patchAs("pilot-discovery", "validatingwebhookconfiguration/NS", `[{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Fail"}]`)
	c.patchAs("openshift-controller-manager", "sa/runner", `[{"op": "add", "path": "/imagePullSecrets/-", "value": {"name": "runner-dockercfg-x1y2z"}}]`)
	c.planIsEmpty()

	c.applies(fmt.Sprintf(account, "b"), fmt.Sprintf(webhook, "b"))
	c.holds(key, "/webhooks/0/failurePolicy", "Fail")
	c.holds(key, "/webhooks/0/namespaceSelector/matchExpressions/0/values", "[aks]")
	c.holds("ServiceAccount/NS/runner", "/imagePullSecrets", "[{name: ours}, {name: runner-dockercfg-x1y2z}]")

	c.patchAs("a-person", "sa/runner", `[{"op": "add", "path": "/imagePullSecrets/-", "value": {"name": "other"}}]`)
	c.applies()
	c.holds("ServiceAccount/NS/runner", "/imagePullSecrets", "[{name: ours}, {name: runner-dockercfg-x1y2z}]")
}
