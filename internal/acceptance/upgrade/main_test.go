// Package upgrade_test holds the provider to its two promises: what a release stored still opens,
// and the configurations and command lines that a release accepted still work.
package upgrade_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// firstRelease is the commit of the oldest provider that users may upgrade from.
const firstRelease = "a7ddbe770ed767c99849ee6bd57123681df212dd"

func TestMain(m *testing.M) { scenario.Main(m) }

// buildRelease returns the provider as it was at a commit. It is built from git history once, and kept with the tools.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	dir := filepath.Join(testenv.ToolsDir(), "releases", commit)
	binary := filepath.Join(dir, "terraform-provider-tazuna")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	root, err := testenv.ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	// The finished binary is renamed into place, so an interrupted or concurrent build leaves no partial one.
	source, err := os.MkdirTemp(dir, "source-")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(source) }()
	run := func(in, advice string, command ...string) {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir, cmd.Env = in, append(os.Environ(), "CGO_ENABLED=0")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s%s", command, err, output, advice)
		}
	}
	run(root, "In a shallow clone, run `git fetch --unshallow`.", "git", "archive", "-o", filepath.Join(source, "source.tar"), commit)
	run(source, "", "tar", "-xf", "source.tar")
	run(source, "", "go", "build", "-race=false", "-buildvcs=false", "-ldflags=-s -w", "-o", "provider", ".")
	if err := os.Rename(filepath.Join(source, "provider"), binary); err != nil {
		t.Fatal(err)
	}
	return binary
}
