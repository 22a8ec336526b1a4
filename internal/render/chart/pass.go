package chart

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart/gotpl"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// variation is how a trial differs from the real render. A trial draws
// nothing, and a file that fails in it is only left out.
type variation struct {
	// chart replaces the release's own prepared chart.
	chart *prepared
	apis  []string
	// disguise picks the draws that are given other values.
	disguise func(id string) bool
	// decoyLookups changes the secrets that lookup finds.
	decoyLookups bool
}

// pass is one execution of all the templates.
type pass struct {
	// texts holds the output of each file that rendered.
	texts     map[string]string
	generator *generated.Pass
	asked     []string
	// err is the first failure.
	err error
}

// execute runs the templates: for real when trial is nil.
func (r *release) execute(ctx context.Context, trial *variation) *pass {
	p := &pass{texts: map[string]string{}, generator: &generated.Pass{Store: r.store}}
	chart, capabilities, lookup := r.chart, r.capabilities.Copy(), r.view.lookupFunc(ctx, nil)
	if trial != nil {
		if p.generator.Disguise = trial.disguise; trial.disguise == nil {
			p.generator.Disguise = func(string) bool { return false }
		}
		if trial.chart != nil {
			chart = trial.chart
		}
		if trial.decoyLookups {
			lookup = r.view.lookupFunc(ctx, r.store)
		}
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, trial.apis)
	}
	sources := make([]*gotpl.Source, len(chart.files))
	for i, file := range chart.files {
		sources[i] = file.source
	}
	run, err := gotpl.NewRun(ctx, sources)
	if p.err = err; err != nil {
		return p
	}
	run.Funcs(p.generator.Funcs(run.Site))
	run.Funcs(map[string]any{"lookup": lookup})
	revision := max(r.State.Revision, 1)
	dots := map[*helm.Chart]chartutil.Values{}
	// Templates may change their values, so each pass has its own.
	scopes(dots, chart.root, cloneValues(chart.values), map[string]any{
		"Name": r.Name, "Namespace": r.Namespace, "Service": "Helm",
		"Revision": revision, "IsInstall": revision == 1, "IsUpgrade": revision > 1,
	}, capabilities)
	for _, file := range chart.files {
		if isPartial(file.name) {
			continue
		}
		dot := dots[file.owner]
		dot["Template"] = chartutil.Values{"Name": file.name, "BasePath": path.Join(file.owner.ChartFullPath(), "templates")}
		// The notes are run although they are dropped: charts check their values there.
		text, err := run.Execute(file.name, dot)
		switch {
		case err != nil && p.err == nil:
			p.err = err
		case err == nil && !strings.HasSuffix(file.name, "NOTES.txt"):
			p.texts[file.name] = text
		}
		if p.err != nil && trial == nil {
			break
		}
	}
	p.asked = run.Asked()
	return p
}

func (p *pass) sameAs(other *pass) bool {
	return (p.err == nil) == (other.err == nil) && maps.Equal(p.texts, other.texts)
}
