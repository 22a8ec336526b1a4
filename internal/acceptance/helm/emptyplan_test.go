package helm_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const recalled = "no chart is rendered"

const seesEverything = `apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  found: {{ dig "data" "value" "none" (lookup "v1" "ConfigMap" "default" "outside") | quote }}
  listed: {{ len (lookup "v1" "ServiceAccount" "default" "").items | quote }}
  served: {{ .Capabilities.APIVersions.Has "NS_.example.org/v1" | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: passwords}
stringData:
  ofChart: {{ randAlphaNum 20 }}
  ofHelmfile: {{ .Values.generated }}
  ofTerraform: {{ .Values.given }}`

const twoReleases = `releases:
  - name: web
    namespace: NS_
    chart: ./chart
    values: [values.yaml, {generated: x{{ randAlphaNum 20 }}, given: {{ .Values.given }}}]
  - {name: packed, namespace: NS_, chart: ./packed-1.0.0.tgz}
`

// recallingStack has been applied and planned once, on a cluster of its own: other tests' CRDs would change what its charts see.
func recallingStack(t *testing.T) *scenario.Case {
	t.Parallel()
	c := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
	c.TF.Env = []string{"TF_LOG_PROVIDER=INFO"}
	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"cache\"\nreport_dir = \"reports\"")
	chart(c, settings, seesEverything)
	c.Write("packed/Chart.yaml", "{apiVersion: v2, name: packed, version: 1.0.0}\n")
	c.Write("packed/templates/all.yaml", scenario.ConfigMap("packed", "one"))
	helm(c, "package packed")
	c.Write("helmfile.yaml", twoReleases)
	c.Write("values.yaml", "value: one\n")
	c.Kustomization("base", scenario.Namespace, scenario.ConfigMap("plain", "one"))
	c.Manifests("base", "{name: app, type: helmfile, path: helmfile.yaml, dependsOn: [base]}")
	c.Stack(`sensitive_vars_wo = { app = { given = "first-password" } }`, `vars = { app = { unread = "x" } }`)
	c.Kubectl("create", "configmap", "outside", "--from-literal=value=one")
	c.Apply()
	c.PlanEmpty().NotSaying(recalled)
	return c
}

func TestAnEmptyPlanIsRecalledUntilAnyOfItsInputsChanges(t *testing.T) {
	c := recallingStack(t)
	edit := func(file, old, replacement string) (undo func()) {
		before := c.Read(file)
		c.Edit(file, old, replacement)
		return func() { c.Write(file, before) }
	}
	kubectl := func(do, undo string) func() {
		c.Kubectl(strings.Fields(do)...)
		return func() { c.Kubectl(strings.Fields(undo)...) }
	}
	setValue := func(target, value string) string {
		return "patch configmap " + target + ` --patch={"data":{"value":"` + value + `"}}`
	}
	for _, input := range []struct {
		name   string
		change func() (undo func())
	}{
		{"a values file", func() func() { return edit("values.yaml", "one", "two") }},
		{"a template", func() func() { return edit("chart/templates/all.yaml", "served:", "api:") }},
		{"a release's setting", func() func() { return edit("helmfile.yaml", "name: packed,", "name: packed, installed: false,") }},
		{"a kustomization", func() func() { return edit("base/objects.yaml", "one", "two") }},
		{"a write-only var", func() func() { return edit("main.tf", "first-password", "other-password") }},
		{"tazuna.yaml", func() func() { return edit("tazuna.yaml", "dependsOn:", "helmfile: {includeCRDs: true}, dependsOn:") }},
		{"an archive of the same name and version", func() func() {
			undo := edit("packed/templates/all.yaml", "one", "two")
			helm(c, "package packed")
			return func() { undo(); helm(c, "package packed") }
		}},
		{"an object that is looked up", func() func() { return kubectl(setValue("outside", "two"), setValue("outside", "one")) }},
		{"a list that is looked up", func() func() { return kubectl("create serviceaccount new", "delete serviceaccount new") }},
		{"drift", func() func() { return kubectl(setValue("plain -n NS_", "two"), setValue("plain -n NS_", "one")) }},
		{"the cluster's APIs", func() func() {
			c.KubectlWith(scenario.WidgetCRD(""), "apply", "-f", "-")
			c.Eventually("the API is served", func() bool { return strings.Contains(c.Kubectl("api-versions"), c.Name) })
			return nil
		}},
	} {
		t.Log(input.name)
		c.PlanEmpty().Saying(recalled)
		undo := input.change()
		c.Plan().NotSaying(recalled)
		if undo != nil {
			undo()
			c.PlanEmpty()
		}
	}
}

func TestARecalledPlanSaysTheSameAndADamagedOneIsMadeAgain(t *testing.T) {
	c := recallingStack(t)
	reports := func() string {
		return c.Read(c.Expand("reports/NS_-state_NS_.json")) + c.Read(c.Expand("reports/NS_-state_NS_.md"))
	}
	rendered := reports()
	c.PlanEmpty().Saying(recalled, `vars["app"].unread: no template reads it`)
	if reports() != rendered {
		t.Errorf("the recalled reports are:\n%s\nwant:\n%s", reports(), rendered)
	}

	err := filepath.WalkDir(filepath.Join(c.TF.Dir, "cache", "records"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		content[len(content)-1] ^= 1
		return os.WriteFile(path, content, 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
	c.PlanEmpty().NotSaying(recalled)
	c.PlanEmpty().Saying(recalled)
}

func TestAnEmptyPlanIsNotRecalledAfterATagHasMoved(t *testing.T) {
	c := recallingStack(t)
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	pushChart := func(value string) {
		c.Write("packed/templates/all.yaml", scenario.ConfigMap("packed", value))
		helm(c, "package packed")
		helm(c, "push packed-1.0.0.tgz oci://"+registry.Host+"/charts --plain-http")
	}
	pushArtifact := func(value string) {
		registry.PushFiles(t, "shop:1", map[string]string{
			"kustomization.yaml": "resources: [objects.yaml]", "objects.yaml": c.Expand(scenario.ConfigMap("pulled", value)),
		})
	}
	pushChart("one")
	pushArtifact("one")
	c.Edit("helmfile.yaml", "./packed-1.0.0.tgz", "'oci://"+registry.Host+"/charts/packed', version: 1.0.0")
	c.Manifests("base", "{name: app, type: helmfile, path: helmfile.yaml, dependsOn: [base]}",
		"{name: shop, type: oras, oras: {reference: '"+registry.Host+"/shop:1', plainHTTP: true, delegate: {type: kustomize, kustomize: {defaultNamespace: NS_}}}}")
	for _, push := range []func(string){pushChart, pushArtifact} {
		c.Converge()
		c.PlanEmpty().Saying(recalled)
		push("two")
		c.Plan().Saying(`"one" -> "two"`)
	}
}

// kustomize reads its files while the release renders, so no digest that is taken beforehand covers them.
func TestAPlanWithAKustomizationAsItsChartIsNotRecalled(t *testing.T) {
	c := recallingStack(t)
	c.Kustomization("overlay", scenario.ConfigMap("overlay", "one"))
	c.Write("helmfile.yaml", twoReleases+"  - {name: overlay, namespace: NS_, chart: ./overlay}\n")
	c.Converge()
	c.PlanEmpty().NotSaying(recalled)
	c.Edit("overlay/objects.yaml", "one", "two")
	c.Plan()
}
