package engine

import (
	"context"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Secret returns the values of a genesissecret manifest.
func (e *Engine) Secret(ctx context.Context, source Source, name string, report *Report) (map[string]string, error) {
	in, err := e.load(ctx, source, report)
	if err == nil {
		err = in.checkManifest("manifest", name, false)
	}
	if err != nil {
		return nil, report.clean(err)
	}
	m := &manifest{Manifest: *in.manifest(name)}
	if m.Type != spec.TypeGenesisSecret {
		return nil, fmt.Errorf("manifest %q is of type %s: name a genesissecret manifest", name, m.Type)
	}
	values, err := e.genesis.Values(ctx, e.newRendering(in, &world{}, report).request(m))
	return values, report.clean(err)
}
