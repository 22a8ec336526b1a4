package incidents_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const crdKey = "CustomResourceDefinition.apiextensions.k8s.io/widgets.NS_.example.org"

// widgetCRD has these versions. The first is stored, and one that starts with a hyphen is not served.
func widgetCRD(versions ...string) string {
	text := `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.NS_.example.org}
spec:
  group: NS_.example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:`
	for i, version := range versions {
		name, hidden := strings.CutPrefix(version, "-")
		text += fmt.Sprintf("\n    - {name: %s, served: %t, storage: %t, "+
			"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}", name, !hidden, i == 0)
	}
	return text
}

func widget(version, colour string) string {
	return strings.Replace(scenario.Widget("w", "{colour: "+colour+"}"), "/v1", "/"+version, 1)
}

func wantServed(c *scenario.Case, want ...string) {
	c.T.Helper()
	if got := c.Get(crdKey).ServedVersions(); !slices.Equal(got, want) {
		c.T.Fatalf("the CRD serves %v, want %v", got, want)
	}
}

func TestARevertLeavesACRDAtItsStoredVersionUntilItIsMigrated(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(widgetCRD("v1"), widget("v1", "red"), scenario.ConfigMap("app", "1"))
	c.Apply()
	c.App(widgetCRD("v2", "v1"), widget("v2", "blue"), scenario.ConfigMap("app", "2"))
	c.Apply()

	c.App(widgetCRD("v2"), widget("v2", "blue"), scenario.ConfigMap("app", "3"))
	c.PlanFails().Saying("its source lacks v1", "kubectl patch crd")

	c.App(widgetCRD("v1"), widget("v1", "red"), scenario.ConfigMap("app", "1"))
	c.Apply()
	wantServed(c, "v2", "v1")
	wantValue(c, "app", "1")
	if colour := c.Get("Widget.NS_.example.org/NS_/w").Text("spec", "colour"); colour != "red" {
		t.Fatalf("the Widget is %s", colour)
	}
	warning := c.PlanEmpty().Saying(crdKey + " stays as it is: its source lacks v2")

	// The migration that the warning describes.
	c.Kubectl("patch", "crd", "widgets.NS_.example.org", "--type=json", "-p",
		`[{"op": "add", "path": "/spec/versions/0/storage", "value": false}, {"op": "add", "path": "/spec/versions/1/storage", "value": true}]`)
	c.KubectlWith(c.Kubectl("get", "widgets.NS_.example.org", "-A", "-o", "json"), "replace", "-f", "-")
	command := regexp.MustCompile("`kubectl (patch crd [^`]*)`").FindStringSubmatch(warning.Output)
	if command == nil {
		t.Fatalf("the warning has no command:\n%s", warning.Output)
	}
	c.Kubectl(strings.Fields(strings.ReplaceAll(command[1], "'", ""))...)
	c.Converge().NotSaying("stays as it is")
	wantServed(c, "v1")
}

func TestARevertGoesThroughWhenTheOldVersionIsNotServed(t *testing.T) {
	c := scenario.New(t)
	c.Stack("wait = true")
	c.App(widgetCRD("v2", "-v1"), widget("v2", "blue"), scenario.ConfigMap("app", "2"))
	c.Apply()

	c.App(widgetCRD("v1"), widget("v1", "red"), scenario.ConfigMap("app", "1"))
	c.Converge().Saying("Widget.NS_.example.org/NS_/w stays as it is: its CRD does not serve v1")
	wantValue(c, "app", "1")
	wantServed(c, "v2")
}

func TestACRDThatIsAdoptedOrAHookIsNotTakenBackEither(t *testing.T) {
	c := scenario.New(t)
	c.KubectlWith(widgetCRD("v2", "v1"), "apply", "-f", "-")
	c.Stack()
	asHook := strings.Replace(widgetCRD("v1"), "metadata: {", "metadata: {annotations: {helm.sh/hook: pre-install}, ", 1)
	release(c, "web", "createNamespace: true", asHook, scenario.ConfigMap("app", "1"))
	c.Manifests(helmfile("web"))
	c.Apply().Saying("stays as it is")
	wantServed(c, "v2", "v1")

	release(c, "web", "createNamespace: true", widgetCRD("v1"), scenario.ConfigMap("app", "1"))
	c.Converge().Saying("stays as it is")
	wantServed(c, "v2", "v1")
}
