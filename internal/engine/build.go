package engine

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// BuildFormat is the version of a Build's JSON.
const BuildFormat = 1

// Build is a stack rendered with no cluster. Secret values are masked.
type Build struct {
	Format      int             `json:"format" jsonschema:"enum=1" jsonschema_description:"The version of this format."`
	Environment string          `json:"environment" jsonschema_description:"The environment that was rendered."`
	Layers      [][]string      `json:"layers" jsonschema_description:"Manifest names, in the order they are applied."`
	Manifests   []BuiltManifest `json:"manifests" jsonschema_description:"The selected manifests, in that order."`
	// Releases is not a part of the JSON format.
	Releases map[string]ReleaseInfo `json:"-"`
	Sources  map[string]string      `json:"sources" jsonschema_description:"What each manifest and release was rendered from."`
}

// BuiltManifest is one manifest of a Build.
type BuiltManifest struct {
	Name    string          `json:"name" jsonschema_description:"The manifest's name."`
	Type    string          `json:"type" jsonschema_description:"The manifest's type."`
	Objects []object.Object `json:"objects" jsonschema_description:"Its Kubernetes objects, with no Helm hooks."`
}

// Build renders a source with no cluster.
func (e *Engine) Build(ctx context.Context, source Source, out *Report) (*Build, error) {
	files, err := e.load(ctx, source, out)
	if err != nil {
		return nil, out.Clean(err)
	}
	rendering := desired.NewRendering(e.renderers, files.input, desired.ClusterView{}, out)
	rendered, err := rendering.Render(ctx, nil)
	if err != nil {
		return nil, out.Clean(err)
	}
	rendering.WarnOfUnreadVars()
	build := &Build{
		Format: BuildFormat, Environment: source.Environment, Layers: files.input.LayerNames(), Sources: rendered.Sources,
		Manifests: []BuiltManifest{}, Releases: releasesOf(rendered),
	}
	for _, m := range rendered.Manifests {
		if !m.Known() {
			return nil, fmt.Errorf("manifest %q cannot be built, as %s: add depends_on", m.Name, m.Reason)
		}
		built := BuiltManifest{Name: m.Name, Type: string(m.Spec.Type), Objects: []object.Object{}}
		for _, o := range m.ObjectsAndHooks() {
			// Neither helm nor helmfile prints the Namespace of createNamespace.
			if o.Hook == nil && !o.Implied {
				built.Objects = append(built.Objects, o.Body.Masked(o.Masked))
			}
		}
		build.Manifests = append(build.Manifests, built)
	}
	return build, nil
}

func releasesOf(rendered *desired.Set) map[string]ReleaseInfo {
	var releases []*state.Release
	for _, m := range rendered.Manifests {
		for _, g := range m.Groups {
			if g.Release != nil {
				releases = append(releases, &state.Release{Manifest: m.Name, ID: g.ReleaseID(), Chart: state.Chart(g.Release.Chart)})
			}
		}
	}
	return model.ReleaseInfos(releases, rendered.Sources)
}

// Objects returns the build in the shape of a stack's objects, with nothing folded.
func (b *Build) Objects() Objects {
	objects := Objects{}
	for _, m := range b.Manifests {
		objects[m.Name] = make(map[string]string, len(m.Objects))
		for _, o := range m.Objects {
			objects[m.Name][o.Key().String()] = o.JSON()
		}
	}
	return objects
}

// YAML returns the build's objects as one stream.
func (b *Build) YAML() (string, error) {
	var documents []string
	for _, m := range b.Manifests {
		for _, o := range m.Objects {
			document, err := yaml.Marshal(o)
			if err != nil {
				return "", fmt.Errorf("%s: %w", o.Key(), err)
			}
			documents = append(documents, string(document))
		}
	}
	return strings.Join(documents, "---\n"), nil
}
