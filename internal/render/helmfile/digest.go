package helmfile

import (
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
)

// digestOfInputs is render.Result.InputDigest, for releases that are ready for their charts.
func (p passes) digestOfInputs(jobs []*job, evaluated *render.Result) string {
	if slices.ContainsFunc(jobs, (*job).readsFilesAsItRenders) {
		return ""
	}
	inputs := []any{evaluated, p.vars.supplied, p.inputs.options}
	for _, j := range jobs {
		inputs = append(inputs, j.withoutPlaces())
	}
	// The text of the files decides what a strict decoy leaves unmasked.
	for _, b := range batchesIn(jobs) {
		inputs = append(inputs, slices.Sorted(maps.Values(b.actual.files.sources)))
	}
	return render.DeepDigest(inputs...)
}

// readsFilesAsItRenders is true where kustomize takes part: it finds its files only as it builds.
func (j *job) readsFilesAsItRenders() bool { return j.layout != aChart || len(j.documents) > 0 }

// withoutPlaces returns a copy of a job that lacks its temporary paths and what it shares with
// other jobs. Its source stands for its chart and for wherever that came from.
func (j *job) withoutPlaces() job {
	own, settings := *j, *j.release
	settings.ref, settings.git, settings.dependencies, settings.dir, settings.from = chart.Ref{}, nil, nil, "", files{}
	own.release, own.loaded, own.taint, own.batch = &settings, nil, nil, nil
	return own
}
