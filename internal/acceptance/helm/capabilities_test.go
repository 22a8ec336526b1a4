package helm_test

import (
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func gated() string {
	return `{{- if .Capabilities.APIVersions.Has "NS_.example.org/v1/Widget" }}` + "\n" + scenario.Widget("gated", "{colour: red}") + "\n{{- end }}"
}

const gatedKey = "Widget.NS_.example.org/NS_/gated"

func exists(c *scenario.Case) bool {
	return c.Kubectl("-n", "NS_", "get", "widgets.NS_.example.org", "-o", "name") != ""
}

func TestInstallAndRevisionCauseNoDiffByThemselves(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, `{apiVersion: v1, kind: ConfigMap, metadata: {name: release}, data: {is: "{{ .Release.Revision }} {{ .Release.IsInstall }}"}}`)
	c.Converge()
	wantData(c, "release", "is", "1 true")
	c.Write("values.yaml", "value: two\n")
	c.Plan()
	c.Converge(scenario.PlanFile)
	wantData(c, "release", "is", "2 false")
}

func TestANewChartVersionIsAnUpgradeOnlyIfItChangesAnObject(t *testing.T) {
	t.Parallel()
	const showsRevision = `{is: "{{ .Release.Revision }}"}`
	for name, test := range map[string]struct {
		label, data string
		upgraded    bool
	}{
		"the version is in a label": {"{{ .Chart.Name }}-{{ .Chart.Version }}", showsRevision, true},
		"the version is nowhere":    {"web", showsRevision, false},
		"the label is fixed text":   {"web-1.0.0", showsRevision, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			release(c, hook("upgrade", "pre-upgrade"),
				`{apiVersion: v1, kind: ConfigMap, metadata: {name: release, labels: {helm.sh/chart: "`+test.label+`"}}, data: `+test.data+`}`)
			c.Apply()
			c.Edit("chart/Chart.yaml", "1.0.0", "1.1.0")
			c.Plan()
			c.Apply(scenario.PlanFile)
			if test.upgraded {
				wantHooks(c, "upgrade")
				wantData(c, "release", "is", "2")
			} else {
				wantHooks(c)
				wantData(c, "release", "is", "1")
			}
			c.PlanEmpty()
		})
	}
}

func TestAChartSeesTheCRDOfAnEarlierManifest(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, gated())
	c.Kustomization("crds", scenario.WidgetCRD(""))
	c.Manifests("crds", appManifest)
	c.Plan().Saying(gatedKey)
	c.Converge(scenario.PlanFile)
	if !exists(c) {
		t.Error("the gated resource was not created")
	}
}

func otherStackWithCRD(c *scenario.Case) {
	c.Kustomization("crds", scenario.WidgetCRD(""))
	c.Write("crds.yaml", "spec: {manifests: [{name: crds, type: kustomize, path: crds}]}\n")
	c.Write("crds.tf", "resource \"tazuna_stack\" \"crds\" {\nname = \"NS_-crds\"\npath = \"crds.yaml\"\nstate_namespace = \"NS_-state\"\n}\n")
	c.Stack("depends_on = [tazuna_stack.crds]")
}

func TestANewStackSeesTheCRDOfAStackThatItDependsOn(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, gated(), hook("install", "post-install"))
	otherStackWithCRD(c)
	c.Plan().Saying("NS_.example.org/v1/Widget")
	c.Converge(scenario.PlanFile)
	if !exists(c) {
		t.Error("the gated resource was not created")
	}
}

func TestAnExistingStackPlansNextForTheCRDOfAnother(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, gated())
	c.Converge()
	otherStackWithCRD(c)
	c.Write("values.yaml", "value: two\n")
	c.Plan()
	c.Apply(scenario.PlanFile)
	wantData(c, "settings", "value", "two")
	c.Plan().Saying(gatedKey)
	c.Converge(scenario.PlanFile)
	if !exists(c) {
		t.Error("the gated resource was not created")
	}
}

func TestCapabilitiesGiveAPreviewBeforeTheClusterIsKnown(t *testing.T) {
	c := scenario.New(t)
	release(c, drawnSecret, hook("install", "post-install"), `apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data: {is: "{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "mesh.example.org/v1" }}"}`)
	c.Write("cluster.tf", fmt.Sprintf("resource \"terraform_data\" \"cluster\" {\ninput = %q\n}\n", c.Proxy.Kubeconfig()))
	c.Provider("config_content = terraform_data.cluster.output")
	c.Plan().Saying("set kube_version and api_versions for a preview").NotSaying("ConfigMap/NS_/seen")

	c.Stack(`kube_version = "1.31.2"`, `api_versions = ["mesh.example.org/v1"]`)
	c.Plan().Saying("v1.31.2 true", "(sensitive #1)")
	if requests := c.Proxy.Requests(); len(requests) > 0 {
		t.Errorf("the preview asked the cluster: %v", requests)
	}
	c.Apply(scenario.PlanFile)
	wantHooks(c, "install")
	wantData(c, "seen", "is", "v1.31.2 true")
	c.PlanEmpty()
}
