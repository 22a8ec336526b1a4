package kustomize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

type tree = map[string]string

const (
	top        = "kustomization.yaml"
	listsA     = "resources: [a.yaml]\n"
	configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: flags\n"
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers: [{name: web, image: "web:1"}, {name: side, image: "side:1"}]
`
	crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
# a comment at the margin
        description: |+
          Kept.

    served: true
`
	oddValues = `apiVersion: example.com/v1
kind: Widget
metadata:
  name: odd
  annotations: {count: 3, "on": true}
spec:
  mode: 0644
  big: 9007199254740993
  huge: 18446744073709551615
  numbers: [1.0, 1.5, 1e3, 0x10, 1_000, +1, -0, 0o7]
  words: [yes, No, on, "true", True, ~, 2020-01-01, "2020-01-01", !!str 5]
  date: 2020-01-01
  empty:
  inFlow: {a: , b: null}
  script: |
    one
    ---
    two
  folded: >
    one
    two

      indented
    three
  leading: |

    after a blank line
`
)

func onlineRenderer(cache *render.Cache) *Renderer { return New(cache, &chart.Loader{}) }

func offlineRenderer(cache *render.Cache) *Renderer { return New(cache, &chart.Loader{Offline: true}) }

func write(t testing.TB, files tree) string {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, files)
	return dir
}

func objectsOf(ctx context.Context, r *Renderer, dir string) ([]object.Object, error) {
	result, err := r.Render(ctx, render.Request{Path: dir})
	if err != nil {
		return nil, err
	}
	var objects []object.Object
	for _, it := range result.Groups[0].Items {
		objects = append(objects, it.Object)
	}
	return objects, nil
}

func mustRender(t *testing.T, r *Renderer, dir string) []object.Object {
	t.Helper()
	objects, err := objectsOf(t.Context(), r, dir)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// binaryBuild returns what the real kustomize builds, or why it does not.
func binaryBuild(t *testing.T, dir string, flags ...string) ([]object.Object, error) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Tool(t, "kustomize"), append([]string{"build", "--reorder=none", dir}, flags...)...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	objects, _, err := object.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return objects, nil
}

// expectAsBinary compares a cold build, and a new process's warm one, with
// the real kustomize. It reports whether that could build the directory.
func expectAsBinary(t *testing.T, dir string) bool {
	t.Helper()
	want, binaryErr := binaryBuild(t, dir)
	cache := render.NewCache(t.TempDir())
	for _, pass := range []string{"cold", "warm"} {
		got, err := objectsOf(t.Context(), offlineRenderer(cache), dir)
		if (err == nil) != (binaryErr == nil) {
			t.Fatalf("%s: error %v, but the binary's is %v", pass, err, binaryErr)
		}
		if !reflect.DeepEqual(want, got) {
			t.Fatalf("%s (-binary +ours):\n%s", pass, cmp.Diff(want, got))
		}
	}
	return binaryErr == nil
}

func TestCorpusBuildsAsWithTheBinary(t *testing.T) {
	corpus, built := testenv.Corpus(t), 0
	testenv.Tool(t, "kustomize")
	err := filepath.WalkDir(corpus, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(strings.ToLower(entry.Name()), "kustomization") {
			t.Run(relative(corpus, filepath.Dir(path)), func(t *testing.T) {
				if expectAsBinary(t, filepath.Dir(path)) {
					built++
				}
			})
		}
		return err
	})
	if err != nil || built == 0 {
		t.Fatalf("built %d; error %v", built, err)
	}
}

func TestAwkwardInputBuildsAsWithTheBinary(t *testing.T) {
	jsonPatch := func(operation string) string {
		return listsA + "patches:\n- target: {kind: CustomResourceDefinition}\n  patch: '[" + operation + "]'\n"
	}
	for name, files := range map[string]tree{
		"odd values, plain":       {top: listsA, "a.yaml": oddValues},
		"odd values, transformed": {top: listsA + "namePrefix: x-\n", "a.yaml": oddValues},
		"BOM and CRLF":            {top: "\ufeffresources:\r\n- a.yaml\r\n", "a.yaml": "\ufeff" + strings.ReplaceAll(oddValues+"---\n"+crd, "\n", "\r\n")},
		"empty documents":         {top: listsA, "a.yaml": "---\n# none\n---\n" + configMap + "  annotations: {}\n---\n"},
		"lists":                   {top: listsA, "a.yaml": "kind: List\napiVersion: v1\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\nkind: RoleList\napiVersion: v1\nitems:\n- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: b}}\n"},
		"anchors":                 {top: listsA, "a.yaml": configMap + "  labels: &l {a: b}\ndata: {<<: *l, c: d}\n"},
		"local config":            {top: listsA, "a.yaml": deployment + "---\n" + configMap + "  annotations: {config.kubernetes.io/local-config: 'true'}\n"},
		"dated fields":            {top: "bases: [base]\ncommonLabels: {a: b}\nlabels: [{pairs: {a: c}}]\nimageTags: [{name: web, newTag: '2'}]\n", "base/" + top: listsA, "base/a.yaml": deployment},
		"its own text as data":    {top: "commonLabels: {a: b}\nconfigMapGenerator: [{name: c, files: [kustomization.yaml]}]\n"},
		"CRD":                     {top: listsA + "commonAnnotations: {a: b}\n", "a.yaml": crd},
		"CRD, schema patched":     {top: jsonPatch(`{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/title","value":"x"}`), "a.yaml": crd},
		"CRD, version copied":     {top: jsonPatch(`{"op":"copy","from":"/spec/versions/0","path":"/spec/versions/1"}`), "a.yaml": crd},
		"CRD, also as data":       {top: listsA + "secretGenerator: [{name: s, files: [a.yaml]}]\n", "a.yaml": crd},
		"schema inside a string":  {top: listsA, "a.yaml": configMap + "data:\n  crd: |\n    openAPIV3Schema:\n      type: object\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if !expectAsBinary(t, write(t, files)) {
				t.Fatal("the input does not build")
			}
		})
	}
}

func TestResultNamesSourcesAndBelongsToTheCaller(t *testing.T) {
	dir := write(t, tree{
		"overlay/" + top: "resources: [../base]\nnamePrefix: x-\nconfigMapGenerator: [{name: made}]\n",
		"base/" + top:    "resources: [a.yaml, b.yaml]\n", "base/a.yaml": configMap, "base/b.yaml": deployment,
	})
	renderer := onlineRenderer(nil)
	request := render.Request{Path: filepath.Join(dir, "overlay"), Manifest: spec.Manifest{Path: "./overlay", Kustomize: &spec.Kustomize{DefaultNamespace: "shop"}}}
	for range 2 {
		result, err := renderer.Render(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		got := []string{result.DefaultNamespace}
		for _, it := range result.Groups[0].Items {
			got = append(got, it.Source+it.Object.Namespace())
			it.Object.SetMeta("namespace", "changed")
		}
		if want := []string{"shop", "base/a.yaml", "base/b.yaml", "overlay/kustomization.yaml"}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestConcurrentBuildsRenderAsTheyDoAlone(t *testing.T) {
	const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {parts: [{name: %s}]}\n"
	const custom = `{"definitions": {"Widget": {
	  "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
	  "properties": {"spec": {"properties": {"parts": {"type": "array", "items": {"type": "object"},
	    "x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "name"}}}}}}}`
	var group sync.WaitGroup
	for i := range 20 {
		files := tree{"base/" + top: listsA, "base/a.yaml": fmt.Sprintf(widget, "a") + "---\n" + deployment, top: "resources: [base]\n"}
		parts, containers := 1, 2
		if i%3 != 0 {
			files[top] += "patches: [{path: p.yaml}, {path: q.yaml}]\n"
			files["p.yaml"] = fmt.Sprintf(widget, "b")
			files["q.yaml"] = strings.Replace(deployment, `{name: web, image: "web:1"}, `, "", 1)
		}
		if i == 7 {
			files["base/"+top] += "openapi: {path: schema.json}\n"
			// A custom schema replaces the built-in one, so containers no longer merge.
			files["base/schema.json"], parts, containers = custom, 2, 1
		}
		dir := write(t, files)
		group.Go(func() {
			got, err := objectsOf(t.Context(), onlineRenderer(nil), dir)
			if err != nil || len(got[0].Items("spec", "parts")) != parts || len(got[1].Items("spec", "template", "spec", "containers")) != containers {
				t.Errorf("build %d: %v, error %v", i, got, err)
			}
		})
	}
	group.Wait()
}

func TestBuildWithoutAMergeLeavesTheSchemaUnparsed(t *testing.T) {
	schema.enter(true)()
	mustRender(t, onlineRenderer(nil), write(t, tree{
		top:      listsA + "namespace: shop\npatches:\n- target: {name: web}\n  patch: '[{\"op\":\"add\",\"path\":\"/spec/replicas\",\"value\":2}]'\n",
		"a.yaml": deployment + "---\n" + oddValues,
	}))
	if schema.loaded {
		t.Fatal("the schema was loaded")
	}
}

func TestDatedFieldsPrintNothing(t *testing.T) {
	captured, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(original *os.File) { os.Stderr, _ = original, captured.Close() }(os.Stderr)
	os.Stderr = captured
	mustRender(t, onlineRenderer(nil), write(t, tree{top: "bases: [a.yaml]\ncommonLabels: {a: b}\n", "a.yaml": configMap}))
	if text, err := os.ReadFile(captured.Name()); err != nil || len(text) > 0 {
		t.Fatalf("printed %q; error %v", text, err)
	}
}

func TestCancelledRenderStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := objectsOf(ctx, onlineRenderer(nil), write(t, tree{top: listsA, "a.yaml": configMap})); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
