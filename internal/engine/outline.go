package engine

import (
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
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
func (e *Engine) Outline(ctx context.Context, source Source, out *Report) (*Outline, error) {
	files, err := e.load(ctx, source, out)
	if err != nil {
		return nil, out.Clean(err)
	}
	in := files.input
	warnings, faults := in.Config.CheckFiles()
	for _, warning := range warnings {
		out.Warn(report.Input, "%v", warning)
	}
	if len(faults) > 0 {
		return nil, out.Clean(faults)
	}
	var manifests []OutlinedManifest
	for _, m := range slices.Concat(in.Layers...) {
		if m.Type == spec.TypeORAS {
			m.Path = m.ORAS.Reference
		}
		// A template can have written a secret into these.
		manifests = append(manifests, OutlinedManifest{
			Name: m.Name, Type: string(m.Type), Tags: m.Tags, DependsOn: m.DependsOn,
			Description: out.Secrets().Scrub(m.Description), Path: out.Secrets().Scrub(m.Path),
		})
	}
	return &Outline{
		Manifests: manifests, Layers: in.LayerNames(), Graph: spec.Mermaid(in.Layers),
		AllTags: in.Config.AllTags(), Environments: in.Config.Environments, ContextPatterns: in.Config.Contexts.Patterns,
	}, nil
}
