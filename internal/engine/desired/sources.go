package desired

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// RootSource is the key in Set.Sources of what belongs to no manifest.
const RootSource = "tazuna.yaml"

// findSources finds what a manifest that cannot be rendered yet will be rendered from.
func (r *Rendering) findSources(ctx context.Context, m *Manifest, request render.Request) error {
	if usesKustomize(m.Spec) {
		return r.findKustomizationSources(ctx, m, request)
	}
	if m.Spec.Type == spec.TypeGenesisSecret {
		m.Sources = r.sourcesOf(m, &render.Result{})
		return nil
	}
	renderer := r.renderers.ByType[m.Spec.Type]
	if !hasUnknownVars(request) {
		result, err := renderer.Render(ctx, request)
		switch {
		case errors.Is(err, render.ErrUnknownEnv):
			return nil
		case err == nil:
			m.Sources, m.Contexts = r.sourcesOf(m, result), result.Contexts
			r.tryNamespaces(ctx, m, request)
		}
		return err
	}
	// Unknown vars are tried as empty and as text. If both give the same sources, those do not depend on them.
	var tries []map[string]string
	for _, standIn := range []string{"", textStandIn} {
		try := request
		try.Vars, _ = replaceUnknownVars(request.Vars, standIn)
		try.SensitiveVars, _ = replaceUnknownVars(request.SensitiveVars, standIn)
		try.Secrets = &secret.Tracker{}
		// The stand-in may be the cause of an error, so that is left to the apply.
		if result, err := renderer.Render(ctx, try); err == nil {
			tries = append(tries, r.sourcesOf(m, result))
			r.tryNamespaces(ctx, m, try)
		}
	}
	if len(tries) == 2 && maps.Equal(tries[0], tries[1]) {
		m.Sources = tries[0]
	}
	return nil
}

// sourcesOf has an entry for the manifest, with the digest of its settings, and one for each release.
func (r *Rendering) sourcesOf(m *Manifest, result *render.Result) map[string]string {
	settings := m.Spec
	settings.Description, settings.Tags, settings.DependsOn = "", nil, nil
	if settings.ORAS != nil {
		oras := *settings.ORAS
		oras.Auth, settings.ORAS = nil, &oras
	}
	sources := map[string]string{m.Name: strings.TrimPrefix(result.Sources[""]+", ", ", ") + r.input.SettingsDigest(settings)}
	for release, source := range result.Sources {
		if release != "" {
			sources[m.Name+"/"+release] = source
		}
	}
	return sources
}

// allSources returns those of the whole stack, or nil if any is not known.
func (r *Rendering) allSources() map[string]string {
	config := r.input.Config
	all := map[string]string{RootSource: r.input.SettingsDigest([]any{config.Tests, config.Contexts})}
	for _, j := range r.jobs {
		if j.manifest.Sources == nil {
			return nil
		}
		maps.Copy(all, j.manifest.Sources)
	}
	return all
}
