// Package helmfile renders helmfile manifests in process: it evaluates the
// helmfile to a list of releases, and has the chart package render each.
package helmfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/git"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/kustomize"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Renderer renders manifests of type helmfile.
type Renderer struct {
	charts    *chart.Loader
	op        *secret.OnePassword
	decrypter *sops.Decrypter
	kustomize *kustomize.Renderer
	git       *git.Client
}

var _ render.Renderer = (*Renderer)(nil)

// New returns a Renderer that gets charts from one loader, and op vars from op.
func New(charts *chart.Loader, op *secret.OnePassword) *Renderer {
	return &Renderer{
		charts: charts, op: op,
		decrypter: &sops.Decrypter{Offline: charts.Offline},
		kustomize: kustomize.NewWithCharts(nil, charts),
		git:       &git.Client{Cache: render.NewCache(charts.CacheDir), Offline: charts.Offline},
	}
}

// Render gives a group for each installed release, in the order of their needs.
func (r *Renderer) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	request.Config = cmp.Or(request.Config, &spec.Config{Dir: request.Path})
	request.Secrets = cmp.Or(request.Secrets, &secret.Tracker{})
	request.Secrets.Add(request.SensitiveEnv)
	result, err := r.render(ctx, request)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, request.Secrets.ScrubError(err)
	}
	for i, warning := range result.Warnings {
		result.Warnings[i] = request.Secrets.Scrub(warning)
	}
	return result, nil
}

// inputsOf returns the inputs of an evaluation, apart from the vars.
func (r *Renderer) inputsOf(request render.Request) inputs {
	return inputs{
		files:        files{artifact: request.Artifact, base: cmp.Or(request.Artifact, request.Config.Dir)},
		manifest:     request.Manifest.Name,
		path:         request.Path,
		environment:  cmp.Or(request.Config.Environment, defaultEnvironment),
		options:      *cmp.Or(request.Manifest.Helmfile, &spec.Helmfile{}),
		lenient:      request.Config.Lenient,
		env:          request.Env,
		sensitiveEnv: request.SensitiveEnv,
		unknownEnv:   request.UnknownEnv,
		hooks:        request.HelmfileHooks,
		decrypter:    r.decrypter,
		tracker:      request.Secrets,
		wantValues:   func(render.ReleaseID) bool { return request.Cluster != nil },
	}
}

func (r *Renderer) render(ctx context.Context, request render.Request) (*render.Result, error) {
	in := r.inputsOf(request)
	options := in.options
	vars, err := r.resolveVars(ctx, request, options.Vars)
	if err != nil {
		return nil, err
	}
	if err := vars.applyHint(request, in.files); err != nil {
		return nil, err
	}
	in.fallbacks = vars.hinted
	p := passes{request: request, vars: vars, inputs: in}
	jobs, result, err := p.run(ctx)
	if err != nil {
		return nil, err
	}
	result.DefaultNamespace = options.DefaultNamespace
	if options.Wait {
		result.Wait = cmp.Or(time.Duration(max(options.TimeoutSeconds, 0))*time.Second, defaultTimeout)
	}
	if result.Sources, err = r.loadCharts(ctx, jobs, request.Verify); err != nil {
		return nil, err
	}
	if request.Cluster == nil {
		return result, nil
	}
	if err := r.renderCharts(ctx, jobs, request, options.IncludeCRDs); err != nil {
		return nil, err
	}
	for _, j := range jobs {
		if err := j.addTo(result); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// passes evaluates one helmfile as often as its secrets and generators require.
type passes struct {
	inputs  inputs
	request render.Request
	vars    varSet
}

func (p passes) evaluate(ctx context.Context, vars varSet, t generator) *evaluation {
	in := p.inputs
	in.vars, in.secrets, in.generator = vars.supplied, vars.secretValues(), t
	in.useDecoys = t.decoy
	switch {
	case in.check != nil:
		return evaluateForCheck(ctx, in)
	case p.request.Cluster == nil:
		return evaluateIncomplete(ctx, in)
	}
	return evaluate(ctx, in)
}

// run returns the releases ready for their charts, and the evaluation's part of the result.
func (p passes) run(ctx context.Context) ([]*job, *render.Result, error) {
	actual := p.evaluate(ctx, p.vars, generator{secrets: p.request.Secrets})
	if actual.readUnknownEnv && p.inputs.check == nil {
		return nil, nil, render.ErrUnknownEnv
	}
	var decoy *evaluation
	if len(p.vars.secret) > 0 || actual.usedSecrets || len(actual.generator.made) > 0 {
		decoy = p.evaluate(ctx, p.vars.decoys(), generator{decoy: true})
	}
	if actual.err != nil {
		return nil, nil, safeError(actual, decoy)
	}
	if decoy != nil {
		if err := refuseSecretIdentities(actual, decoy); err != nil {
			return nil, nil, err
		}
	}
	result := &render.Result{Contexts: actual.requiredContexts()}
	for _, warning := range slices.Concat(p.vars.warnings, safeWarnings(actual, decoy)) {
		result.Warnings = append(result.Warnings, warning.Error())
	}
	jobs := make([]*job, len(actual.releases))
	for i, r := range actual.releases {
		jobs[i] = &job{release: r, taint: &actual.taint}
	}
	if p.request.Cluster == nil {
		return jobs, result, nil
	}
	result.UnreadVars = p.vars.unread(p.request, &actual.reads)
	if err := p.recall(ctx, jobs, actual, decoy); err != nil {
		return nil, nil, err
	}
	if decoy == nil {
		return jobs, result, nil
	}
	for _, j := range jobs {
		var shadow map[string]any
		if r := decoy.release(j.id); r != nil && decoy.err == nil {
			shadow = r.values
		}
		j.decoy = decoyValues(j.values, shadow, j.taint)
	}
	return jobs, result, nil
}

// recall gives each release its state, and its values as they are with what was
// generated for it before. A new release shares what its siblings remember.
func (p passes) recall(ctx context.Context, jobs []*job, fresh, decoy *evaluation) error {
	var shared recording
	for _, j := range jobs {
		if p.request.Release != nil {
			j.state = p.request.Release(j.id)
		}
		stored, err := decodeMemory(j.state.Generated)
		if err != nil && !j.state.Regenerate {
			return j.fail(err)
		}
		j.state.Generated = stored.Chart
		if !j.state.Regenerate {
			j.generated = stored.Generated
		}
		if shared == nil {
			shared = j.generated
		}
	}
	for _, j := range jobs {
		remembered := j.generated
		if j.generated = fresh.generator.of(j.id); len(j.generated) == 0 || j.state.Regenerate || shared == nil {
			continue
		}
		p.inputs.wantValues = func(id render.ReleaseID) bool { return id == j.id }
		again := p.evaluate(ctx, p.vars, generator{earlier: []recording{remembered, shared, j.generated}, secrets: p.request.Secrets})
		if again.err != nil {
			return safeError(again, decoy)
		}
		r := again.release(j.id)
		if r == nil {
			return j.fail(fmt.Errorf("a generated value decides whether it is installed; %s", useVars))
		}
		j.values, j.generated, j.taint = r.values, again.generator.of(j.id), &again.taint
	}
	return nil
}
