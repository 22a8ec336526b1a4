package ssa

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

// richCRD uses most of what a CRD can say.
const richCRD = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
"metadata": {"name": "widgets.example.org", "labels": {"a": "b"}, "annotations": {"a": "b"}},
"spec": {"group": "example.org", "scope": "Namespaced", "preserveUnknownFields": false, "conversion": {"strategy": "None"},
  "names": {"kind": "Widget", "plural": "widgets", "shortNames": ["w"], "categories": ["all"]},
  "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
    "additionalPrinterColumns": [{"name": "Size", "type": "integer", "jsonPath": ".spec.size", "priority": 1}],
    "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": {
      "type": "object", "description": "text", "required": ["size"], "anyOf": [{"required": ["size"]}],
      "x-kubernetes-validations": [{"rule": "true", "message": "text"}],
      "properties": {
        "size": {"type": "integer", "default": 1, "enum": [1], "maximum": 5, "nullable": true, "example": 1},
        "tags": {"type": "object", "additionalProperties": {"type": "string", "maxLength": 5}},
        "parts": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": {
          "type": "object", "required": ["name"], "x-kubernetes-validations": [{"rule": "true"}], "properties": {"name": {"type": "string"}}}}
      }}}}}}]}}`

// mutate calls try with each copy of an object that has one other value at a pointer, or below it.
func mutate(o object.Object, at object.Pointer, try func(object.Pointer, object.Object)) {
	values := []any{nil, "", "x", int64(1), 1.5, true, map[string]any{}, []any{}}
	switch value := o.Value(at).(type) {
	case map[string]any:
		for name := range value {
			mutate(o, at.Child(name), try)
		}
		withUnknown := object.Object(value).Clone()
		withUnknown["unknown"] = nil
		values = append(values, map[string]any(withUnknown))
	case []any:
		mutate(o, at.Index(0), try)
		values = append(values, []any{value[0], value[0]})
	}
	for _, value := range values {
		changed := o.Clone()
		changed.Set(at, value)
		try(at, changed)
	}
}

func TestWhatPassesAsAPlainWritePassesAsAnApply(t *testing.T) {
	ctx := t.Context()
	client, err := cluster.New(cluster.Connection{ConfigContent: sandbox.StartForTest(t, sandbox.Options{}).Kubeconfig()}, 0)
	if err != nil {
		t.Fatal(err)
	}
	crd, err := object.Parse(richCRD)
	if err != nil {
		t.Fatal(err)
	}
	compare := func(step string, live *object.Meta) {
		passed := 0
		for _, root := range []object.Pointer{"/spec", "/metadata/labels", "/metadata/annotations"} {
			mutate(crd, root, func(at object.Pointer, changed object.Object) {
				body := kinds.WithoutNulls(changed)
				if mayPassOnlyAsPlainWrite(body) || client.DryRunPlain(ctx, asPlainWrite(body, live)) != nil {
					return
				}
				passed++
				if _, err := client.Apply(ctx, changed, cluster.DryRun); err != nil {
					t.Errorf("%s with %s = %s passes, and the apply does not: %v", step, at, object.Encode(changed.Value(at)), err)
				}
			})
		}
		if passed < 50 {
			t.Errorf("only %d forms passed as %s", passed, step)
		}
	}
	compare("a create", nil)

	stored, err := client.Apply(ctx, crd, cluster.Commit)
	if err == nil {
		err = client.WaitEstablished(ctx, stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	live, err := client.GetMeta(ctx, object.RefOf(crd))
	if err != nil {
		t.Fatal(err)
	}
	compare("an update", live)
}
