// Package helmfile renders helmfile manifests in process: it evaluates the
// helmfile to a list of releases, and has the chart package render each.
package helmfile

import (
	"cmp"
	"context"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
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
	derived   memo.Map[derivation, string]
	kustomize *kustomize.Renderer
	git       *git.Client
}

var _ render.Renderer = (*Renderer)(nil)

// New returns a Renderer that gets charts from one loader, and op vars from op.
func New(charts *chart.Loader, op *secret.OnePassword) *Renderer {
	return &Renderer{
		charts: charts, op: op,
		decrypter: &sops.Decrypter{Offline: charts.Offline},
		kustomize: kustomize.New(nil, charts),
		git:       &git.Client{Cache: render.NewCache(charts.CacheDir), Offline: charts.Offline},
	}
}

// Render gives a group for each installed release, in the order of their needs.
func (r *Renderer) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	request.Config = cmp.Or(request.Config, &spec.Config{Dir: request.Path})
	request.Secrets = cmp.Or(request.Secrets, &secret.Tracker{})
	request.Secrets.Add(request.SensitiveEnv)
	in := r.inputsOf(request)
	defer in.files.checkouts.close()
	result, err := r.render(ctx, request, in)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, request.Secrets.ScrubError(in.files.checkouts.named(err))
	}
	for i, warning := range result.Warnings {
		result.Warnings[i] = request.Secrets.Scrub(warning)
	}
	return result, nil
}

// inputsOf returns the inputs of an evaluation, apart from the vars.
func (r *Renderer) inputsOf(request render.Request) inputs {
	return inputs{
		files:        files{artifact: request.Artifact, base: cmp.Or(request.Artifact, request.Config.Dir), checkouts: &checkouts{client: r.git}},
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
		derived:      &r.derived,
		tracker:      request.Secrets,
		wantValues:   func(render.ReleaseID) bool { return request.Cluster != nil },
	}
}

func (r *Renderer) render(ctx context.Context, request render.Request, in inputs) (*render.Result, error) {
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
	if result.Sources, err = r.loadCharts(ctx, jobs, request); err != nil {
		return nil, err
	}
	if request.Cluster == nil {
		return result, nil
	}
	if request.Want != render.ObjectsOnly {
		result.InputDigest = p.digestOfInputs(jobs, result)
	}
	if request.Want == render.DigestOnly {
		return result, nil
	}
	renders := 0
	err = p.renderSettled(ctx, jobs, func() error {
		renders++
		return r.renderCharts(ctx, jobs, request, options.IncludeCRDs)
	})
	if err != nil {
		return nil, err
	}
	if evaluatedAgain := renders > 1; evaluatedAgain {
		result.InputDigest = ""
	}
	for _, j := range jobs {
		if err := j.addTo(result); err != nil {
			return nil, err
		}
	}
	return result, nil
}
