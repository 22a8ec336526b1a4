package engine

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestAKindsScopeDecidesItsNamespace(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"tazuna.yaml":            "spec: {manifests: [{name: app, type: kustomize, path: app, kustomize: {defaultNamespace: shop}}]}",
		"app/kustomization.yaml": "resources: [objects.yaml]",
		"app/objects.yaml": strings.Join([]string{
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: placed, namespace: other}}",
			"{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk, namespace: other}}",
			"{apiVersion: a.org/v1, kind: Zone, metadata: {name: eu}}",
			"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: zones.a.org}, spec: {group: a.org, scope: Cluster, names: {kind: Zone}}}",
		}, "\n---\n"),
	})
	build, err := New(Options{CacheDir: dir}).Build(t.Context(), Source{Path: dir}, &Report{})
	if err != nil {
		t.Fatal(err)
	}
	objects := build.Objects()["app"]
	for _, key := range []string{"ConfigMap/shop/plain", "ConfigMap/other/placed", "PersistentVolume/disk", "Zone.a.org/eu"} {
		if objects[key] == "" {
			t.Errorf("%s is not among %v", key, objects)
		}
	}
}

func TestCheckPassesOverRemoteBasesAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"tazuna.yaml":                "spec: {manifests: [{name: remote, type: kustomize, path: remote}, {name: offline, type: kustomize, path: offline}]}",
		"remote/kustomization.yaml":  "resources: ['https://example.invalid/base.yaml']",
		"offline/kustomization.yaml": "resources: [absent.yaml]",
	})
	config, err := spec.Load(t.Context(), dir, spec.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if faults := Check(t.Context(), config); len(faults) != 1 || !strings.Contains(faults[0].Message, "absent.yaml") {
		t.Errorf("got %v", faults)
	}
}
