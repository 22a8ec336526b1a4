package chart

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

var corpus = []struct{ dir, values string }{
	{"platform/cert-manager/chart", "{crds: {enabled: true}, prometheus: {servicemonitor: {enabled: true}}}"},
	{"platform/ingress-nginx/chart", "controller: {replicaCount: 2, metrics: {enabled: true}}"},
	{"platform/grafana/chart", "persistence: {enabled: true}"},
	{"cases/generated-certs/release/chart", "admissionWebhooks: {certManager: {enabled: false}, autoGenerateCert: {enabled: true, recreate: false}}"},
	{"cases/lifecycle-hooks/release/chart", "hooks: {preInstall: {job: {enabled: true}}, preRollback: {job: {enabled: true}}}"},
	{"cases/values-schema/release/chart", "{}"},
	{"cases/subcharts/release/prometheus", "prometheus-pushgateway: {enabled: false}"},
	{"cases/subcharts/release/grafana-sampling", "{}"},
}

// equalsHelm compares with `helm template`: ordinary objects in order, and hooks as a set.
// Helm renders twice, and the fields in which it then disagrees with itself are the
// generated ones. Those must be the very fields that our shadow render finds.
func equalsHelm(t *testing.T, dir, values string) Output {
	t.Helper()
	want, again := helmTemplate(t, dir, values), helmTemplate(t, dir, values)
	out := mustRender(t, mustLoad(t, &Loader{}, Ref{Path: dir}), Input{Values: yamlValues(t, values), IncludeCRDs: true})
	if len(want) != len(out.Items) || len(want) == 0 {
		t.Fatalf("Helm gives %d objects, and we %d", len(want), len(out.Items))
	}
	for i, it := range out.Items {
		if it.Hook != nil {
			i = slices.IndexFunc(want, func(o object.Object) bool { return o.Key() == it.Object.Key() })
		}
		generated := object.Differences(want[i], again[i])
		if diff := cmp.Diff(want[i].Masked(generated), it.Object.Masked(generated)); diff != "" {
			t.Errorf("%s (-helm +ours):\n%s", it.Source, diff)
		}
		var masked []object.Pointer
		if it.GeneratedShadow != nil {
			masked = object.Differences(it.Object, it.GeneratedShadow)
		}
		if diff := cmp.Diff(generated, masked); diff != "" {
			t.Errorf("the generated fields of %s (-helm +ours):\n%s", it.Source, diff)
		}
	}
	return out
}

// helmTemplate returns Helm's objects, without the hooks that are never rendered here.
func helmTemplate(t *testing.T, dir, values string) []object.Object {
	t.Helper()
	scratch := t.TempDir()
	testenv.WriteFiles(t, scratch, files{"values.yaml": values})
	text := runHelm(t, "template", "rel", dir, "-n", "ns", "--include-crds", "--kube-version", "1.34.0", "-f", filepath.Join(scratch, "values.yaml"))
	objects, _, err := object.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(objects, func(o object.Object) bool {
		hook := o.Annotation("helm.sh/hook")
		runsIn := func(event string) bool { return strings.Contains(hook, event) }
		return hook != "" && !slices.ContainsFunc([]string{"install", "upgrade", "delete", "rollback"}, runsIn)
	})
}

func TestCorpusChartsRenderAsUnderHelm(t *testing.T) {
	for _, c := range corpus {
		t.Run(c.dir, func(t *testing.T) {
			if out := equalsHelm(t, testenv.Corpus(t, c.dir), c.values); len(out.Warnings) > 0 {
				t.Errorf("false warnings: %q", out.Warnings)
			}
		})
	}
}

func TestCorpusChartsKeepObjectsAndMasksAfterInstall(t *testing.T) {
	for _, c := range corpus {
		t.Run(c.dir, func(t *testing.T) {
			loaded, input := mustLoad(t, &Loader{}, Ref{Path: testenv.Corpus(t, c.dir)}), Input{Values: yamlValues(t, c.values)}
			input.Cluster = &memoryCluster{capabilities: render.Capabilities{Offline: true, Provisional: true, APIVersions: []string{"monitoring.coreos.com/v1"}}}
			first := mustRender(t, loaded, input)
			if first.Unsettled != "" {
				t.Error(first.Unsettled)
			}
			input.Cluster, input.State = applied(first), render.ReleaseState{Generated: first.Generated, Replay: true}
			replay := mustRender(t, loaded, input)
			if diff := cmp.Diff(objectsOf(first), objectsOf(replay)) + cmp.Diff(string(first.Generated), string(replay.Generated)); diff != "" {
				t.Errorf("replay:\n%s", diff)
			}
			input.State = render.ReleaseState{Generated: first.Generated, Revision: 2}
			if diff := cmp.Diff(maskedFields(first), maskedFields(mustRender(t, loaded, input))); diff != "" {
				t.Errorf("masks after an upgrade:\n%s", diff)
			}
		})
	}
}

func TestTemplateFunctionsAndScopesEqualHelms(t *testing.T) {
	var body strings.Builder
	for i, expression := range []string{
		`toYaml .Values.tree`, `toYamlPretty .Values.tree`, `toJson .Values.tree`, `toToml .Values.tree`, `.Values.big`, `.Values.absent`,
		`fromYaml "a: [1" | toJson`, `fromYamlArray "[1, a]"`, `fromJson "{\"a\":1}"`, `fromJsonArray "{"`, `fromToml "a = 1"`,
		`.Files.Get "f/a.txt"`, `.Files.Lines "f/a.txt"`, `(.Files.Glob "f/*").AsConfig`, `(.Files.Glob "f/**").AsSecrets`, `.Files.Get "ignored.txt"`,
		`(.Files.Glob "none").AsConfig`, `.Files.GetBytes "none"`, `tpl "{{ define \"in\" }}x{{ end }}{{ include \"in\" . }}{{ tpl \"{{ include \\\"in\\\" . }}\" . }}" .`,
		`tpl "{{ .Values.absent }}|{{ .Template.Name }}" .`, `tpl "{{/* */}}" .`, `tpl "{{ define \"who\" }}tpl{{ end }}{{ template \"who\" }}" .`, `include "who" .`, `include "loops" .`,
		`.Template.BasePath`, `toJson .Release`, `.Chart.IsRoot`, `toJson .Chart.Dependencies`, `.Subcharts.one.Chart.Name`, `.Values.imported`, `.Values.gone`,
		`.Capabilities.KubeVersion`, `.Capabilities.KubeVersion.GitVersion`, `"apps/v1" | .Capabilities.APIVersions.Has`, `has "x/v1" .Capabilities.APIVersions`,
		`(deepCopy $).Capabilities.APIVersions.Has "v1"`, `getHostByName "localhost"`, `lookup "v1" "Secret" "a" "b"`, `.Values.AsMap.big`, `typeOf .Values.one`,
		`print nil 1 "a"`, `quote nil`, `cat "a" nil 2`, `concat (list 1) (list 2)`, `seq 3`, `until 2`, `join "," .Values.absent`, `include "lib.hello" .`,
	} {
		body.WriteString("  k" + strings.Repeat("x", i) + ": {{ " + expression + " | toString | toJson }}\n")
	}
	equalsHelm(t, writeChart(t, files{
		"Chart.yaml": chartYAML("app", "1.0.0") + `dependencies:
- {name: sub, version: 1.x, alias: one, import-values: [{child: out, parent: imported}]}
- {name: sub, version: 1.x, alias: two, tags: [extra]}
- {name: sub, version: 1.x, alias: three, condition: three.enabled}
- {name: lib, version: 1.0.0}`,
		"values.yaml": "{tree: {a: [1, {b: 'x<y'}]}, big: 12345678, gone: 1, global: {g: top}, three: {enabled: false}}",
		".helmignore": "ignored.txt", "ignored.txt": "no", "f/a.txt": "1\n2\n", "f/deep/b.txt": "b",
		"crds/c.yaml":         manifest("CustomResourceDefinition", "c", ""),
		"templates/NOTES.txt": "notes",
		"templates/_h.tpl": `{{ define "who" }}parent{{ end }}{{ define "loops" }}{{ range $k, $v := .Values.tree }}{{ $k }}{{ include "who" . }}{{ end }}
{{- range .Values.absent }}{{ template "who" }}{{ else }}{{ template "who" }}{{ end }}{{ range until 4 }}{{ if eq . 1 }}{{ continue }}{{ else if eq . 3 }}{{ break }}{{ end }}{{ template "who" }}{{ end }}{{ end }}`,
		"templates/a.yaml": manifest("ConfigMap", "functions", "data:\n"+body.String()) + manifest("Widget", "w", "text: |\n  last\n\n") + manifest("Namespace", "n", "a: 1\na: 2") +
			"---\napiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: listed}}]\n---\n# comment\n",
		"charts/sub/Chart.yaml": chartYAML("sub", "1.2.0"), "charts/sub/values.yaml": "out: {from: sub}",
		"charts/sub/templates/_h.tpl": `{{ define "who" }}sub{{ end }}`,
		"charts/sub/templates/s.yaml": manifest("Service", "{{ .Chart.Name }}", `v: {{ list .Values .Template.Name (include "who" .) | toJson }}`),
		"charts/lib/Chart.yaml":       chartYAML("lib", "1.0.0") + "type: library", "charts/lib/templates/_l.tpl": `{{ define "lib.hello" }}hi{{ end }}`,
		"charts/lib/templates/x.yaml": manifest("Pod", "never", ""),
	}), "{gone: null, two: {own: 1}}")
}

func BenchmarkCorpus(b *testing.B) {
	for _, c := range corpus {
		b.Run(c.dir, func(b *testing.B) {
			for b.Loop() {
				mustRender(b, mustLoad(b, &Loader{}, Ref{Path: testenv.Corpus(b, c.dir)}), Input{Values: yamlValues(b, c.values), IncludeCRDs: true})
			}
		})
	}
}
