package kustomize

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const canary = "canary-7Hq2xW"

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	return text
}

func TestBadInputGetsAClearError(t *testing.T) {
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"alias bomb":       {tree{top: listsA, "a.yaml": configMap + aliasBomb()}, "a.yaml: YAML aliases expand past the limit of 16 MiB"},
		"bomb in a patch":  {tree{top: listsA + fmt.Sprintf("patches: [{patch: %q}]", configMap+aliasBomb()), "a.yaml": configMap}, "limit of 16 MiB"},
		"endless anchor":   {tree{top: listsA, "a.yaml": configMap + "data: &a [*a]"}, "anchor contains itself"},
		"deep nesting":     {tree{top: listsA, "a.yaml": configMap + "data: " + strings.Repeat("[", 300) + strings.Repeat("]", 300)}, "limit of 200 levels"},
		"no kustomization": {tree{"a.yaml": configMap}, "add a kustomization.yaml there"},
		"missing file":     {tree{top: listsA}, "a.yaml: no such file"},
		"unknown key":      {tree{top: "resource: [a.yaml]"}, `kustomization.yaml: line 1: invalid Kustomization: json: unknown field "resource"`},
		"repeated object":  {tree{top: listsA, "a.yaml": configMap + "---\n" + configMap + "  namespace: default\n"}, "already registered id"},
		"cycle":            {tree{top: "resources: [b]", "b/" + top: "resources: [..]"}, "cycle detected"},
		"file above":       {tree{top: "resources: [b]", "b/" + top: "resources: [../a.yaml]", "a.yaml": configMap}, "is not in or below"},
		"number as key":    {tree{top: listsA, "a.yaml": configMap + "data:\n  9000: tcp\n"}, "ConfigMap flags in a.yaml: line 6: a key of this map is not a string"},
		"generated name":   {tree{top: listsA, "a.yaml": strings.Replace(configMap, "name:", "generateName:", 1)}, "'a.yaml': a ConfigMap has no name, and generateName"},
		"helm":             {tree{top: "helmCharts: [{name: a}]"}, `helmCharts "a": there is no chart at charts/a`},
		"panic":            {tree{top: listsA + "openapi: {path: s}", "a.yaml": oddValues, "s": `{"definitions": 3}`}, "cannot handle this input"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := objectsOf(t.Context(), offlineRenderer(nil), write(t, test.files)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestOversizedFileIsRefused(t *testing.T) {
	dir := write(t, tree{top: listsA, "a.yaml": ""})
	if err := os.Truncate(filepath.Join(dir, "a.yaml"), MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := objectsOf(t.Context(), offlineRenderer(nil), dir); err == nil || !strings.Contains(err.Error(), "a.yaml: the file is over the limit of 64 MiB") {
		t.Fatal(err)
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	const envs = "secretGenerator: [{name: s, envs: [s.env]}]"
	for name, files := range map[string]tree{
		"bad literal":     {top: "secretGenerator: [{name: s, literals: [a=" + canary + "1, " + canary + "]}]"},
		"bad generator":   {top: "secretGenerator: [{name: s, behavior: merge, literals: [a=" + canary + "]}]"},
		"bad bytes":       {top: envs, "s.env": "a=" + canary + "\xff\n"},
		"repeated line":   {top: envs, "s.env": canary + "\n" + canary + "\n"},
		"no name":         {top: listsA, "a.yaml": "apiVersion: v1\nkind: Secret\nstringData: {a: " + canary + "}"},
		"read as alias":   {top: listsA, "a.yaml": secret + "stringData:\n  a: *" + canary + "\n"},
		"read as map":     {top: listsA, "a.yaml": secret + "stringData:\n  a: {{" + canary + "}}\n"},
		"wrong tag":       {top: listsA, "a.yaml": secret + "stringData:\n  a: !!int " + canary + "\n"},
		"broken patch":    {top: listsA + fmt.Sprintf("patches: [{patch: %q}]", secret+"stringData: {a: "+canary), "a.yaml": secret},
		"patch, no aim":   {top: listsA + fmt.Sprintf("patches: [{patch: %q}]", secret+"stringData: {a: "+canary+"}"), "a.yaml": configMap},
		"bad JSON patch":  {top: listsA + `patches: [{target: {kind: Secret}, patch: '[{"op":"add","value":"` + canary + `"'}]`, "a.yaml": secret},
		"password in URL": {top: "resources: ['https://user:" + canary + "@127.0.0.1/a/b']"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := objectsOf(t.Context(), offlineRenderer(nil), write(t, files))
			part := []byte(canary[:6])
			for _, form := range []string{string(part), base64.StdEncoding.EncodeToString(part), strings.Trim(fmt.Sprint(part), "[]")} {
				if err == nil || strings.Contains(err.Error(), form) {
					t.Fatalf("got %v", err)
				}
			}
		})
	}
}

func TestArtifactReadsOnlyItsOwnFiles(t *testing.T) {
	for _, reference := range []string{"../outside", "link", "link/a.yaml"} {
		dir := write(t, tree{"outside/" + top: listsA, "outside/a.yaml": configMap, "artifact/" + top: "resources: [" + reference + "]"})
		artifact := filepath.Join(dir, "artifact")
		if err := os.Symlink("../outside", filepath.Join(artifact, "link")); err != nil {
			t.Fatal(err)
		}
		_, err := onlineRenderer(nil).Render(t.Context(), render.Request{Path: artifact, Artifact: artifact})
		if !errors.Is(err, render.ErrOutsideArtifact) {
			t.Errorf("%s: got %v", reference, err)
		}
	}
}

func TestRemoteFilesAreFetchedOnlyWhenAllowed(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte(configMap))
	}))
	defer server.Close()
	const plugin = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL'}"
	for _, text := range []string{
		"resources: ['URL']", "bases: ['URL']", "components: ['URL/org/repo']", "crds: ['URL']", "openapi: {path: 'URL'}",
		"patches: [{path: 'URL'}]", "configMapGenerator: [{name: c, files: ['key=URL']}]", "secretGenerator: [{name: c, env: 'URL'}]",
		`transformers: ["` + plugin + `"]`, "transformers: [plugin.yaml]",
	} {
		dir := write(t, tree{"real.txt": strings.ReplaceAll(text, "URL", server.URL), "plugin.yaml": strings.ReplaceAll(plugin, "URL", server.URL)})
		if err := os.Symlink("real.txt", filepath.Join(dir, top)); err != nil {
			t.Fatal(err)
		}
		_, offlineErr := objectsOf(t.Context(), offlineRenderer(nil), dir)
		_, artifactErr := onlineRenderer(nil).Render(t.Context(), render.Request{Path: dir, Artifact: dir})
		if !strings.Contains(fmt.Sprint(offlineErr), "provider is offline") || !strings.Contains(fmt.Sprint(artifactErr), "an artifact may use only") || requests.Load() > 0 {
			t.Fatalf("%s: %v; %v; %d requests", text, offlineErr, artifactErr, requests.Load())
		}
	}
	cacheDir := t.TempDir()
	got := mustRender(t, onlineRenderer(render.NewCache(cacheDir)), write(t, tree{top: "resources: ['" + server.URL + "']"}))
	if len(got) != 1 || len(cacheFiles(t, cacheDir)) > 0 {
		t.Fatalf("got %v, and cached %v", got, cacheFiles(t, cacheDir))
	}
}

func TestGitBaseBuildsWithNoTemporaryPath(t *testing.T) {
	git := testenv.Tool(t, "git")
	t.Setenv("HOME", t.TempDir())
	repository := write(t, tree{top: listsA, "a.yaml": configMap})
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m base"} {
		if output, err := exec.Command(git, append([]string{"-C", repository}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	dir := write(t, tree{top: "resources: ['file://" + repository + "']"})
	result, err := onlineRenderer(nil).Render(t.Context(), render.Request{Path: dir})
	if err != nil || result.Groups[0].Items[0].Source != top {
		t.Fatal(result, err)
	}
	if _, err := objectsOf(t.Context(), offlineRenderer(nil), dir); !strings.Contains(fmt.Sprint(err), "provider is offline") {
		t.Fatal(err)
	}
}
