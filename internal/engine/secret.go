package engine

import (
	"context"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Secret returns the values of a genesissecret manifest.
func (e *Engine) Secret(ctx context.Context, source Source, name string, out *Report) (map[string]string, error) {
	files, err := e.load(ctx, source, out)
	if err == nil {
		err = files.input.CheckManifest("manifest", name)
	}
	if err != nil {
		return nil, out.Clean(err)
	}
	m := files.input.Manifest(name)
	if m.Type != spec.TypeGenesisSecret {
		return nil, fmt.Errorf("manifest %q is of type %s: name a genesissecret manifest", name, m.Type)
	}
	values, err := e.genesis.Values(ctx, files.input.Request(*m, out.Secrets()))
	return values, out.Clean(err)
}
