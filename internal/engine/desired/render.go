package desired

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Renderers has the renderer of each manifest type.
type Renderers struct {
	ByType map[spec.ManifestType]render.Renderer
	// LoginsUnknown means that what comes from a registry cannot be rendered yet.
	LoginsUnknown bool
}

// History says how to render a Helm release. It is called from many goroutines.
type History func(manifest string, id render.ReleaseID) render.ReleaseState

// Rendering renders one Input, and can render parts of it again with another History.
type Rendering struct {
	renderers Renderers
	input     *Input
	view      ClusterView
	report    *report.Report
	history   History

	jobs []*job
	// namespaced has the scope of each type that a rendered CRD defines. It is taken
	// before the manifests are prepared side by side, because that edits their CRDs.
	namespaced map[object.Type]bool
	// statusVersions has, for the same types, the versions at which status is a subresource.
	statusVersions map[object.Type][]string
	// appliedScopes has the scope of each type that the stack applied before.
	appliedScopes map[object.Type]bool
}

// job is the work on one manifest.
type job struct {
	manifest *Manifest
	// result is nil for a manifest that could not be rendered.
	result *render.Result
	// rendered is closed once result is final.
	rendered chan struct{}
	// readsEarlier is set once one of its charts has looked up what an earlier manifest renders.
	readsEarlier atomic.Bool
	// digest is its part of Set.InputDigest.
	digest string
}

// NewRendering renders nothing yet.
func NewRendering(renderers Renderers, in *Input, view ClusterView, out *report.Report) *Rendering {
	r := &Rendering{renderers: renderers, input: in, view: view, report: out, appliedScopes: map[object.Type]bool{}}
	for key := range view.Owners {
		r.appliedScopes[key.Type] = key.Namespace != ""
	}
	for i, layer := range in.Layers {
		for _, m := range layer {
			if !in.Source.Suspended.Has(m.Name) {
				r.jobs = append(r.jobs, &job{manifest: &Manifest{Name: m.Name, Spec: m, Layer: i}})
			}
		}
	}
	return r
}

// Render renders every manifest. With no history, each release is a first install.
// With an error it still returns what did render.
func (r *Rendering) Render(ctx context.Context, history History) (*Set, error) {
	r.history = history
	set, err := r.run(ctx, r.jobs)
	set.InputDigest = r.inputDigest()
	return set, err
}

// RenderAgain renders some manifests again, with the later ones whose charts
// have looked up an earlier manifest's objects. Its Set replaces the last one.
func (r *Rendering) RenderAgain(ctx context.Context, manifests []string) (*Set, error) {
	var again []*job
	for _, j := range r.jobs {
		mayReadThem := len(again) > 0 && again[0].manifest.Layer < j.manifest.Layer && j.readsEarlier.Load()
		if mayReadThem || slices.Contains(manifests, j.manifest.Name) {
			again = append(again, j)
		}
	}
	return r.run(ctx, again)
}

// renderJobs renders the jobs side by side.
func (r *Rendering) renderJobs(ctx context.Context, jobs []*job) error {
	for _, j := range jobs {
		j.manifest = &Manifest{Name: j.manifest.Name, Spec: j.manifest.Spec, Layer: j.manifest.Layer}
		j.result, j.rendered = nil, make(chan struct{})
	}
	// They start in order, so a chart only ever waits for a manifest that has started.
	return eachJob(max(8, 2*runtime.GOMAXPROCS(0)), jobs, func(j *job) error {
		defer close(j.rendered)
		return r.render(ctx, j)
	})
}

// run renders the jobs, and then prepares their objects.
func (r *Rendering) run(ctx context.Context, jobs []*job) (*Set, error) {
	renderErr := r.renderJobs(ctx, jobs)
	r.namespaced, r.statusVersions = map[object.Type]bool{}, map[object.Type][]string{}
	for _, j := range r.jobs {
		for crd := range j.rawObjects(object.CRD) {
			r.namespaced[crd.Defines()] = crd.DefinesNamespaced()
			r.statusVersions[crd.Defines()] = statusVersions(crd)
		}
	}
	// What did render is checked too, so that one run shows every mistake.
	err := errors.Join(renderErr, eachJob(runtime.GOMAXPROCS(0), jobs, r.prepare))
	r.publishNames()
	set, indexErr := r.index()
	if err != nil {
		return set, errors.Join(err, indexErr)
	}
	return set, errors.Join(indexErr, r.checkPatches())
}

// eachJob runs every job, width at a time, and joins the errors in the jobs' order.
func eachJob(width int, jobs []*job, do func(*job) error) error {
	errs := make([]error, len(jobs))
	var workers errgroup.Group
	workers.SetLimit(width)
	for i, j := range jobs {
		workers.Go(func() error {
			errs[i] = report.InManifest(j.manifest.Name, do(j))
			return nil
		})
	}
	_ = workers.Wait() // Each job's error is in errs.
	return errors.Join(errs...)
}

func (r *Rendering) render(ctx context.Context, j *job) error {
	m := j.manifest
	request := r.input.Request(m.Spec, r.report.Secrets())
	if reason := r.sourceUnknown(m); reason != "" {
		m.awaitInput(reason)
		return nil
	}
	if reason := r.inputUnknown(ctx, m, request); reason != "" {
		m.awaitInput(reason)
		return r.findSources(ctx, m, request)
	}
	withCluster, charts := request, &chartView{rendering: r, job: j}
	withCluster.Cluster, withCluster.Want, withCluster.Reuse = charts, r.view.Want, r.view.Reuse
	if r.history != nil {
		withCluster.Release = func(id render.ReleaseID) render.ReleaseState { return r.history(m.Name, id) }
	}
	result, err := r.renderers.ByType[m.Spec.Type].Render(ctx, withCluster)
	if errors.Is(err, render.ErrUnknownEnv) {
		m.awaitInput(render.ErrUnknownEnv.Error())
		return nil
	}
	// Many charts refuse an upgrade if they cannot find their old passwords.
	if err != nil && charts.secretDenied.Load() && ctx.Err() == nil {
		m.awaitInput(fmt.Sprintf("a chart looks up a Secret that this user may not read, and fails without it: %v", err))
		return r.findSources(ctx, m, request)
	}
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		r.report.Warn(report.Input, "manifest %q: %s", m.Name, warning)
	}
	j.result, m.Sources, m.Wait = result, r.sourcesOf(m, result), result.Wait
	m.Contexts = result.Contexts
	if r.view.Want != render.ObjectsOnly {
		j.digest = digestOf(result, charts.asked.Load())
	}
	// A patch that fails can quote a Secret before its masks are found.
	for o := range j.rawObjects(object.Secret) {
		r.report.Secrets().Hide(o.SecretValues(o.SecretData())...)
	}
	if r.view.Purpose.IsPlan() && result.Unsettled != "" {
		m.awaitInput(result.Unsettled)
	}
	return nil
}

func (m *Manifest) awaitInput(reason string) { m.State, m.Reason = AwaitsInput, reason }

const (
	varsUnknown   = "its vars are not known yet"
	inputsUnknown = "one of its inputs is not known yet"
	loginsUnknown = "the provider's registries are not known yet"
)

// sourceUnknown says why not even a manifest's charts or artifact can be told yet, or "".
func (r *Rendering) sourceUnknown(m *Manifest) string {
	switch mayUseRegistry := m.Spec.Type == spec.TypeORAS || m.Spec.Type == spec.TypeHelmfile; {
	case mayUseRegistry && r.renderers.LoginsUnknown:
		return loginsUnknown
	case UsesHelmfile(m.Spec) && r.input.Source.Opaque.Has(m.Name):
		return varsUnknown
	case UsesHelmfile(m.Spec) && r.input.Source.Helmfile.Pending:
		return "the stack's env, sensitive_env_wo or helmfile_hooks is not known yet"
	}
	return ""
}

// inputUnknown says why a manifest's objects cannot be rendered yet, or "".
func (r *Rendering) inputUnknown(ctx context.Context, m *Manifest, request render.Request) string {
	switch source := &r.input.Source; {
	case !usesKustomize(m.Spec) && source.Opaque.Has(m.Name):
		return varsUnknown
	case hasUnknownVars(request):
		return "one of its vars is not known yet"
	case source.Pending.Has(m.Name), UsesHelmfile(m.Spec) && source.ChartsPending.Has(m.Name):
		return inputsUnknown
	case UsesHelmfile(m.Spec):
		return r.chartsUnknown()
	case usesKustomize(m.Spec):
		return r.kustomizationUnknown(ctx, m, request)
	}
	return ""
}

// chartsUnknown says why no chart can be rendered yet, or "".
func (r *Rendering) chartsUnknown() string {
	switch view := r.view; {
	case view.Purpose == ForReplace:
		return "its charts see the cluster, which changes when the old stack is destroyed"
	case view.connected():
		return ""
	case view.Owners != nil:
		return "the cluster, which holds its releases' history, cannot be reached yet"
	case view.Purpose.IsPlan() && !r.input.Source.describesCluster():
		return "its charts depend on the cluster, which is not known yet; set kube_version and api_versions for a preview"
	}
	return ""
}

// rawObjects yields a manifest's objects of one type, as its renderer returned them.
func (j *job) rawObjects(t object.Type) iter.Seq[object.Object] {
	return func(yield func(object.Object) bool) {
		if j.result == nil {
			return
		}
		for _, g := range j.result.Groups {
			for _, item := range g.Items {
				if item.Object.Key().Type == t && !item.Hook.RollbackOnly() && !yield(item.Object) {
					return
				}
			}
		}
	}
}

// publishNames tells the report of the names that a plan shows in any case.
func (r *Rendering) publishNames() {
	for key := range r.view.Owners {
		r.report.Publish(key.String())
	}
	for _, j := range r.jobs {
		r.report.Publish(fmt.Sprintf("manifest %q", j.manifest.Name))
		for _, g := range j.manifest.Groups {
			r.report.Publish(fmt.Sprintf("release %q", g.ReleaseID()))
		}
		for _, o := range j.manifest.ObjectsAndHooks() {
			r.report.Publish(o.Key.String(), o.File)
		}
	}
}

// WarnOfUnreadVars names each var that is given and that no manifest reads.
func (r *Rendering) WarnOfUnreadVars() {
	arguments := map[string]map[string]map[string]any{"vars": r.input.Source.Vars, "sensitive_vars_wo": r.input.Source.SensitiveVars}
	for argument, vars := range arguments {
		for target := range vars {
			for name := range vars[target] {
				if r.isUnread(target, name) && !r.input.mayAimAtSuspended(target) {
					r.report.Warn(report.Input, "%s[%q].%s: no template reads it", argument, target, name)
				}
			}
		}
	}
}

// isUnread reports whether a var certainly has no reader. One that is aimed at a
// manifest that is not selected, or not rendered yet, may have.
func (r *Rendering) isUnread(target, name string) bool {
	judged := target == Everything
	for _, j := range r.jobs {
		receives := j.manifest.Name == target || target == Everything && UsesHelmfile(j.manifest.Spec)
		if !receives {
			continue
		}
		if j.result == nil || !slices.Contains(j.result.UnreadVars, name) {
			return false
		}
		judged = true
	}
	return judged
}
