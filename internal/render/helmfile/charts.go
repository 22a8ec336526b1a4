package helmfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
)

// job is a release on its way through its chart.
type job struct {
	*release
	state render.ReleaseState
	taint *taint
	// decoy is nil unless secrets went into the values.
	decoy map[string]any
	// strictDecoy is nil unless it reveals more. secretsUntraced means that it replaces all that is not public.
	strictDecoy     map[string]any
	secretsUntraced bool
	// generated describes what the helmfile's own templates generated for the release.
	generated chart.HelmfileValues
	history   history
	batch     *batch

	loaded *chart.Chart
	// source is the chart's name, version and digest.
	source string
	layout layout
	output chart.Output
	// laterGroups are those of the helmCharts of a kustomization that stands in for the chart.
	laterGroups []render.Group
	err         error
}

func (j *job) fail(err error) error {
	return fmt.Errorf("%s: release %q: %w", j.at, j.id.Name, j.taint.known.ScrubError(err))
}

func (j *job) chartState() render.ReleaseState { return j.state.ForChart(j.loaded.Info().Version) }

// forEach runs every job to its end, so that the errors do not depend on timing.
func forEach(jobs []*job, do func(*job) error) {
	const minWorkers = 4
	var group errgroup.Group
	group.SetLimit(max(minWorkers, runtime.GOMAXPROCS(0)))
	for _, j := range jobs {
		group.Go(func() error {
			j.err = do(j)
			return nil
		})
	}
	_ = group.Wait() // Each job keeps its own error.
}

func failures(jobs []*job) error {
	var errs []error
	for _, j := range jobs {
		if j.err != nil {
			errs = append(errs, j.fail(j.err))
		}
	}
	return errors.Join(errs...)
}

// loadCharts returns the source of each release, under its name or, where two
// share that, under name@namespace.
func (r *Renderer) loadCharts(ctx context.Context, jobs []*job, request render.Request) (map[string]string, error) {
	forEach(jobs, func(j *job) (err error) {
		j.ref.Verify = request.Verify
		if request.Want == render.DigestOnly && j.hasOnlyAChart() {
			j.source, err = r.charts.SourceOf(ctx, j.ref)
		} else if err = r.loadChart(ctx, j); err == nil {
			j.source = j.loaded.Source()
		}
		return err
	})
	if err := failures(jobs); err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for _, j := range jobs {
		key := j.id.Name
		if slices.ContainsFunc(jobs, func(other *job) bool { return other != j && other.id.Name == key }) {
			key += "@" + j.id.Namespace
		}
		sources[key] = j.source
	}
	return sources, nil
}

// renderCharts renders all releases at once. It then renders again those that
// follow a release with CRDs that the cluster does not serve yet, so that each
// sees what it will see once installed.
func (r *Renderer) renderCharts(ctx context.Context, jobs []*job, request render.Request, includeCRDs bool) error {
	renderWith := func(j *job, added []string) error {
		return r.renderRelease(ctx, j, request, chart.Input{
			Name:        j.id.Name,
			Namespace:   j.id.Namespace,
			Values:      j.values,
			Decoy:       j.decoy,
			StrictDecoy: j.strictDecoy,
			Helmfile:    j.generated,
			IncludeCRDs: (includeCRDs || j.includeCRDs) && !j.skipCRDs,
			SkipSchema:  j.skipSchema,
			KubeVersion: j.kubeVersion,
			APIVersions: slices.Concat(j.apiVersions, added),
			Cluster:     request.Cluster,
			State:       j.chartState(),
			Secrets:     request.Secrets,
			Reuse:       request.Reuse,
		})
	}
	forEach(jobs, func(j *job) error { return renderWith(j, nil) })
	var added []string
	for i, j := range jobs {
		if len(added) > 0 {
			j.err = renderWith(j, added)
		}
		defined := definedAPIs(j.output.Items)
		if len(defined) == 0 || i == len(jobs)-1 {
			continue
		}
		served, err := request.Cluster.Capabilities(ctx)
		if err != nil {
			return err
		}
		added = append(added, slices.DeleteFunc(defined, func(api string) bool { return slices.Contains(served.APIVersions, api) })...)
	}
	return failures(jobs)
}

// definedAPIs lists what the CRDs among items serve, as charts see capabilities.
func definedAPIs(items []render.Item) (apis []string) {
	for _, item := range items {
		if item.Object.Key().Type != object.CRD {
			continue
		}
		apis = append(apis, item.Object.ServedAPIs()...)
	}
	return apis
}

func (j *job) addTo(result *render.Result) error {
	if err := j.checkPrintedNulls(); err != nil {
		return j.fail(err)
	}
	group := render.Group{
		Release: &render.Release{
			ID: j.id, Chart: j.loaded.Info(), Revision: j.chartState().Revision, Generated: j.output.Generated, GeneratedLost: j.lostItsValues(),
			Wait: j.wait, NoHooks: j.noHooks, RollbackOnFailure: j.rollback,
		},
		Items: j.output.Items,
	}
	if j.createNamespace && !object.BuiltInNamespace(j.id.Namespace) {
		namespace := object.Object{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": j.id.Namespace}}
		group.Items = slices.Insert(group.Items, 0, render.Item{Object: namespace, Source: j.at.String(), Implied: true})
	}
	result.Groups = append(append(result.Groups, group), j.laterGroups...)
	result.Kustomized = result.Kustomized || j.layout == aKustomization
	about := fmt.Sprintf("release %q: ", j.id.Name)
	if j.output.Unsettled != "" {
		result.Unsettled = cmp.Or(result.Unsettled, about+j.taint.known.Scrub(j.output.Unsettled))
	}
	if j.secretsUntraced {
		result.Warnings = append(result.Warnings, about+untracedWarning)
	}
	for _, warning := range j.output.Warnings {
		result.Warnings = append(result.Warnings, about+j.taint.known.Scrub(warning))
	}
	return nil
}
