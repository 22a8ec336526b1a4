package chart

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func largeCRD(name, description string) string {
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: " + name +
		"\nspec:\n  description: " + description + "\n  padding: " + strings.Repeat("x", minCachedBytes) + "\n"
}

// cachedFiles returns the text of each file in a cache, by its path.
func cachedFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		found[path] = string(text)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestACachedCRDFollowsItsText(t *testing.T) {
	cache := t.TempDir()
	chart := writeChart(t, files{"crds/a.yaml": largeCRD("plain", "fixed"), "templates/b.yaml": largeCRD("templated", "{{ .Values.note }}")})
	check := func(when, note string) {
		t.Helper()
		out := mustRender(t, mustLoad(t, &Loader{CacheDir: cache}, Ref{Path: chart}), Input{IncludeCRDs: true, Values: map[string]any{"note": note}})
		for name, want := range map[string]string{"plain": "fixed", "templated": note} {
			if got := item(t, out, "CustomResourceDefinition", name).Object.Text("spec", "description"); got != want {
				t.Errorf("%s: %s has %q, want %q", when, name, got, want)
			}
		}
	}
	check("with an empty cache", "first")
	if cached := cachedFiles(t, cache); len(cached) != 2 {
		t.Fatalf("%d files are cached, want the 2 CRDs", len(cached))
	}
	check("from the cache", "first")
	check("after an edit", "second")
	for path, text := range cachedFiles(t, cache) {
		if err := os.WriteFile(path, []byte(strings.NewReplacer("fixed", "wrong", "second", "damage").Replace(text)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	check("with a damaged cache", "second")
}

func TestNothingThatMayHoldASecretIsCached(t *testing.T) {
	for name, c := range map[string]struct {
		template string
		input    Input
	}{
		"a given secret":    {largeCRD("a", "{{ .Values.token }}"), Input{Values: map[string]any{"token": "hunter2"}, Decoy: map[string]any{"token": "another"}}},
		"a generated value": {largeCRD("a", "x{{ randAlphaNum 20 }}"), Input{}},
		"a Secret":          {manifest("Secret", "a", "stringData: {key: "+strings.Repeat("x", minCachedBytes)+"}"), Input{}},
	} {
		cache := t.TempDir()
		mustRender(t, mustLoad(t, &Loader{CacheDir: cache}, Ref{Path: writeChart(t, files{"templates/a.yaml": c.template})}), c.input)
		if cached := cachedFiles(t, cache); len(cached) > 0 {
			t.Errorf("%s: %d files are cached", name, len(cached))
		}
	}
}
