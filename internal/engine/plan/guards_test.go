package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

func keysOf(t *testing.T, texts ...string) (keys []object.Key) {
	t.Helper()
	for _, text := range texts {
		key, err := object.ParseKey(text)
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, key)
	}
	return keys
}

// checkReason fails unless a reason holds want, and is empty if want is.
func checkReason[Text ~string](t *testing.T, given string, got Text, want string) {
	t.Helper()
	if !strings.Contains(string(got), want) || want == "" && got != "" {
		t.Errorf("%s: got %q, want %q", given, got, want)
	}
}

func decodeOne(t *testing.T, text string) object.Object {
	t.Helper()
	objects, _, err := object.Decode([]byte(text))
	if err != nil || len(objects) != 1 {
		t.Fatalf("%s holds %d objects (%v)", text, len(objects), err)
	}
	return objects[0]
}

func messageOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestGuardsSkipWhatMustNotBeDeleted(t *testing.T) {
	const crd = "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.org"
	anything := guard.Policy{AllowDelete: object.Patterns{"*"}}
	snapshot := &model.Snapshot{
		Kept:    map[object.Key]guard.SkipReason{keysOf(t, "Secret/shop/kept")[0]: "kept"},
		Defines: map[object.Key]string{keysOf(t, crd)[0]: "Widget"},
	}
	for _, c := range []struct {
		name             string
		policy           guard.Policy
		deselected       []string
		key              string
		leaving, staying []string
		want             string
	}{
		{name: "a plain object", key: "ConfigMap/shop/a"},
		{name: "a Namespace", key: "Namespace/shop", want: "allow_delete"},
		{name: "a CRD", key: crd, want: "allow_delete"},
		{name: "a claim", key: "PersistentVolumeClaim/shop/data", want: "allow_delete"},
		{name: "a volume", key: "PersistentVolume/data", want: "allow_delete"},
		{name: "another group's Namespace", key: "Namespace.example.org/shop"},
		{name: "a pattern for a prefix", policy: guard.Policy{AllowDelete: object.Patterns{"Namespace/shop"}}, key: "Namespace/shop-2", want: "allow_delete"},
		{name: "an allowed Namespace", policy: anything, key: "Namespace/shop", leaving: []string{"ConfigMap/shop/a"}, staying: []string{"ConfigMap/other/a"}},
		{name: "a built-in Namespace", policy: anything, key: "Namespace/default", want: "never deleted"},
		{name: "the state Namespace", policy: anything, key: "Namespace/state", want: "never deleted"},
		{name: "the keep policy", policy: anything, key: "Secret/shop/kept", want: "kept"},
		{name: "no prune", policy: guard.Policy{NoPrune: true}, key: "ConfigMap/shop/a", want: "prune is false"},
		{name: "a deselected manifest", policy: anything, deselected: []string{"app"}, key: "ConfigMap/shop/a", want: "tags"},
		{name: "a Namespace in use", policy: anything, key: "Namespace/shop", staying: []string{"ConfigMap/shop/a"}, want: "holds ConfigMap/shop/a"},
		{name: "a Namespace with a kept object", policy: anything, key: "Namespace/shop", leaving: []string{"Secret/shop/kept"}, want: "holds Secret/shop/kept"},
		{
			name: "a Namespace with a protected claim", policy: guard.Policy{AllowDelete: object.Patterns{"Namespace/*"}}, key: "Namespace/shop",
			leaving: []string{"PersistentVolumeClaim/shop/data"}, want: "holds PersistentVolumeClaim/shop/data",
		},
		{name: "a CRD in use", policy: anything, key: crd, staying: []string{"Widget.example.org/shop/w"}, want: "holds Widget"},
		{name: "a CRD whose resources leave", policy: anything, key: crd, leaving: []string{"Widget.example.org/shop/w"}, staying: []string{"Gadget.example.org/g"}},
	} {
		leaving := map[object.Key]string{}
		for _, key := range keysOf(t, append(c.leaving, c.key)...) {
			leaving[key] = "app"
		}
		g := guards{policy: c.policy, stateNamespace: "state", kept: snapshot.Kept, defines: snapshot.Defines, deselected: c.deselected}
		removals := g.removals(leaving, keysOf(t, c.staying...))
		checkReason(t, c.name, removals[slices.IndexFunc(removals, func(one Removal) bool { return one.Key.String() == c.key })].Skip, c.want)
	}
}

func TestOnlyTheObjectThatWasAppliedIsOurs(t *testing.T) {
	applied := []metav1.ManagedFieldsEntry{{Manager: object.Manager}}
	for _, c := range []struct {
		name, namespace string
		entry           state.Entry
		meta            object.Meta
		want            string
	}{
		{"the same", "shop", state.Entry{UID: "1"}, object.Meta{UID: "1"}, ""},
		{"replaced", "shop", state.Entry{UID: "1"}, object.Meta{UID: "2", ManagedFields: applied}, "not the object"},
		{"recreated by a killed run", "shop", state.Entry{UID: "1", Pending: true}, object.Meta{UID: "2", ManagedFields: applied}, ""},
		{"created by a killed run", "shop", state.Entry{Pending: true}, object.Meta{UID: "2", ManagedFields: applied}, ""},
		{"never written", "shop", state.Entry{Pending: true}, object.Meta{UID: "2"}, "not the object"},
		{"kept by its source", "shop", state.Entry{UID: "1", Keep: true}, object.Meta{UID: "1"}, "keep"},
		{"kept by hand", "shop", state.Entry{UID: "1"}, object.Meta{UID: "1", Annotations: map[string]string{object.KeepAnnotation: "keep"}}, "keep"},
		{"adopted", "shop", state.Entry{UID: "1", Adopted: true}, object.Meta{UID: "1"}, ""},
		{"adopted in kube-system", "kube-system", state.Entry{UID: "1", Adopted: true}, object.Meta{UID: "1"}, "built-in"},
		{"created in kube-system", "kube-system", state.Entry{UID: "1"}, object.Meta{UID: "1"}, ""},
	} {
		checkReason(t, c.name, guard.KeptReason(object.Key{Type: object.ConfigMap, Namespace: c.namespace, Name: "a"}, &c.entry, &c.meta), c.want)
	}
}

func TestWhatKeepsANamespaceInUse(t *testing.T) {
	keep := map[string]string{object.KeepAnnotation: "keep"}
	applied := []metav1.ManagedFieldsEntry{{Manager: object.Manager}}
	for _, c := range []struct {
		name, key string
		meta      object.Meta
		released  bool
		want      string
	}{
		{name: "a controller's object", key: "ServiceAccount/shop/default"},
		{name: "the keep policy", key: "Secret/shop/a", meta: object.Meta{Annotations: keep}, want: "keep policy"},
		{name: "the policy copied from an owner", key: "ReplicaSet.apps/shop/a", meta: object.Meta{Annotations: keep, OwnerReferences: make([]metav1.OwnerReference, 1)}},
		{name: "a claim", key: "PersistentVolumeClaim/shop/data", want: "allow_delete"},
		{name: "an allowed claim", key: "PersistentVolumeClaim/shop/scratch"},
		{name: "released just now", key: "Secret/shop/a", released: true, want: "released"},
		{name: "released earlier", key: "Secret/shop/a", meta: object.Meta{ManagedFields: applied}, want: "released"},
		{name: "a hook", key: "Job.batch/shop/a", meta: object.Meta{ManagedFields: applied, Annotations: map[string]string{"helm.sh/hook": "post-delete"}}},
		{name: "on its way out", key: "Secret/shop/a", meta: object.Meta{ManagedFields: applied, DeletionTimestamp: &metav1.Time{}}},
	} {
		checkReason(t, c.name, guard.Policy{AllowDelete: object.Patterns{"*/scratch"}}.BlocksNamespaceDeletion(keysOf(t, c.key)[0], &c.meta, c.released), c.want)
	}
}

func TestAnEmptyRenderNeedsEveryObjectAllowed(t *testing.T) {
	keys := keysOf(t, "ConfigMap/shop/a", "Secret/shop/b", "Namespace/shop")
	removals := []Removal{{keys[0], "app", ""}, {keys[1], "app", ""}, {keys[2], "app", "protected"}}
	for _, c := range []struct {
		empty   string
		allowed object.Patterns
		want    string
	}{
		{"app", nil, "ConfigMap/shop/a"},
		{desired.Everything, nil, "ConfigMap/shop/a"},
		{"app", object.Patterns{"ConfigMap/*"}, "Secret/shop/b"},
		{"app", object.Patterns{"*/shop/*"}, ""},
		{"other", nil, ""},
	} {
		err := guards{policy: guard.Policy{AllowDelete: c.allowed}}.refuseEmptyRenders([]string{c.empty}, removals)
		checkReason(t, fmt.Sprint(c.empty, c.allowed), messageOf(err), c.want)
	}
}
