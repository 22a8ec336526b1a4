package chart

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart/gotpl"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// maxGenerated bounds the calls of functions such as randAlphaNum in one pass.
const maxGenerated = 2000

// variation is how a trial differs from the real render. A trial generates
// nothing, and a file that fails in it is only left out.
type variation struct {
	// values and store, when set, replace the release's own.
	values map[string]any
	store  generated.Store
	// apis are added to the capabilities.
	apis []string
	// disguise picks the generated values that are replaced with others.
	disguise func(id string) bool
	// lookupDecoy, when set, replaces each secret that lookup finds.
	lookupDecoy func(any) any
	// skipChecks turns fail and required off, so that a decoy gets past a chart's checks.
	skipChecks bool
}

func everyValue(string) bool { return true }

func noValue(string) bool { return false }

// pass is one execution of all the templates.
type pass struct {
	// texts holds the output of each file that rendered, and errs the error of each that did not.
	texts     map[string]string
	errs      map[string]error
	generator *generated.Pass
	// asked lists the APIs that the templates looked for.
	asked []string
	// err is the first failure, and failed the file that had it.
	err    error
	failed string
}

// execute runs the templates: for real when trial is nil.
func (r *release) execute(ctx context.Context, trial *variation) *pass {
	p := &pass{texts: map[string]string{}, errs: map[string]error{}, generator: &generated.Pass{Store: r.store}}
	chart, capabilities := r.chart, r.capabilities.Copy()
	funcs := map[string]any{"lookup": r.view.lookupFunc(ctx, nil)}
	if trial != nil {
		if trial.values != nil {
			if chart, p.err = r.loaded.prepare(trial.values); p.err != nil {
				return p
			}
		}
		if p.generator.Disguise = trial.disguise; trial.disguise == nil {
			p.generator.Disguise = noValue
		}
		if trial.store != nil {
			p.generator.Store = trial.store
		}
		if trial.lookupDecoy != nil {
			funcs["lookup"] = r.view.lookupFunc(ctx, &lookupDecoys{of: trial.lookupDecoy, generated: distinctForms(r.generatedSecrets())})
		}
		if trial.skipChecks {
			maps.Copy(funcs, gotpl.SkippedChecks())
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
	p.generator.Identify = func(function, shape string) (string, error) {
		if len(p.generator.Used) >= maxGenerated {
			return "", limit.Exceeded("the number of generated values", maxGenerated, "values")
		}
		return generated.ID(run.PlaceOfCall(function, shape)), nil
	}
	run.Funcs(p.generator.Funcs())
	run.Funcs(p.generator.DateFuncs())
	run.Funcs(funcs)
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
		text, err := run.Execute(file.name, dot)
		if p.add(file.name, text, err); p.err != nil && trial == nil {
			break
		}
	}
	p.asked = run.Asked()
	return p
}

func (p *pass) add(file, text string, err error) {
	switch {
	case err != nil:
		if p.errs[file] = err; p.err == nil {
			p.err, p.failed = err, file
		}
	case strings.HasSuffix(file, "NOTES.txt"):
		// The notes are run only because charts check their values there.
	default:
		p.texts[file] = text
	}
}

func (p *pass) sameAs(other *pass) bool {
	return (p.err == nil) == (other.err == nil) && maps.Equal(p.texts, other.texts)
}
