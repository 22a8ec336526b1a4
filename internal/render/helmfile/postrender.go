package helmfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/kustomize"
)

// postRendering is what a release asks for around its chart. helmfile does this by making a temporary chart.
type postRendering struct {
	// git is set if the chart is there, and then ref has no location.
	git          *gitChart
	dependencies []dependency
	documents    []document
	// dir is the helmfile's, and from is how its files are read.
	dir  string
	from files
	// ownNamespace is the release's, unless that is only the manifest's default.
	ownNamespace, forceNamespace string
}

func (e *evaluation) postRenderingOf(settings *node, in scope) postRendering {
	p := postRendering{dir: in.dir, from: e.files, forceNamespace: settings.get("forceNamespace").text()}
	if in.data.release.ownNamespace {
		p.ownNamespace = in.data.release.Namespace
	}
	return p
}

// renderRelease sets a job's output: its chart's or directory's objects, after forceNamespace, patches and transformers.
func (r *Renderer) renderRelease(ctx context.Context, j *job, request render.Request, input chart.Input) (err error) {
	input, manifests, configs := j.takeDocuments(input)
	// `helmfile apply` always has the files under crds/, so a patch may name one that the manifest leaves out.
	onlyPatchesCRDs := !input.IncludeCRDs && slices.ContainsFunc(configs, namesCRD)
	input.IncludeCRDs = input.IncludeCRDs || onlyPatchesCRDs
	if j.output, err = chart.Render(ctx, j.loaded, input); err != nil {
		return err
	}
	result := &render.Result{
		DefaultNamespace: j.id.Namespace,
		Groups:           []render.Group{{Release: &render.Release{ID: j.id}, Items: slices.Concat(j.output.Items, manifests)}},
	}
	if j.layout != aChart {
		err := r.onDisk(ctx, j.ref, j.git, func(ref chart.Ref) error { return r.buildDirectory(ctx, j, ref, input, request, result) })
		if err != nil {
			return err
		}
	}
	if j.layout == plainManifests {
		fillNamespace(result.Groups, cmp.Or(j.forceNamespace, j.ownNamespace))
	} else {
		fillNamespace(result.Groups, j.forceNamespace)
	}
	if len(configs) > 0 {
		overlay := kustomize.Overlay{Dir: j.dir, ShownDir: j.from.show(j.dir), Transformers: configs}
		if err := r.kustomize.RenderOverlay(ctx, request, overlay, result); err != nil {
			return fmt.Errorf("its patches and transformers do not apply: %w", err)
		}
	}
	j.output.Items, j.laterGroups = result.Groups[0].Items, result.Groups[1:]
	if onlyPatchesCRDs && j.layout == aChart {
		j.output.Items = slices.DeleteFunc(j.output.Items, isFromCRDsDirectory)
	}
	j.output.Unsettled, j.output.Warnings = cmp.Or(j.output.Unsettled, result.Unsettled), append(j.output.Warnings, result.Warnings...)
	return nil
}

func namesCRD(config render.Item) bool {
	return strings.Contains(config.Object.JSON(), object.CRD.Kind)
}

func isFromCRDsDirectory(it render.Item) bool {
	return strings.Contains(it.Source, "/crds/") && !strings.Contains(it.Source, "/templates/")
}

// fillNamespace gives a namespace to the objects that have none. Despite its name, forceNamespace does no more than that.
func fillNamespace(groups []render.Group, namespace string) {
	for _, group := range groups {
		for _, it := range group.Items {
			if namespace == "" || it.Object.Namespace() != "" {
				continue
			}
			for _, o := range kustomize.Forms(it) {
				o.SetMeta("namespace", namespace)
			}
		}
	}
}

// buildDirectory adds to result the objects of a directory that stands in for a chart.
func (r *Renderer) buildDirectory(
	ctx context.Context, j *job, ref chart.Ref, input chart.Input, request render.Request, result *render.Result,
) (err error) {
	from := j.from
	if j.git != nil {
		from, request.Artifact = files{artifact: ref.Artifact, base: ref.Artifact}, ref.Artifact
	}
	overlay := kustomize.Overlay{Dir: ref.Path, ShownDir: from.show(ref.Path)}
	if j.layout == plainManifests {
		if overlay.Resources, err = j.readManifests(from, ref.Path); err != nil {
			return err
		}
		return r.kustomize.RenderOverlay(ctx, request, overlay, result)
	}
	edits, err := editsIn(input)
	if err != nil {
		return err
	}
	overlay.Base, overlay.Namespace = true, cmp.Or(j.ownNamespace, edits.Namespace)
	overlay.NamePrefix, overlay.NameSuffix, overlay.Images = edits.NamePrefix, edits.NameSuffix, edits.Images
	// The objects of added dependencies are no part of the kustomization.
	fromDependencies := result.Groups[0].Items
	result.Groups[0].Items = nil
	if err := r.kustomize.RenderOverlay(ctx, request, overlay, result); err != nil {
		return err
	}
	result.Groups[0].Items = chart.Arrange(append(result.Groups[0].Items, fromDependencies...))
	return nil
}

// readManifests reads a directory's files, apart from the templates, which are among the job's documents.
func (j *job) readManifests(from files, dir string) (manifests []kustomize.File, err error) {
	paths, err := manifestFiles(from, dir)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if strings.HasSuffix(path, templateSuffix) {
			if j.git != nil {
				return nil, fmt.Errorf("%s is a template, and only those of a local directory are rendered: keep a copy of it",
					from.show(path))
			}
			continue
		}
		text, err := from.read(path)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, kustomize.File{Name: from.show(path), Text: text})
	}
	return manifests, nil
}

// kustomizeEdits are the values that mean something to a kustomization in place of a chart.
type kustomizeEdits struct {
	Namespace, NamePrefix, NameSuffix string
	Images                            []types.Image
}

func editsIn(input chart.Input) (kustomizeEdits, error) {
	parse := func(values map[string]any) (edits kustomizeEdits, err error) {
		// helmfile takes a bare number, such as a tag, for text.
		text, err := json.Marshal(mapLeaves(values, func(leaf any) any {
			if leaf == nil {
				return nil
			}
			return fmt.Sprint(leaf)
		}))
		return edits, cmp.Or(err, json.Unmarshal(text, &edits))
	}
	edits, err := parse(input.Values)
	if err != nil {
		return edits, errors.New("in the values of a kustomization, namespace, namePrefix and nameSuffix must be text, " +
			"and images a list of maps")
	}
	for _, other := range []map[string]any{input.Decoy, input.StrictDecoy, input.Helmfile.Disguised} {
		if otherEdits, _ := parse(other); other != nil && !object.Equal(edits, otherEdits) {
			return edits, errors.New("a secret or generated value feeds the namespace, namePrefix, nameSuffix or images " +
				"of a kustomization, where it is not masked: use an ordinary value")
		}
	}
	return edits, nil
}
