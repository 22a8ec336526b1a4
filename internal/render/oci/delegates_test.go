package oci_test

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/helmfile"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/kustomize"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/oci"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const (
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\n"
	chartYAML = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	release   = "releases:\n  - name: app\n    chart: ./chart\n"
)

type noCluster struct{}

func (noCluster) Capabilities(context.Context) (render.Capabilities, error) {
	return render.Capabilities{Offline: true}, nil
}

func (noCluster) Lookup(context.Context, string, string, string, string) (object.Object, error) {
	return nil, nil
}

func renderArtifact(t *testing.T, cacheDir, reference, target string, delegate spec.Delegate) (*render.Result, error) {
	t.Helper()
	cache := render.NewCache(cacheDir)
	client := oci.NewClient(oci.Options{Cache: cache})
	renderer := oci.NewRenderer(client, kustomize.New(nil, &chart.Loader{OCI: client}), helmfile.New(&chart.Loader{OCI: client}, &secret.OnePassword{}))
	return renderer.Render(t.Context(), render.Request{
		Config: &spec.Config{Dir: t.TempDir()}, Secrets: &secret.Tracker{}, Cluster: noCluster{},
		Manifest: spec.Manifest{Name: "app", Type: spec.TypeORAS, ORAS: &spec.ORAS{Reference: reference, PlainHTTP: true, Target: target, Delegate: delegate}},
	})
}

func TestBothDelegatesRenderTheSameInEveryRun(t *testing.T) {
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	digest := registry.PushFiles(t, "app:v1", map[string]string{
		"base/kustomization.yaml": "resources: [map.yaml]", "base/map.yaml": configMap + "data: {from: artifact}", "prod/kustomization.yaml": "resources: [../base]",
		"helm/helmfile.yaml": release, "helm/extra.yaml": "from: artifact", "helm/chart/Chart.yaml": chartYAML,
		"helm/chart/values.yaml": "from: default", "helm/chart/templates/map.yaml": configMap + "data: {from: {{ .Values.from }}}",
	})
	for target, delegate := range map[string]spec.Delegate{
		"prod": {Type: spec.TypeKustomize, Kustomize: &spec.Kustomize{DefaultNamespace: "shop"}},
		"helm": {Type: spec.TypeHelmfile, Helmfile: &spec.Helmfile{DefaultNamespace: "shop", ExtraValueFiles: []string{"extra.yaml"}}},
	} {
		cacheDir := t.TempDir()
		first, err := renderArtifact(t, cacheDir, registry.Host+"/app:v1", target, delegate)
		if err != nil {
			t.Fatal(err)
		}
		cached, _ := filepath.Glob(filepath.Join(cacheDir, "*", "*"))
		item := first.Groups[0].Items[0]
		if item.Object.Text("data", "from") != "artifact" || first.DefaultNamespace != "shop" || first.Sources[""] != digest || strings.Contains(item.Source, "tazuna-artifact") {
			t.Errorf("%s: %+v", target, first)
		}
		second, err := renderArtifact(t, cacheDir, registry.Host+"/app:v1", target, delegate)
		if err != nil || !reflect.DeepEqual(first.Sources, second.Sources) || !reflect.DeepEqual(first.Groups[0].Items, second.Groups[0].Items) {
			t.Errorf("%s, again: %+v, %v", target, second, err)
		}
		if again, _ := filepath.Glob(filepath.Join(cacheDir, "*", "*")); len(again) != len(cached) {
			t.Errorf("%s: the cache grew from %d to %d files", target, len(cached), len(again))
		}
	}
}

func TestAnArtifactCannotReadTheRunner(t *testing.T) {
	registry, outside := fixture.NewRegistry(t, fixture.RegistryOptions{}), t.TempDir()
	testenv.WriteFiles(t, outside, map[string]string{
		"values.yaml": "from: CANARY", "base/kustomization.yaml": "resources: [map.yaml]", "base/map.yaml": configMap + "data: {a: CANARY}",
		"chart/Chart.yaml": chartYAML, "chart/templates/map.yaml": configMap + "data: {a: CANARY}", "helmfile.yaml": release,
	})
	t.Setenv("TMPDIR", outside)
	t.Setenv("PRIVATE", "CANARY")
	const refusal = "outside the artifact"
	for _, c := range []struct{ file, text, reason string }{
		{"kustomization.yaml", "resources: [../base]", refusal},
		{"kustomization.yaml", "configMapGenerator: [{name: a, files: [" + outside + "/values.yaml]}]", refusal},
		{"helmfile.yaml", release + "    values: [../values.yaml]", refusal},
		{"helmfile.yaml", release + "    values: ['" + outside + "/*.yaml']", refusal},
		{"helmfile.yaml", release + `    values: [{from: {{ readFile "../values.yaml" | quote }}}]`, refusal},
		{"helmfile.yaml", release + `    values: [{from: {{ requiredEnv "PRIVATE" }}}]`, "PRIVATE"},
		{"helmfile.yaml", "releases: [{name: app, chart: ../chart}]", refusal},
		{"helmfile.yaml", "helmfiles: [../helmfile.yaml]", refusal},
		{"helmfile.yaml", "bases: [../helmfile.yaml]", refusal},
		{"chart/templates/map.yaml", configMap + `data: {a: {{ env "PRIVATE" }}}`, "env"},
		{"chart/Chart.yaml", chartYAML + "dependencies: [{name: app, version: 1.0.0, repository: 'file://../../chart'}]", refusal},
	} {
		files := map[string]string{"helmfile.yaml": release, "chart/Chart.yaml": chartYAML, "chart/templates/map.yaml": configMap}
		files[c.file] = c.text
		registry.PushFiles(t, "app:v1", files)
		delegate := spec.Delegate{Type: spec.TypeHelmfile}
		if c.file == "kustomization.yaml" {
			delegate.Type = spec.TypeKustomize
		}
		_, err := renderArtifact(t, "", registry.Host+"/app:v1", "", delegate)
		if err == nil || !strings.Contains(err.Error(), c.reason) || strings.Contains(err.Error(), "CANARY") || strings.Contains(err.Error(), "tazuna-artifact") {
			t.Errorf("%s: %v", c.text, err)
		}
		t.Log(err)
	}
}

func TestAnArtifactOfPlainManifestsRenders(t *testing.T) {
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	named := func(name string) string { return strings.Replace(configMap, "app", name, 1) }
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"config.json": "{}", "files/a.yaml": named("a") + "---\n" + named("b"), "files/README.md": "Not a manifest.",
		"files/deep/er/c d.yml": named("c"), "files/deep/empty.yaml": "# Nothing yet.\n",
		"files/built/kustomization.yml": "namePrefix: built-\nresources: [d.yaml]", "files/built/d.yaml": named("d"), "files/built/unlisted.yaml": named("e"),
	})
	files := filepath.Join(dir, "files")
	registry.Push(t, "app:flux", files, "--config", "../config.json:application/vnd.cncf.flux.config.v1+json", "--disable-path-validation", ".")
	registry.Push(t, "app:oras", files, ".")
	for reference, want := range map[[2]string]string{
		{"flux", ""}: "a b built-d c", {"flux", "deep"}: "c", {"flux", "built"}: "built-d", {"oras", "deep"}: "c",
		// Outside Flux, a kustomization further down more likely means that the target is missing.
		{"oras", ""}: "",
	} {
		result, err := renderArtifact(t, "", registry.Host+"/app:"+reference[0], reference[1], spec.Delegate{Type: spec.TypeKustomize})
		if (err != nil) != (want == "") {
			t.Errorf("%s: %v", reference, err)
		}
		if err != nil {
			continue
		}
		var names []string
		for _, item := range result.Groups[0].Items {
			names = append(names, item.Object.Name())
		}
		if slices.Sort(names); strings.Join(names, " ") != want {
			t.Errorf("%s: got %q, want %q", reference, names, want)
		}
	}
}
