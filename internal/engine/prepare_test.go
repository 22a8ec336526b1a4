package engine

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestAnObjectNeedsAnIdentityThatCanBeFoundAgain(t *testing.T) {
	for fields, want := range map[string]string{
		"apiVersion: v1, metadata: {name: 'system:a'}":      "",
		"metadata: {name: a}":                               "has no apiVersion",
		"apiVersion: v1, metadata: {generateName: a-}":      "only generateName",
		"apiVersion: v1, metadata: {name: 1}":               "has no name",
		"apiVersion: v1, metadata: {name: a, namespace: 1}": "put it in quotes",
		"apiVersion: v1, metadata: {name: a/b}":             "not a valid kind, namespace and name",
		"apiVersion: v1, metadata: {name: ..}":              "not a valid kind, namespace and name",
	} {
		wantRefusal(t, fields, checkIdentity(decodeOne(t, "{kind: Pod, "+fields+"}")), want)
	}
}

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

func TestOnlyAPlaceholderBundleIsLeftToAnInjector(t *testing.T) {
	bundle := base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----"))
	for _, test := range []struct {
		annotations string
		want        []object.Pointer
	}{
		{"{}", []object.Pointer{"/webhooks/0/clientConfig/caBundle"}},
		{"{cert-manager.io/inject-ca-from: a/b}", []object.Pointer{"/webhooks/0/clientConfig/caBundle", "/webhooks/1/clientConfig/caBundle"}},
	} {
		d := &desired{body: decodeOne(t, fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {annotations: %s}, "+
			"webhooks: [{clientConfig: {caBundle: Cg==}}, {clientConfig: {caBundle: %s}}, {clientConfig: {}}]}", test.annotations, bundle))}
		d.Key = d.body.Key()
		if got := ignoredFields(d, nil); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v", test.annotations, got)
		}
	}
}

func TestAKindComesAfterWhatItNeeds(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io"
	for _, chain := range [][]object.Type{
		{object.Namespace, {Kind: "ServiceAccount"}, object.Secret, object.Job},
		{{Group: rbac, Kind: "Role"}, {Group: rbac, Kind: "RoleBinding"}, object.StatefulSet, {Group: "apiregistration.k8s.io", Kind: "APIService"}},
		{{Group: "storage.k8s.io", Kind: "StorageClass"}, object.Claim, object.Pod},
		{object.CRD, {Group: "example.org", Kind: "Namespace"}, {Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}},
	} {
		for i := 1; i < len(chain); i++ {
			if stageOf(chain[i-1]) >= stageOf(chain[i]) {
				t.Errorf("%s does not come before %s", chain[i-1], chain[i])
			}
		}
	}
}
