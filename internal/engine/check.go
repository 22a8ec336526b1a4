package engine

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/kustomize"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Validate returns the faults of a source that can be found with no provider
// settings and no network. A file that is absent may yet be generated.
func Validate(ctx context.Context, source Source) error {
	file := source.Path
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, desired.RootSource)
	}
	if text, err := spec.ReadText(file); err != nil || bytes.Contains(text, []byte("tfstates")) {
		return nil //nolint:nilerr // The plan reports these.
	}
	out := &Report{}
	_, err := (&Engine{options: Options{Version: "unknown"}}).load(ctx, source, out)
	return out.Clean(err)
}

// Check renders a configuration's kustomize manifests with no network, and returns what is wrong with their objects.
func Check(ctx context.Context, config *spec.Config) (faults spec.Faults) {
	e := New(Options{Offline: true})
	e.renderers.ByType[spec.TypeKustomize] = withoutVarFields{e.renderers.ByType[spec.TypeKustomize]}
	for _, m := range config.Manifests {
		if m.Type != spec.TypeKustomize {
			continue
		}
		out := &Report{}
		input := &desired.Input{Config: config}
		rendered, err := desired.NewRendering(e.renderers, input.Only(m), desired.ClusterView{}, out).Render(ctx, nil)
		// A remote base or an encrypted file is no fault; it only cannot be checked here.
		if kustomize.NeedsNetworkOrKey(err) {
			continue
		}
		for _, key := range object.SortedKeys(rendered.Objects) {
			err = errors.Join(err, rendered.CheckFields(rendered.Objects[key]))
		}
		if err != nil {
			for message := range strings.Lines(out.Clean(err).Error()) {
				faults = append(faults, spec.Fault{At: m.At, Message: strings.TrimSpace(message)})
			}
		}
	}
	return faults
}

// withoutVarFields renders a kustomization less the fields that a stack's vars may yet fill.
// As they are written they can have the wrong type, as `replicas: ${count}` has.
type withoutVarFields struct{ renderer render.Renderer }

// Render implements render.Renderer.
func (w withoutVarFields) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	result, err := w.renderer.Render(ctx, request)
	if err == nil {
		kustomize.BlankVarFields(result)
	}
	return result, err
}
