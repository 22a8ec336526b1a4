package plan_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// countRequests counts those whose path has a text, and that match.
func countRequests(c *scenario.Case, path string, match func(sandbox.Request) bool) (count int) {
	for _, r := range c.Proxy.Requests() {
		if strings.Contains(r.Path, c.Expand(path)) && match(r) {
			count++
		}
	}
	return count
}

func isDryRun(r sandbox.Request) bool { return r.DryRun }

func TestOneCommandMakesEachCostlyDryRunOnce(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.WidgetCRD(""), scenario.ConfigMap("settings", "a"), scenario.Secret("db", "hunter2-hunter2"))
	c.Stack()
	c.Plan()
	c.Proxy.Clear()
	c.Apply()
	for path, want := range map[string]int{
		"/customresourcedefinitions/widgets.": 1,
		"/namespaces/default/configmaps":      1,
		// A secret may have another value in the second plan.
		"/namespaces/default/secrets": 2,
	} {
		if got := countRequests(c, path, isDryRun); got != want {
			t.Errorf("the create made %d dry runs at %s, want %d", got, path, want)
		}
	}

	c.App(scenario.WidgetCRD("size: {type: integer}"), scenario.ConfigMap("settings", "b"), scenario.Secret("db", "hunter2-hunter2"))
	c.Proxy.Clear()
	c.Apply()
	// An admission policy that Terraform applies between the plans could refuse the ConfigMap.
	for path, want := range map[string]int{"/customresourcedefinitions/widgets.": 1, "/configmaps/settings": 2} {
		if got := countRequests(c, path, isDryRun); got != want {
			t.Errorf("the update made %d dry runs at %s, want %d", got, path, want)
		}
	}
}

func TestObjectsThatDifferOnlyInTheirNewNamespacesShareADryRun(t *testing.T) {
	c := scenario.New(t)
	tenants := func(ports ...int) {
		var documents []string
		for i, port := range ports {
			namespace := fmt.Sprint("NS_-", i)
			documents = append(documents, strings.Replace(scenario.Namespace, "NS_", namespace, 1), fmt.Sprintf(
				"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: %s}, spec: {ports: [{port: %d}]}}", namespace, port))
		}
		c.App(documents...)
	}
	tenants(80, 80, 80, 8080)
	c.Stack()
	c.Plan()
	same(c, "the dry runs of two different Services", countRequests(c, "/namespaces/default/services", isDryRun), 2)

	tenants(80, 70000, 70000)
	c.PlanFails().Saying("Service/NS_-1/web", "Service/NS_-2/web", "70000").NotSaying("Service/NS_-0/web:")
}

func TestAFirstApplyCreatesTheStateNamespaceBeforeItAsksForItsLease(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("settings", "a"))
	c.Stack()
	c.Apply()
	same(c, "the first write", c.Proxy.Writes()[0].Path, "/api/v1/namespaces")
}

func TestNewCRDsAreAwaitedWithoutBeingRead(t *testing.T) {
	c := scenario.New(t)
	var documents []string
	for i := range 10 {
		rename := strings.NewReplacer("widgets", fmt.Sprintf("widget%ds", i), "Widget", fmt.Sprint("Widget", i))
		documents = append(documents, rename.Replace(scenario.WidgetCRD("")), rename.Replace(scenario.Widget("one", "{colour: red}")))
	}
	c.App(documents...)
	c.Stack()
	c.Apply()
	c.Get("Widget9.NS_.example.org/NS_/one")
	firstWrite := slices.IndexFunc(c.Proxy.Requests(), func(r sandbox.Request) bool { return r.Write() && strings.Contains(r.Path, "/widget") })
	isPoll := func(r sandbox.Request) bool { return r.Method == http.MethodGet && r.Number > firstWrite }
	// On a busy server, a kind can enter discovery before the answer to its write is read. That CRD is then read once.
	if reads := countRequests(c, "/customresourcedefinitions/widget", isPoll); reads >= 10 {
		t.Errorf("the 10 CRDs were read %d times", reads)
	}
}

func TestACRDWhoseNameIsTakenFailsTheApply(t *testing.T) {
	c := scenario.New(t)
	withShortName := func(crd string) string { return strings.Replace(crd, "names: {", "names: {shortNames: [same], ", 1) }
	c.KubectlWith(c.Expand(withShortName(strings.NewReplacer("widgets", "gadgets", "Widget", "Gadget").Replace(scenario.WidgetCRD("")))), "apply", "-f", "-")
	c.Kubectl("wait", "--for=condition=Established", c.Expand("crd/gadgets.NS_.example.org"))
	c.App(withShortName(scenario.WidgetCRD("")))
	c.Stack()
	c.ApplyFails().Saying("widgets.NS_.example.org", "already in use")
}

func TestAPlanComparesSchemasWithTheWatchCacheOnlyIfThatShowsWhatWasApplied(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.WidgetCRD("size: {type: integer}"))
	c.Stack()
	c.Apply()
	c.App(scenario.WidgetCRD(""))
	// readsAfterTheCache counts the reads from etcd that follow the one from the watch cache.
	readsAfterTheCache := func() int {
		c.Plan().Saying("v1 spec.size: removed")
		fromCache := slices.IndexFunc(c.Proxy.Requests(), func(r sandbox.Request) bool {
			return strings.Contains(r.Path, "/customresourcedefinitions/widgets.") && r.Query.Get("resourceVersion") == "0"
		})
		if fromCache < 0 {
			t.Fatal("the CRD was not read from the watch cache")
		}
		return countRequests(c, "/customresourcedefinitions/widgets.", func(r sandbox.Request) bool {
			return r.Method == http.MethodGet && r.Number > fromCache+1
		})
	}
	c.Proxy.Clear()
	same(c, "the reads of a CRD that is as applied", readsAfterTheCache(), 0)

	c.Kubectl("patch", c.Expand(widgetCRD), "--type=merge", "-p", `{"spec": {"names": {"categories": ["added"]}}}`)
	c.Proxy.Clear()
	same(c, "the reads of one whose generation has moved", readsAfterTheCache(), 1)
}
