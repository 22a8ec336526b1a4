package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/kustomize"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// BuildFormat is the version of a Build's JSON.
const BuildFormat = 1

// Build is a stack rendered with no cluster. Secret values are masked.
type Build struct {
	Format      int               `json:"format" jsonschema:"enum=1" jsonschema_description:"The version of this format."`
	Environment string            `json:"environment" jsonschema_description:"The environment that was rendered."`
	Layers      [][]string        `json:"layers" jsonschema_description:"Manifest names, in the order they are applied."`
	Manifests   []BuiltManifest   `json:"manifests" jsonschema_description:"The selected manifests, in that order."`
	Sources     map[string]string `json:"sources" jsonschema_description:"What each manifest and release was rendered from."`
}

// BuiltManifest is one manifest of a Build.
type BuiltManifest struct {
	Name    string          `json:"name" jsonschema_description:"The manifest's name."`
	Type    string          `json:"type" jsonschema_description:"The manifest's type."`
	Objects []object.Object `json:"objects" jsonschema_description:"Its Kubernetes objects, with no Helm hooks."`
}

// Build renders a source with no cluster.
func (e *Engine) Build(ctx context.Context, source Source, report *Report) (*Build, error) {
	in, err := e.load(ctx, source, report)
	if err != nil {
		return nil, report.clean(err)
	}
	r := e.newRendering(in, &world{}, report)
	if err := r.run(ctx, r.manifests); err != nil {
		return nil, report.clean(err)
	}
	r.warnOfUnreadVars()
	build := &Build{Format: BuildFormat, Environment: source.Environment, Layers: in.layerNames(), Sources: r.sources(), Manifests: []BuiltManifest{}}
	for _, m := range r.manifests {
		if m.unknown != "" {
			return nil, fmt.Errorf("manifest %q cannot be built, as %s: add depends_on", m.Name, m.unknown)
		}
		built := BuiltManifest{Name: m.Name, Type: string(m.Type), Objects: []object.Object{}}
		for _, g := range m.groups {
			for _, d := range g.objects {
				// Neither helm nor helmfile prints the Namespace of createNamespace.
				if !d.implied {
					built.Objects = append(built.Objects, d.body.Masked(d.masked))
				}
			}
		}
		build.Manifests = append(build.Manifests, built)
	}
	return build, nil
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

// Validate returns the faults of a source that can be found with no provider
// settings and no network. A file that is absent may yet be generated.
func Validate(ctx context.Context, source Source) error {
	file := source.Path
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, rootSource)
	}
	if text, err := spec.ReadText(file); err != nil || bytes.Contains(text, []byte("tfstates")) {
		return nil //nolint:nilerr // The plan reports these.
	}
	report := &Report{}
	_, err := (&Engine{options: Options{Version: "unknown"}}).load(ctx, source, report)
	return report.clean(err)
}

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

// Check renders a configuration's kustomize manifests, which need neither a
// network nor a secret, and returns what is wrong with their objects.
func Check(ctx context.Context, config *spec.Config) (faults spec.Faults) {
	e := New(Options{Offline: true})
	for _, m := range config.Manifests {
		if m.Type != spec.TypeKustomize {
			continue
		}
		report := &Report{}
		r := e.newRendering(&input{config: config, layers: [][]spec.Manifest{{m}}}, &world{}, report)
		err := r.run(ctx, r.manifests)
		// A remote base is no fault; it only cannot be checked here.
		if errors.Is(err, kustomize.ErrOffline) {
			continue
		}
		for _, key := range object.SortedKeys(r.objects) {
			err = errors.Join(err, r.checkFields(r.objects[key]))
		}
		if err != nil {
			for message := range strings.Lines(report.clean(err).Error()) {
				faults = append(faults, spec.Fault{At: m.At, Message: strings.TrimSpace(message)})
			}
		}
	}
	return faults
}
