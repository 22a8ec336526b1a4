// Package examples_test runs the files of examples/ as they are published.
package examples_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestMain(m *testing.M) { scenario.Main(m) }

func repository(t *testing.T) fs.FS {
	t.Helper()
	root, err := testenv.ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
	return os.DirFS(root)
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository(t), name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// published returns the files of examples/, without what a run by hand left there.
func published(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(repository(t), "examples", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(name, "/.terraform") && !strings.Contains(name, ".tfstate") {
			files[strings.TrimPrefix(name, "examples/")] = read(t, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// example enters a copy of one example. The examples share object names, so each has its own cluster.
func example(t *testing.T, name string, options sandbox.Options) *scenario.Case {
	t.Helper()
	t.Parallel()
	c := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, options)})
	c.TF.Env = append(c.TF.Env, "KUBE_CONFIG_PATH="+filepath.Join(c.TF.Dir, "kubeconfig"))
	testenv.WriteFiles(t, c.TF.Dir, published(t))
	c.TF.Dir = filepath.Join(c.TF.Dir, name)
	return c
}

func setVariable(c *scenario.Case, name, value string) {
	c.TF.Env = append(c.TF.Env, "TF_VAR_"+name+"="+value)
}
