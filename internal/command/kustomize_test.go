package command

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
)

func TestCheckAllowsForTheKeysVarsAndDownloadsThatItLacks(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	encrypted := fixture.NewSOPS(t).EncryptData(secret + "stringData: {a: b}\n")
	fixture.NewSOPS(t).Use()
	files := map[string]string{
		"sops/kustomization.yaml":  "resources: [a.yaml]",
		"sops/a.yaml":              encrypted,
		"chart/kustomization.yaml": "helmCharts: [{name: web, version: 1.0.0, repo: 'http://127.0.0.1:1'}]",
		"oci/kustomization.yaml":   "helmCharts: [{name: web, version: 1.0.0, repo: 'oci://127.0.0.1:1/charts'}]",
		"vars/kustomization.yaml":  "resources: [a.yaml]",
		"vars/a.yaml": secret + "data: {a: '${A}'}\n---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n" +
			"spec: {replicas: '${N}', template: {spec: {containers: [{name: a, args: ['${A}'], imag: b}]}}}\n",
		"tazuna.yaml": "spec:\n  manifests:\n",
	}
	for _, name := range []string{"sops", "chart", "oci", "vars"} {
		files["tazuna.yaml"] += "    - {name: " + name + ", type: kustomize, path: " + name + ", kustomize: {defaultNamespace: a}}\n"
	}
	project(t, files)
	got := execute(t, "check")
	if strings.Count(got.stdout, "tazuna.yaml:") != 1 || !strings.Contains(got.stdout, "imag") || strings.Contains(got.stdout, "replicas") {
		t.Errorf("want only the misspelled field: %+v", got)
	}
}
