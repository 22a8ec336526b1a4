package helmfile

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// passes evaluates one helmfile as often as its secrets and generated values
// require. That number does not grow with the number of releases.
type passes struct {
	inputs  inputs
	request render.Request
	vars    varSet
}

// variation is how one evaluation differs from the others.
type variation struct {
	generator generator
	// decoys replaces every secret. With strict set as well, the decoys are
	// secret.StrictDecoy's, and keep only what that text spells out.
	decoys bool
	strict *secret.PublicText
	// skipChecks turns fail and required off, so that a decoy gets past a helmfile's checks.
	skipChecks bool
}

// replaying returns a generator that repeats the values of an evaluation, apart from those that disguise picks.
func replaying(e *evaluation, disguise func(key string) bool) generator {
	return generator{pass: generated.Pass{Store: e.generator.pass.Store, Disguise: disguise}}
}

func everyCall(string) bool { return true }

func noCall(string) bool { return false }

func (p passes) evaluate(ctx context.Context, v variation) *evaluation {
	in, vars := p.inputs, p.vars
	in.generator, in.useDecoys, in.strict, in.skipChecks = v.generator, v.decoys, v.strict, v.skipChecks
	in.files.sources = map[string]string{}
	if v.decoys {
		vars = vars.decoys(in.decoyOf)
	}
	in.vars, in.secrets = vars.supplied, vars.secretValues()
	switch {
	case in.check != nil:
		return evaluateForCheck(ctx, in)
	case p.request.Cluster == nil:
		return evaluateIncomplete(ctx, in)
	}
	return evaluate(ctx, in)
}

// evaluateFirst finds the releases. It gives the templates markers for generated values,
// to see where each goes, and real values only if the templates refuse the markers.
func (p passes) evaluateFirst(ctx context.Context) *evaluation {
	first := p.evaluate(ctx, variation{generator: generator{pass: generated.Pass{Store: generated.Store{}, Markers: true}}})
	if first.err != nil && len(first.generator.calls) > 0 {
		return p.evaluate(ctx, variation{generator: generator{pass: generated.Pass{Store: generated.Store{}}}})
	}
	return first
}

// run returns the releases ready for their charts, and the evaluation's part of the result.
func (p passes) run(ctx context.Context) ([]*job, *render.Result, error) {
	first := p.evaluateFirst(ctx)
	if first.readUnknownEnv && p.inputs.check == nil {
		return nil, nil, render.ErrUnknownEnv
	}
	if first.err != nil {
		return nil, nil, p.safeError(ctx, first)
	}
	var decoy *evaluation
	if first.hasSecrets() || len(first.generator.calls) > 0 {
		decoy = p.evaluate(ctx, variation{generator: replaying(first, everyCall), decoys: true})
		if err := refuseSecretIdentities(first, decoy); err != nil {
			return nil, nil, err
		}
	}
	result := &render.Result{Contexts: first.requiredContexts()}
	for _, warning := range slices.Concat(p.vars.warnings, p.safeWarnings(ctx, first)) {
		result.Warnings = append(result.Warnings, warning.Error())
	}
	jobs := make([]*job, len(first.releases))
	for i, r := range first.releases {
		jobs[i] = &job{release: r, taint: &first.taint}
	}
	if p.request.Cluster == nil {
		return jobs, result, nil
	}
	result.UnreadVars = p.vars.unread(p.request, &first.reads)
	if err := p.readHistories(jobs, first); err != nil {
		return nil, nil, err
	}
	if len(first.generator.calls) > 0 {
		return jobs, result, p.generateAndShadow(ctx, jobs)
	}
	all := &batch{jobs: jobs, actual: first}
	for _, j := range jobs {
		j.batch = all
	}
	if decoy != nil {
		all.eachShadow(decoy, func(j *job, values map[string]any) { j.decoy = values })
	}
	return jobs, result, nil
}

func (p passes) generateAndShadow(ctx context.Context, jobs []*job) error {
	if err := p.generateValues(ctx, jobs); err != nil {
		return err
	}
	for _, b := range batchesIn(jobs) {
		p.forBatch(b).addShadowValues(ctx, b)
	}
	return nil
}

// renderSettled calls render for jobs whose charts are loaded. If the cluster then turns out
// to hold values that the records did not, it does so again with those. Each is sought only once.
func (p passes) renderSettled(ctx context.Context, jobs []*job, render func() error) error {
	for {
		for _, b := range batchesIn(jobs) {
			if err := p.forBatch(b).addStrictDecoys(ctx, b); err != nil {
				return err
			}
		}
		if err := render(); err != nil {
			return err
		}
		var changed atomic.Bool
		forEach(jobs, func(j *job) error {
			found, err := j.readBack(ctx, p.request.Cluster)
			if found {
				changed.Store(true)
			}
			return err
		})
		if err := failures(jobs); err != nil || !changed.Load() {
			return err
		}
		if err := p.generateAndShadow(ctx, jobs); err != nil {
			return err
		}
	}
}

func (e *evaluation) releasesByID() map[render.ReleaseID]*release {
	releases := make(map[render.ReleaseID]*release, len(e.releases))
	for _, r := range e.releases {
		releases[r.id] = r
	}
	return releases
}
