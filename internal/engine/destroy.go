package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Teardown says how a stack is destroyed.
type Teardown struct {
	AllowDelete object.Patterns
	// Release leaves every object running.
	Release bool
	NoHooks bool
}

func (t Teardown) guards(stateNamespace string, snapshot *Snapshot) guards {
	return guards{Policy: Policy{AllowDelete: t.AllowDelete}, stateNamespace: stateNamespace, snapshot: cmp.Or(snapshot, &Snapshot{})}
}

// planned is what a destroy's plan shows.
func (t Teardown) planned(prior *Prior) []removal {
	return t.guards(prior.StateNamespace, prior.Snapshot).removals(prior.owners(), nil)
}

// PlanDestroy warns of what a destroy would leave running. It sends no request.
func PlanDestroy(prior *Prior, teardown Teardown, report *Report) {
	if teardown.Release {
		report.warn(topicChanges, "release all %d objects of stack %q: on_destroy is \"release\"", len(prior.owners()), prior.Name)
		return
	}
	// The plan itself lists every object, so only what is easily overlooked is repeated.
	announceRemovals(slices.DeleteFunc(teardown.planned(prior), func(one removal) bool { return one.spared == "" && !protected(one.key.Type) }), nil, report)
}

// Destroy removes a stack. It needs no source file, registry or secret store.
func (e *Engine) Destroy(ctx context.Context, prior *Prior, teardown Teardown, report *Report) error {
	err := e.destroy(ctx, prior, teardown, report)
	if teardown.Release && IsClusterAbsent(err) {
		report.warn(topicRecords, "Stack %q is forgotten, and its records were not removed from its cluster: %v", prior.Name, err)
		return nil
	}
	return report.clean(err)
}

func (e *Engine) destroy(ctx context.Context, prior *Prior, teardown Teardown, report *Report) error {
	s, err := e.session(prior.Context)
	if err != nil {
		return &connectionError{err}
	}
	s.destroying.Add(1)
	defer s.destroying.Add(-1)
	rec, err := openRecord(ctx, s.Client, prior.Place, prior)
	switch {
	case err != nil:
		return err
	case rec.standing == stranger:
		return rec.refusal(s.Client, prior)
	case rec.standing != applied:
		report.warn(topicRebuild, "Stack %q is not on %s any more, so nothing is deleted.", prior.Name, s)
		return nil
	}
	rules := spec.ContextRules{Patterns: rec.receipt.ContextPatterns, All: rec.receipt.ContextMatchAll}
	if err := rules.Check(s.Context); err != nil {
		return fmt.Errorf("by the rules recorded at the last apply: %w", err)
	}
	ctx, unlock, err := e.lock(ctx, s.Client, rec.store.Address)
	if err != nil {
		return err
	}
	defer unlock()
	if rec, err = openRecord(ctx, s.Client, prior.Place, prior); err != nil || rec.standing != applied {
		return err
	}
	j := &journal{record: rec, engine: e, client: s.Client, report: report}
	if err := j.tearDown(ctx, teardown, teardown.planned(prior)); err != nil {
		return j.abandon(ctx, err)
	}
	return rec.store.Remove(ctx)
}

func (j *journal) tearDown(ctx context.Context, teardown Teardown, planned []removal) error {
	if _, err := j.client.Rediscover(ctx); err != nil {
		return err
	}
	r := &remover{journal: j, policy: Policy{AllowDelete: teardown.AllowDelete}, noHooks: teardown.NoHooks}
	manifests := slices.Sorted(maps.Keys(j.receipt.Manifests))
	if teardown.Release {
		return r.remove(ctx, nil, nil, manifests)
	}
	j.receipt.Unfinished = true
	if err := j.save(ctx); err != nil {
		return err
	}
	// What the plan showed as released is, even if the reason has gone since.
	// What a Namespace or CRD still holds is left to the look at the cluster.
	spared := &Snapshot{Kept: map[object.Key]string{}}
	for _, one := range planned {
		spared.Kept[one.key] = one.spared
	}
	g := teardown.guards(j.store.Namespace, spared)
	var removals []removal
	for _, key := range object.SortedKeys(j.receipt.Objects) {
		manifest := j.receipt.Objects[key].Manifest
		removals = append(removals, removal{key, manifest, g.spare(key, manifest)})
	}
	return r.remove(ctx, removals, slices.Clone(j.receipt.Releases), manifests)
}
