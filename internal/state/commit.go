package state

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
)

// GitCommit returns the commit that a directory is checked out at, or "". It
// reads git's files, because a runner need not have git.
func GitCommit(dir string) string {
	// As git does, look upwards from where the directory really is.
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Stat(gitDir); err != nil {
		if parent := filepath.Dir(dir); parent != dir {
			return GitCommit(parent)
		}
		return ""
	}
	// Worktrees and submodules have a file that points at the real directory.
	if linked, ok := strings.CutPrefix(readTrimmed(gitDir), "gitdir: "); ok {
		gitDir = from(dir, linked)
	}
	commit := readTrimmed(filepath.Join(gitDir, "HEAD"))
	if ref, ok := strings.CutPrefix(commit, "ref: "); ok {
		shared := from(gitDir, readTrimmed(filepath.Join(gitDir, "commondir")))
		commit = readTrimmed(filepath.Join(shared, ref))
		for line := range strings.Lines(readTrimmed(filepath.Join(shared, "packed-refs"))) {
			if packed, ok := strings.CutSuffix(strings.TrimSpace(line), " "+ref); ok && commit == "" {
				commit = packed
			}
		}
	}
	if _, err := hex.DecodeString(commit); err != nil {
		return ""
	}
	return commit
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func readTrimmed(path string) string {
	text, _ := os.ReadFile(path) // What cannot be read is as good as absent.
	return strings.TrimSpace(string(text))
}
