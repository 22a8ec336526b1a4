package helmfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/git"
)

// layout says what a release's chart key points at.
type layout int

const (
	aChart layout = iota
	aKustomization
	plainManifests
)

// directoryVersion is the version that helmfile gives the chart that it makes of a directory.
const directoryVersion = "1.0.0"

// gitChart is a chart, or a directory in place of one, in a git repository.
type gitChart struct {
	git.Source
	// name is set for a chart of a helm-git repository, which is in Path or in a directory of that name below it.
	name string
}

// dependency is an entry of a release's dependencies.
type dependency struct {
	ref          chart.Ref
	git          *gitChart
	chart, alias string
}

// locateChart is chartRef for a chart that may also be in git.
func (e *evaluation) locateChart(
	r *releaseData, settings *node, dir string, repositories []chart.Repository,
) (ref chart.Ref, inGit *gitChart, err error) {
	repositories = e.withEarlierRepository(repositories, r.Chart, dir)
	address, name := r.Chart, ""
	alias, rest, _ := strings.Cut(r.Chart, "/")
	for _, repository := range repositories {
		if repository.Name == alias && rest != "" && git.IsAddress(repository.URL) {
			address, name = repository.URL, rest
		}
	}
	if !git.IsAddress(address) {
		ref, err = e.chartRef(r, settings, dir, repositories)
		return ref, nil, err
	}
	if e.files.artifact != "" {
		return ref, nil, errors.New("a helmfile from an artifact or from git may not use git, which acts with this machine's keys: " +
			"keep the chart beside it")
	}
	source, err := git.Parse(address)
	return chart.Ref{Version: r.ChartVersion, Repositories: repositories}, &gitChart{source, name}, err
}

// findChart sets where a release's chart and its added dependencies are.
func (e *evaluation) findChart(r *release, settings *node, in scope, repositories []chart.Repository) (err error) {
	r.ref, r.git, err = e.locateChart(in.data.release, settings, in.dir, repositories)
	if r.git != nil && git.IsAddress(r.chart) {
		// The address may hold a token.
		r.chart = r.git.String()
	}
	for _, entry := range settings.get("dependencies").list() {
		d := dependency{chart: entry.get("chart").text(), alias: entry.get("alias").text()}
		if d.chart == "" {
			e.refuse(entry.at, "an entry of dependencies needs a chart")
			continue
		}
		var failure error
		named := &releaseData{Chart: d.chart, ChartVersion: entry.get("version").text()}
		d.ref, d.git, failure = e.locateChart(named, settings, in.dir, repositories)
		if d.git != nil {
			d.chart = d.git.String()
		}
		r.dependencies, err = append(r.dependencies, d), cmp.Or(err, placed(entry.at, failure))
	}
	return err
}

// onDisk calls use with the ref of a chart. For one in git, that names a checkout, which lasts only for the call.
func (r *Renderer) onDisk(ctx context.Context, ref chart.Ref, inGit *gitChart, use func(chart.Ref) error) error {
	if inGit == nil {
		return use(ref)
	}
	return r.git.Checkout(ctx, inGit.Source, func(root string) error {
		// A repository is trusted no more than an artifact is.
		ref.Artifact, ref.Path = root, filepath.Join(root, filepath.FromSlash(inGit.Path))
		if below := filepath.Join(ref.Path, inGit.name); exists(below) || !exists(filepath.Join(ref.Path, "Chart.yaml")) {
			ref.Path = below
		}
		if err := render.Confine(root, ref.Path); err != nil {
			return err
		}
		if !exists(ref.Path) {
			return fmt.Errorf("%s has no %s", inGit, path.Join(inGit.Path, inGit.name))
		}
		return use(ref)
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func layoutOf(path string) layout {
	holds := func(name string) bool { return exists(filepath.Join(path, name)) }
	switch info, err := os.Stat(path); {
	case err != nil || !info.IsDir() || holds("Chart.yaml"):
		return aChart
	case slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), holds):
		return aKustomization
	default:
		return plainManifests
	}
}

// hasOnlyAChart reports whether a release's ref is all there is to load.
func (r *release) hasOnlyAChart() bool {
	return r.git == nil && len(r.dependencies) == 0 && layoutOf(r.ref.Path) == aChart
}

// loadChart sets a job's chart, with its added dependencies. A directory that is no chart gets an empty one.
func (r *Renderer) loadChart(ctx context.Context, j *job) error {
	err := r.onDisk(ctx, j.ref, j.git, func(ref chart.Ref) (err error) {
		if j.layout = layoutOf(ref.Path); j.layout == aChart {
			j.loaded, err = r.charts.Load(ctx, ref)
			return err
		}
		// The chart is named for the release, as a directory's name may be temporary or differ between machines.
		j.loaded = chart.Empty(j.id.Name, cmp.Or(ref.Version, directoryVersion))
		return nil
	})
	if err != nil {
		return err
	}
	for _, d := range j.dependencies {
		d.ref.Verify = j.ref.Verify
		err := r.onDisk(ctx, d.ref, d.git, func(ref chart.Ref) error {
			sub, err := r.charts.Load(ctx, ref)
			if err == nil {
				j.loaded, err = j.loaded.WithDependency(sub, d.alias)
			}
			return err
		})
		if err != nil {
			j.loaded = nil
			return fmt.Errorf("the dependency %s: %w", d.chart, err)
		}
	}
	return nil
}

// manifestFiles lists the YAML files in and below a directory, and the templates of such files.
// Hidden ones are left out, as Helm leaves them out of templates.
func manifestFiles(from files, dir string) (paths []string, err error) {
	// The separator makes the walk follow dir if it is a link.
	root := dir + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch extension := filepath.Ext(strings.TrimSuffix(path, templateSuffix)); {
		case err != nil:
			return from.describe(path, err)
		case path == root:
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return filepath.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
		case extension == ".yaml" || extension == ".yml":
			paths = append(paths, path)
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("the directory %s is no chart: it has no Chart.yaml, no kustomization.yaml and no manifests", from.show(dir))
	}
	return paths, err
}
