package engine

import (
	"context"
	"fmt"
	"maps"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// spareMoved keeps the leaving objects that have moved to a manifest which
// tags does not select: they are still in the source, and often another stack's
// to take. Such a manifest need not render here, so one that fails is passed over.
func (a *assessment) spareMoved(ctx context.Context, g *guards, leaving map[object.Key]string) {
	doomed := false
	for key, manifest := range leaving {
		doomed = doomed || g.spare(key, manifest) == ""
	}
	if !doomed || len(g.deselected) == 0 {
		return
	}
	snapshot := *g.snapshot
	snapshot.Kept = map[object.Key]string{}
	for _, name := range g.deselected {
		in := *a.input
		in.layers = [][]spec.Manifest{{*a.manifest(name)}}
		r := a.engine.newRendering(&in, &world{}, &Report{})
		_ = r.run(ctx, r.manifests)
		for key := range r.objects {
			reason := fmt.Sprintf("it has moved to manifest %q, which tags does not select", name)
			// With no cluster, a custom kind's scope is a guess.
			snapshot.Kept[key], snapshot.Kept[object.Key{Type: key.Type, Name: key.Name}] = reason, reason
		}
	}
	maps.Copy(snapshot.Kept, g.snapshot.Kept)
	g.snapshot = &snapshot
}
