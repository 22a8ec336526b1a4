package kustomize

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestFilesBuildTheSameHoweverTheyAreSaved(t *testing.T) {
	clean := tree{
		top:      listsA + "patches:\n- path: p.yaml\nconfigMapGenerator:\n- name: made\n  envs: [c.env]\n",
		"a.yaml": configMap + "---\n" + deployment,
		"p.yaml": configMap + "data:\n  a: |\n    b\n---\n" + deployment + "  replicas: 2\n",
		"c.env":  "A=1\nB=2\n",
	}
	want, err := binaryBuild(t, write(t, clean))
	if err != nil {
		t.Fatal(err)
	}
	for name, save := range map[string]func(string) string{
		"CR":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"CRLF":   func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
	} {
		saved := tree{}
		for file, text := range clean {
			saved[file] = save(text)
		}
		got, err := objectsOf(t.Context(), offlineRenderer(nil), write(t, saved))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestTextThatIsDataKeepsItsOddCharacters(t *testing.T) {
	if !expectAsBinary(t, write(t, tree{
		top:      listsA + "configMapGenerator: [{name: made, files: [raw]}]\n",
		"a.yaml": configMap + "data:\n  quoted: \"\u00a0a\"\n  prose: Note:\u00a0b\n  block: |\n    key:\u00a0c\n    \u00a0d\n",
		"raw":    "\ufeffa\rb\r\nkey:\u00a0c",
	})) {
		t.Fatal("the input does not build")
	}
}

// errorIn renders the directory k, as the manifest of a tazuna.yaml beside it.
func errorIn(t *testing.T, cache *render.Cache, files tree) string {
	t.Helper()
	request := render.Request{Path: filepath.Join(write(t, files), "k"), Manifest: spec.Manifest{Path: "./k"}}
	_, err := offlineRenderer(cache).Render(t.Context(), request)
	return fmt.Sprint(err)
}

func TestFaultIsNamedWithItsPathLineAndCause(t *testing.T) {
	const k, a = "k/" + top, "k/a.yaml"
	second := configMap + "---\napiVersion: v1\nkind: Pod\nmetadata:\n"
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"no-break space after a key": {tree{k: listsA, a: second + "  name:\u00a0web\n"}, "k/a.yaml: line 9 has a no-break space"},
		"one that breaks the YAML":   {tree{k: listsA, a: second + "  name: web\n  namespace:\u00a0a\n  uid: b\n"}, "k/a.yaml: line 10 has a no-break space"},
		"one as indent":              {tree{k: listsA, a: second + "  name: web\n\u00a0\u00a0namespace: a\n"}, "k/a.yaml: line 10 has a no-break space"},
		"one in the kustomization":   {tree{k: "resources:\n-\u00a0a.yaml\n"}, "k/kustomization.yaml: line 2 has a no-break space"},
		"a tab":                      {tree{k: listsA, a: second + "\tname: web\n"}, "k/a.yaml: line 9: invalid YAML: the line is indented with a tab"},
		"a tab in a patch": {
			tree{k: listsA + "patches: [{path: p.yaml}]", a: configMap, "k/p.yaml": configMap + "data:\n\ta: b\n"},
			"k/p.yaml: line 6: invalid YAML: the line is indented with a tab",
		},
		"a broken kustomization": {tree{k: listsA + "namespace: a: b\n"}, "k/kustomization.yaml: line 2: invalid YAML"},
		"a broken base":          {tree{k: "resources: [../base]", "base/" + top: "\nresource: []"}, "base/kustomization.yaml: line 2: invalid Kustomization"},
		"a key of another type":  {tree{k: "namespace: a\nresources: a.yaml\n"}, "k/kustomization.yaml: line 2: invalid Kustomization"},
		"a missing file":         {tree{k: listsA}, "k/kustomization.yaml: accumulating resources from 'a.yaml'"},
		"Latin-1":                {tree{k: listsA, a: configMap + "# \xe9\n"}, "k/a.yaml: line 5 is not UTF-8 text"},
		"a long env line": {
			tree{k: "configMapGenerator: [{name: c, envs: [c.env]}]", "k/c.env": "A=1\nB=" + strings.Repeat("x", 70_000)},
			"k/c.env: line 2 is over kustomize's limit",
		},
	} {
		if got := errorIn(t, nil, test.files); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %s, want %q", name, got, test.want)
		}
	}
}

func TestMisplacedSecretIsRefusedUnquotedAndUncached(t *testing.T) {
	const k, a, value = "k/" + top, "k/a.yaml", "Zm9vYmFy7Hq2xW"
	env := func(text string) tree { return tree{k: "secretGenerator: [{name: s, envs: [s.env]}]", "k/s.env": text} }
	resource := func(text string) tree { return tree{k: listsA, a: text} }
	typed := func(apiVersion, kind string) tree {
		return resource(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: s\ndata: {p: %s}\n", apiVersion, kind, value))
	}
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"a PEM in an env file":  {env("KEY=-----BEGIN KEY-----\n" + value + "\n-----END KEY-----\n"), `k/s.env: line 2 has no "="`},
		"one that has padding":  {env("KEY=-----BEGIN KEY-----\n" + value + "/x==\n-----END KEY-----\n"), "k/s.env: line 2 has no valid key"},
		"YAML in an env file":   {env("A=b\npassword: " + value + "=\n"), "k/s.env: line 2 has no valid key"},
		"a literal in YAML":     {tree{k: "secretGenerator: [{name: s, literals: ['p:" + value + "=']}]"}, "literal 1 of the secretGenerator"},
		"a key with no space":   {tree{k: "secretGenerator: [{name: s, literals:" + value + "}]"}, "k/kustomization.yaml: line 1 is not KEY: VALUE"},
		"no space in brackets":  {resource(secretHead + "stringData: {p:" + value + "}\n"), "k/a.yaml: line 5: Secret db: an entry of stringData is not"},
		"no space in a block":   {resource(secretHead + "stringData:\n  p:" + value + "\n"), "k/a.yaml: line 5: Secret db: stringData is not a map"},
		"a comma in brackets":   {resource(secretHead + "data: {p: ab," + value + "}\n"), "k/a.yaml: line 5: Secret db: an entry of data is not"},
		"a value in braces":     {resource(secretHead + "stringData:\n  p: {" + value + "}\n"), "k/a.yaml: line 6: Secret db: stringData.p is a map"},
		"a PEM with no indent":  {resource(secretHead + "stringData:\n  p: |\n-----BEGIN " + value + "\nmore\n"), "k/a.yaml: line 7: invalid YAML"},
		"after a transformer":   {tree{k: listsA + "namePrefix: x-", a: secretHead + "data: {p: ab," + value + "}\n"}, "an entry of data is not"},
		"secret in lower case":  {typed("v1", "secret"), `k/a.yaml: secret s: "v1" has no such kind`},
		"a misspelled kind":     {typed("v1", "Secert"), "has no such kind"},
		"a misspelled version":  {typed("core/v1", "Secret"), "has no such kind"},
		"a kind of some plugin": {typed("example.com/v1", "Password"), "<nil>"},
		"a ConfigMap by error":  {resource(configMap + "stringData: {p: " + value + "}\n"), "<nil>"},
	} {
		cacheDir := t.TempDir()
		got := errorIn(t, render.NewCache(cacheDir), test.files)
		if !strings.Contains(got, test.want) || strings.Contains(got, value[:5]) || len(cacheFiles(t, cacheDir)) > 0 {
			t.Errorf("%s: got %s, want %q; cached %v", name, got, test.want, cacheFiles(t, cacheDir))
		}
	}
}
