// Package kustomize renders kustomize manifests in process. It also lends kustomize to other
// renderers, which patch a chart's objects with it.
package kustomize

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
)

// Renderer is the render.Renderer of kustomize manifests.
type Renderer struct {
	cache     *render.Cache
	charts    *chart.Loader
	decrypter *sops.Decrypter

	mutex sync.Mutex
	slots map[target]*slot
}

// New returns a renderer that keeps secret-free builds in cache, which may be nil, and
// gets helmCharts from charts. If that is offline, so is the renderer: it refuses remote bases and key services.
func New(cache *render.Cache, charts *chart.Loader) *Renderer {
	return &Renderer{cache: cache, charts: charts, decrypter: &sops.Decrypter{Offline: charts.Offline}, slots: map[target]*slot{}}
}

// Render builds the kustomization in request.Path, and fills in the request's vars.
func (r *Renderer) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	b := r.newBuilder(request, request.Path, request.Manifest.Path)
	if request.Artifact != "" {
		b.shownDir = relative(request.Artifact, request.Path)
	}
	result := &render.Result{Groups: []render.Group{{}}}
	if options := request.Manifest.Kustomize; options != nil {
		result.DefaultNamespace = options.DefaultNamespace
	}
	if err := r.renderInto(ctx, result, request, b); err != nil {
		return nil, err
	}
	fillVars(result, request)
	return result, nil
}

func (r *Renderer) newBuilder(request render.Request, dir, shownDir string) builder {
	return builder{
		target:    target{dir: dir, artifact: request.Artifact, offline: r.charts.Offline},
		shownDir:  filepath.ToSlash(shownDir),
		cache:     r.cache,
		decrypter: r.decrypter,
	}
}

// renderInto builds, and replaces the groups of result with the output. The kustomization's own
// objects go to the first group, and each of its helmCharts gets a further one.
func (r *Renderer) renderInto(ctx context.Context, result *render.Result, request render.Request, b builder) error {
	built, err := inBackground(ctx, func() (*output, error) { return r.cached(ctx, b) })
	if errors.Is(err, errNeedsCharts) {
		if b.chartGroups, err = r.renderCharts(ctx, result, request, b); err != nil || request.Cluster == nil {
			return err
		}
		b.carried = result.Groups
		built, err = inBackground(ctx, func() (*output, error) { return b.buildWithShadows(ctx) })
	}
	if err != nil {
		return err
	}
	request.Secrets.Add(built.decrypted)
	result.Groups = regroup(result.Groups, built, b.shownDir)
	if b.chartGroups != nil {
		result.Groups = withCustomResourcesLast(result.Groups)
	}
	return nil
}

// regroup returns copies of the built objects, each in the group that it came from.
func regroup(before []render.Group, built *output, shownDir string) []render.Group {
	groups := make([]render.Group, len(before))
	for _, it := range built.Items {
		group, placed := 0, render.Item{Source: path.Join(shownDir, it.Source)}
		if from := it.carriedFrom; from != nil {
			group, placed = from.group, before[from.group].Items[from.item]
		}
		keepsStrictShadow := hasSecretName(placed)
		placed.Object = it.Object.Clone()
		for _, v := range shadowVariants {
			if v == withStrictDecoys && keepsStrictShadow {
				continue
			}
			shadow := *v.in(&it.shadows)
			if shadow != nil {
				shadow = shadow.Clone()
			}
			*v.in(&placed) = shadow
		}
		groups[group].Items = append(groups[group].Items, placed)
	}
	for i := range groups {
		if groups[i].Release = before[i].Release; groups[i].Release != nil {
			groups[i].Items = chart.Arrange(groups[i].Items)
		}
	}
	return groups
}

// inBackground returns when work does or when ctx ends. kustomize takes no context, and a remote base can hang.
func inBackground[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		return value, err
	}
}

// relative returns target as seen from base, with slashes.
func relative(base, target string) string {
	if short, err := filepath.Rel(base, target); err == nil {
		target = short
	}
	return filepath.ToSlash(target)
}
