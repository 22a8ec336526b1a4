package faults_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: NS_},
  spec: {storageClassName: NS_, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}`

func namespaceNamed(name string) string { return edited(scenario.Namespace, "NS_", name) }

func in(namespace, document string) string { return withMeta(document, "namespace: "+namespace) }

func TestProtectedKindsAreDeletedOnlyIfAllowed(t *testing.T) {
	c := scenario.New(t)
	keys := []string{"Namespace/NS_-b", widgets, claim, "PersistentVolume/NS_"}
	everything := []string{namespaceNamed("NS_-b"), scenario.WidgetCRD(""), scenario.Claim("data"), volume}
	all := func(disruption string) map[string]string {
		return map[string]string{keys[0]: disruption, keys[1]: disruption, keys[2]: disruption, keys[3]: disruption}
	}
	c.Stack()
	c.App(everything...)
	c.Apply()
	same := c.Pin(keys...)

	c.App()
	c.Plan().Saying(`release ` + claim + `: to delete it, add "` + claim + `" to allow_delete`)
	disrupts(c, all("release"))
	c.Converge(scenario.PlanFile)
	same()

	c.App(everything...)
	c.Apply()
	c.Destroy().Saying(widgets + " was released, not deleted")
	same()

	c.Apply()
	c.Stack(allowAll)
	c.App()
	c.Plan()
	disrupts(c, all("delete"))
	c.Apply(scenario.PlanFile)
	c.Absent(keys...)
	c.Destroy()
	c.Absent(namespace)
}

func TestTheKeepPolicyHoldsAnObjectAndItsNamespace(t *testing.T) {
	c := scenario.New(t)
	annotate := func(name string) { c.Kubectl("annotate", "configmap", name, "-n", "NS_", keep+"=keep") }
	c.Stack(allowAll)
	c.App(append(configMaps("before-plan", "after-plan", "during-destroy"), kept(scenario.Secret("rendered", "hunter2hunter2")), scenario.Service("plain"))...)
	c.Kustomization("last", configMaps("last")...)
	c.Manifests("app", "last")
	c.Apply()
	same := c.Pin(namespace, "Secret/NS_/rendered", configMap("before-plan"), configMap("after-plan"), configMap("during-destroy"))

	annotate("before-plan")
	c.Kustomization("app", scenario.Namespace, scenario.ConfigMap("during-destroy", "1"), scenario.Service("plain"))
	c.Plan()
	disrupts(c, map[string]string{"Secret/NS_/rendered": "release", configMap("before-plan"): "release", configMap("after-plan"): "delete"})
	annotate("after-plan")
	c.Apply(scenario.PlanFile).Saying(configMap("after-plan") + " was released, not deleted")

	run, resume := pause(c, "destroy", sent(c, http.MethodDelete, "/configmaps/last"))
	annotate("during-destroy")
	resume()
	c.Expect(0, run.Wait()).Saying(namespace + " was released, not deleted: it still holds")
	same()
	c.Absent("Service/NS_/plain")
}

func TestBuiltInAndStateNamespacesAreNeverDeleted(t *testing.T) {
	c := scenario.New(t)
	c.Kubectl("create", "configmap", "NS_-adopted", "-n", "kube-system")
	c.Stack(allowAll)
	c.App(namespaceNamed("kube-public"), namespaceNamed("NS_-state"),
		in("kube-system", scenario.ConfigMap("NS_-adopted", "1")), in("kube-system", scenario.ConfigMap("NS_-made", "1")))
	c.Apply()
	same := c.Pin("Namespace/kube-public", "Namespace/NS_-state", "ConfigMap/kube-system/NS_-adopted")
	c.Destroy().Saying("built-in and state namespaces are never deleted", "adopted in a built-in namespace")
	same()
	c.Absent("ConfigMap/kube-system/NS_-made", namespace)
}

func TestACRDStaysWhileItHasForeignInstances(t *testing.T) {
	c := scenario.New(t)
	c.Stack(allowAll)
	c.App(scenario.WidgetCRD(""), scenario.Widget("ours", "{}"))
	c.Apply()
	c.KubectlWith(scenario.Widget("NS_", "{}"), "create", "-n", "default", "-f", "-")
	same := c.Pin(widgets, "Widget.NS_.example.org/default/NS_")

	c.Stack(allowAll, `allow_recreate = ["*"]`)
	c.App(edited(scenario.WidgetCRD(""), "Namespaced", "Cluster"))
	c.PlanFails().Saying(widgets+" cannot be recreated", "Widget.NS_.example.org/")

	c.App(scenario.WidgetCRD(""))
	c.Apply()
	c.App(edited(scenario.WidgetCRD(""), "Namespaced", "Cluster"))
	c.ApplyFails().Saying("as that would delete Widget.NS_.example.org/default/NS_")

	c.Destroy("-refresh=false").Saying(widgets + " was released, not deleted: it still holds Widget.NS_.example.org/default/NS_")
	same()
}

func TestAnOwnerStaysForADependentThatMustNotBeDeleted(t *testing.T) {
	c := scenario.New(t)
	// This is what an operator does to the objects that it takes charge of.
	own := func(owner, kind, name string) {
		c.Kubectl("patch", kind, name, "-n", "NS_", "--type=merge", "-p", fmt.Sprintf(
			`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": %q, "uid": %q}]}}`, owner, c.Get(configMap(owner)).UID()))
	}
	dependents := []string{scenario.Claim("data"), kept(scenario.Secret("kept", "hunter2hunter2")), scenario.Service("plain")}
	c.Stack()
	c.App(append(configMaps("of-claim", "of-kept", "of-plain"), dependents...)...)
	c.Apply()
	own("of-claim", "pvc", "data")
	own("of-kept", "secret", "kept")
	own("of-plain", "service", "plain")
	same := c.Pin(claim, "Secret/NS_/kept", configMap("of-claim"), configMap("of-kept"))

	c.App(append(configMaps("of-kept", "of-plain"), dependents...)...)
	c.Apply().Saying(configMap("of-claim") + " was released, not deleted: " + claim + " has to stay")
	c.Destroy()
	same()
	c.Absent(configMap("of-plain"), "Service/NS_/plain")
}

func TestAPruneReadsTheCRDsThatStayOnlyIfItDeletesWhatCouldOwnOne(t *testing.T) {
	c := scenario.New(t)
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS_}}"
	const roleKey, crdKey = "ClusterRole.rbac.authorization.k8s.io/NS_", "CustomResourceDefinition.apiextensions.k8s.io/widgets.NS_.example.org"
	c.Stack()
	c.App(append(configMaps("plain"), role, scenario.WidgetCRD(""))...)
	c.Apply()
	c.Kubectl("patch", "crd", "widgets.NS_.example.org", "--type=merge", "-p", fmt.Sprintf(
		`{"metadata": {"ownerReferences": [{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": "NS_", "uid": %q}]}}`,
		c.Get(roleKey).UID()))
	same := c.Pin(roleKey, crdKey)

	c.App(role, scenario.WidgetCRD(""))
	c.Proxy.Clear()
	c.Apply()
	c.Absent(configMap("plain"))
	begun := false
	for _, r := range c.Proxy.Requests() {
		begun = begun || r.Write() && strings.Contains(r.Path, "/tazuna-receipt-")
		if begun && strings.Contains(r.Path, "/customresourcedefinitions") {
			t.Errorf("the prune of a ConfigMap sent %s", r)
		}
	}

	c.App(scenario.WidgetCRD(""))
	c.Apply().Saying(roleKey + " was released, not deleted: " + crdKey + " has to stay")
	same()
}

func TestAnObjectThatSomeoneReplacedIsNotDeleted(t *testing.T) {
	c := scenario.New(t)
	replace := func(name string) {
		c.Kubectl("delete", "configmap", name, "-n", "NS_")
		c.Kubectl("create", "configmap", name, "-n", "NS_")
	}
	c.Stack(allowAll)
	c.App(configMaps("after-plan", "at-delete", "before-destroy")...)
	c.Apply()

	c.App(configMaps("at-delete", "before-destroy")...)
	c.Plan()
	replace("after-plan")
	c.Apply(scenario.PlanFile).Saying("it is not the object that this stack applied")

	c.App(configMaps("before-destroy")...)
	run, resume := pause(c, "apply", sent(c, http.MethodDelete, "/configmaps/at-delete"))
	replace("at-delete")
	resume()
	c.Expect(0, run.Wait())

	replace("before-destroy")
	same := c.Pin(namespace, configMap("after-plan"), configMap("at-delete"), configMap("before-destroy"))
	c.Destroy("-refresh=false").Saying(namespace + " was released, not deleted: it still holds " + configMap("before-destroy"))
	same()
}

func TestWhatIsGoneAlreadyDoesNotHoldANamespace(t *testing.T) {
	c := scenario.New(t)
	c.Stack(`allow_delete = ["Namespace/*"]`)
	c.App(scenario.Claim("data"))
	c.Apply()
	c.Kubectl("delete", "pvc", "data", "-n", "NS_")
	c.Destroy().NotSaying("was released")
	c.Absent(namespace)
}

func TestAnEmptyRenderIsRefusedAndDeselectedManifestsAreReleased(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(configMaps("a", "unpruned")...)
	c.Kustomization("extra", configMaps("b", "c")...)
	c.Kustomization("tagged", configMaps("deselected")...)
	manifest := func(name, tag string) string {
		return fmt.Sprintf("{name: %s, tags: [%s], type: kustomize, path: %[1]s, kustomize: {defaultNamespace: NS_}}", name, tag)
	}
	c.Manifests(manifest("app", "core"), manifest("extra", "core"), manifest("tagged", "more"))
	c.Apply()
	same := c.Pin(configMap("deselected"), configMap("unpruned"))

	c.Kustomization("extra", "# nothing")
	c.Stack(`allow_delete = ["` + configMap("b") + `"]`)
	c.PlanFails().Saying(`manifest "extra" now renders nothing`, configMap("c"), "allow_delete")

	c.Stack(allowAll, `tags = ["core"]`)
	c.Plan().Saying("tags no longer selects its manifest")
	disrupts(c, map[string]string{configMap("b"): "delete", configMap("c"): "delete", configMap("deselected"): "release"})
	c.Converge(scenario.PlanFile)
	c.Absent(configMap("b"), configMap("c"))

	c.Stack(allowAll, `tags = ["core"]`, "prune = false")
	c.Kustomization("app", scenario.Namespace, scenario.ConfigMap("a", "1"))
	c.Converge().Saying("release " + configMap("unpruned") + ": prune is false")

	// What was released is no longer the stack's, and keeps its Namespace.
	c.Destroy().Saying(namespace + " was released, not deleted")
	c.Absent(configMap("a"))
	same()
}

func TestDestroyNamesAFinalizerAndNeverStripsIt(t *testing.T) {
	c := scenario.New(t)
	const widget = "Widget.NS_.example.org/NS_/w"
	c.Stack(allowAll, `timeouts = {delete = "5s"}`)
	c.App(scenario.WidgetCRD(""), scenario.Deployment("web", "controller:1"), scenario.Widget("w", "{}"))
	c.Apply()
	c.Kubectl("patch", "widgets.NS_.example.org", "w", "-n", "NS_", "--type=merge", "-p", `{"metadata":{"finalizers":["example.org/cleanup"]}}`)
	same := c.Pin(web, widgets, namespace)
	// On a slow machine the time can run out before the resource is looked at.
	failure := c.DestroyFails("-refresh=false")
	for tries := 0; tries < 5 && !failure.Says("finalizers"); tries++ {
		failure = c.DestroyFails("-refresh=false")
	}
	failure.Saying(widget, "example.org/cleanup", "timeouts.delete ran out")
	same()
	if live := c.Find(widget); !live.Terminating() || live.Field("metadata", "finalizers") == nil {
		t.Fatalf("the resource is not waiting for its finalizer: %s", live.JSON())
	}

	c.Kubectl("patch", "widgets.NS_.example.org", "w", "-n", "NS_", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	c.Stack(allowAll)
	c.Apply()
	c.Proxy.Clear()
	c.Remove("main.tf", "tazuna.yaml", "app")
	c.Apply()
	var order []string
	for _, deleted := range deletes(c) {
		order = append(order, path.Base(path.Dir(deleted)))
	}
	if want := []string{"widgets", "deployments", "customresourcedefinitions", "namespaces"}; !slices.Equal(order, want) {
		t.Fatalf("deleted in the order %v, want %v", order, want)
	}
}
