package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// writeCase is one stack, in a namespace of its own, on a server with no controllers. NS in any text is that namespace.
type writeCase struct {
	*driver
	t         *testing.T
	server    *sandbox.Cluster
	admin     *cluster.Client
	namespace string
	dir       string
}

// runWriteCases runs some tests side by side on one server.
func runWriteCases(t *testing.T, cases map[string]func(*writeCase)) {
	server := sandbox.StartForTest(t, sandbox.Options{APIServerArgs: []string{"--enable-garbage-collector=false"}})
	count := 0
	for name, test := range cases {
		count++
		namespace := fmt.Sprintf("case%dx", count)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := &writeCase{t: t, server: server, admin: clientOf(t, server), namespace: namespace, dir: t.TempDir()}
			c.driver = &driver{
				options: engine.Options{Connection: &engine.Connection{ConfigContent: server.Kubeconfig()}, CacheDir: t.TempDir()},
				stack: &engine.Stack{
					Place:  engine.Place{Name: namespace, StateNamespace: namespace},
					Source: engine.Source{Path: c.dir + "/tazuna.yaml"},
					Policy: engine.Policy{AllowRestart: []string{"*"}, AllowRecreate: []string{"*"}},
				},
			}
			_, err := c.admin.Create(t.Context(), c.parse("{apiVersion: v1, kind: Namespace, metadata: {name: NS}}"), cluster.Commit)
			must(t, err)
			test(c)
		})
	}
}

func (c *writeCase) expand(text string) string { return strings.ReplaceAll(text, "NS", c.namespace) }

func (c *writeCase) parse(text string) object.Object {
	c.t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(c.expand(text)))
	must(c.t, err)
	o, err := object.Parse(string(converted))
	must(c.t, err)
	return o
}

func (c *writeCase) source(documents ...string) {
	testenv.WriteFiles(c.t, c.dir, map[string]string{
		"tazuna.yaml":            c.expand("spec: {manifests: [{name: app, type: kustomize, path: app, kustomize: {defaultNamespace: NS}}]}"),
		"app/kustomization.yaml": "resources: [objects.yaml]",
		"app/objects.yaml":       c.expand("---\n" + strings.Join(documents, "\n---\n")),
	})
}

// applies makes the documents the source, if there are any, and checks that one apply leaves an empty plan.
func (c *writeCase) applies(documents ...string) *engine.Plan {
	c.t.Helper()
	if len(documents) > 0 {
		c.source(documents...)
	}
	c.warnings.Reset()
	prior, plan, err := c.plan(c.t.Context())
	must(c.t, err)
	if plan == nil {
		c.t.Fatal("the plan is empty")
	}
	c.state, err = c.apply(c.t.Context(), prior, plan)
	must(c.t, err)
	c.planIsEmpty()
	return plan
}

func (c *writeCase) planIsEmpty() {
	c.t.Helper()
	prior, plan, err := c.plan(c.t.Context())
	must(c.t, err)
	if plan != nil {
		c.t.Fatalf("the plan is not empty:\n%s", cmp.Diff(prior.View, plan.View))
	}
}

func (c *writeCase) kubectl(stdin string, arguments ...string) {
	c.t.Helper()
	for i := range arguments {
		arguments[i] = c.expand(arguments[i])
	}
	_, err := c.server.Kubectl(c.t.Context(), c.expand(stdin), append(arguments, "-n", c.namespace)...)
	must(c.t, err)
}

// applyAs applies a document on the server's side, as another field manager.
func (c *writeCase) applyAs(manager, document string) {
	c.t.Helper()
	c.kubectl(document, "apply", "--server-side", "--force-conflicts", "--field-manager="+manager, "-f", "-")
}

func (c *writeCase) patchAs(manager, name, operations string) {
	c.t.Helper()
	c.kubectl("", "patch", name, "--type=json", "--field-manager="+manager, "-p", operations)
}

// get returns a live object, or nil.
func (c *writeCase) get(key string) object.Object {
	c.t.Helper()
	parsed, err := object.ParseKey(c.expand(key))
	must(c.t, err)
	live, err := c.admin.Get(c.t.Context(), object.Ref{Key: parsed})
	must(c.t, err)
	return live
}

// holds checks a live field against a value in YAML.
func (c *writeCase) holds(key string, at object.Pointer, want string) {
	c.t.Helper()
	if diff := cmp.Diff(c.parse("value: " + want)["value"], c.get(key).Value(at)); diff != "" {
		c.t.Errorf("%s at %s (-want +got):\n%s", key, at, diff)
	}
}

func (c *writeCase) says(text string, phrases ...string) {
	c.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, c.expand(phrase)) {
			c.t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func (c *writeCase) warned(phrases ...string) {
	c.t.Helper()
	c.says(c.warnings.String(), phrases...)
}

func (c *writeCase) disrupted(plan *engine.Plan, key, want string) {
	c.t.Helper()
	if got := string(plan.Disruptions[c.expand(key)]); got != want {
		c.t.Errorf("the disruption of %s is %q, want %q", key, got, want)
	}
}

const (
	webKey                = "Deployment.apps/NS/web"
	webPod object.Pointer = "/spec/template/spec"
	webBox                = webPod + "/containers/0"
)

// workloadOf is a workload named web, with further fields of its spec and its pod spec, each ending in a comma.
func workloadOf(kind, spec, pod, containers string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}}, "+
		"template: {metadata: {labels: {app: web}}, spec: {%s containers: [%s]}}}}", kind, spec, pod, containers)
}

func webWith(pod, container string) string {
	return workloadOf("Deployment", "", pod, "{"+container+" name: main, image: 'web:1'}")
}
