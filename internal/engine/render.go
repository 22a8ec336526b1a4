package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// rootSource is the key in sources of what belongs to no manifest.
const rootSource = "tazuna.yaml"

// manifest is a selected manifest on its way from files to objects.
type manifest struct {
	spec.Manifest
	layer int
	// unknown says why its objects cannot be told yet.
	unknown string
	// unserved is a kind of its objects that nothing is known to provide.
	unserved *object.Type
	// sources is nil while they are not known.
	sources map[string]string

	result *render.Result
	// rendered is closed once result is set, or will not be.
	rendered chan struct{}
	groups   []*group
	// readsEarlier is set once one of its charts has looked up what an earlier manifest renders.
	readsEarlier atomic.Bool
}

// rendering is one render of a stack.
type rendering struct {
	*input
	engine *Engine
	report *Report
	// world is what is known of the cluster.
	world *world
	// history says how to render a release. It may be nil.
	history func(manifest string, id render.ReleaseID) render.ReleaseState
	// inPlace has the releases that are rendered, and helmRevisions those that
	// are taken over from Helm. Both are by vaultKey.
	inPlace       map[string]bool
	helmRevisions map[string]int
	// hashForCLI is set for an apply, which alone needs those hashes.
	hashForCLI bool

	manifests []*manifest
	// objects has every known object but the hooks.
	objects map[object.Key]*desired
	// crds are the rendered CRDs, by the type that they define.
	crds map[object.Type]object.Object
	// scopes says whether each of those types is namespaced. It stands in for crds
	// while manifests are prepared side by side, which edits their objects.
	scopes map[object.Type]bool
}

func (e *Engine) newRendering(in *input, w *world, report *Report) *rendering {
	r := &rendering{input: in, engine: e, report: report, world: w}
	for i, layer := range in.layers {
		for _, m := range layer {
			r.manifests = append(r.manifests, &manifest{Manifest: m, layer: i})
		}
	}
	return r
}

// run renders the manifests side by side, and then prepares the objects of all.
func (r *rendering) run(ctx context.Context, manifests []*manifest) error {
	for _, m := range manifests {
		m.rendered, m.result, m.groups, m.unknown, m.unserved = make(chan struct{}), nil, nil, "", nil
	}
	// They start in order, so a chart only ever waits for a manifest that has started.
	err := cluster.Each(max(8, 2*runtime.GOMAXPROCS(0)), manifests, func(m *manifest) error {
		defer close(m.rendered)
		return inManifest(m.Name, r.render(ctx, m))
	})
	r.scopes = map[object.Type]bool{}
	for _, m := range r.manifests {
		for o := range m.raw(object.CRD) {
			r.scopes[o.Defines()] = o.DefinesNamespaced()
		}
	}
	// What did render is checked too, so that one run shows every mistake.
	err = errors.Join(err, cluster.Each(runtime.GOMAXPROCS(0), manifests, func(m *manifest) error {
		return inManifest(m.Name, r.prepare(m))
	}))
	r.publishNames()
	if err != nil {
		return errors.Join(err, r.index())
	}
	return errors.Join(r.index(), r.checkPatches())
}

// withReaders returns manifests in order, with the later ones that have looked up what they may render.
func (r *rendering) withReaders(manifests []*manifest) (all []*manifest) {
	for _, m := range r.manifests {
		if slices.Contains(manifests, m) || len(all) > 0 && all[0].layer < m.layer && m.readsEarlier.Load() {
			all = append(all, m)
		}
	}
	return all
}

// publishNames tells the report of the names that a plan shows in any case.
func (r *rendering) publishNames() {
	for key := range r.world.owners {
		r.report.publish(key.String())
	}
	for _, m := range r.manifests {
		r.report.publish(fmt.Sprintf("manifest %q", m.Name))
		for _, g := range m.groups {
			r.report.publish(fmt.Sprintf("release %q", g.releaseID()))
			for _, d := range slices.Concat(g.objects, g.hooks) {
				r.report.publish(d.Key.String(), d.source)
			}
		}
	}
}

func (r *rendering) request(m *manifest) render.Request {
	return render.Request{
		Config: r.config, Manifest: m.Manifest, Path: r.config.PathOf(m.Manifest), Verify: r.Verify, Secrets: &r.report.secrets,
		Vars: varsOf(m.Manifest, r.Vars), SensitiveVars: varsOf(m.Manifest, r.SensitiveVars),
	}
}

func (r *rendering) render(ctx context.Context, m *manifest) error {
	request := r.request(m)
	_, varsUnknown := substitute([]any{request.Vars, request.SensitiveVars}, nil)
	switch {
	case r.engine.options.LoginsUnknown && (m.Type == spec.TypeORAS || m.Type == spec.TypeHelmfile):
		m.unknown = "the provider's registries are not known yet"
		return nil
	case listed(r.Opaque, m.Name) && takesSecrets(m.Manifest):
		m.unknown = "its vars are not known yet"
		if usesHelmfile(m.Manifest) {
			return nil
		}
	case varsUnknown:
		m.unknown = "one of its vars is not known yet"
	case listed(r.Pending, m.Name) || listed(r.ChartsPending, m.Name) && usesHelmfile(m.Manifest):
		m.unknown = "one of its inputs is not known yet"
	case usesHelmfile(m.Manifest):
		m.unknown = r.chartsUnknown()
	}
	if m.unknown != "" {
		return r.renderSources(ctx, m, request, varsUnknown)
	}
	sourcesOnly, view := request, &chartView{rendering: r, of: m}
	request.Cluster = view
	if r.history != nil {
		request.Release = func(id render.ReleaseID) render.ReleaseState { return r.history(m.Name, id) }
	}
	result, err := r.engine.renderers[m.Type].Render(ctx, request)
	// Many charts refuse an upgrade if they cannot find their old passwords.
	if err != nil && view.denied.Load() && ctx.Err() == nil {
		m.unknown = fmt.Sprintf("a chart looks up a Secret that this user may not read, and fails without it: %v", err)
		return r.renderSources(ctx, m, sourcesOnly, false)
	}
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		r.report.warn(topicInput, "manifest %q: %s", m.Name, warning)
	}
	m.result, m.sources = result, r.sourcesOf(m, result)
	// A patch that fails can quote a Secret before its masks are found.
	for o := range m.raw(object.Secret) {
		r.report.secrets.Hide(secretValues(o, o.SecretData())...)
	}
	if r.world.planning {
		m.unknown = result.Unsettled
	}
	return nil
}

// chartsUnknown says why a manifest's charts cannot be rendered yet, or "".
func (r *rendering) chartsUnknown() string {
	switch w := r.world; {
	case w.replacing:
		return "its charts see the cluster, which changes when the old stack is destroyed"
	case w.client == nil && w.owners != nil:
		return "the cluster, which holds its releases' history, cannot be reached yet"
	case w.client == nil && w.planning && r.KubeVersion == "" && r.APIVersions == nil:
		return "its charts depend on the cluster, which is not known yet; set kube_version and api_versions for a preview"
	}
	return ""
}

// renderSources finds what a manifest will be rendered from. Unknown vars are
// tried as empty and as text: if both give the same sources, those are known.
func (r *rendering) renderSources(ctx context.Context, m *manifest, request render.Request, varsUnknown bool) error {
	if m.Type == spec.TypeKustomize || m.Type == spec.TypeGenesisSecret {
		m.sources = r.sourcesOf(m, &render.Result{})
		return nil
	}
	var tries []map[string]string
	for _, standIn := range []string{"", "unknown"} {
		try := request
		vars, _ := substitute(request.Vars, standIn)
		sensitive, _ := substitute(request.SensitiveVars, standIn)
		try.Vars, try.SensitiveVars, try.Secrets = vars.(map[string]any), sensitive.(map[string]any), &secret.Tracker{} //nolint:forcetypeassert // A map stays a map.
		if !varsUnknown {
			try.Secrets = request.Secrets
		}
		result, err := r.engine.renderers[m.Type].Render(ctx, try)
		switch {
		case err != nil && (!varsUnknown || m.Type == spec.TypeORAS && !usesHelmfile(m.Manifest)):
			return err
		case err != nil:
			return nil //nolint:nilerr // The stand-in may be the cause; the apply will tell.
		}
		if tries = append(tries, r.sourcesOf(m, result)); !varsUnknown {
			break
		}
	}
	if maps.Equal(tries[0], tries[len(tries)-1]) {
		m.sources = tries[0]
	}
	return nil
}

func (r *rendering) sourcesOf(m *manifest, result *render.Result) map[string]string {
	settings := m.Manifest
	settings.Description, settings.Tags, settings.DependsOn = "", nil, nil
	if settings.ORAS != nil {
		oras := *settings.ORAS
		oras.Auth, settings.ORAS = nil, &oras
	}
	sources := map[string]string{m.Name: strings.TrimPrefix(result.Sources[""]+", ", ", ") + r.settingsDigest(settings)}
	for release, source := range result.Sources {
		if release != "" {
			sources[m.Name+"/"+release] = source
		}
	}
	return sources
}

// settingsDigest is taken after masking, as templates can write secrets into the file.
func (in *input) settingsDigest(settings any) string {
	var secrets secret.Tracker
	for _, value := range in.config.Secrets {
		secrets.Add(value)
	}
	text, _ := json.Marshal(settings) // The file's types hold only JSON values.
	return "settings " + object.Digest(secrets.Scrub(string(text)))
}

// sources returns those of the whole stack, or nil if any is not known.
func (r *rendering) sources() map[string]string {
	all := map[string]string{rootSource: r.settingsDigest([]any{r.config.Tests, r.config.Contexts})}
	for _, m := range r.manifests {
		if m.sources == nil {
			return nil
		}
		maps.Copy(all, m.sources)
	}
	return all
}

// warnOfUnreadVars names a var that is given and that no manifest reads.
func (r *rendering) warnOfUnreadVars() {
	for argument, vars := range map[string]map[string]map[string]any{"vars": r.Vars, "sensitive_vars_wo": r.SensitiveVars} {
		for target := range vars {
			readers := slices.DeleteFunc(slices.Clone(r.manifests), func(m *manifest) bool {
				return m.Name != target && (target != Everything || !usesHelmfile(m.Manifest))
			})
			for name := range vars[target] {
				reads := func(m *manifest) bool { return m.result == nil || !slices.Contains(m.result.UnreadVars, name) }
				if (len(readers) > 0 || target == Everything) && !slices.ContainsFunc(readers, reads) {
					r.report.warn(topicInput, "%s[%q].%s: no template reads it", argument, target, name)
				}
			}
		}
	}
}
