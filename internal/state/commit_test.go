package state

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestGitCommit(t *testing.T) {
	const commit, older, onMain = "0123456789abcdef0123456789abcdef01234567", "76543210fedcba9876543210fedcba9876543210", "ref: refs/heads/main\n"
	for name, one := range map[string]struct {
		files map[string]string
		want  string
	}{
		"detached": {map[string]string{".git/HEAD": commit + "\n"}, commit},
		"packed":   {map[string]string{".git/HEAD": onMain, ".git/packed-refs": "# sorted\n" + older + " refs/heads/x/main\n" + commit + " refs/heads/main\n"}, commit},
		"loose":    {map[string]string{".git/HEAD": onMain, ".git/refs/heads/main": commit, ".git/packed-refs": older + " refs/heads/main"}, commit},
		"worktree": {map[string]string{
			"a/.git": "gitdir: ../.git/worktrees/a\n", ".git/HEAD": older, ".git/refs/heads/main": commit,
			".git/worktrees/a/HEAD": onMain, ".git/worktrees/a/commondir": "../..\n",
		}, commit},
		"unborn":  {map[string]string{".git/HEAD": onMain}, ""},
		"garbled": {map[string]string{".git/HEAD": "not a commit"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			root, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
			one.files["a/b/tazuna.yaml"] = ""
			testenv.WriteFiles(t, root, one.files)
			dir := filepath.Join(root, "a", "b")
			if err := os.Symlink(dir, link); err != nil {
				t.Fatal(err)
			}
			t.Chdir(dir)
			for _, path := range []string{dir, link, "."} {
				if got := GitCommit(path); got != one.want {
					t.Errorf("from %s: %q, want %q", path, got, one.want)
				}
			}
		})
	}
}
