package engine

import (
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Outline is a configuration's structure.
type Outline struct {
	Manifests                              []OutlinedManifest
	Layers                                 [][]string
	AllTags, Environments, ContextPatterns []string
	// Graph is Mermaid text.
	Graph string
}

// OutlinedManifest is one manifest of an Outline.
type OutlinedManifest struct {
	Name, Type, Description string
	// Path is as written, or an artifact's reference.
	Path            string
	Tags, DependsOn []string
}

// Outline loads and checks a configuration, and renders nothing.
func (e *Engine) Outline(ctx context.Context, source Source, report *Report) (*Outline, error) {
	in, err := e.load(ctx, source, report)
	if err != nil {
		return nil, report.clean(err)
	}
	warnings, faults := in.config.CheckFiles()
	for _, warning := range warnings {
		report.warn(topicInput, "%v", warning)
	}
	if len(faults) > 0 {
		return nil, report.clean(faults)
	}
	var manifests []OutlinedManifest
	for _, m := range slices.Concat(in.layers...) {
		if m.Type == spec.TypeORAS {
			m.Path = m.ORAS.Reference
		}
		// A template can have written a secret into these.
		manifests = append(manifests, OutlinedManifest{m.Name, string(m.Type), report.secrets.Scrub(m.Description), report.secrets.Scrub(m.Path), m.Tags, m.DependsOn})
	}
	return &Outline{
		Manifests: manifests, Layers: in.layerNames(), Graph: spec.Mermaid(in.layers),
		AllTags: in.config.AllTags(), Environments: in.config.Environments, ContextPatterns: in.config.Contexts.Patterns,
	}, nil
}
