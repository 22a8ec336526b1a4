package incidents_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m) }

// manifest is the kustomization of that name, in namespace NS_.
func manifest(name string, dependsOn ...string) string {
	return fmt.Sprintf("{name: %s, type: kustomize, path: %[1]s, kustomize: {defaultNamespace: NS_}, dependsOn: [%s]}",
		name, strings.Join(dependsOn, ", "))
}

// helmfile is the helmfile in the directory of that name.
func helmfile(name string, dependsOn ...string) string {
	return fmt.Sprintf("{name: %s, type: helmfile, path: %[1]s, dependsOn: [%s]}", name, strings.Join(dependsOn, ", "))
}

// release writes a helmfile with one release of the documents. Settings are further keys of the release, in flow style.
func release(c *scenario.Case, name, settings string, documents ...string) {
	c.Write(name+"/helmfile.yaml", fmt.Sprintf("releases: [{name: %s, namespace: NS_, chart: ./chart, %s}]\n", name, settings))
	chart(c, name+"/chart", documents...)
}

func chart(c *scenario.Case, dir string, documents ...string) {
	c.Write(dir+"/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}\n")
	c.Write(dir+"/templates/all.yaml", strings.Join(documents, "\n---\n")+"\n")
}

// hook is a Job named hook-NAME.
func hook(name, phases string) string {
	return strings.Replace(scenario.Job("hook-"+name, "hook:1"), "metadata: {", fmt.Sprintf("metadata: {annotations: {helm.sh/hook: %q}, ", phases), 1)
}

// failing makes a Job fail.
func failing(job string) string {
	return strings.Replace(job, "  template:\n", fmt.Sprintf("  template:\n    metadata: {annotations: {%s: %s}}\n", sandbox.PodAnnotation, sandbox.PodFail), 1)
}

// stuck keeps a Deployment from becoming ready.
func stuck(deployment string) string {
	return strings.Replace(deployment, "    metadata: {labels", fmt.Sprintf("    metadata: {annotations: {%s: %s}, labels", sandbox.PodAnnotation, sandbox.PodStuck), 1)
}

// wantHooks fails unless just these hooks ran, in this order, since the last plan or call.
func wantHooks(c *scenario.Case, want ...string) {
	c.T.Helper()
	var got []string
	for _, request := range c.Proxy.Writes() {
		if name, ok := strings.CutPrefix(path.Base(request.Path), "hook-"); ok && request.Method == http.MethodPatch {
			got = append(got, name)
		}
	}
	c.Proxy.Clear()
	if !slices.Equal(got, want) {
		c.T.Fatalf("the hooks that ran are %v, want %v", got, want)
	}
}

func wantValue(c *scenario.Case, configMap, want string) {
	c.T.Helper()
	if got := c.Get("ConfigMap/NS_/"+configMap).Text("data", "value"); got != want {
		c.T.Fatalf("%s has %q, want %q", configMap, got, want)
	}
}

func wantImage(c *scenario.Case, deployment, want string) {
	c.T.Helper()
	if got := c.Get("Deployment.apps/NS_/" + deployment).Value("/spec/template/spec/containers/0/image"); got != want {
		c.T.Fatalf("%s has the image %v, want %s", deployment, got, want)
	}
}
