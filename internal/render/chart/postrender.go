package chart

import (
	"fmt"
	"maps"
	"slices"

	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Arrange does for objects that were patched, or that no chart rendered, what Render does for a
// template's: it finds the hooks by their annotations, drops those that never run, and sorts.
func Arrange(items []render.Item) []render.Item {
	var entries []*entry
	for _, item := range items {
		earlier := item.Hook
		item.Hook = nil
		e := &entry{Item: item, kind: item.Object.Kind()}
		if runs, _ := e.readHook(); !runs {
			continue
		}
		// No annotation shows that a hook which had only generateName must make way for its next run.
		if e.Hook != nil && earlier != nil && earlier.DeleteBefore {
			e.Hook.DeleteBefore = true
		}
		entries = append(entries, e)
	}
	arranged := make([]render.Item, len(entries))
	for i, e := range installOrder(entries) {
		arranged[i] = e.Item
	}
	return arranged
}

// Empty returns a chart with no templates, for a release whose objects come from elsewhere.
func Empty(name, version string) *Chart {
	id := name + " " + version
	return &Chart{
		root:   &helm.Chart{Metadata: &helm.Metadata{APIVersion: helm.APIVersionV2, Name: name, Version: version}},
		source: id + " " + render.Digest([]byte(id)),
	}
}

// ValuesFile returns the text of the chart's values.yaml. The caller must not change it.
func (c *Chart) ValuesFile() []byte {
	for _, file := range c.root.Raw {
		if file.Name == chartutil.ValuesfileName {
			return file.Data
		}
	}
	return nil
}

// WithDependency returns a copy of the chart that has one more subchart, as if Chart.yaml declared
// it with the condition NAME.enabled. An empty alias leaves the subchart its own name.
func (c *Chart) WithDependency(sub *Chart, alias string) (*Chart, error) {
	name := sub.root.Name()
	if alias != "" {
		name = alias
	}
	declared := &helm.Dependency{Name: sub.root.Name(), Version: sub.root.Metadata.Version, Alias: alias, Condition: name + ".enabled"}
	root, metadata := *c.root, *c.root.Metadata
	root.Metadata, metadata.Dependencies = &metadata, append(slices.Clip(metadata.Dependencies), declared)
	if err := metadata.Validate(); err != nil {
		return nil, err
	}
	// Helm points each subchart at its parent, and the originals are shared with other releases.
	root.SetDependencies()
	for _, original := range append(slices.Clip(c.root.Dependencies()), sub.root) {
		isRepeated := func(added *helm.Chart) bool {
			return added.Name() == original.Name() && added.Metadata.Version == original.Metadata.Version
		}
		if !slices.ContainsFunc(root.Dependencies(), isRepeated) {
			own := *original
			root.AddDependency(&own)
		}
	}
	missing := map[string]error{}
	maps.Copy(missing, c.missing)
	maps.Copy(missing, sub.missing)
	digest := render.Digest(fmt.Appendf(nil, "%s\n%s\n%s", c.source, sub.source, alias))
	return &Chart{root: &root, cache: c.cache, missing: missing, source: root.Name() + " " + metadata.Version + " " + digest}, nil
}
