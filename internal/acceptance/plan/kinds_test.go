package plan_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const widget = "Widget.NS_.example.org/NS_/first"

func TestACRDAndItsResourceChangeInOneApply(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.App(scenario.Widget("first", "{colour: red}"), scenario.WidgetCRD(""))
	c.Converge().NotSaying("cannot be shown until apply")
	kept := c.Pin(widget)

	c.App(scenario.Widget("first", "{colour: red, size: 3}"), scenario.WidgetCRD("size: {type: integer}"))
	c.Converge().Saying("+ size = 3")
	holds(c, widget, "/spec/size", int64(3))

	// An edit by hand shows even in a schema that is folded.
	c.Kubectl("patch", "crd/widgets.NS_.example.org", "--type=json", "-p", `[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/description","value":"by hand"}]`)
	c.Plan().Saying(`~ schema = "(folded, sha256:`)

	// And they lose the field at once.
	c.App(scenario.Widget("first", "{colour: blue}"), scenario.WidgetCRD(""))
	c.Converge()
	holds(c, widget, "/spec", map[string]any{"colour": "blue"})
	kept()
}

func TestAnEmptyFieldOfACustomResourceIsStoredAsKubectlWould(t *testing.T) {
	c := scenario.New(t)
	crd := scenario.WidgetCRD("parts: {type: array, items: {type: object, properties: {name: {type: string}}}}, limits: {type: object, properties: {size: {type: integer}}}, " +
		"values: {type: object, x-kubernetes-preserve-unknown-fields: true}")
	const empty = "{colour: null, parts: null, limits: null, values: {unset: null}}"
	stored := map[string]any{"values": map[string]any{"unset": nil}}
	c.Stack()
	c.App(crd, scenario.Widget("first", empty), scenario.Widget("second", "{colour: red, parts: [{name: a}, {name: null}], limits: {size: 1}}"))
	c.Converge()
	holds(c, widget, "/spec", stored)

	c.App(crd, scenario.Widget("first", empty), scenario.Widget("second", empty))
	c.Converge()
	holds(c, "Widget.NS_.example.org/NS_/second", "/spec", stored)
}

func TestAKindThatAnEarlierOperatorInstallsIsAwaited(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Manifests("operator", "widgets")
	c.Kustomization("widgets", scenario.Widget("first", "{colour: red}"))

	// With nothing before it that could install the kind, the apply stops before any write.
	c.Kustomization("operator", scenario.Namespace)
	c.ApplyFails().Saying("the cluster does not serve Widget.NS_.example.org", "install its CRD first")
	wroteOnly(c)

	c.Kustomization("operator", scenario.Namespace, scenario.Deployment("operator", "operator:1"))
	c.Plan().Saying(`manifest "widgets": neither the cluster nor this stack has a CRD for Widget.NS_.example.org`)
	same(c, "the operator's objects", len(c.Planned().Objects["operator"]), 2)

	// The test is the operator. It acts only once the provider has looked for the kind in vain.
	var install sync.Once
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Method == http.MethodGet && r.Path == "/apis" && strings.Contains(strings.Join(written(c, "PATCH"), " "), "deployments/operator") {
			install.Do(func() {
				go func() {
					if _, err := c.Cluster.Kubectl(t.Context(), c.Expand(scenario.WidgetCRD("")), "create", "-f", "-"); err != nil {
						t.Error(err)
					}
				}()
			})
		}
		return sandbox.Fault{}
	})
	c.Apply(scenario.PlanFile)
	wroteOnly(c, "namespaces/NS_", "deployments/operator", "widgets/first")
	holds(c, widget, "/spec/colour", "red")
	c.PlanEmpty()

	c.Edit("widgets/objects.yaml", "kind: Widget", "kind: Wigdet")
	c.Plan().Saying(`did you mean "Widget.NS_.example.org"?`).NotSaying("delete " + widget)
}

func TestLargeCRDsKeepStateSmallAndPlansShort(t *testing.T) {
	t.Parallel()
	c := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
	var properties strings.Builder
	for i := range 200 {
		fmt.Fprintf(&properties, "field%d: {type: string, description: %s}, ", i, strings.Repeat("x", 3500))
	}
	var crds []string
	for i := range 20 {
		crds = append(crds, strings.ReplaceAll(scenario.WidgetCRD(properties.String()), "NS_", fmt.Sprint("group", i)))
	}
	c.Stack()
	c.App(crds...)
	c.Apply()
	if state, err := c.TF.State(); err != nil || len(state) > 1<<20 {
		t.Fatalf("the state has %d bytes (%v)", len(state), err)
	}

	crds[7] = strings.Replace(crds[7], "field3: {type: string", "field3: {type: integer", 1)
	c.App(crds...)
	plan := c.Plan().Saying("widgets.group7.example.org", "(folded, sha256:").NotSaying("group8")
	if len(plan.Output) > 8<<10 {
		t.Fatalf("the plan has %d bytes", len(plan.Output))
	}
}

func TestAnAPIServiceWithNoBackendStopsOnlyItsOwnGroup(t *testing.T) {
	t.Parallel()
	c := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{Controllers: true})})
	c.KubectlWith(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.NS_.example.org}, spec: {group: NS_.example.org,
  version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}}`, "create", "-f", "-")
	c.Eventually("the group is unavailable", func() bool {
		catalog, err := c.Client.Rediscover(t.Context())
		return err == nil && catalog.Unavailable[c.Expand("NS_.example.org")]
	})
	c.Stack(`allow_delete = ["*"]`, "wait = true")
	c.App(scenario.Deployment("web", "web:1"), scenario.ConfigMap("old", "1"))
	c.Converge()
	c.App(scenario.Deployment("web", "web:2"))
	c.Apply()
	c.Absent("ConfigMap/NS_/old")

	c.App(scenario.Deployment("web", "web:2"), scenario.Widget("first", "{}"))
	c.Plan().Saying("NS_.example.org is unavailable: check its APIService")

	c.App(scenario.Deployment("web", "web:2"))
	c.Destroy()
	c.Absent(web)
}
