package render

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrOutsideArtifact marks a refusal by Confine.
var ErrOutsideArtifact = errors.New("an artifact may use only its own files")

// Allow refuses a path that is outside the request's artifact, if it has one.
func (r Request) Allow(path string) error { return Confine(r.Artifact, path) }

// Confine refuses a path that is outside root once links are followed. The
// path need not exist, and the refusal is the same whether it does or not. An
// empty root allows everything.
func Confine(root, path string) error {
	if root == "" {
		return nil
	}
	realRoot, err := realPath(root)
	if err != nil {
		return err
	}
	if resolved, err := realPath(path); err == nil {
		if relative, err := filepath.Rel(realRoot, resolved); err == nil && filepath.IsLocal(relative) {
			return nil
		}
	}
	if relative, err := filepath.Rel(root, path); err == nil && strings.HasPrefix(path, filepath.Dir(root)) {
		path = filepath.ToSlash(relative)
	}
	return fmt.Errorf("%s is outside the artifact: %w", path, ErrOutsideArtifact)
}

// realPath resolves the symbolic links in the part of path that exists, and appends the rest. It does not
// clean the path first, because ".." after a link leads to the parent of the link's target.
func realPath(path string) (string, error) {
	const separator = string(filepath.Separator)
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + separator + path
	}
	for missing := ""; ; {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil {
			return filepath.Join(resolved, missing), nil
		}
		parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
		// If Lstat finds what EvalSymlinks could not resolve, it is a dangling or circular link.
		if _, lstatErr := os.Lstat(parent + name); lstatErr == nil || name == "" {
			return "", err
		}
		if name == ".." {
			return "", fs.ErrNotExist
		}
		path, missing = parent, filepath.Join(name, missing)
	}
}
