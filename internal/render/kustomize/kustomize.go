// Package kustomize renders kustomize manifests in process.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Renderer is the render.Renderer of kustomize manifests.
type Renderer struct {
	cache   *render.Cache
	offline bool

	mutex sync.Mutex
	slots map[target]*slot
}

// target is what to build, and under which restrictions.
type target struct {
	dir, artifact string
	offline       bool
}

// output is a finished build. It is shared, so nothing may change it.
type output struct {
	Inputs []input `json:"inputs"`
	Items  []item  `json:"items"`
	// private keeps the build off the disk.
	private bool
}

type item struct {
	Object object.Object `json:"object"`
	// Source is relative to the directory that was built.
	Source string `json:"source"`
}

// New returns a renderer that keeps secret-free builds in cache, which may be
// nil. With offline set it refuses remote bases.
func New(cache *render.Cache, offline bool) *Renderer {
	return &Renderer{cache: cache, offline: offline, slots: map[target]*slot{}}
}

// Render builds the kustomization in request.Path.
func (r *Renderer) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	type outcome struct {
		built *output
		err   error
	}
	// kustomize takes no context, and a remote base can hang.
	done := make(chan outcome, 1)
	go func() {
		built, err := r.cached(ctx, target{dir: request.Path, artifact: request.Artifact, offline: r.offline})
		done <- outcome{built, err}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case o := <-done:
		if o.err != nil {
			return nil, o.err
		}
		return result(request, o.built), nil
	}
}

func result(request render.Request, built *output) *render.Result {
	dir := request.Manifest.Path
	if request.Artifact != "" {
		dir = relative(request.Artifact, request.Path)
	}
	items := make([]render.Item, len(built.Items))
	for i, it := range built.Items {
		items[i] = render.Item{Object: it.Object.Clone(), Source: path.Join(filepath.ToSlash(dir), it.Source)}
	}
	out := &render.Result{Groups: []render.Group{{Items: items}}}
	if options := request.Manifest.Kustomize; options != nil {
		out.DefaultNamespace = options.DefaultNamespace
	}
	return out
}

// build tries the quick ways first. Each gives up wherever it might differ from
// kustomize reading the files as they are.
func build(ctx context.Context, t target, cache *render.Cache) (*output, error) {
	if built, err := attempt(newFiles(ctx, t, cache), concatenate); err == nil {
		return built, nil
	}
	alone, whole := false, false
	for {
		f := newFiles(ctx, t, cache)
		f.alone, f.schemas.off = alone, whole
		built, err := attempt(f, run)
		switch {
		case errors.Is(err, errNeedsOwnSchema):
			alone = true
		case err != nil && len(f.schemas.aside) > 0:
			whole = true
		default:
			return built, err
		}
	}
}

func run(f *files) ([]*resource.Resource, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(f, f.dir)
	if err != nil {
		return nil, err
	}
	return resources.Resources(), nil
}

func attempt(f *files, method func(*files) ([]*resource.Resource, error)) (built *output, err error) {
	defer schema.enter(f.alone)()
	defer func() {
		if cause := recover(); cause != nil {
			built, err = nil, fmt.Errorf("kustomize cannot handle this input: %v", cause)
		}
		switch {
		case f.refusal != nil:
			// kustomize swallows some errors of its file system, and rewords the rest.
			built, err = nil, f.refusal
		case err != nil:
			built, err = nil, f.explain(err)
		}
	}()
	resources, err := method(f)
	if err != nil {
		return nil, err
	}
	built = &output{Inputs: f.inputs, private: f.remote || f.secrets.found}
	for _, r := range resources {
		source := f.origins.find(r.GetKind(), r.GetName())
		objects, err := convert(&r.RNode)
		if err != nil {
			return nil, fmt.Errorf("%s %s in %s: %w", r.GetKind(), r.GetName(), source, err)
		}
		for _, o := range objects {
			built.Items = append(built.Items, item{Object: o, Source: source})
			built.private = built.private || o.Kind() == "Secret"
		}
	}
	return built, f.schemas.restore(built.Items)
}

// relative returns target as seen from base, with slashes.
func relative(base, target string) string {
	if short, err := filepath.Rel(base, target); err == nil {
		target = short
	}
	return filepath.ToSlash(target)
}
