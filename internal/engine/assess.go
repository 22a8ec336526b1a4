package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// assessment is a stack, rendered and compared with its cluster. A plan shows
// it and an apply carries it out.
type assessment struct {
	*rendering
	*record
	stack *Stack
	// prior is nil for a new stack.
	prior *Prior
	// session is nil when the cluster cannot be looked at.
	session *session
	// planned is what the plan's refresh saw, and current the latest look.
	planned *Snapshot
	current *observation
	fresh   bool
	// undecided are the manifests from which nothing may be pruned.
	undecided []string

	changes  map[object.Key]*change
	rollouts []*rollout
	removals []removal
	// retired are the recorded releases that are no longer rendered.
	retired []*state.Release
	claims  *claims
	// lacking is what a manifest needs and the cluster does not have yet.
	lacking []lack
}

type lack struct {
	manifest *manifest
	message  string
}

// newAssessment looks at the cluster, unless it is planning and the refresh has done so.
func (e *Engine) newAssessment(ctx context.Context, in *input, stack *Stack, prior *Prior, s *session, rec *record, planning bool, report *Report) (*assessment, error) {
	w := &world{planning: planning, scopes: map[object.Type]bool{}}
	a := &assessment{record: rec, stack: stack, prior: prior, session: s, fresh: prior == nil || rec.standing == rebuilt}
	a.rendering = e.newRendering(in, w, report)
	a.hashForCLI = !planning
	a.current = &observation{Snapshot: &Snapshot{}}
	if prior != nil {
		w.owners, a.current.Snapshot = prior.owners(), prior.Snapshot
		for key := range w.owners {
			w.scopes[key.Type] = key.Namespace != ""
		}
	}
	a.planned = a.current.Snapshot
	if s == nil {
		return a, nil
	}
	var err error
	w.client = s.Client
	if w.catalog, err = s.Catalog(ctx); err != nil {
		return nil, err
	}
	usable := !a.fresh && a.planned.Sight == sightClear
	if !planning || !usable {
		if a.current, err = observe(ctx, s.Client, rec, report); err != nil {
			return nil, err
		}
	}
	if usable {
		w.fixed = a.planned.Capabilities
	} else {
		a.planned = a.current.Snapshot
	}
	return a, nil
}

// assess renders the stack and decides what to do. It writes nothing.
func (a *assessment) assess(ctx context.Context) error {
	if err := a.renderReleases(ctx); err != nil {
		return err
	}
	a.warnOfUnreadVars()
	a.decideChanges()
	refusal := a.decideRemovals(ctx)
	if a.session == nil {
		return refusal
	}
	if err := all(func() error { return a.fetchLive(ctx) }, func() error { return a.readClaims(ctx) }); err != nil {
		return err
	}
	errs := []error{refusal}
	guards := a.guards()
	for _, c := range a.writes() {
		c.classify()
		errs = append(errs, guards.permit(c))
	}
	a.adoptReleases()
	return errors.Join(append(errs, a.checkClaims())...)
}

func (a *assessment) decideChanges() {
	b := basis{receipt: a.receipt, planned: a.planned, current: a.current.Snapshot, fresh: a.fresh, ignore: a.stack.Ignore}
	if !a.secretsHidden {
		b.vault = a.vault
	}
	a.changes = make(map[object.Key]*change, len(a.objects))
	for key, d := range a.objects {
		c := b.decide(d, a.triggered(d.manifest().Name))
		if a.current.replaced[key] {
			c.write, c.adopt = true, true
		}
		a.changes[key] = c
	}
	a.warnOfIdleIgnores()
}

func (a *assessment) warnOfIdleIgnores() {
	if len(a.known()) < len(a.manifests) {
		return
	}
	keys := slices.Collect(maps.Keys(a.objects))
	for i, rule := range a.stack.Ignore {
		if !slices.ContainsFunc(keys, object.Patterns{rule.Target}.Match) {
			a.report.warn(topicInput, "ignore_fields[%d]: the target %q matches no object", i, rule.Target)
		}
	}
}

// writes returns the changes that need a write, in the order of their keys.
func (a *assessment) writes() []*change {
	changed := maps.Clone(a.changes)
	maps.DeleteFunc(changed, func(_ object.Key, c *change) bool { return !c.write })
	writes := make([]*change, 0, len(changed))
	for _, key := range object.SortedKeys(changed) {
		writes = append(writes, changed[key])
	}
	return writes
}

// fetchLive reads the objects whose change cannot be judged from the records.
func (a *assessment) fetchLive(ctx context.Context) error {
	var unknown, wanted []cluster.Ref
	for _, c := range a.changes {
		switch {
		case !c.write:
		case c.Type == object.Secret && a.secretsHidden:
			a.report.warn(topicUnchecked, "%s", secretsHidden)
		case a.world.catalog.Kinds[c.Type] == nil:
		case c.unconfirmed():
			unknown = append(unknown, c.Ref)
		case c.before != "" && (c.RunsOnce() || c.transition().touchesImmutable()):
			wanted = append(wanted, c.Ref)
		}
	}
	// Most new objects do not exist, and metadata says so cheaply.
	metas, err := a.session.Survey(ctx, unknown)
	if err != nil {
		return err
	}
	for _, ref := range unknown {
		if meta, c := metas[ref.Key], a.changes[ref.Key]; meta != nil && meta.DeletionTimestamp == nil {
			wanted = append(wanted, ref)
			c.adopt = c.entry == nil || c.entry.Adopted || !isOurs(c.entry, meta)
		}
	}
	live, err := a.session.GetAll(ctx, wanted)
	for key, o := range live {
		a.changes[key].live = o
	}
	return err
}

func (a *assessment) guards() guards {
	g := guards{Policy: a.stack.Policy, stateNamespace: a.stack.StateNamespace, snapshot: a.planned}
	if a.prior != nil {
		// A blind plan had only the old snapshot, and the second plan has to agree with it.
		g.snapshot = a.prior.Snapshot
	}
	selected := slices.Concat(a.layerNames()...)
	for _, m := range a.config.Manifests {
		if !slices.Contains(selected, m.Name) {
			g.deselected = append(g.deselected, m.Name)
		}
	}
	return g
}

// decideRemovals uses only Terraform's state and the render, so both plans agree.
func (a *assessment) decideRemovals(ctx context.Context) error {
	var empty []string
	for _, m := range a.manifests {
		holds := func(g *group) bool {
			return slices.ContainsFunc(g.objects, func(d *desired) bool { return !d.implied })
		}
		if m.unknown != "" {
			a.undecided = append(a.undecided, m.Name)
		} else if !slices.ContainsFunc(m.groups, holds) {
			empty = append(empty, m.Name)
		}
	}
	if len(a.config.Manifests) == 0 {
		empty = []string{Everything}
	}
	leaving := map[object.Key]string{}
	var staying []object.Key
	for key, d := range a.objects {
		if !listed(a.undecided, d.manifest().Name) {
			staying = append(staying, key)
		}
	}
	for key, manifest := range a.world.owners {
		switch d := a.objects[key]; {
		case listed(a.undecided, manifest):
			staying = append(staying, key)
		case d == nil || listed(a.undecided, d.manifest().Name):
			leaving[key] = manifest
		}
	}
	g := a.guards()
	a.spareMoved(ctx, &g, leaving)
	a.removals = g.removals(leaving, staying)
	for _, release := range a.receipt.Releases {
		rendered := slices.ContainsFunc(a.rollouts, func(one *rollout) bool { return one.prior == release })
		if !rendered && a.prior != nil && !listed(a.undecided, release.Manifest) {
			a.retired = append(a.retired, release)
		}
	}
	return g.emptyRender(empty, slices.DeleteFunc(slices.Clone(a.removals), func(one removal) bool { return a.objects[one.key] != nil }))
}

// uninstalls reports whether a retired release is deleted, with its hooks. One
// whose objects are released, or live on in another manifest, is not.
func (a *assessment) uninstalls(release *state.Release) bool {
	for key, entry := range a.receipt.Objects {
		if entry.Manifest == release.Manifest && entry.Release == release.ID && a.objects[key] != nil && !protected(key.Type) {
			return false
		}
	}
	g := a.guards()
	return g.notSelected(release.Manifest) == "" && g.pruneOff() == ""
}
