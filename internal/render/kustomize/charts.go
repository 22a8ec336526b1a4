package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// errNeedsCharts ends a build that meets helmCharts before they are rendered. They cannot be rendered
// within it: a chart may wait for an earlier manifest, whose own build may be waiting for the schema gate.
var errNeedsCharts = errors.New("it has helmCharts that are not rendered yet")

// unnamedRelease is the name that `helm template` gives a release that has none.
const unnamedRelease = "release-name"

// renderCharts adds a source and a group to result for each entry of helmCharts. It returns builder.chartGroups.
// With no cluster in the request, it adds only the sources.
func (r *Renderer) renderCharts(ctx context.Context, result *render.Result, request render.Request, b builder) ([][]int, error) {
	found := &survey{loader: r.charts, verify: request.Verify}
	b.survey = found
	surveyed, err := inBackground(ctx, func() (*output, error) { return b.build(ctx) })
	if err != nil {
		return nil, err
	}
	request.Secrets = cmp.Or(request.Secrets, &secret.Tracker{})
	request.Secrets.Add(surveyed.decrypted)
	if result.Sources == nil {
		result.Sources = map[string]string{}
	}
	groups := make([][]int, found.kustomizations)
	for _, c := range found.charts {
		id, err := c.releaseID(result)
		if err == nil {
			groups[c.kustomization] = append(groups[c.kustomization], len(result.Groups))
			err = c.renderInto(ctx, result, request, id)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: helmCharts %q: %w", c.file, c.Name, request.Secrets.ScrubError(err))
		}
	}
	return groups, nil
}

// releaseID returns the identity under which a chart's generated values and hooks are recorded. kustomize needs
// no such thing, so several charts may share a releaseName or have none, and one base may be used by several overlays.
func (c *helmChart) releaseID(result *render.Result) (render.ReleaseID, error) {
	name := c.inherited.namePrefix + cmp.Or(c.ReleaseName, c.Name) + c.inherited.nameSuffix
	for _, candidate := range []string{name, name + "-" + c.Name} {
		id := render.ReleaseID{Namespace: cmp.Or(c.Namespace, c.inherited.namespace, result.DefaultNamespace), Name: candidate}
		if !slices.ContainsFunc(result.Groups, func(g render.Group) bool { return g.Release != nil && g.Release.ID == id }) {
			return id, nil
		}
	}
	return render.ReleaseID{}, fmt.Errorf("other entries are released as %q in the same namespace: give each its own releaseName", name)
}

func (c *helmChart) renderInto(ctx context.Context, result *render.Result, request render.Request, id render.ReleaseID) error {
	key := id.Name
	if _, taken := result.Sources[key]; taken {
		key += "@" + id.Namespace
	}
	result.Sources[key] = c.loaded.Source()
	release := &render.Release{ID: id, Chart: c.loaded.Info()}
	if request.Cluster == nil {
		result.Groups = append(result.Groups, render.Group{Release: release})
		return nil
	}
	input := chart.Input{
		Name: cmp.Or(c.ReleaseName, unnamedRelease), Namespace: id.Namespace,
		Values: c.values, Decoy: c.decoy, StrictDecoy: c.strictDecoy, IncludeCRDs: c.IncludeCRDs,
		KubeVersion: c.KubeVersion, APIVersions: slices.Concat(c.ApiVersions, definedAPIs(result.Groups)),
		Cluster: request.Cluster, Secrets: request.Secrets, Reuse: request.Reuse,
	}
	if request.Release != nil {
		input.State = request.Release(id)
	}
	output, err := chart.Render(ctx, c.loaded, input)
	if err != nil {
		return err
	}
	if c.SkipHooks {
		output.Items = slices.DeleteFunc(output.Items, func(it render.Item) bool { return it.Hook != nil })
	}
	release.Generated = output.Generated
	result.Groups = append(result.Groups, render.Group{Release: release, Items: output.Items})
	about := fmt.Sprintf("release %q: ", id.Name)
	if output.Unsettled != "" {
		result.Unsettled = cmp.Or(result.Unsettled, about+request.Secrets.Scrub(output.Unsettled))
	}
	for _, warning := range output.Warnings {
		result.Warnings = append(result.Warnings, about+request.Secrets.Scrub(warning))
	}
	return nil
}

// carryCharts replaces a kustomization's helmCharts with files of what they rendered.
func (f *files) carryCharts(dir string, k *types.Kustomization) error {
	switch {
	case f.chartGroups == nil:
		return errNeedsCharts
	case f.chartsMet >= len(f.chartGroups):
		return errors.New("it changed while it was being built; try again")
	}
	for _, group := range f.chartGroups[f.chartsMet] {
		name, err := f.carry(dir, group)
		if err != nil {
			return err
		}
		k.Resources = append(k.Resources, name)
	}
	f.chartsMet++
	k.HelmCharts, k.HelmGlobals = nil, nil
	return nil
}

func crdsOf(groups []render.Group) (crds []object.Object) {
	for _, group := range groups {
		for _, it := range group.Items {
			if it.Object.Key().Type == object.CRD {
				crds = append(crds, it.Object)
			}
		}
	}
	return crds
}

// definedAPIs lists what the CRDs of earlier charts serve, so that a later chart sees what it will see once they are installed.
func definedAPIs(groups []render.Group) (apis []string) {
	for _, crd := range crdsOf(groups) {
		apis = append(apis, crd.ServedAPIs()...)
	}
	return apis
}

// withCustomResourcesLast moves the kustomization's own objects that need a chart's CRD to a last group.
// The others stay ahead of the charts, whose Namespace and Secrets are among them.
func withCustomResourcesLast(groups []render.Group) []render.Group {
	defined := map[object.Type]bool{}
	for _, crd := range crdsOf(groups[1:]) {
		defined[crd.Defines()] = true
	}
	var first, last []render.Item
	for _, it := range groups[0].Items {
		if defined[it.Object.Key().Type] && it.Hook == nil {
			last = append(last, it)
		} else {
			first = append(first, it)
		}
	}
	if len(last) == 0 {
		return groups
	}
	groups[0].Items = first
	return append(groups, render.Group{Items: last})
}
