// Package testenv locates the programs and the corpus that tests run against.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// These are read at start because tests go on to change HOME and the working
// directory.
var (
	cacheDir, _ = os.UserCacheDir()
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// ToolsDir returns the directory under which `make tools` installs.
func ToolsDir() string {
	if dir := os.Getenv("TAZUNA_TOOLS"); dir != "" {
		return dir
	}
	return filepath.Join(cacheDir, "terraform-provider-tazuna", "tools")
}

// Find returns the absolute path of a program in the tools directory, or
// failing that on PATH.
func Find(name string) (string, error) {
	bin := filepath.Join(ToolsDir(), "bin")
	for _, candidate := range []string{filepath.Join(bin, name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is neither in %s nor on PATH; run `make tools`", name, bin)
}

// servers are the programs that make a test slow: each serves, or starts the provider as a server.
var servers = []string{"etcd", "weed", "terraform", "tofu"}

// Tool is Find for tests. A missing program skips the test, or fails it when
// CI is set. Under -short, a test that needs a server is skipped.
func Tool(t testing.TB, name string) string {
	t.Helper()
	if testing.Short() && slices.Contains(servers, name) {
		t.Skipf("-short leaves out the tests that need %s", name)
	}
	path, err := Find(name)
	if err != nil {
		absent(t, err)
	}
	return path
}

// Rounds is how many of a seeded test's rounds to run: all of them, or a tenth under -short.
func Rounds(all int) int {
	if testing.Short() {
		return all / 10
	}
	return all
}

// ModuleRoot returns the directory that holds the go.mod above the directory
// in which the process started.
func ModuleRoot() (string, error) {
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("no go.mod above " + startDir + "; run this from the repository")
		}
	}
}

// FindCorpus returns the corpus of real configurations, which is
// $TAZUNA_CORPUS or ../shared/corpus beside the module root.
func FindCorpus() (string, error) {
	dir := os.Getenv("TAZUNA_CORPUS")
	if dir == "" {
		root, err := ModuleRoot()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(root, "..", "shared", "corpus")
	}
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("the corpus is absent; set TAZUNA_CORPUS to its directory: %w", err)
	}
	return dir, nil
}

// Corpus returns a path inside the corpus. A missing corpus skips the test, or fails
// it when CI is set. With -short, or a TAZUNA_CORPUS of "none", the test is always skipped.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the corpus")
	}
	if os.Getenv("TAZUNA_CORPUS") == "none" {
		t.Skip("TAZUNA_CORPUS is none")
	}
	dir, err := FindCorpus()
	if err != nil {
		absent(t, err)
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Module returns the directory of a Go module, given as PATH@VERSION, that `make charts` has downloaded.
// A missing one skips the test, or fails it when CI is set.
func Module(t testing.TB, module string) string {
	t.Helper()
	cmd := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module)
	cmd.Dir, cmd.Env = t.TempDir(), append(slices.Clone(startEnv), "GOPROXY=off")
	output, err := cmd.Output()
	dir := strings.TrimSpace(string(output))
	if err != nil || dir == "" {
		absent(t, fmt.Errorf("the module %s is not downloaded; run `make charts`", module))
	}
	return dir
}

// WriteFiles writes files, keyed by slash-separated relative path, under dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	if err := Write(dir, files); err != nil {
		t.Fatal(err)
	}
}

// Write is WriteFiles for callers that are not tests.
func Write(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func absent(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	t.Skip(err)
}
