package plan_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestManifestsGoInDeclarationOrderAndKindsInASafeOne(t *testing.T) {
	c := scenario.New(t)
	url, bundle := webhook(t, "[]")
	c.Stack(`allow_delete = ["*"]`)
	c.Manifests("zulu", "mike", "alpha")
	c.Kustomization("zulu", mutator(url, bundle, "nothings"), scenario.Widget("first", "{}"), scenario.Deployment("web", "web:1"),
		scenario.ConfigMap("zulu", "1"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}", scenario.WidgetCRD(""), scenario.Namespace)
	c.Write("zulu/kustomization.yaml", "resources: [objects.yaml]\nsortOptions: {order: fifo}\n")
	c.Kustomization("mike", scenario.ConfigMap("mike", "1"))
	c.Kustomization("alpha", scenario.ConfigMap("alpha", "1"))
	c.TF.Env = []string{"TF_LOG=INFO"}
	c.Apply().Saying("manifest zulu: applying", "manifest zulu: done in", "manifest alpha: done in")
	c.TF.Env = nil

	definitions := []string{"customresourcedefinitions/widgets.NS_.example.org", "namespaces/NS_"}
	rest := []string{"serviceaccounts/web", "configmaps/zulu", "deployments/web", "widgets/first",
		"mutatingwebhookconfigurations/NS_", "configmaps/mike", "configmaps/alpha"}
	check := func(what string, order []string) {
		t.Helper()
		slices.Sort(order[:min(len(order), len(definitions))])
		same(c, what, order, slices.Concat(definitions, rest))
	}
	check("the order of writes", written(c, http.MethodPatch))

	c.Proxy.Clear()
	c.Destroy()
	deleted := written(c, http.MethodDelete)
	slices.Reverse(deleted)
	check("the reversed order of deletes", deleted)
}

func TestTheManifestsOfALayerGoSideBySide(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Manifests(entry("top", "dependsOn: [left, right]"), entry("left", "dependsOn: [base]"), entry("right", "dependsOn: [base]"), "base")
	c.Kustomization("base", scenario.Namespace, scenario.ConfigMap("base", "1"))
	for _, name := range []string{"left", "right", "top"} {
		c.Kustomization(name, scenario.ConfigMap(name, "1"))
	}
	// Neither of the two is answered until both have arrived.
	arrived := map[string]chan struct{}{"left": make(chan struct{}), "right": make(chan struct{})}
	var seen sync.Map
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		for name, other := range map[string]string{"left": "right", "right": "left"} {
			if !r.Write() || !strings.HasSuffix(r.Path, "/configmaps/"+name) {
				continue
			}
			if _, again := seen.LoadOrStore(name, true); !again {
				close(arrived[name])
			}
			select {
			case <-arrived[other]:
			case <-time.After(time.Minute):
				t.Errorf("%s was not written beside %s", other, name)
			}
		}
		return sandbox.Fault{}
	})
	c.Apply()
	same(c, "layers", c.Stored().Layers, [][]string{{"base"}, {"left", "right"}, {"top"}})
	order := written(c, http.MethodPatch)
	slices.Sort(order[2:4])
	same(c, "the order of writes", order, []string{"namespaces/NS_", "configmaps/base", "configmaps/left", "configmaps/right", "configmaps/top"})
}

func TestTagsSelectManifestsAndFollowAddsTheirNeighbours(t *testing.T) {
	c := scenario.New(t)
	c.Manifests("base", entry("db", "tags: [data], dependsOn: [base]"), entry("app", "dependsOn: [db]"), entry("other", "dependsOn: [base]"))
	c.Kustomization("base", scenario.Namespace)
	for _, name := range []string{"db", "app", "other"} {
		c.Kustomization(name, scenario.ConfigMap(name, "1"))
	}
	c.Stack(`tags = ["data"]`, `follow = ["dependencies"]`)
	c.Apply()
	wroteOnly(c, "namespaces/NS_", "configmaps/db")

	// What is no longer selected is released, not deleted.
	c.Stack(`tags = ["data"]`, `follow = ["dependents"]`)
	c.Proxy.Clear()
	c.Apply().Saying("release Namespace/NS_: tags no longer selects its manifest")
	wroteOnly(c, "configmaps/app")
	same(c, "layers", c.Stored().Layers, [][]string{{"db"}, {"app"}})
	c.PlanEmpty()
}
