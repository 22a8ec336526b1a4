package engine_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// shape is a kind that histories use. Each object of it carries one text value.
type shape struct {
	object.Type
	versions []string
	// body has %s for the value, which is found at valueAt.
	body    string
	valueAt object.Pointer
}

const gadgetCRD = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "gadgets.example.org"},
"spec": {"group": "example.org", "scope": "Namespaced", "names": {"kind": "Gadget", "plural": "gadgets"}, "versions": [
{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}},
{"name": "v2", "served": true, "storage": false, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

func shapes() []shape {
	return []shape{
		{object.ConfigMap, []string{"v1"}, `"data": {"value": "%s"}`, "/data/value"},
		{object.Secret, []string{"v1"}, `"data": {"value": "%s"}`, "/data/value"},
		{object.Type{Group: "example.org", Kind: "Gadget"}, []string{"v1", "v2"}, `"spec": {"value": "%s"}`, "/spec/value"},
		{
			object.Autoscaler, []string{"v1", "v2"},
			`"spec": {"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "%s"}}`, "/spec/scaleTargetRef/name",
		},
		{
			object.Type{Group: "apps", Kind: "Deployment"}, []string{"v1"},
			`"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}},
			"spec": {"containers": [{"name": "main", "image": "%s", "resources": {"requests": {"cpu": 0.5}}}]}}}`, "/spec/template/spec/containers/0/image",
		},
		// A claim is protected, and has no field that is free to change.
		{object.Claim, []string{"v1"}, `"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}%.0s`, ""},
	}
}

// thing is one object of the source.
type thing struct {
	shape
	name, manifest, version string
	value                   int
}

func (t *thing) ref(namespace string) object.Ref {
	return object.Ref{Key: object.Key{Type: t.Type, Namespace: namespace, Name: t.name}, Version: t.version}
}

func (t *thing) text() string {
	text := fmt.Sprintf("value-%d", t.value)
	if t.Type == object.Secret {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}

func (t *thing) document(namespace string) string {
	return fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": {"name": %q, "namespace": %q}, `+t.body+"}",
		strings.TrimPrefix(t.Group+"/"+t.version, "/"), t.Kind, t.name, namespace, t.text())
}

// model is the source of a history, as its author thinks of it.
type model struct {
	namespace string
	things    map[string]*thing
	// selected says for each manifest whether it has the stack's tag.
	selected map[string]bool
	layered  bool
}

func (m *model) sorted() (things []*thing) {
	for _, name := range slices.Sorted(maps.Keys(m.things)) {
		things = append(things, m.things[name])
	}
	return things
}

// files gives every manifest one fixed object, so that none renders nothing.
func (m *model) files() map[string]string {
	config := "spec:\n  manifests:\n    - {name: base, type: kustomize, path: base, tags: [live]}\n"
	documents := map[string][]string{"base": {fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", m.namespace)}}
	for _, name := range slices.Sorted(maps.Keys(m.selected)) {
		tag, needs := map[bool]string{true: "live", false: "parked"}[m.selected[name]], map[bool]string{true: "base"}[m.layered]
		config += fmt.Sprintf("    - {name: %s, type: kustomize, path: %[1]s, tags: [%s], dependsOn: [%s]}\n", name, tag, needs)
		documents[name] = []string{fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: of-%s, namespace: %s}}", name, m.namespace)}
	}
	for _, t := range m.sorted() {
		documents[t.manifest] = append(documents[t.manifest], t.document(m.namespace))
	}
	files := map[string]string{"tazuna.yaml": config}
	for name, all := range documents {
		files[name+"/kustomization.yaml"], files[name+"/objects.yaml"] = "resources: [objects.yaml]\n", strings.Join(all, "\n---\n")
	}
	return files
}
