package chart

import (
	"fmt"
	"path"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart/gotpl"
)

// prepared is a chart under given values: its enabled subcharts, under their
// aliases, and the values merged with the defaults. Nothing changes it.
type prepared struct {
	root   *helm.Chart
	values map[string]any
	// files are in Helm's order of parsing and executing.
	files []templateFile
}

type templateFile struct {
	name   string
	owner  *helm.Chart
	source *gotpl.Source
}

func (c *Chart) prepare(values map[string]any) (*prepared, error) {
	p := &prepared{root: cloneChart(c.root)}
	values = cloneValues(values)
	if err := chartutil.ProcessDependenciesWithMerge(p.root, values); err != nil {
		return nil, err
	}
	var err error
	if p.values, err = chartutil.CoalesceValues(p.root, values); err != nil {
		return nil, err
	}
	if err := c.collect(p, p.root); err != nil {
		return nil, err
	}
	// Deepest first, so that a parent's define wins over a subchart's.
	slices.SortFunc(p.files, func(a, b templateFile) int {
		if depth := strings.Count(b.name, "/") - strings.Count(a.name, "/"); depth != 0 {
			return depth
		}
		return strings.Compare(b.name, a.name)
	})
	p.files = slices.CompactFunc(p.files, func(a, b templateFile) bool { return a.name == b.name })
	return p, nil
}

func (c *Chart) collect(p *prepared, owner *helm.Chart) error {
	for _, dependency := range owner.Metadata.Dependencies {
		if !slices.ContainsFunc(owner.Dependencies(), func(sub *helm.Chart) bool { return sub.Name() == dependency.Name }) {
			reason := c.missing[dependencyID(dependency)]
			if reason == nil {
				reason = errNotVendored
			}
			return fmt.Errorf("chart %s needs the subchart %s: %w", owner.Name(), dependency.Name, reason)
		}
	}
	for _, file := range owner.Templates {
		if isLibrary(owner) && !isPartial(file.Name) {
			continue
		}
		name := path.Join(owner.ChartFullPath(), file.Name)
		source, err := c.parsed.Compute(parseKey{name, file}, func() (*gotpl.Source, error) { return gotpl.Parse(name, string(file.Data)) })
		if err != nil {
			return err
		}
		p.files = append(p.files, templateFile{name, owner, source})
	}
	for _, sub := range owner.Dependencies() {
		if err := c.collect(p, sub); err != nil {
			return err
		}
	}
	return nil
}

type parseKey struct {
	name string
	file *helm.File
}

func isLibrary(c *helm.Chart) bool { return strings.EqualFold(c.Metadata.Type, "library") }

func isPartial(name string) bool { return strings.HasPrefix(path.Base(name), "_") }

// cloneChart copies what Helm changes while it processes dependencies. Each
// alias gets a subchart of its own, where Helm would share its inner parts.
func cloneChart(original *helm.Chart) *helm.Chart {
	c, metadata := *original, *original.Metadata
	c.Metadata, metadata.Dependencies = &metadata, nil
	c.SetDependencies()
	declared := map[*helm.Chart]bool{}
	var subcharts []*helm.Chart
	for _, original := range dependenciesOf(original) {
		dependency := *original.Dependency
		metadata.Dependencies = append(metadata.Dependencies, &dependency)
		if original.chart == nil {
			continue
		}
		declared[original.chart] = true
		sub := cloneChart(original.chart)
		if dependency.Alias != "" {
			sub.Metadata.Name, dependency.Name = dependency.Alias, dependency.Alias
		}
		subcharts = append(subcharts, sub)
	}
	for _, sub := range original.Dependencies() {
		if !declared[sub] {
			c.AddDependency(cloneChart(sub))
		}
	}
	c.AddDependency(subcharts...)
	return &c
}

// declaration is a dependency and the subchart that answers it, if any does.
type declaration struct {
	*helm.Dependency
	chart *helm.Chart
}

func dependenciesOf(c *helm.Chart) (found []declaration) {
	for _, dependency := range c.Metadata.Dependencies {
		d := declaration{Dependency: dependency}
		if i := slices.IndexFunc(c.Dependencies(), func(sub *helm.Chart) bool {
			return sub.Name() == dependency.Name && satisfies(sub.Metadata.Version, dependency.Version)
		}); i >= 0 {
			d.chart = c.Dependencies()[i]
		}
		found = append(found, d)
	}
	return found
}

func satisfies(version, constraint string) bool {
	return constraint == "" || constraint == version || chartutil.IsCompatibleRange(constraint, version)
}

func cloneValues(values map[string]any) map[string]any {
	return rewrite(values, func(leaf any) any { return leaf }).(map[string]any)
}

// rewrite copies nested maps and lists, passing all else through change.
func rewrite(value any, change func(any) any) any {
	switch value := value.(type) {
	case chartutil.Values:
		return rewrite(map[string]any(value), change)
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, item := range value {
			out[key] = rewrite(item, change)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = rewrite(item, change)
		}
		return out
	}
	return change(value)
}

// eachString visits the strings in nested maps and lists.
func eachString(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case map[string]any:
		for _, item := range value {
			eachString(item, visit)
		}
	case []any:
		for _, item := range value {
			eachString(item, visit)
		}
	}
}

// scopes gives each chart the dot of its templates.
func scopes(into map[*helm.Chart]chartutil.Values, c *helm.Chart, values chartutil.Values, release map[string]any, capabilities *chartutil.Capabilities) map[string]any {
	files := make(gotpl.Files, len(c.Files))
	for _, file := range c.Files {
		files[file.Name] = file.Data
	}
	subcharts := map[string]any{}
	for _, sub := range c.Dependencies() {
		own, _ := values[sub.Name()].(map[string]any)
		if own == nil {
			own = map[string]any{}
		}
		subcharts[sub.Name()] = scopes(into, sub, own, release, capabilities)
	}
	into[c] = map[string]any{
		"Chart": struct {
			helm.Metadata
			IsRoot bool
		}{*c.Metadata, c.IsRoot()},
		"Files": files, "Release": release, "Capabilities": capabilities, "Values": values, "Subcharts": subcharts,
	}
	return into[c]
}
