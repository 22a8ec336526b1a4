package kustomize

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

type emptyCluster struct{}

func (emptyCluster) Capabilities(context.Context) (render.Capabilities, error) {
	return render.Capabilities{KubeVersion: "v1.34.0", Offline: true}, nil
}

func (emptyCluster) Lookup(context.Context, string, string, string, string) (object.Object, error) {
	return nil, nil
}

// withChart adds the chart app under dir/charts. Its ConfigMap shows what it was given.
func withChart(dir string, files tree) tree {
	for name, text := range (tree{
		"Chart.yaml":  "{apiVersion: v2, name: app, version: 1.2.3}",
		"values.yaml": "color: red\nlist: [1, 2]\nnested: {a: 1, b: 2}\n",
		"crds/w.yaml": strings.Replace(crd, "spec:\n", "spec:\n  group: example.com\n  names: {kind: Widget}\n", 1),
		"templates/all.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
data:
  values: {{ omit .Values "token" | toJson | quote }}
  text: "\n  indented\n\ttab"
  word: "yes"
  batch: {{ .Capabilities.APIVersions.Has "extra/v1" | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations: {helm.sh/hook: pre-install}
spec:
  template:
    spec:
      containers: [{name: a, image: "app:1", args: [{{ .Values.token | default "none" | sha256sum | quote }}]}]
{{- if .Values.generate }}
---
apiVersion: v1
kind: Pod
metadata: {name: generated}
spec: {hostname: {{ randAlpha 20 }}}
{{- end }}
`,
	}) {
		files[filepath.Join(dir, "charts/app", name)] = text
	}
	return files
}

func renderCharts(t *testing.T, request render.Request) *render.Result {
	t.Helper()
	request.Cluster = emptyCluster{}
	result, err := onlineRenderer(nil).Render(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func byKey(objects []object.Object) map[string]object.Object {
	keyed := map[string]object.Object{}
	for _, o := range objects {
		keyed[o.Key().String()] = o
	}
	return keyed
}

func expectAsEnableHelm(t *testing.T, dir string) {
	t.Helper()
	// Ours comes first, as kustomize leaves a download in the directory.
	got := objectsIn(renderCharts(t, render.Request{Path: dir}))
	want, err := binaryBuild(t, dir, "--enable-helm", "--helm-command", testenv.Tool(t, "helm"))
	if diff := cmp.Diff(byKey(want), byKey(got)); diff != "" || len(got) == 0 {
		t.Errorf("error %v (-binary +ours):\n%s", err, diff)
	}
}

func TestHelmChartsBuildAsWithTheBinary(t *testing.T) {
	const entry, inline = "helmCharts:\n- name: app\n  releaseName: web\n", "  valuesInline: {color: blue, list: [3], nested: {a: 5, c: 'no'}}\n"
	for name, files := range map[string]tree{
		"no release name": withChart("", tree{top: "helmCharts: [{name: app, skipHooks: true, includeCRDs: true, apiVersions: [extra/v1]}]"}),
		"values": withChart("", tree{
			top:      entry + inline + "  valuesFile: v.yaml\n  additionalValuesFiles: [w.yaml]\n",
			"v.yaml": "color: green\nnested: {d: on}\n", "w.yaml": "nested: {b: null, c: 7}\n",
		}),
		"valuesMerge": withChart("", tree{
			top:      entry + inline + "  valuesMerge: merge\n- name: app\n  releaseName: other\n  valuesFile: v.yaml\n  valuesMerge: replace\n" + inline,
			"v.yaml": "extra: 1\n",
		}),
		"transformed by an overlay": withChart("base", tree{
			"base/" + top: entry + listsA, "base/a.yaml": deployment,
			top: "resources: [base]\nnamespace: shop\nnamePrefix: x-\nimages: [{name: app, newTag: '2'}]\n" +
				"configMapGenerator: [{name: web, namespace: shop, behavior: merge, literals: [more=1]}]\n" +
				"patches:\n- target: {kind: Job}\n  patch: '- {op: add, path: /spec/parallelism, value: 2}'\n",
		}),
		"one base, two overlays": withChart("base", tree{
			"base/" + top: "helmCharts: [{name: app, skipHooks: true}]", top: "resources: [a, b]",
			"a/" + top: "{resources: [../base], namespace: a}", "b/" + top: "{resources: [../base], namespace: b}",
		}),
		"a component with its own chartHome": withChart("c/vendor", tree{
			top: "components: [c]\n" + listsA, "a.yaml": configMap,
			"c/" + top: "kind: Component\nhelmGlobals: {chartHome: vendor/charts}\n" + entry + "  namespace: own\nnamespace: other\n",
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectAsEnableHelm(t, write(t, files))
		})
	}
}

func TestHelmChartComesFromItsRepository(t *testing.T) {
	served := write(t, withChart("", tree{}))
	for _, arguments := range [][]string{{"package", "charts/app"}, {"repo", "index", "."}} {
		cmd := exec.Command(testenv.Tool(t, "helm"), arguments...)
		cmd.Dir, cmd.Env = served, []string{"HOME=" + t.TempDir()}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	dir := write(t, tree{top: "helmCharts: [{name: app, version: 1.2.3, releaseName: web, repo: '" + server.URL + "'}]"})

	sourcesOnly, err := onlineRenderer(nil).Render(t.Context(), render.Request{Path: dir})
	if err != nil || !strings.HasPrefix(sourcesOnly.Sources["web"], "app 1.2.3 sha256:") || len(itemsIn(sourcesOnly)) > 0 {
		t.Fatalf("with no cluster: %+v, %v", sourcesOnly, err)
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Fatalf("the source directory holds %v; error %v", entries, err)
	}
	expectAsEnableHelm(t, dir)
}

func TestHelmChartIsAReleaseWithHooksMasksAndStableValues(t *testing.T) {
	dir := write(t, withChart("", tree{
		top: listsA + "namespace: shop\nnamePrefix: x-\n" +
			"helmCharts: [{name: app, releaseName: web, includeCRDs: true, valuesInline: {generate: true}, additionalValuesFiles: [s.yaml]}]\n" +
			"replacements: [{source: {kind: Pod, fieldPath: spec.hostname}, targets: [{select: {name: flags}, fieldPaths: [data.copy]}]}]\n" +
			"patches: [{target: {kind: Job}, patch: '- {op: add, path: /metadata/annotations, value: {helm.sh/hook: post-upgrade}}'}]\n",
		"a.yaml": oddValues + "---\n" + configMap + "data: {copy: none}\n",
		"s.yaml": fixture.NewSOPS(t).Use().Encrypt("s.yaml", "token: "+canary+"\n"),
	}))
	first := renderCharts(t, render.Request{Path: dir})
	var layout []string
	for _, group := range first.Groups {
		var names []string
		if group.Release != nil {
			names = append(names, fmt.Sprint(group.Release.ID))
		}
		for _, it := range group.Items {
			if names = append(names, it.Object.Kind()); it.Hook != nil {
				names = append(names, fmt.Sprint(it.Hook.Phases))
			}
		}
		layout = append(layout, strings.Join(names, " "))
	}
	wantLayout := []string{"ConfigMap", "{shop x-web} ConfigMap CustomResourceDefinition Pod Job [post-upgrade]", "Widget"}
	wantMasks := []string{"ConfigMap/data/copy", "Job/spec/template/spec/containers/0/args/0", "Pod/spec/hostname"}
	if diff := cmp.Diff(wantLayout, layout) + cmp.Diff(wantMasks, masksIn(first)); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	remembered := func(render.ReleaseID) render.ReleaseState {
		return render.ReleaseState{Revision: 1, Generated: first.Groups[1].Release.Generated}
	}
	if diff := cmp.Diff(objectsIn(first), objectsIn(renderCharts(t, render.Request{Path: dir, Release: remembered}))); diff != "" {
		t.Errorf("a second render differs:\n%s", diff)
	}
	if cmp.Equal(objectsIn(first), objectsIn(renderCharts(t, render.Request{Path: dir}))) {
		t.Error("the chart generates nothing")
	}
}

func TestChartsWithNoReleaseNameAreSeparateReleases(t *testing.T) {
	result := renderCharts(t, render.Request{Path: write(t, withChart("", tree{
		top:                      "helmCharts: [{name: app}, {name: idle}]",
		"charts/idle/Chart.yaml": "{apiVersion: v2, name: idle, version: 1.0.0}",
	}))})
	if got := slices.Sorted(maps.Keys(result.Sources)); !slices.Equal(got, []string{"app", "idle"}) {
		t.Fatal(got)
	}
}

func TestBadHelmChartsEntryGetsAClearError(t *testing.T) {
	for entry, want := range map[string]string{
		"{name: app, valuesFile: ../outside.yaml}":             "is not in or below",
		"{name: app, valuesFile: absent.yaml}":                 "there is no values file at absent.yaml",
		"{name: app, valuesFile: tab.yaml}":                    "tab.yaml: line 2: invalid YAML: the line is indented with a tab",
		"{name: app, valuesInline: {a: b}, valuesMerge: deep}": "must be override, merge or replace",
		"{name: app, nameTemplate: '{{ randAlpha 5 }}'}":       "set releaseName instead",
		"{name: app}, {name: app}, {name: app}":                "give each its own releaseName",
	} {
		dir := write(t, withChart("k", tree{"k/" + top: "helmCharts: [" + entry + "]", "outside.yaml": "a: b", "k/tab.yaml": "a:\n\tb: c\n"}))
		_, err := offlineRenderer(nil).Render(t.Context(), render.Request{Path: filepath.Join(dir, "k"), Cluster: emptyCluster{}})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestArtifactUsesOnlyItsOwnCharts(t *testing.T) {
	dir := filepath.Join(write(t, withChart("", tree{"k/" + top: "{helmGlobals: {chartHome: ../charts}, helmCharts: [{name: app}]}"})), "k")
	_, err := offlineRenderer(nil).Render(t.Context(), render.Request{Path: dir, Artifact: dir, Cluster: emptyCluster{}})
	if !errors.Is(err, render.ErrOutsideArtifact) {
		t.Fatal(err)
	}
}
