package plan_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestConfigAndBuildNeedNoCluster(t *testing.T) {
	c := scenario.New(t)
	c.Provider("")
	c.Manifests("base", entry("app", "tags: [shop], dependsOn: [base], description: The shop"), entry("other", "tags: [ops]"))
	c.Edit("tazuna.yaml", "spec:\n", "spec:\n  environments: {staging: {context_matches: [staging-.*]}}\n")
	c.Kustomization("base", scenario.Namespace)
	long := strings.Repeat("x", 10_000)
	c.Kustomization("app", scenario.Secret("db", "hidden-password"), scenario.ConfigMap("long", long), scenario.Deployment("web", "web:1"))
	c.Kustomization("other", scenario.ConfigMap("other", "1"))
	const selection = "path = \".\"\nenvironment = \"staging\"\ntags = [\"shop\"]\nfollow = [\"dependencies\"]\n"
	c.Write("main.tf", `data "tazuna_config" "c" {
`+selection+`}
data "tazuna_build" "b" {
`+selection+`patches = [{ target = "Deployment.apps/*", patch = "spec: {replicas: 4}" }]
}
output "all" { value = merge(data.tazuna_config.c, { for name in ["objects", "yaml", "json", "sources"] : name => data.tazuna_build.b[name] }) }
`)
	c.Apply().NotSaying("hidden-password", encoded("hidden-password"))
	type manifest struct {
		Name, Type, Path, Description string
		Tags                          []string
		DependsOn                     []string `json:"depends_on"`
	}
	var got struct {
		scenario.Values
		Manifests         []manifest
		Environments      []string
		AllTags           []string `json:"all_tags"`
		ContextMatches    []string `json:"context_matches"`
		Graph, YAML, JSON string
	}
	if err := c.TF.Run(t.Context(), "output", "-json", "all").Decode(&got); err != nil {
		t.Fatal(err)
	}
	same(c, "manifests", got.Manifests, []manifest{
		{Name: "base", Type: "kustomize", Path: "base"}, {"app", "kustomize", "app", "The shop", []string{"shop"}, []string{"base"}},
	})
	same(c, "layers", got.Layers, [][]string{{"base"}, {"app"}})
	same(c, "all_tags", got.AllTags, []string{"ops", "shop"})
	same(c, "environments", got.Environments, []string{"staging"})
	same(c, "context_matches", got.ContextMatches, []string{"staging-.*"})
	same(c, "the graph's edges", strings.Count(got.Graph, "-->"), 1)
	same(c, "sources", len(got.Sources), 3)
	same(c, "the patched field", got.Object(c.Expand(web)).Int("spec", "replicas"), 4)
	same(c, "the long value", got.Object(c.Expand("ConfigMap/NS_/long")).Text("data", "value"), long)
	same(c, "the secret", got.Object(c.Expand("Secret/NS_/db")).Text("data", "password"), "(sensitive #1)")

	stream, _, err := object.Decode([]byte(got.YAML))
	if err != nil || len(stream) != 4 {
		t.Fatalf("yaml has %d objects (%v)", len(stream), err)
	}
	for _, o := range stream {
		same(c, "an object of yaml", o, got.Object(o.Key().String()))
	}
	document, err := object.Parse(got.JSON)
	if err != nil {
		t.Fatal(err)
	}
	same(c, "the objects of json", document.Items("manifests")[1].Items("objects"), stream[1:])
}

func TestBuildEqualsKustomizeBuildOnTheCorpus(t *testing.T) {
	t.Parallel()
	corpus, binary := testenv.Corpus(t), testenv.Tool(t, "kustomize")
	compared := 0
	err := filepath.WalkDir(corpus+"/", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Base(file) != "kustomization.yaml" {
			return err
		}
		text, err := os.ReadFile(file)
		if err == nil && !bytes.Contains(text, []byte("kind: Component")) {
			compared++
			compareWithKustomize(t, binary, filepath.Dir(file))
		}
		return err
	})
	if err != nil || compared == 0 {
		t.Fatalf("compared %d kustomizations (%v)", compared, err)
	}
}

func compareWithKustomize(t *testing.T, binary, dir string) {
	t.Helper()
	var complaint strings.Builder
	command := exec.CommandContext(t.Context(), binary, "build", dir)
	command.Stderr = &complaint
	text, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", dir, err, &complaint)
	}
	reference, _, err := object.Decode(text)
	if err != nil {
		t.Fatalf("%s: %v", dir, err)
	}
	home := t.TempDir()
	path, _ := filepath.Rel(home, dir) // Both are absolute.
	testenv.WriteFiles(t, home, map[string]string{
		"tazuna.yaml": fmt.Sprintf("spec: {manifests: [{name: app, type: kustomize, path: %q, kustomize: {defaultNamespace: fallback}}]}", path),
	})
	build, err := engine.New(engine.Options{CacheDir: home, Offline: true}).Build(t.Context(), engine.Source{Path: home}, &engine.Report{})
	if err != nil {
		t.Fatalf("%s: %v", dir, err)
	}
	built := build.Manifests[0].Objects
	if len(built) != len(reference) {
		t.Fatalf("%s: %d objects, want %d", dir, len(built), len(reference))
	}
	// The binary sorts by kind, and a build keeps the order of the files.
	for _, want := range reference {
		i := slices.IndexFunc(built, func(o object.Object) bool {
			return o.Key().Type == want.Key().Type && o.Name() == want.Name() && slices.Contains([]string{want.Namespace(), "fallback", ""}, o.Namespace())
		})
		if i < 0 {
			t.Fatalf("%s: the build lacks %s", dir, want.Key())
		}
		if want = normalised(want, built[i].Namespace()); !object.Equal(want, built[i]) {
			t.Fatalf("%s: %s (-kustomize +build):\n%s", dir, want.Key(), cmp.Diff(want, built[i]))
		}
	}
}

// normalised makes every change that a build may make to kustomize's output.
func normalised(o object.Object, namespace string) object.Object {
	delete(o, "status")
	for name, value := range o.Map("metadata") {
		if value == nil || name == "namespace" && namespace == "" {
			delete(o.Map("metadata"), name)
		}
	}
	if o.Namespace() == "" && namespace == "fallback" {
		o.SetMeta("namespace", namespace)
	}
	if o["aggregationRule"] != nil {
		delete(o, "rules")
	}
	if o.Kind() == "Secret" {
		masked := map[string]any{}
		for _, field := range []string{"data", "stringData"} {
			for name := range o.Map(field) {
				masked[name] = object.Sensitive(1)
			}
			delete(o, field)
		}
		if len(masked) > 0 {
			o["data"] = masked
		}
	}
	return o
}
