package helm_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestMain(m *testing.M) { scenario.Main(m) }

const (
	appManifest = "{name: app, type: helmfile, path: helmfile.yaml}"
	webRelease  = "releases:\n  - {name: web, namespace: NS_, createNamespace: true, chart: ./chart, values: [values.yaml]}\n"
	settings    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: {{ .Values.value | quote }} }}`
)

// chart writes the chart in ./chart, whose one value is "value".
func chart(c *scenario.Case, documents ...string) {
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}\n")
	c.Write("chart/values.yaml", "value: default\n")
	c.Write("chart/templates/all.yaml", strings.Join(documents, "\n---\n")+"\n")
}

// release is a stack of one manifest, "app", with one release of the documents, "web".
func release(c *scenario.Case, documents ...string) {
	chart(c, documents...)
	c.Write("helmfile.yaml", webRelease)
	c.Write("values.yaml", "value: one\n")
	c.Manifests(appManifest)
	c.Stack()
}

// hook is a Job named hook-NAME. Annotations are further entries in flow style.
func hook(name, phases string, annotations ...string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata:
  name: hook-%s
  annotations: {helm.sh/hook: %q, %s}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {about: hook}}
    spec: {restartPolicy: Never, containers: [{name: main, image: "hook:1"}]}`, name, phases, strings.Join(annotations, ", "))
}

func failing(job string) string {
	return strings.Replace(job, "about: hook", sandbox.PodAnnotation+": "+sandbox.PodFail, 1)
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

// wantDisruptions checks the saved plan's disruptions, each written as "KEY class".
func wantDisruptions(c *scenario.Case, want ...string) {
	c.T.Helper()
	var got []string
	for key, class := range c.Planned().Disruptions {
		got = append(got, strings.ReplaceAll(key, c.Name, scenario.Placeholder)+" "+class)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		c.T.Fatalf("the disruptions are %q, want %q", got, want)
	}
}

func wantData(c *scenario.Case, configMap, key, want string) {
	c.T.Helper()
	if got := c.Get("ConfigMap/NS_/"+configMap).Text("data", key); got != c.Expand(want) {
		c.T.Fatalf("%s of %s is %q, want %q", key, configMap, got, c.Expand(want))
	}
}

func secretData(c *scenario.Case, name, key string) string {
	c.T.Helper()
	plain, err := base64.StdEncoding.DecodeString(c.Get("Secret/NS_/"+name).Text("data", key))
	if err != nil || len(plain) == 0 {
		c.T.Fatalf("%s of %s is %q: %v", key, name, plain, err)
	}
	return string(plain)
}

func podTemplate(c *scenario.Case) object.Object {
	c.T.Helper()
	return c.Get("Deployment.apps/NS_/web").Map("spec", "template")
}

// helm runs the real program in the case's directory.
func helm(c *scenario.Case, arguments string) {
	c.T.Helper()
	cmd := exec.CommandContext(c.T.Context(), testenv.Tool(c.T, "helm"), strings.Fields(c.Expand(arguments))...)
	cmd.Dir, cmd.Env = c.TF.Dir, append(sandbox.CleanEnv(c.TF.Home), "KUBECONFIG=kubeconfig")
	if output, err := cmd.CombinedOutput(); err != nil {
		c.T.Fatalf("helm %s: %v\n%s", arguments, err, output)
	}
}
