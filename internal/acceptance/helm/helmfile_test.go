package helm_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// valueChart writes a chart whose ConfigMap, named as its release, shows the value "value".
func valueChart(c *scenario.Case) {
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	c.Write("chart/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {value: {{ quote .Values.value }} }}")
}

func TestAHelmfileTakesEnvAndSkipsHooksOnlyAsTheStackSays(t *testing.T) {
	c := scenario.New(t)
	c.TF.Env = append(c.TF.Env, "REGION=of-the-runner", "ZONE=of-the-runner")
	valueChart(c)
	c.Write("helmfile.yaml", `hooks: [{name: prepare, events: [prepare], command: ./prepare.sh}]
releases: [{name: web, namespace: NS_, chart: ./chart, values: [{value: '{{ requiredEnv "REGION" }}-{{ env "ZONE" | default "a" }}'}]}]`)
	c.Manifests("{name: app, type: helmfile, path: helmfile.yaml}")
	c.Stack()
	c.PlanFails().Saying(`helmfile_hooks = "skip"`, "env = { REGION = ... }")

	const arguments = "env = { REGION = \"eu\", ZONE = null }\nhelmfile_hooks = \"skip\"\n"
	c.Stack(arguments)
	c.Write("build.tf", "data \"tazuna_build\" \"b\" {\npath = \"tazuna.yaml\"\n"+arguments+"}\n"+
		`output "built" { value = jsondecode(data.tazuna_build.b.objects.app["ConfigMap/NS_/web"]).data.value }`)
	c.Converge().Saying("the hook prepare is skipped", "ZONE is set on this machine", `built = "eu-a"`).NotSaying("of-the-runner")
	wantData(c, "web", "value", "eu-a")
}

func TestAnUnknownVariableHidesOnlyTheHelmfileThatReadsIt(t *testing.T) {
	c := scenario.New(t)
	valueChart(c)
	c.Write("reads.yaml", `releases: [{name: reads, namespace: NS_, chart: ./chart, values: [{value: {{ requiredEnv "LATE" }} }]}]`)
	c.Write("other.yaml", `releases: [{name: other, namespace: NS_, chart: ./chart, values: [{value: {{ env "EARLY" }} }]}]`)
	c.Manifests("{name: other, type: helmfile, path: other.yaml}", "{name: reads, type: helmfile, path: reads.yaml, dependsOn: [other]}")
	c.Write("late.tf", `resource "terraform_data" "late" { input = "second" }`)
	c.Stack(`env = { EARLY = "first", LATE = terraform_data.late.output }`)
	c.Plan().Saying("ConfigMap/NS_/other", "an environment variable that is not known yet").NotSaying("ConfigMap/NS_/reads")
	c.Converge()
	wantData(c, "other", "value", "first")
	wantData(c, "reads", "value", "second")
}

func TestTheTimeInAnObjectsNameIsTakenOnce(t *testing.T) {
	c := scenario.New(t)
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	c.Write("chart/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: migrate-{{ .Values.suffix }} }}")
	c.Write("helmfile.yaml", `releases: [{name: web, namespace: NS_, chart: ./chart, values: [{suffix: "{{ (now).UnixNano }}"}]}]`)
	c.Manifests("{name: app, type: helmfile, path: helmfile.yaml}")
	c.Stack()
	c.Converge()
	if names := c.Kubectl("-n", "NS_", "get", "configmaps", "-o", "name"); strings.Count(names, "/migrate-1") != 1 {
		t.Errorf("want one object named for the time, got:\n%s", names)
	}
}

func TestKubeContextKeepsAHelmfileOffOtherClusters(t *testing.T) {
	c := scenario.New(t)
	c.Write("kubeconfig", c.Proxy.Kubeconfig("staging", "production"))
	valueChart(c)
	c.Write("helmfile.yaml", "environments: {default: {kubeContext: production}}\n---\n"+
		"releases: [{name: web, namespace: NS_, chart: ./chart, values: [{value: live}]}]")
	c.Manifests("{name: app, type: helmfile, path: helmfile.yaml}")
	const refusal = `helmfile.yaml:1: kubeContext is "production", but the stack's context is "staging"`
	c.Stack(`context = "staging"`)
	c.PlanFails().Saying(refusal)

	// A context that the plan cannot know is checked by the apply.
	c.Write("late.tf", `resource "terraform_data" "late" { input = "staging" }`)
	c.Stack("context = terraform_data.late.output")
	c.ApplyFails().Saying(refusal)
	c.Absent("Namespace/NS_")

	c.Stack(`context = "production"`)
	c.Converge()
	wantData(c, "web", "value", "live")
}
