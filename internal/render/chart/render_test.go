package chart

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

func TestHooksComeLastInHelmsOrder(t *testing.T) {
	hook := func(name, annotations string) string {
		return manifest("Job", name, "  annotations: {"+annotations+"}")
	}
	c := newChart(t, files{"templates/a.yaml": hook("late", `helm.sh/hook: "post-install, Post-Upgrade,test", helm.sh/hook-weight: "10"`) +
		hook("b", `helm.sh/hook: pre-delete, helm.sh/hook-delete-policy: "hook-succeeded,hook-failed"`) + hook("a", "helm.sh/hook: pre-install") +
		hook("early", "helm.sh/hook: pre-install, helm.sh/hook-weight: -5") + hook("test", "helm.sh/hook: test") + hook("back", "helm.sh/hook: pre-rollback") +
		hook("old", "helm.sh/hook: crd-install") + manifest("Widget", "plain", "") +
		"---\nkind: Job\nmetadata: {generateName: z-, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed}}"})
	out := mustRender(t, c, Input{})
	generated := out.Items[5]
	if diff := cmp.Diff([]string{"plain", "early", "a", "b", "back", generated.Object.Name(), "late"}, itemNames(out)) +
		cmp.Diff(itemNames(out), itemNames(mustRender(t, c, Input{}))) +
		cmp.Diff(&render.Hook{Phases: []render.Phase{render.PostInstall, render.PostUpgrade}, DeleteBefore: true}, item(t, out, "Job", "late").Hook) +
		cmp.Diff(&render.Hook{Phases: []render.Phase{render.PreDelete}, DeleteOnSuccess: true, DeleteOnFailure: true}, item(t, out, "Job", "b").Hook); diff != "" {
		t.Error(diff)
	}
	if len(generated.Object.Name()) != len("z-12345") || !generated.Hook.DeleteBefore || len(out.Warnings) != 1 {
		t.Errorf("generated name %q, warnings %q", generated.Object.Name(), out.Warnings)
	}
}

func TestBadChartsGetAnErrorThatSaysWhere(t *testing.T) {
	template := func(text string) files { return files{"templates/a.yaml": text} }
	for name, c := range map[string]struct {
		content files
		want    []string
	}{
		"required":        {template("\n{{ required `give a host` .Values.host }}"), []string{"app/templates/a.yaml:2", "give a host"}},
		"notes":           {files{"templates/NOTES.txt": "{{ fail `checked` }}"}, []string{"checked"}},
		"environment":     {template("{{ env `HOME` }}"), []string{`function "env" not defined`}},
		"nil":             {template("{{ .Values.a.b }}"), []string{"a.yaml:1", "nil pointer"}},
		"yaml":            {template("a: [1"), []string{"app/templates/a.yaml", "valid YAML"}},
		"library":         {files{"Chart.yaml": chartYAML("lib", "1.0.0") + "type: library"}, []string{"library"}},
		"kubeVersion":     {files{"Chart.yaml": chartYAML("app", "1.0.0") + "kubeVersion: <1.20.0"}, []string{"<1.20.0", "1.34.0"}},
		"subchart":        {files{"Chart.yaml": chartYAML("app", "1.0.0") + "dependencies: [{name: db, version: 1.0.0}]"}, []string{"subchart db"}},
		"schema":          {files{"values.yaml": "a: {count: x}", "values.schema.json": `{"properties": {"a": {"$ref": "a.json"}}}`, "a.json": `{"properties": {"count": {"type": "integer"}}}`}, []string{"/a/count", "integer"}},
		"schema file":     {files{"values.schema.json": `{"$ref": "file:///elsewhere/schema.json"}`}, []string{"no such file"}},
		"include loop":    {template(`{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}`), []string{"limit of 1000"}},
		"template loop":   {template(`{{ define "x" }}{{ template "x" . }}{{ end }}{{ template "x" . }}`), []string{"limit of 1000"}},
		"tpl loop":        {files{"values.yaml": `x: "{{ tpl .Values.x . }}"`, "templates/a.yaml": "{{ tpl .Values.x . }}"}, []string{"limit of 1000"}},
		"silent loop":     {template(`{{ range 99999999999 }}{{ end }}`), []string{"limit", "steps"}},
		"long list":       {template(`{{ until 99999999999 }}`), []string{"limit", "items"}},
		"long text":       {template(`{{ repeat 99999999999 "x" }}`), []string{"limit of 64 MiB"}},
		"doubling":        {template(`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`), []string{"limit of 64 MiB"}},
		"circular value":  {template(`{{ $d := dict }}{{ $_ := set $d "a" $d }}{{ $d }}`), []string{"holds itself"}},
		"shared value":    {template(`{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ toJson $l }}`), []string{"a value in the template is over the limit"}},
		"too many values": {template(`{{ range 9999 }}{{ randAlpha 1 }}{{ end }}`), []string{"limit of 2000"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tryRender(t, newChart(t, c.content), Input{})
			if wantError(t, err, c.want...); len(err.Error()) > 1000 {
				t.Errorf("the error is %d bytes long", len(err.Error()))
			}
		})
	}
}

func TestRenderStopsWhenCancelled(t *testing.T) {
	c := newChart(t, files{"templates/a.yaml": `{{ range 99999999999 }}{{ end }}`})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Render(ctx, c, Input{Name: "rel"}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestWarningsNameTheLikelyMistake(t *testing.T) {
	c := newChart(t, files{
		"values.yaml":      "{replicas: 1, image: {tag: a}, labels: {team: a}}",
		"templates/a.yaml": manifest("Pod", "p", "spec: {{ list .Values.replicas .Values.image.tag .Values.image.tags .Values.labels | toJson }}"),
	})
	for values, want := range map[string]string{
		"replica: 3": `"replica"; did you mean "replicas"`, "replicaCount: 3": `mean "replicas"`, "image: {Tag: b}": `mean "image.tag"`,
		"image: {tags: b}": "", "labels: {teams: b}": "", "unrelated: 1": "",
	} {
		got := strings.Join(mustRender(t, c, Input{Values: yamlValues(t, values)}).Warnings, "")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
	out := mustRender(t, newChart(t, files{"templates/a.yaml": manifest("Pod", "p", "a: 1\na: 2")}), Input{})
	if out.Items[0].Object.Int("a") != 2 || len(out.Warnings) != 1 {
		t.Errorf("a repeated key gave %v and %q", out.Items[0].Object, out.Warnings)
	}
}

func crd(group string) string {
	return manifest("CustomResourceDefinition", "widgets."+group, "spec: {group: "+group+", names: {kind: Widget}, versions: [{name: v1, served: true}]}")
}

func TestAbsentAPIUnsettlesOnlyWhereItMatters(t *testing.T) {
	gated := func(condition string) string {
		return "{{ if " + condition + " }}\n" + manifest("Widget", "w", "") + "{{ end }}"
	}
	has := func(api string) string { return `.Capabilities.APIVersions.Has "` + api + `"` }
	for name, c := range map[string]struct {
		content   files
		unsettled bool
		objects   int
	}{
		"gated":        {files{"templates/a.yaml": "{{ if " + has("a.io/v1") + " }}{{ end }}" + gated(has("x.io/v1"))}, true, 0},
		"piped":        {files{"templates/a.yaml": gated(`"x.io/v1/Widget" | $.Capabilities.APIVersions.Has`)}, true, 0},
		"has":          {files{"templates/a.yaml": gated(`has "x.io/v1" .Capabilities.APIVersions`)}, true, 0},
		"insisted on":  {files{"templates/a.yaml": "{{ if not (" + has("x.io/v1") + ") }}{{ fail `no` }}{{ end }}" + gated("true")}, true, 1},
		"no effect":    {files{"templates/a.yaml": gated("and (" + has("x.io/v1") + ") false")}, false, 0},
		"built in":     {files{"templates/a.yaml": gated(has("policy/v1beta1")) + gated(has("route.openshift.io/v1"))}, false, 0},
		"own crds":     {files{"templates/a.yaml": gated(has("x.io/v1/Widget")), "crds/c.yaml": crd("x.io")}, false, 2},
		"own template": {files{"templates/a.yaml": gated(has("x.io/v1")), "templates/c.yaml": crd("x.io")}, false, 2},
	} {
		out := mustRender(t, newChart(t, c.content), Input{IncludeCRDs: true, Cluster: &memoryCluster{capabilities: render.Capabilities{Provisional: true}}})
		if strings.Contains(out.Unsettled, "x.io/v1") != c.unsettled || !c.unsettled && out.Unsettled != "" || len(out.Items) != c.objects {
			t.Errorf("%s: unsettled %q with %d objects", name, out.Unsettled, len(out.Items))
		}
	}
}

func TestKubeVersionPrecedence(t *testing.T) {
	c := newChart(t, files{"templates/a.yaml": manifest("Pod", "{{ .Capabilities.KubeVersion.Version }}", "")})
	for want, input := range map[string]Input{
		"v1.34.0":       {Cluster: &memoryCluster{}},
		"v1.30.2-eks-1": {Cluster: &memoryCluster{capabilities: render.Capabilities{KubeVersion: "v1.30.2-eks-1"}}},
		"v1.29.0":       {KubeVersion: "1.29", Cluster: &memoryCluster{capabilities: render.Capabilities{KubeVersion: "1.30.0"}}},
		"v1.31.0":       {KubeVersion: "1.29", Cluster: &memoryCluster{capabilities: render.Capabilities{KubeVersion: "1.31", Pinned: true}}},
	} {
		if got := itemNames(mustRender(t, c, input)); got[0] != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPlainChartAsksTheClusterNothing(t *testing.T) {
	cluster := &memoryCluster{}
	if out := mustRender(t, newChart(t, files{"templates/a.yaml": manifest("Pod", "p", "")}), Input{Cluster: cluster}); cluster.calls > 0 || out.Generated != nil {
		t.Errorf("%d calls, memory %q", cluster.calls, out.Generated)
	}
}

func TestConcurrentRendersDoNotSeeEachOther(t *testing.T) {
	c := newChart(t, files{
		"Chart.yaml":                  chartYAML("app", "1.0.0") + "dependencies: [{name: sub, version: 1.0.0, alias: db, condition: db.enabled}]",
		"templates/a.yaml":            `{{ $_ := set .Values.db "count" (add1 .Values.db.count) }}` + "\n" + manifest("Pod", "p{{ .Values.db.count }}", ""),
		"charts/sub/Chart.yaml":       chartYAML("sub", "1.0.0"),
		"charts/sub/templates/a.yaml": manifest("Service", "db", ""),
	})
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			out, err := tryRender(t, c, Input{Values: map[string]any{"db": map[string]any{"enabled": i%2 == 0}}})
			if want := []string{"db", "p1"}[i%2:]; err != nil || !slices.Equal(itemNames(out), want) {
				t.Errorf("got %v, %v; want %v", itemNames(out), err, want)
			}
		})
	}
	group.Wait()
}

func TestSetReadsArgumentsAsHelmDoes(t *testing.T) {
	values := map[string]any{}
	if err := errors.Join(Set(values, "a.b[0]=1,c=true"), SetString(values, "d=1"), SetLiteral(values, "a.e", "{x,y}")); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]any{"a": map[string]any{"b": []any{int64(1)}, "e": "{x,y}"}, "c": true, "d": "1"}, values); diff != "" {
		t.Error(diff)
	}
}

func FuzzTemplateOutput(f *testing.F) {
	f.Add(manifest("Job", "j", "  annotations: {helm.sh/hook: pre-install}") + crd("x.io"))
	f.Fuzz(func(t *testing.T, text string) {
		entries, _, _ := decodeTemplate("t", text, converter{})
		for _, e := range installOrder(entries) {
			if e.Hook != nil && len(e.Hook.Phases) == 0 {
				t.Error("a hook that never runs was kept")
			}
		}
	})
}
