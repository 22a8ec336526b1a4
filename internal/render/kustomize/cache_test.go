package kustomize

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func cacheFiles(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestCacheNoticesEveryChange(t *testing.T) {
	base := tree{top: listsA + "namePrefix: x-\n", "one.yaml": configMap, "two.yaml": deployment}
	for name, change := range map[string]func(dir, cacheDir string) error{
		"edit of the same length": func(dir, _ string) error {
			return testenv.Write(dir, tree{"one.yaml": strings.Replace(configMap, "flags", "sgalf", 1)})
		},
		"removed file":         func(dir, _ string) error { return os.Remove(filepath.Join(dir, "one.yaml")) },
		"second kustomization": func(dir, _ string) error { return testenv.Write(dir, tree{"Kustomization": listsA}) },
		"moved link": func(dir, _ string) error {
			return errors.Join(os.Remove(filepath.Join(dir, "a.yaml")), os.Symlink("two.yaml", filepath.Join(dir, "a.yaml")))
		},
		"damaged cache": func(_, cacheDir string) error {
			path := cacheFiles(t, cacheDir)[0]
			text, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "x-flags", "x-wrong")), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, cacheDir := write(t, base), t.TempDir()
			if err := os.Symlink("one.yaml", filepath.Join(dir, "a.yaml")); err != nil {
				t.Fatal(err)
			}
			warm := onlineRenderer(render.NewCache(cacheDir))
			mustRender(t, warm, dir)
			if len(cacheFiles(t, cacheDir)) != 1 {
				t.Fatal("the build was not saved")
			}
			if err := change(dir, cacheDir); err != nil {
				t.Fatal(err)
			}
			want := fmt.Sprint(objectsOf(t.Context(), onlineRenderer(nil), dir))
			for _, renderer := range []*Renderer{onlineRenderer(render.NewCache(cacheDir)), warm} {
				if got := fmt.Sprint(objectsOf(t.Context(), renderer, dir)); got != want {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
		})
	}
}

func TestBuildsThatSawASecretStayOffTheDisk(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nstringData: {a: " + canary + "}\nmetadata:\n  name: s\n"
	for name, files := range map[string]tree{
		"Secret":         {top: listsA, "a.yaml": secret},
		"dropped Secret": {top: listsA, "a.yaml": secret + "  annotations: {config.kubernetes.io/local-config: 'true'}\n"},
		"generator":      {top: "secretGenerator: [{name: s, literals: [a=b], options: {annotations: {config.kubernetes.io/local-config: 'true'}}}]"},
	} {
		cacheDir := t.TempDir()
		mustRender(t, onlineRenderer(render.NewCache(cacheDir)), write(t, files))
		if saved := cacheFiles(t, cacheDir); len(saved) > 0 {
			t.Errorf("%s: saved %v", name, saved)
		}
	}
}
