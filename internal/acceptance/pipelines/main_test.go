// Package pipelines_test holds the provider to its promises when Terraform, the runner or the records misbehave:
// private state, the cache or a receipt is lost, the provider is killed, or the API server is away.
package pipelines_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m) }

const (
	receipt      = "ConfigMap/NS_-state/tazuna-receipt-NS_"
	otherCluster = "this is not the cluster that it was applied to"
)

func configMap(name string) string { return "ConfigMap/NS_/" + name }

func check(c *scenario.Case, err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

func terraform(c *scenario.Case, arguments ...string) {
	c.T.Helper()
	for i := range arguments {
		arguments[i] = c.Expand(arguments[i])
	}
	c.Expect(0, c.TF.Run(c.T.Context(), arguments...))
}

// elsewhere is another Terraform directory with the same names, on a new cluster that has no controllers.
func elsewhere(c *scenario.Case) *scenario.Case {
	other := scenario.With(c.T, scenario.Options{Cluster: sandbox.StartForTest(c.T, sandbox.Options{})})
	other.Name = c.Name
	return other
}

// changeMachine gives later commands an empty HOME and cache.
func changeMachine(c *scenario.Case) {
	c.TF.Env = append(c.TF.Env, "HOME="+c.T.TempDir(), "XDG_CACHE_HOME="+c.T.TempDir())
}

func noWrites(c *scenario.Case) {
	c.T.Helper()
	if writes := c.Proxy.Writes(); len(writes) > 0 {
		c.T.Fatalf("the cluster was written to: %v", writes)
	}
}

// killProviderAfter applies, and kills the provider alone once the server has carried out a request.
func killProviderAfter(c *scenario.Case, method, pathSuffix string) {
	c.T.Helper()
	reached := make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Write() && r.Method == method && strings.HasSuffix(r.Path, c.Expand(pathSuffix)) {
			return sandbox.Fault{AfterServer: true, Hang: true, Do: reach}
		}
		return sandbox.Fault{}
	})
	defer c.Proxy.SetHook(nil)
	run, err := c.TF.Start(c.T.Context(), "apply", "-auto-approve")
	check(c, err)
	select {
	case <-reached:
	case <-run.Done():
		c.T.Fatalf("the apply ended before %s %s:\n%s", method, pathSuffix, run.Wait().Output)
	}
	check(c, run.KillProviders())
	c.Expect(1, run.Wait())
	// This spares the test the wait for the dead run's locks to lapse.
	c.Kubectl("delete", "leases", "--all", "-n", "NS_-state")
}

const (
	patch  = http.MethodPatch
	remove = http.MethodDelete
)

// chart writes helmfile.yaml, whose release has the ConfigMap "web", and a delete hook that makes the ConfigMap "uninstalled".
func chart(c *scenario.Case) {
	c.Write("helmfile.yaml", "releases: [{name: web, namespace: NS_, chart: ./chart}]")
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	c.Write("chart/templates/web.yaml", scenario.ConfigMap("web", "1"))
	c.Write("chart/templates/hook.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: uninstalled, annotations: {helm.sh/hook: pre-delete}}}")
}

// stack writes tazuna_stack.NAME, which has the Namespace and, if it is to, the release of chart.
func stack(c *scenario.Case, name string, hasRelease bool, arguments ...string) {
	c.Write(name+".tf", fmt.Sprintf("resource \"tazuna_stack\" %q {\nname = \"NS_-%[1]s\"\npath = \"%[1]s.yaml\"\nstate_namespace = \"NS_-state\"\n%s\n}\n",
		name, strings.Join(arguments, "\n")))
	manifests := fmt.Sprintf("{name: %s, type: kustomize, path: base}", name)
	if hasRelease {
		manifests += fmt.Sprintf(", {name: chart-%s, type: helmfile, path: helmfile.yaml}", name)
	}
	c.Write(name+".yaml", "spec: {manifests: ["+manifests+"]}\n")
	c.Kustomization("base", scenario.Namespace)
}
