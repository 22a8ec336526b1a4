package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMistakesInTheFileComeInOneRunWithTheirLines(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Kustomization("app", scenario.Namespace)
	c.Write("tazuna.yaml", `spec:
  context_match: [sandbox]
  manifests:
    - {name: one, type: kustomize, path: app, dependOn: [two]}
    - {name: two, type: kustomize, path: app, dependsOn: [three]}
    - {name: three, type: kustomize, path: app, dependsOn: [two]}
    - {name: four, type: kustomise, path: app}
  tests:
    - `+waitUntil("object.spec.replicas ==", "")+"\n")
	failure := c.ApplyFails()
	_, failure.Output, _ = strings.Cut(failure.Output, "Error:")
	failure.Saying("tazuna.yaml:2", "context_matches", "tazuna.yaml:4", "dependsOn", "two -> three -> two", "tazuna.yaml:7", "kustomise",
		"tazuna.yaml:9", "does not compile")
	wroteNothing(c)

	c.App()
	c.Edit("tazuna.yaml", "spec:\n", "spec:\n  enviroments: {}\n")
	c.Stack("strict = false")
	c.Plan().Saying("Warning", "tazuna.yaml:2", "environments")

	c.Edit("tazuna.yaml", "enviroments: {}", "environments: {staging: {}, production: {}}")
	c.Stack(`environment = "qa"`)
	c.PlanFails().Saying(`"qa"`, "production", "staging")
}

func TestWrongNamesInHCLGetTheNearestOne(t *testing.T) {
	c := scenario.New(t)
	c.Manifests(entry("shop", "tags: [frontend]"), "{name: chart, type: helmfile, path: chart}")
	c.Kustomization("shop", scenario.Namespace, scenario.Deployment("web", "web:1"))
	colourChart(c)
	c.Stack(`tags = ["fronted"]`, `vars = { chrat = { colour = "red" } }`, `triggers = { shpo = "1" }`,
		`patches = [{ manifest = "shops", target = "*", patch = "{}" }]`)
	c.PlanFails().Saying(`"fronted"`, `did you mean "frontend"`, `has no manifest "chrat"; did you mean "chart"?`,
		`"shpo"; did you mean "shop"?`, `patches[0]: tazuna.yaml has no manifest "shops"`)

	c.Stack(`vars = { chart = { colour = "red" } }`, `patches = [{ target = "Deployment.apps/NS_/wbe", patch = "{}" }]`)
	c.PlanFails().Saying(`patches[0]: the target "Deployment.apps/NS_/wbe" matches no object; did you mean "` + web + `"?`)

	c.Stack(`vars = { chart = { colour = "red", unread = 1 } }`)
	c.Plan().Saying(`vars["chart"].unread: no template reads it`).NotSaying(".colour: no template")

	c.Stack(`allow_delete = ["Ingress/NS_/web"]`, `ignore_fields = [{ target = "*", paths = ["spec.replicas"] }]`,
		`patches = [{ target = "*", patch = "patch.yaml" }]`)
	c.PlanFails().Saying(`write "Ingress.networking.k8s.io/NS_/web"`, "is not a JSON pointer", "read a file with file()")
}

func TestFaultyObjectsAreRefusedAtPlan(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Manifests("one", "two", "{name: bare, type: kustomize, path: bare}", "generated")
	c.Kustomization("one", scenario.Namespace, scenario.ConfigMap("twice", "1"))
	c.Kustomization("two", scenario.ConfigMap("twice", "2"))
	c.Kustomization("bare", scenario.ConfigMap("homeless", "1"))
	c.Kustomization("generated", strings.Replace(scenario.Job("migrate-", "job:1"), "{name:", "{generateName:", 1))
	c.PlanFails().Saying("ConfigMap/homeless has no namespace", "kustomize.defaultNamespace", "generateName", "set metadata.name",
		`ConfigMap/NS_/twice is rendered twice, differently: by manifest "one"`, `and by manifest "two"`)

	// Before their Namespace and CRD exist, the server cannot validate them in full.
	misspelled := []string{strings.Replace(scenario.Deployment("web", "web:1"), "replicas", "replica", 1), scenario.Widget("first", "{color: red}")}
	c.App(append(misspelled, scenario.WidgetCRD(""), "{apiVersion: v1, kind: Confgmap, metadata: {name: typo}}",
		"{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: dated}}")...)
	c.PlanFails().Saying(web+": .spec.replica: field not declared", widget, ".spec.color", `did you mean "ConfigMap"?`, "at v1, not at v1beta1")

	c.KubectlWith(scenario.Namespace+"\n---\n"+scenario.WidgetCRD(""), "create", "-f", "-")
	c.Kubectl("wait", "--for=condition=Established", "crd/widgets.NS_.example.org")
	c.App(append(misspelled, strings.Replace(scenario.Service("web"), "80", "80000", 1))...)
	c.PlanFails().Saying(web, "spec.replica", widget, ".spec.color", "Service/NS_/web", "must be between 1 and 65535")
}

const awkward = `---
# only a comment
---
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: script}
    data:
      run: |
        one
        ---
        two
---
apiVersion: v1
kind: ConfigMap
metadata: {name: signs}
data: {signs: "a<b & café 日本 😀 \u2028 \e[0m"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleList
items:
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: numbers}
template:
  spec:
    terminationGracePeriodSeconds: 9007199254740993
    containers: [{name: main, image: main}]
    volumes: [{name: script, configMap: {name: script, defaultMode: 0644}}]`

func TestAwkwardOutputIsStoredAsKubectlWould(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Manifests("app", "again")
	c.Kustomization("app", scenario.Namespace, awkward)
	c.Kustomization("again", scenario.Namespace, scenario.ConfigMap("other", "1"))
	if applied := c.Apply(); !roundsNumbersInJSON(c) {
		applied.Saying("9007199254740993")
	}
	wroteOnly(c, "namespaces/NS_", "configmaps/script", "configmaps/signs", "roles/reader", "podtemplates/numbers", "configmaps/other")
	touch(c, "configmap/script", "podtemplate/numbers")
	c.PlanEmpty()

	c.Kubectl("create", "namespace", "NS_-kubectl")
	c.KubectlWith(awkward, "-n", "NS_-kubectl", "create", "-f", "-")
	for _, key := range []string{"ConfigMap/NS_/script", "ConfigMap/NS_/signs", "Role.rbac.authorization.k8s.io/NS_/reader", "PodTemplate/NS_/numbers"} {
		ours, theirs := c.Get(key), c.Get(strings.Replace(key, "NS_", "NS_-kubectl", 1))
		delete(ours, "metadata")
		delete(theirs, "metadata")
		same(c, key, ours, theirs)
	}
	holds(c, "PodTemplate/NS_/numbers", "/template/spec/terminationGracePeriodSeconds", int64(9007199254740993))
}

func TestPatchesOfBothKindsReachTheCluster(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.Deployment("web", "web:1"), scenario.WidgetCRD("size: {type: integer}"), scenario.Widget("first", "{colour: red}"), scenario.ConfigMap("unwanted", "1"))
	c.Stack(`patches = [
  { target = "Deployment.apps/*", patch = yamlencode({ spec = { template = { spec = { containers = [{ name = "main", env = [{ name = "MODE", value = "fast" }] }] } } } }) },
  { manifest = "app", target = "*/web", patch = jsonencode([{ op = "replace", path = "/spec/replicas", value = 2 }]) },
  { target = "Widget*", patch = "spec: {size: 3}" },
  { target = "ConfigMap/NS_/unwanted", patch = "$patch: delete" },
]`)
	c.Converge()
	holds(c, web, imageOfMain, "web:1")
	holds(c, web, "/spec/template/spec/containers/0/env/0/value", "fast")
	holds(c, web, "/spec/replicas", int64(2))
	holds(c, widget, "/spec", map[string]any{"colour": "red", "size": int64(3)})
	c.Absent("ConfigMap/NS_/unwanted")

	c.Edit("main.tf", `"/spec/replicas"`, `"/spec/absent/field"`)
	c.PlanFails().Saying(web + ": patches[1] does not apply")
}

func TestAPatchCanMendOrRemoveWhatCouldNotBeApplied(t *testing.T) {
	c := scenario.New(t)
	c.Manifests("app", "{name: chart, type: helmfile, path: chart}")
	c.Kustomization("app", scenario.Namespace, "{apiVersion: absent.example.org/v1, kind: Monitor, metadata: {name: web}}")
	colourChart(c)
	c.Edit("chart/paint/templates/paint.yaml", "name: paint", "generateName: paint-")
	c.Stack(`vars = { chart = { colour = "red" } }`, `patches = [
  { target = "Monitor.absent.example.org/*", patch = "$patch: delete" },
  { target = "ConfigMap/NS_/*", patch = jsonencode([{ op = "move", from = "/metadata/generateName", path = "/data/was" }, { op = "add", path = "/metadata/name", value = "named" }]) },
]`)
	c.Converge().NotSaying("cannot be shown until apply")
	holds(c, "ConfigMap/NS_/named", "/data/colour", "red")
}

func TestInputPastALimitIsRefusedByName(t *testing.T) {
	c := scenario.New(t)
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	c.Stack()
	c.App("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bomb}\n" + bomb)
	c.PlanFails().Saying("objects.yaml: YAML aliases expand past the limit of")
	c.Write("tazuna.yaml", "{{ range 1000000 }}{{ range 1000000 }}# more\n{{ end }}{{ end }}")
	c.PlanFails().Saying("tazuna.yaml", "limit of")
}

func TestStacksThatArePlannedAtOnceRenderAsTheyDoAlone(t *testing.T) {
	c := scenario.New(t)
	const stacks, custom = 20, 7
	for i := range stacks {
		dir := fmt.Sprint("stack", i)
		c.Write(dir+"/tazuna.yaml", fmt.Sprintf("spec: {manifests: [{name: %s, type: kustomize, path: ., kustomize: {defaultNamespace: default}}]}", dir))
		c.Write(dir+"/web.yaml", scenario.Deployment("NS_-"+dir, "web:1"))
		c.Write(dir+"/patch.yaml", strings.Replace(scenario.Deployment("NS_-"+dir, "side:1"), "name: main", "name: side", 1))
		c.Write(dir+"/kustomization.yaml", "resources: [web.yaml]\npatches: [{path: patch.yaml}]\n")
		if i == custom {
			// With this schema in place of the built-in one, containers do not merge.
			c.Write(dir+"/schema.json", `{"definitions": {}}`)
			c.Edit(dir+"/kustomization.yaml", "resources:", "openapi: {path: schema.json}\nresources:")
		}
	}
	c.Write("main.tf", fmt.Sprintf(`resource "tazuna_stack" "s" {
count = %d
name = "NS_-${count.index}"
path = "stack${count.index}"
}
output "containers" {
value = join("", [for s in tazuna_stack.s : length(jsondecode(one(values(one(values(s.objects))))).spec.template.spec.containers)])
}`, stacks))
	c.Plan("-parallelism=20").Saying(`containers = "` + strings.Repeat("2", custom) + "1" + strings.Repeat("2", stacks-custom-1) + `"`)
}
