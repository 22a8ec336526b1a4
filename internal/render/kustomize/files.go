package kustomize

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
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
	builder
	ctx context.Context
	// alone says that no other build is running, so this one may change the OpenAPI schema.
	alone bool

	inputs  []input
	refusal error
	remote  bool
	memory  memory
	roles   map[string]role
	// yamlFiles are searched for the place of an error.
	yamlFiles []File
	secrets   secrets
	origins   origins
	schemas   crdSchemas

	reads, bytesRead, aliasBytes int
	// chartsMet counts the kustomizations with helmCharts that were read.
	chartsMet int
	// root is dir with its links followed.
	root string
	// searchDir is the directory in which kustomize is looking for a kustomization.
	searchDir string
	// nextKustomization is the one that kustomize has found and reads next. A link may give its file any name.
	nextKustomization struct{ dir, file string }
}

func newFiles(ctx context.Context, b builder) *files {
	f := &files{builder: b, ctx: ctx, memory: memory{}, roles: map[string]role{}}
	// A chart may have put a secret into a CRD's schema.
	if b.carried == nil {
		f.schemas.cache = b.cache
	}
	return f
}

// refuse ends the build with err, unless it is nil or an earlier refusal stands.
func (f *files) refuse(err error) error {
	if f.refusal == nil {
		f.refusal = err
	}
	return f.refusal
}

// CleanedAbs follows links, and splits off the name if path is a file. It also notices when kustomize
// looks for a kustomization, which it does by resolving a directory and then each candidate name in it.
func (f *files) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	dir, name, err := f.resolve(path)
	candidates := konfig.RecognizedKustomizationFileNames()
	isCandidate := filepath.Dir(path) == f.searchDir && slices.Contains(candidates, filepath.Base(path))
	f.nextKustomization.file = ""
	if isCandidate && name != "" {
		f.nextKustomization.dir, f.nextKustomization.file = f.searchDir, filepath.Join(dir, name)
	}
	switch {
	case isCandidate && filepath.Base(path) != candidates[len(candidates)-1]:
		// The search goes on with the next name.
	case !isCandidate && err == nil && name == "":
		f.searchDir = dir
	default:
		f.searchDir = ""
	}
	if f.root == "" {
		f.root = dir
	}
	return filesys.ConfirmedDir(dir), name, err
}

func (f *files) resolve(path string) (dir, name string, err error) {
	dir, name = filepath.Dir(path), filepath.Base(path)
	_, inMemory := f.memory[path]
	switch {
	case inMemory, f.isOverlay(path):
		return dir, name, nil
	case f.overlay != nil && path == f.dir:
		return path, "", nil
	case f.overlay != nil && dir == f.dir && slices.Contains(konfig.RecognizedKustomizationFileNames(), name):
		return "", "", fs.ErrNotExist
	}
	if err := f.refuse(render.Confine(f.artifact, path)); err != nil {
		return "", "", err
	}
	dir, name, err = locate(path)
	f.inputs = append(f.inputs, input{Path: path, Location: location(dir, name)})
	return dir, name, err
}

func (f *files) isOverlay(path string) bool {
	return f.overlay != nil && path == filepath.Join(f.dir, konfig.DefaultKustomizationFileName())
}

// ReadFile returns a file as kustomize should see it.
func (f *files) ReadFile(path string) ([]byte, error) {
	// kustomize resolves a path first only while it restricts what is loaded.
	if f.overlay != nil {
		dir, name, err := f.CleanedAbs(path)
		if err != nil {
			return nil, err
		}
		if name == "" {
			return nil, fmt.Errorf("'%s' must resolve to a file", path)
		}
		path = dir.Join(name)
	}
	isKustomization := path == f.nextKustomization.file
	if f.survey != nil && !isKustomization {
		return nil, nil
	}
	content, err := f.read(path)
	if err != nil {
		return nil, err
	}
	if isKustomization {
		content, err = f.inspect(f.nextKustomization.dir, path, content)
	} else {
		content, err = f.prepare(path, content)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", f.show(path), err)
	}
	return content, f.refuse(err)
}

func (f *files) read(path string) ([]byte, error) {
	if err := f.refuse(f.ctx.Err()); err != nil {
		return nil, err
	}
	if file, inMemory := f.memory[path]; inMemory {
		return file.text, nil
	}
	if f.isOverlay(path) {
		text, err := f.overlayText()
		return text, f.refuse(err)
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
		return nil, f.refuse(fmt.Errorf("%s: %w", f.show(path), err))
	}
	f.inputs = append(f.inputs, input{Path: path, Digest: render.Digest(content)})
	return content, nil
}

// peek reads a file that a kustomization names, ahead of kustomize. It returns
// nil for anything else, and leaves the complaint to kustomize.
func (f *files) peek(dir, reference string) (content []byte, isDir bool) {
	parent, name, err := f.resolve(absolute(dir, reference))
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

// short returns a path as seen from the directory that is built.
func (f *files) short(file string) string {
	if held, inMemory := f.memory[file]; inMemory {
		return relative(f.shownDir, held.name)
	}
	return relative(f.root, file)
}

// show returns a path as messages name it.
func (f *files) show(file string) string {
	if held, inMemory := f.memory[file]; inMemory {
		return held.name
	}
	return path.Join(f.shownDir, f.short(file))
}

func absolute(dir, reference string) string {
	if filepath.IsAbs(reference) {
		return reference
	}
	return filepath.Join(dir, reference)
}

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
