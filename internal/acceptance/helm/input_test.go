package helm_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestEditsInsideALocalChartArePlanned(t *testing.T) {
	c := scenario.New(t)
	release(c, settings)
	c.Write("chart/crds/widget.yaml", scenario.WidgetCRD(""))
	c.Manifests("{name: app, type: helmfile, path: helmfile.yaml, helmfile: {includeCRDs: true}}")
	c.Apply()

	c.Edit("chart/templates/all.yaml", "data: {value", "data: {added: here, value")
	c.Write("chart/crds/widget.yaml", scenario.WidgetCRD("size: {type: integer}"))
	c.Plan().Saying(`+ added = "here"`, `~ "CustomResourceDefinition.apiextensions.k8s.io/widgets.NS_.example.org"`)
	c.Converge(scenario.PlanFile)
	wantData(c, "settings", "added", "here")
	if crd := c.Get("CustomResourceDefinition.apiextensions.k8s.io/widgets.NS_.example.org").JSON(); !strings.Contains(crd, `"size"`) {
		t.Errorf("the CRD is %s", crd)
	}
}

func TestWhatHelmInstallsAppliesWithAWarning(t *testing.T) {
	c := scenario.New(t)
	release(c, `{apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {key: first, key: last, replicas: "{{ .Values.replicas }}"}}`,
		scenario.Deployment("web", "web:1")+"\n          env: [{name: MODE, value: first}, {name: MODE, value: last}]")
	c.Write("chart/values.yaml", "replicas: 1\n")
	c.Write("values.yaml", "replica: 3\n")
	c.Converge().Saying("MODE", "repeats a key", "templates/all.yaml", `does not read the value "replica"; did you mean "replicas"?`)
	wantData(c, "twice", "key", "last")
	if template := podTemplate(c).JSON(); !strings.Contains(template, `"env":[{"name":"MODE","value":"last"}]`) {
		t.Errorf("the pod template is %s", template)
	}

	c.Write("chart/templates/ports.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: a, port: 80}, {name: b, port: 80}]}}")
	c.PlanFails().Saying("templates/ports.yaml", "Service/NS_/web")
}

func TestMistakesInHelmfilesAreNamedInOneRun(t *testing.T) {
	c := scenario.New(t)
	release(c, settings)
	c.Write("undefined.yaml", strings.Replace(webRelease, "values.yaml", `{value: "{{ .StateValues.absent }}"}`, 1))
	c.Write("unsupported.yaml", strings.Replace(webRelease, "values:", "postRenderer: ./edit.sh, values:", 1))
	c.Write("subchart.yaml", strings.Replace(webRelease, "./chart", "./parent", 1))
	c.Write("parent/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: lost, version: 1.0.0, repository: 'file://../lost'}]}")
	c.Write("schema.yaml", strings.Replace(webRelease, "./chart", "./typed", 1))
	c.Write("typed/Chart.yaml", "{apiVersion: v2, name: typed, version: 1.0.0}")
	c.Write("typed/values.schema.json", `{"properties": {"value": {"type": "integer"}}}`)
	var manifests []string
	for _, name := range []string{"undefined", "unsupported", "subchart", "schema"} {
		manifests = append(manifests, "{name: "+name+", type: helmfile, path: "+name+".yaml}")
	}
	c.Manifests(manifests...)
	c.PlanFails().Saying("undefined.yaml:2: {{ .StateValues.absent }} would print <no value>",
		`unsupported.yaml:2: the key "postRenderer" is not supported`, "needs the subchart lost", "got string, want integer")
}

func TestVarsAndPatchesReachCharts(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, hook("job", "pre-install"))
	c.Write("helmfile.yaml", strings.Replace(webRelease, "values.yaml",
		`{value: "{{ .StateValues.a }} {{ .StateValues.b }} {{ .StateValues.c }} {{ index .StateValues.d.sizes 1 }}"}`, 1))
	c.Write("tazuna.hint.yaml", "vars:\n  a: {type: string, default: hint}\n  b: {type: string, default: hint}\n")
	c.Manifests(`{name: app, type: helmfile, path: helmfile.yaml, helmfile: {vars: {` +
		`b: {from: static, static: file}, c: {from: static, static: file}, d: {from: env, env: NOT_SET}}}}`)
	const patches = `patches = [
{ manifest = "app", target = "ConfigMap/*/settings", patch = "data: {patched: yes please}" },
{ manifest = "app", target = "Job.batch/*", patch = jsonencode([{op = "replace", path = "/spec/template/spec/containers/0/image", value = "mirror/hook:1"}]) },
]`
	c.Write("late.tf", `resource "terraform_data" "late" { input = 10000000 }`)
	c.Stack(patches, `vars = {
"*" = { c = "all", d = { sizes = [0, 0] }, unused = true }
app = { d = { sizes = [1, terraform_data.late.output] } }
}`)
	c.Plan().Saying(`manifest "app": one of its vars is not known yet`)
	c.Apply(scenario.PlanFile)
	c.PlanEmpty().Saying(`vars["*"].unused: no template reads it`)
	wantData(c, "settings", "value", "hint file all 10000000")
	wantData(c, "settings", "patched", "yes please")
	if job := c.Get("Job.batch/NS_/hook-job").JSON(); !strings.Contains(job, "mirror/hook:1") {
		t.Errorf("the hook was not patched: %s", job)
	}

	c.Write("late.tf", `resource "terraform_data" "late" { input = 7 }`)
	c.Converge()
	wantData(c, "settings", "value", "hint file all 7")
}

func TestCreateNamespaceNeverDeletesOneThatItFound(t *testing.T) {
	c := scenario.New(t)
	release(c, settings)
	c.Write("helmfile.yaml", webRelease+"  - {name: found, namespace: NS_-found, createNamespace: true, chart: ./chart}\n")
	c.Kubectl("create", "namespace", "NS_-found")
	c.Stack(`allow_delete = ["*"]`)
	c.Converge()
	wantData(c, "settings", "value", "one")
	c.Destroy()
	c.Absent("Namespace/NS_", "ConfigMap/NS_-found/settings")
	c.Get("Namespace/NS_-found")
}
