package helmfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/git"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

// files does all the reading of a helmfile, so that one in an artifact stays inside it.
type files struct {
	// artifact, when set, is the directory that no path may leave.
	artifact string
	// base is what messages give paths relative to.
	base string
	// sources, when set, collects the text of the helmfiles, templates and values files that are read, by path.
	sources map[string]string
	// checkouts, when set, has the git repositories that have been named.
	checkouts *checkouts
}

func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// show returns a path as messages give it.
func (f files) show(path string) string {
	if in, inside, found := f.checkouts.holding(path); found {
		return in.repository + "@" + inside
	}
	relative, err := filepath.Rel(f.base, path)
	leavesArtifact := f.artifact != "" && !filepath.IsLocal(relative)
	if err != nil || leavesArtifact {
		return path
	}
	return filepath.ToSlash(relative)
}

func (f files) allow(path string) error {
	// A link in a repository must not lead out of it, whoever reads the file.
	if in, _, found := f.checkouts.holding(path); found && f.artifact == "" {
		return render.Confine(in.Root, path)
	}
	return render.Confine(f.artifact, path)
}

func (f files) describe(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", f.show(path), cause.Err)
	}
	return err
}

func (f files) stat(path string) (fs.FileInfo, error) {
	if err := f.allow(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	return info, f.describe(path, err)
}

func (f files) list(path string) ([]fs.DirEntry, error) {
	if err := f.allow(path); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	return entries, f.describe(path, err)
}

func (f files) read(path string) ([]byte, error) {
	switch info, err := f.stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", f.show(path))
	case info.Size() > maxBytes:
		return nil, overLimit(f.show(path), maxBytes, "bytes")
	}
	content, err := os.ReadFile(path)
	return content, f.describe(path, err)
}

func (f files) source(path string) (source, error) {
	content, err := f.read(path)
	if err != nil {
		return source{}, err
	}
	if content, err = textfile.Decode(content); err != nil {
		return source{}, fmt.Errorf("%s: %w", f.show(path), err)
	}
	s := source{text: string(content), at: spec.Position{File: f.show(path), Line: 1}}
	if f.sources != nil {
		f.sources[path] = s.text
	}
	return s, nil
}

const globCharacters = "*?["

// match returns, sorted, the paths that a name or a glob stands for.
func (f files) match(dir, pattern string) ([]string, error) {
	if strings.Contains(pattern, "://") || strings.Contains(pattern, "::") {
		return nil, errors.New("a remote file has to be in git, as git::URL@PATH?ref=REF: otherwise keep it beside the helmfile, or use an oras manifest")
	}
	path := resolve(dir, pattern)
	if _, err := f.stat(path); err == nil {
		return []string{path}, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !strings.ContainsAny(pattern, globCharacters) {
		return nil, nil
	}
	literalDir := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(dir)
	paths, err := filepath.Glob(resolve(literalDir, pattern))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if slices.ContainsFunc(paths, func(path string) bool { return f.allow(path) != nil }) {
		return nil, fmt.Errorf("%s matches a file outside the artifact: %w", pattern, render.ErrOutsideArtifact)
	}
	return paths, nil
}

// helmfilesAt returns the helmfiles that a file or a directory stands for.
func (f files) helmfilesAt(path string) ([]string, error) {
	info, err := f.stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	names := []string{"helmfile.yaml.gotmpl", "helmfile.yaml", "helmfile.yml.gotmpl", "helmfile.yml"}
	for _, name := range names {
		if paths, err := f.match(path, name); err != nil || len(paths) > 0 {
			return paths, err
		}
	}
	if paths, err := f.yamlFilesIn(filepath.Join(path, "helmfile.d")); err != nil || len(paths) > 0 {
		return paths, err
	}
	// As with helmfile -f DIR, every YAML file of any other directory is a helmfile.
	paths, err := f.yamlFilesIn(path)
	if err == nil && filepath.Base(path) != "helmfile.d" && !slices.ContainsFunc(paths, f.looksLikeHelmfile) {
		paths = nil
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("the directory %s holds none of %s and helmfile.d", f.show(path), strings.Join(names, ", "))
	}
	return paths, err
}

// yamlFilesIn lists a directory's YAML files and their templates, apart from Tazuna's own.
func (f files) yamlFilesIn(dir string) ([]string, error) {
	paths, err := f.match(dir, "*.y*ml*")
	return slices.DeleteFunc(paths, func(path string) bool {
		extension, name := filepath.Ext(strings.TrimSuffix(path, templateSuffix)), filepath.Base(path)
		isYAML := extension == ".yaml" || extension == ".yml"
		return !isYAML || name == spec.FileName || name == spec.HintFileName
	}), err
}

func (f files) looksLikeHelmfile(path string) bool {
	s, err := f.source(path)
	return err == nil && regexp.MustCompile(`(?m)^(releases|helmfiles|bases):`).MatchString(s.text)
}

// matchEntry is match for a line of a helmfile, under a missingFileHandler.
func (e *evaluation) matchEntry(dir, pattern string, at spec.Position, handler string) ([]string, error) {
	if e.refuseMarkers(pattern) {
		return nil, nil
	}
	var paths []string
	var err error
	where := " in " + e.files.show(dir)
	if git.IsAddress(pattern) {
		paths, pattern, err = e.matchInGit(pattern)
		where = ""
	} else {
		paths, err = e.files.match(dir, pattern)
	}
	if e.skipsInCheck(at, err) {
		return nil, nil
	}
	if err != nil || len(paths) > 0 {
		return paths, placed(at, err)
	}
	switch strings.ToLower(handler) {
	case "warn":
		e.warn(at, "no file matches %q", pattern)
	case "info", "debug":
	default:
		return nil, failAt(at, "no file matches %q%s; correct the path, or set missingFileHandler", pattern, where)
	}
	return nil, nil
}
