package engine

import (
	"context"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// renderDeselected looks into manifests that tags does not select, for objects that have only moved there.
func (p *planner) renderDeselected(ctx context.Context, manifests []string) plan.Deselected {
	found := plan.Deselected{Objects: map[object.Key]string{}}
	for _, name := range manifests {
		// The manifest's warnings are not this stack's, but its secrets must stay out of the error.
		manifest, own := p.input.Manifest(name), &Report{}
		rendered, err := desired.NewRendering(p.engine.renderers, p.input.Only(*manifest), desired.ClusterView{}, own).Render(ctx, nil)
		if err != nil {
			found.Failures = append(found.Failures, plan.FailedRender{
				Manifest: name, OnlySecrets: manifest.Type == spec.TypeGenesisSecret, Err: own.Clean(err),
			})
		}
		for key := range rendered.Objects {
			// With no cluster, a custom kind's scope is a guess, so both readings count.
			found.Objects[key], found.Objects[object.Key{Type: key.Type, Name: key.Name}] = name, name
		}
	}
	return found
}
