package kustomize

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Overlay is a kustomization that exists only in memory. It may read files outside
// its directory, as under kustomize's LoadRestrictionsNone, but none outside an artifact.
type Overlay struct {
	// Dir is the directory that relative paths start from, and ShownDir how messages name it.
	Dir, ShownDir string
	// Base makes the kustomization in Dir a base of the overlay. Without it, that one is ignored.
	Base      bool
	Resources []File

	Namespace, NamePrefix, NameSuffix string
	Images                            []types.Image
	// Transformers configure built-in transformers, patches among them. Their shadows show what a secret feeds.
	Transformers []render.Item
}

// File is the content of a YAML file.
type File struct {
	// Name is how messages name it.
	Name string
	Text []byte
}

// RenderOverlay builds an overlay over the objects that result holds, and puts the output in their place.
// Objects keep their group and their masks. New ones go to the first group, which must exist,
// except that each of a base's helmCharts gets a group of its own, and an entry in result.Sources.
func (r *Renderer) RenderOverlay(ctx context.Context, request render.Request, overlay Overlay, result *render.Result) error {
	dir, err := filepath.EvalSymlinks(overlay.Dir)
	if err != nil {
		return err
	}
	overlay.Dir = dir
	b := r.newBuilder(request, dir, overlay.ShownDir)
	if overlay.Base {
		// kustomize refuses an overlay that lies inside its base.
		b.dir, b.shownDir = dir+".overlay", b.shownDir+"/../"+filepath.Base(dir)+".overlay"
	}
	b.overlay, b.carried, b.cache = &overlay, result.Groups, nil
	return r.renderInto(ctx, result, request, b)
}

// overlayText writes the overlay as a kustomization, and puts the files that it names into memory.
func (f *files) overlayText() ([]byte, error) {
	overlay := f.overlay
	k := types.Kustomization{
		Namespace: overlay.Namespace, NamePrefix: overlay.NamePrefix, NameSuffix: overlay.NameSuffix, Images: overlay.Images,
	}
	if overlay.Base {
		k.Resources = append(k.Resources, "../"+filepath.Base(overlay.Dir))
	}
	for group := range f.carried {
		if slices.Contains(slices.Concat(f.chartGroups...), group) {
			continue
		}
		name, err := f.carry(f.dir, group)
		if err != nil {
			return nil, err
		}
		k.Resources = append(k.Resources, name)
	}
	for _, file := range overlay.Resources {
		k.Resources = append(k.Resources, f.memory.add(f.dir, memoryFile{name: file.Name, text: file.Text}))
	}
	for _, transformer := range overlay.Transformers {
		text, err := marshal(map[string]any(f.formOf(transformer)))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be written as YAML", transformer.Source)
		}
		k.Transformers = append(k.Transformers, f.memory.add(f.dir, memoryFile{name: transformer.Source, text: text, rendered: true}))
	}
	return json.Marshal(k)
}

// memory holds the files of a build that are not on disk, by path.
type memory map[string]memoryFile

type memoryFile struct {
	// name is how messages name it.
	name string
	text []byte
	// rendered marks text that this package wrote from finished objects.
	rendered bool
}

// add returns the name under which a kustomization in dir can list the file.
func (m memory) add(dir string, file memoryFile) string {
	name := fmt.Sprintf(".in-memory-%d.yaml", len(m))
	m[filepath.Join(dir, name)] = file
	return name
}

// rename gives the files their own names in a message of kustomize.
func (m memory) rename(message string) string {
	for path, file := range m {
		message = strings.NewReplacer(path, file.name, filepath.Base(path), file.name).Replace(message)
	}
	return message
}
