package oci

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// maxListed is how many of an artifact's files an error names.
const maxListed = 20

// Renderer renders oras manifests.
type Renderer struct {
	client    *Client
	delegates map[spec.ManifestType]render.Renderer
}

// NewRenderer returns a renderer that unpacks an artifact and hands its files to kustomize or helmfile.
// Those should cache nothing by path, because each render unpacks into a new directory.
func NewRenderer(client *Client, kustomize, helmfile render.Renderer) *Renderer {
	return &Renderer{client, map[spec.ManifestType]render.Renderer{spec.TypeKustomize: kustomize, spec.TypeHelmfile: helmfile}}
}

// Render pulls, verifies and renders the artifact. It is unpacked afresh each
// time, into a private directory, so no unverified copy is ever read.
func (r *Renderer) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	options := request.Manifest.ORAS
	if options == nil || r.delegates[options.Delegate.Type] == nil {
		return nil, errors.New("an oras manifest needs oras.delegate.type, which is kustomize or helmfile")
	}
	artifact, err := r.pull(ctx, request)
	if err != nil {
		return nil, request.Secrets.ScrubError(err)
	}
	temporary, err := os.MkdirTemp("", "tazuna-artifact-")
	if err != nil {
		return nil, fmt.Errorf("%s cannot be unpacked; set TMPDIR to a writable directory: %w", artifact.Reference, err)
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	dir, err := filepath.Abs(temporary)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	paths := artifactPaths(dir, request.Config)
	result, err := r.delegate(ctx, request, artifact, dir)
	if err != nil {
		return nil, renamedError{fmt.Sprintf("%s: %s", artifact.Reference, paths.Replace(err.Error())), err}
	}
	renamePaths(result, paths)
	if result.Sources == nil {
		result.Sources = map[string]string{}
	}
	result.Sources[""] = artifact.Digest
	return result, nil
}

func (r *Renderer) pull(ctx context.Context, request render.Request) (*Artifact, error) {
	options := request.Manifest.ORAS
	access := Access{PlainHTTP: options.PlainHTTP, Insecure: options.InsecureSkipVerify, RequireTLS: true}
	if options.Auth != nil {
		access.Username, access.Password = options.Auth.Username, options.Auth.Password
		request.Secrets.Add(access.Password)
	}
	ref, err := ParseReference(options.Reference)
	if err != nil {
		return nil, err
	}
	artifact, err := r.client.Resolve(ctx, ref, access)
	if err != nil {
		return nil, err
	}
	return artifact, r.client.Verify(ctx, artifact, request.Verify)
}

func (r *Renderer) delegate(ctx context.Context, request render.Request, artifact *Artifact, dir string) (*render.Result, error) {
	options := request.Manifest.ORAS
	target := filepath.Clean(filepath.FromSlash(strings.TrimPrefix(options.Target, "/")))
	if !filepath.IsLocal(target) {
		return nil, fmt.Errorf("the target %q is outside the artifact", options.Target)
	}
	content, err := r.client.contentManifest(ctx, artifact, "layers", func(m ocispec.Manifest) bool { return len(m.Layers) > 0 })
	if err != nil {
		return nil, err
	}
	if err := r.client.unpack(ctx, artifact, content.Layers, dir); err != nil {
		return nil, err
	}
	request.Artifact, request.Path = dir, filepath.Join(dir, target)
	if _, err := os.Stat(request.Path); err != nil {
		return nil, fmt.Errorf("the target %q is not in the artifact, whose top level holds %q", options.Target, topLevel(dir))
	}
	names := topLevel(dir)
	if options.Delegate.Type == spec.TypeKustomize {
		if err := addKustomization(request.Path, isFromFlux(content)); err != nil {
			return nil, err
		}
	}
	manifest := &request.Manifest
	manifest.Type, manifest.Path, manifest.ORAS = options.Delegate.Type, filepath.ToSlash(target), nil
	manifest.Helmfile, manifest.Kustomize = options.Delegate.Helmfile, options.Delegate.Kustomize
	result, err := r.delegates[manifest.Type].Render(ctx, request)
	// oras push DIR keeps DIR as the top level, which is easy to miss.
	if oneDirectory := len(names) == 1 && strings.HasSuffix(names[0], "/"); err != nil && target == "." && oneDirectory {
		return nil, fmt.Errorf("%w; the artifact holds one directory, so try target: %s", err, strings.TrimSuffix(names[0], "/"))
	}
	return result, err
}

func topLevel(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // only for a hint
	for _, entry := range entries[:min(len(entries), maxListed)] {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	return names
}

// artifactPaths makes paths relative to the artifact, whether a delegate wrote
// them in full or from the configuration's or the working directory.
func artifactPaths(dir string, config *spec.Config) *strings.Replacer {
	spellings := []string{dir}
	working, _ := os.Getwd() // without one, no path is relative to it
	bases := []string{working}
	if config != nil {
		bases = append(bases, config.Dir)
	}
	for _, base := range bases {
		if relative, err := filepath.Rel(base, dir); err == nil {
			spellings = append(spellings, relative)
		}
	}
	var pairs []string
	for _, spelling := range spellings {
		slashed := filepath.ToSlash(spelling)
		pairs = append(pairs, spelling+string(filepath.Separator), "", slashed+"/", "", spelling, ".", slashed, ".")
	}
	return strings.NewReplacer(pairs...)
}

func renamePaths(result *render.Result, paths *strings.Replacer) {
	result.Unsettled = paths.Replace(result.Unsettled)
	for i, warning := range result.Warnings {
		result.Warnings[i] = paths.Replace(warning)
	}
	for name, source := range result.Sources {
		result.Sources[name] = paths.Replace(source)
	}
	for _, group := range result.Groups {
		for i, item := range group.Items {
			group.Items[i].Source = paths.Replace(item.Source)
		}
	}
}

// renamedError is an error with the temporary directory taken out of its message. It works with errors.Is,
// but has no Unwrap, so that no caller can reach the original text.
type renamedError struct {
	message string
	cause   error
}

func (e renamedError) Error() string        { return e.message }
func (e renamedError) Is(target error) bool { return errors.Is(e.cause, target) }
