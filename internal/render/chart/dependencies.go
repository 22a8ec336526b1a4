package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// MaxDependencies bounds the charts that are fetched for one chart.
const MaxDependencies = 500

var errNotVendored = errors.New("charts/ has no such chart in a fitting version, and Chart.yaml gives no repository for it")

// dependencyID is the same before and after Helm applies the alias.
func dependencyID(d *helm.Dependency) string {
	return strings.Join([]string{cmp.Or(d.Alias, d.Name), d.Version, d.Repository}, "\x00")
}

// complete adds the dependencies that a chart and its subcharts lack. dir is
// the chart's directory, or "" for a chart that came packaged.
func (g *loading) complete(ctx context.Context, c *helm.Chart, dir string, parents []string) error {
	parents = append(slices.Clip(parents), cmp.Or(dir, c.Name()+" "+c.Metadata.Version))
	vendored := slices.Clone(c.Dependencies())
	// Helm leaves them in random order.
	slices.SortFunc(vendored, func(a, b *helm.Chart) int {
		return cmp.Or(strings.Compare(a.Name(), b.Name()), strings.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	for _, sub := range vendored {
		subdir := filepath.Join(dir, "charts", sub.Name())
		if dir == "" {
			subdir = ""
		} else if isDir, _ := isDirectory(subdir, g.ref.Artifact); !isDir {
			subdir = ""
		}
		if err := g.complete(ctx, sub, subdir, parents); err != nil {
			return err
		}
	}
	var fetched []*helm.Chart
	stale := map[*helm.Chart]bool{}
	for _, d := range c.Metadata.Dependencies {
		version, lockErr := lockedVersion(c, d)
		named := func(sub *helm.Chart) bool { return sub.Name() == d.Name }
		fits := func(sub *helm.Chart) bool { return named(sub) && satisfies(sub.Metadata.Version, version) }
		// A packaged chart is taken as its author built it.
		if slices.ContainsFunc(slices.Concat(vendored, fetched), fits) || d.Repository == "" || dir == "" && slices.ContainsFunc(vendored, named) {
			continue
		}
		for _, sub := range vendored {
			stale[sub] = stale[sub] || named(sub)
		}
		var sub *helm.Chart
		err := lockErr
		if err == nil {
			sub, err = g.fetch(ctx, d, version, dir, parents)
		}
		switch {
		case errors.Is(err, render.ErrOutsideArtifact):
			return err
		case err != nil:
			g.missing[dependencyID(d)] = err
		default:
			fetched = append(fetched, sub)
		}
	}
	vendored = slices.DeleteFunc(vendored, func(sub *helm.Chart) bool {
		return stale[sub] && !slices.ContainsFunc(c.Metadata.Dependencies, func(d *helm.Dependency) bool {
			version, _ := lockedVersion(c, d)
			return d.Name == sub.Name() && satisfies(sub.Metadata.Version, version)
		})
	})
	c.SetDependencies(append(vendored, fetched...)...)
	return nil
}

// lockedVersion returns the version that Chart.lock gives a dependency, or
// else its constraint.
func lockedVersion(c *helm.Chart, d *helm.Dependency) (string, error) {
	if c.Lock == nil || strings.HasPrefix(d.Repository, "file://") {
		return d.Version, nil
	}
	for _, locked := range c.Lock.Dependencies {
		if locked != nil && locked.Name == d.Name && satisfies(locked.Version, d.Version) {
			return locked.Version, nil
		}
	}
	return d.Version, fmt.Errorf("Chart.lock has no version of it that fits %q; run `helm dependency update`", d.Version) //nolint:staticcheck // A file's name.
}

func (g *loading) fetch(ctx context.Context, d *helm.Dependency, version, dir string, parents []string) (*helm.Chart, error) {
	if g.count++; g.count > MaxDependencies {
		return nil, fmt.Errorf("the chart has more than the limit of %d dependencies", MaxDependencies)
	}
	ref, err := g.locate(d, dir)
	if err != nil {
		return nil, err
	}
	if slices.Contains(parents, cmp.Or(ref.Path, d.Name+" "+version)) {
		return nil, errors.New("it depends on itself")
	}
	ref.Version = version
	sub, err := g.load(ctx, ref, parents)
	if err == nil && (sub.Name() != d.Name || !satisfies(sub.Metadata.Version, version)) {
		err = fmt.Errorf("its repository gives %s %s, not %s %s", sub.Name(), sub.Metadata.Version, d.Name, version)
	}
	return sub, err
}

func (g *loading) locate(d *helm.Dependency, dir string) (Ref, error) {
	if local, ok := strings.CutPrefix(d.Repository, "file://"); ok {
		if dir == "" {
			return Ref{}, errors.New("a packaged chart must hold its file:// dependencies in charts/")
		}
		if local = filepath.FromSlash(local); !filepath.IsAbs(local) {
			local = filepath.Join(dir, local)
		}
		return Ref{Path: local}, nil
	}
	if strings.Contains(d.Repository, "://") {
		repository := g.repositoryAt(d.Repository)
		repository.URL = d.Repository
		return Ref{Repository: &repository, Name: d.Name}, nil
	}
	alias := strings.TrimPrefix(strings.TrimPrefix(d.Repository, "@"), "alias:")
	for _, repository := range g.ref.Repositories {
		if repository.Name == alias {
			return Ref{Repository: &repository, Name: d.Name}, nil
		}
	}
	return Ref{}, fmt.Errorf("its repository %q is not among the helmfile's repositories", alias)
}
