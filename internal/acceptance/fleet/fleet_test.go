package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// pair is one stack for each of the contexts east, on the shared cluster, and west, on another.
func pair(t *testing.T) (east, west *scenario.Case) {
	t.Helper()
	east = scenario.New(t)
	west = scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
	west.Name = east.Name
	east.App(scenario.ConfigMap("flags", "one"))
	addToSpec(east, "context_matches: [east, west]")
	east.Stack(`for_each = toset(["east", "west"])`, "context = each.key")
	return east, west
}

func holds(t *testing.T, c *scenario.Case, want string) {
	t.Helper()
	if got := c.Get("ConfigMap/NS_/flags").Text("data", "value"); got != want {
		t.Fatalf("%s has %q, want %q", c.Cluster.Host, got, want)
	}
}

func TestAFleetByKubeconfigGoesOnWithOneClusterDown(t *testing.T) {
	c, west := pair(t)
	c.Write("kubeconfig", sandbox.Kubeconfig("east", map[string]sandbox.Endpoint{"east": c.Proxy.Endpoint, "west": west.Proxy.Endpoint}))
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	registry.PushFiles(t, "shop:1", map[string]string{"kustomization.yaml": "resources: [shared.yaml]", "shared.yaml": scenario.ConfigMap("shared", "x")})
	registry.Requests()
	c.Write("tazuna.yaml", c.Read("tazuna.yaml")+fmt.Sprintf(
		"    - {name: shop, type: oras, oras: {reference: '%s/shop:1', plainHTTP: true, delegate: {type: kustomize, kustomize: {defaultNamespace: NS_}}}}\n", registry.Host))
	// Each cluster's write waits for the other's, so members that took turns would never finish.
	arrived := map[*sandbox.Proxy]chan struct{}{c.Proxy: make(chan struct{}, 8), west.Proxy: make(chan struct{}, 8)}
	for proxy, other := range map[*sandbox.Proxy]*sandbox.Proxy{c.Proxy: west.Proxy, west.Proxy: c.Proxy} {
		proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
			if r.Write() && r.Path == c.Expand("/api/v1/namespaces/NS_/configmaps/flags") {
				arrived[proxy] <- struct{}{}
				select {
				case <-arrived[other]:
				case <-t.Context().Done():
				}
			}
			return sandbox.Fault{}
		})
	}
	c.Apply()
	c.Proxy.SetHook(nil)
	holds(t, west, "one")
	west.Get("ConfigMap/NS_/shared")
	if pulls := slices.DeleteFunc(registry.Requests(), func(r string) bool { return !strings.Contains(r, "/blobs/") }); len(pulls) != 1 {
		t.Fatalf("the artifact's one layer was downloaded by %v", pulls)
	}

	c.Expect(0, c.TF.Run(t.Context(), "state", "rm", `tazuna_stack.s["west"]`))
	c.Expect(0, c.TF.Run(t.Context(), "import", `tazuna_stack.s["west"]`, c.Expand("NS_-state/NS_@west")))
	west.Proxy.Clear()
	c.Converge()
	if writes := west.ObjectWrites(); len(writes) > 0 {
		t.Fatalf("the import wrote %v", writes)
	}

	west.Proxy.Close()
	c.Edit("app/objects.yaml", `"one"`, `"two"`)
	c.PlanFails().Saying(`cannot reach context "west"`).NotSaying(`context "east"`)
	c.Apply(`-target=tazuna_stack.s["east"]`)
	holds(t, c, "two")
	holds(t, west, "one")
}

func TestAFleetByClustersPlansAroundOneThatIsUnknown(t *testing.T) {
	c, west := pair(t)
	c.Write("west.tf", fmt.Sprintf("resource \"terraform_data\" \"west\" {\ninput = %q\n}", west.Proxy.Kubeconfig("any-name")))
	c.Provider("clusters = {\neast = {\n" + direct(c.Proxy.Endpoint) + "}\nwest = { config_content = terraform_data.west.output }\n}")
	c.Plan().Saying(c.Get("Namespace/kube-system").UID())
	if requests := west.Proxy.Requests(); len(requests) > 0 {
		t.Fatalf("the unknown cluster had %v", requests)
	}
	c.Converge(scenario.PlanFile)
	holds(t, c, "one")
	holds(t, west, "one")

	// Terraform would fold the second member's warning into the first's if their summaries were the same.
	c.App()
	c.Plan().Saying(`recreated (plan stack "NS_-state/NS_@east")`, `recreated (plan stack "NS_-state/NS_@west")`).NotSaying("similar warning")

	c.App(scenario.ConfigMap("flags", "one"))
	c.Edit("main.tf", `["east", "west"]`, `["east"]`)
	c.Apply()
	west.Absent("ConfigMap/NS_/flags")
	holds(t, c, "one")
}
