package desired

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// usesKustomize reports whether a manifest is a kustomization, on disk or in an artifact.
func usesKustomize(m spec.Manifest) bool {
	return m.Type == spec.TypeKustomize || m.Type == spec.TypeORAS && m.ORAS.Delegate.Type == spec.TypeKustomize
}

// MayHaveCharts reports whether a manifest has, or could turn out to have, Helm releases and so hooks.
func (m *Manifest) MayHaveCharts() bool {
	// Sources has an entry for the manifest, and one for each release.
	return UsesHelmfile(m.Spec) || usesKustomize(m.Spec) && len(m.Sources) != 1
}

// kustomizationUnknown says why a kustomization cannot be rendered yet, or "". Most have neither
// helmCharts nor a ${NAME}, and need not wait for the cluster or for vars. Only a build can tell.
func (r *Rendering) kustomizationUnknown(ctx context.Context, m *Manifest, request render.Request) string {
	source := &r.input.Source
	chartsUnknown := r.chartsUnknown()
	if source.ChartsPending.Has(m.Name) {
		chartsUnknown = inputsUnknown
	}
	mayGetVars := source.mayHaveMoreVarsFor(m.Name)
	if chartsUnknown == "" && !mayGetVars && !r.renderers.LoginsUnknown {
		return ""
	}
	result, err := r.buildWithoutCharts(ctx, m, request)
	switch {
	case r.renderers.LoginsUnknown && errors.Is(err, render.ErrChartNotLoaded):
		return loginsUnknown
	case err != nil:
		return "" // The render reports it.
	}
	hasCharts := slices.ContainsFunc(result.Groups, func(g render.Group) bool { return g.Release != nil })
	refersToVars := func(g render.Group) bool { return slices.ContainsFunc(g.Items, render.Item.RefersToVars) }
	switch {
	case mayGetVars && (hasCharts || slices.ContainsFunc(result.Groups, refersToVars)):
		return cmp.Or(chartsUnknown, varsUnknown)
	case hasCharts:
		return chartsUnknown
	}
	return ""
}

// mayHaveMoreVarsFor reports whether the names of the vars under a manifest's own name are not known yet.
func (s *Source) mayHaveMoreVarsFor(manifest string) bool {
	// Opaque holds Everything both for an unknown entry "*" and for an unknown argument, which is left nil.
	argumentUnknown := slices.Contains(s.Opaque, Everything) && (s.Vars == nil || s.SensitiveVars == nil)
	return argumentUnknown || slices.Contains(s.Opaque, manifest)
}

// buildWithoutCharts gives a kustomization's objects with no var filled in or, if it has helmCharts, only their sources.
func (r *Rendering) buildWithoutCharts(ctx context.Context, m *Manifest, request render.Request) (*render.Result, error) {
	request.Vars, request.SensitiveVars, request.Cluster = nil, nil, nil
	return r.renderers.ByType[m.Spec.Type].Render(ctx, request)
}

// findKustomizationSources is findSources for a kustomization, whose sources no var can change.
func (r *Rendering) findKustomizationSources(ctx context.Context, m *Manifest, request render.Request) error {
	result, err := r.buildWithoutCharts(ctx, m, request)
	chartFailed := errors.Is(err, render.ErrChartNotLoaded)
	switch {
	case err == nil:
		m.Sources = r.sourcesOf(m, result)
	case chartFailed && r.renderers.LoginsUnknown:
		// The login that is not known yet may be what the chart needs.
	case chartFailed, m.Spec.Type == spec.TypeORAS:
		return err
	}
	// What a local kustomization waits for may also write its files, so any other failure is left to the apply.
	return nil
}
