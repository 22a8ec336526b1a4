package kustomize

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Limits on what one build reads. A file counts each time that it is read.
const (
	MaxFileBytes  = 64 << 20
	MaxInputBytes = 256 << 20
	MaxReads      = 50_000
)

// files is the file system of one build. It confines, limits, inspects and
// records what kustomize reads.
type files struct {
	// A build calls only the methods below. Any other would escape the record,
	// so this stays nil, and calling it fails the build.
	filesys.FileSystem
	target
	cancelled func() error
	// alone says that the build may change the OpenAPI schema.
	alone bool

	inputs  []input
	refusal error
	remote  bool
	secrets secrets
	origins origins
	schemas crdSchemas

	reads, bytesRead, aliasBytes int
	// root is dir with its links followed.
	root string
	// entered is the directory in which kustomize is looking for a kustomization,
	// and found is the one that it is about to read, which a link may have renamed.
	entered string
	found   struct{ dir, file string }
}

func newFiles(ctx context.Context, t target, cache *render.Cache) *files {
	return &files{target: t, cancelled: ctx.Err, schemas: crdSchemas{cache: cache}}
}

// refuse ends the build with err, unless it is nil or an earlier refusal stands.
func (f *files) refuse(err error) error {
	if f.refusal == nil {
		f.refusal = err
	}
	return f.refusal
}

// CleanedAbs follows links, and splits off the name if path is a file.
func (f *files) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	dir, name, err := f.resolve(path)
	candidates := konfig.RecognizedKustomizationFileNames()
	position := slices.Index(candidates, filepath.Base(path))
	f.found.file = ""
	if position >= 0 && name != "" && filepath.Dir(path) == f.entered {
		f.found.dir, f.found.file = f.entered, filepath.Join(dir, name)
	}
	switch {
	case position >= 0 && filepath.Dir(path) == f.entered:
		if position == len(candidates)-1 {
			f.entered = ""
		}
	case err == nil && name == "":
		f.entered = dir
	default:
		f.entered = ""
	}
	if f.root == "" {
		f.root = dir
	}
	return filesys.ConfirmedDir(dir), name, err
}

func (f *files) resolve(path string) (dir, name string, err error) {
	if err := f.refuse(render.Confine(f.artifact, path)); err != nil {
		return "", "", err
	}
	dir, name, err = locate(path)
	f.inputs = append(f.inputs, input{Path: path, Location: location(dir, name)})
	return dir, name, err
}

// ReadFile returns a file that CleanedAbs has resolved.
func (f *files) ReadFile(path string) ([]byte, error) {
	content, err := f.read(path)
	switch {
	case err != nil:
		return nil, err
	case path == f.found.file:
		f.schemas.watch(content)
		content, err = f.inspect(f.found.dir, path, content)
	default:
		f.origins.index(path, f.short(path), content)
		if mayHaveAliases(content) {
			err = f.checkAliases(content)
		} else if f.origins.resources[path] && !f.remote {
			content = f.schemas.setAside(path, content)
		}
		f.schemas.watch(content)
		if err == nil {
			f.secrets.scan(content)
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", f.short(path), err)
	}
	return content, f.refuse(err)
}

func (f *files) read(path string) ([]byte, error) {
	if err := f.refuse(f.cancelled()); err != nil {
		return nil, err
	}
	content, err := readLimited(path)
	f.reads++
	f.bytesRead += len(content)
	switch {
	case err != nil:
	case f.reads > MaxReads:
		err = fmt.Errorf("the build is over the limit of %d file reads", MaxReads)
	case f.bytesRead > MaxInputBytes:
		err = fmt.Errorf("the build is over the limit of %d MiB of input", MaxInputBytes>>20)
	}
	if err != nil {
		return nil, f.refuse(fmt.Errorf("%s: %w", f.short(path), err))
	}
	f.inputs = append(f.inputs, input{Path: path, Digest: render.Digest(content)})
	return content, nil
}

// peek reads a file that a kustomization names, ahead of kustomize. It returns
// nil for anything else, and leaves the complaint to kustomize.
func (f *files) peek(dir, reference string) (content []byte, isDir bool) {
	if !filepath.IsAbs(reference) {
		reference = filepath.Join(dir, reference)
	}
	parent, name, err := f.resolve(reference)
	if err != nil || name == "" {
		return nil, err == nil
	}
	content, _ = f.read(filepath.Join(parent, name)) // A failure is in f.refusal.
	return content, false
}

// RemoveAll removes the clone of a remote base, which is no input of a later build.
func (f *files) RemoveAll(path string) error {
	f.inputs = slices.DeleteFunc(f.inputs, func(in input) bool { return strings.HasPrefix(in.Path, path) })
	f.origins.forget(f.short(path))
	return os.RemoveAll(path)
}

func (f *files) short(path string) string { return relative(f.root, path) }

func locate(path string) (dir, name string, err error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", "", err
	}
	info, err := os.Stat(resolved)
	switch {
	case err != nil:
		return "", "", err
	case info.IsDir():
		return resolved, "", nil
	}
	return filepath.Dir(resolved), filepath.Base(resolved), nil
}

func readLimited(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("it is not a regular file, but has mode %s", info.Mode())
	case info.Size() > MaxFileBytes:
		return nil, fmt.Errorf("the file is over the limit of %d MiB", MaxFileBytes>>20)
	}
	return os.ReadFile(path)
}
