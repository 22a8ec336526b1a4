package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/teardown"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	// inUseTimeout is how long an object whose finalizer may be waiting for Pods gets to go before those Pods are deleted.
	inUseTimeout = 30 * time.Second
	// othersMaxAge is how long a reading of the other stacks is used for. To read them for every step would make
	// a destroy's cost the product of its manifests and of the cluster's stacks.
	othersMaxAge = time.Second
)

// pruner deletes and releases objects, for a prune and a destroy alike.
type pruner struct {
	run *Run
	// others is what the other stacks recorded at othersReadAt.
	others       *guard.OtherStacks
	othersReadAt time.Time
	// finalized has the objects that had a finalizer when the prune began.
	finalized map[object.Key]bool
	// released has the objects that are left running.
	released map[object.Key]bool
	// staying has the objects that the stack goes on holding, by UID.
	staying map[string]object.Key
	// dependents has, by the UID of its owner, an object that must stay and would be collected with that owner.
	dependents map[string]object.Key
}

// Prune deletes in the reverse order of an apply. An object stays recorded until it is gone.
func (r *Run) Prune(ctx context.Context, prune plan.Prune) error {
	action := fmt.Sprintf("%d objects leave the stack", len(prune.Removals))
	return r.step(ctx, "prune", action, func(ctx context.Context) error { return r.prune(ctx, prune) })
}

func (r *Run) prune(ctx context.Context, prune plan.Prune) error {
	p := &pruner{
		run: r, released: map[object.Key]bool{}, finalized: map[object.Key]bool{},
		staying: map[string]object.Key{}, dependents: map[string]object.Key{},
	}
	candidates, err := p.releaseSkipped(ctx, prune.Removals)
	if err != nil {
		return err
	}
	for _, wave := range teardown.Waves(r.Inventory.Records().Receipt, candidates, prune.Releases, p.finalized) {
		if err := p.deleteWave(ctx, wave); err != nil {
			return err
		}
	}
	for _, t := range []object.Type{object.CRD, object.Namespace} {
		if err := p.deleteUnlessInUse(ctx, t, keysWhere(candidates, func(key object.Key) bool { return key.Type == t })); err != nil {
			return err
		}
	}
	if err := p.readOthers(ctx); err != nil {
		return err
	}
	return r.Inventory.FinishPrune(ctx, prune, p.others)
}

func keysWhere(keys []object.Key, keep func(object.Key) bool) []object.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key object.Key) bool { return !keep(key) })
}

// releaseSkipped releases what the guards have skipped, notes what has to stay, and returns the prune candidates.
func (p *pruner) releaseSkipped(ctx context.Context, removals []plan.Removal) (candidates []object.Key, _ error) {
	recorded := p.run.Inventory.Records().Receipt.Objects
	staying := maps.Clone(recorded)
	var refs []object.Ref
	for _, removal := range removals {
		refs = append(refs, p.ref(removal.Key))
		delete(staying, removal.Key)
		if removal.Deletes() {
			candidates = append(candidates, removal.Key)
		}
	}
	// The garbage collector never takes a cluster-scoped object for a namespaced owner, and CRDs are slow to read.
	deletesClusterScoped := slices.ContainsFunc(candidates, func(key object.Key) bool { return key.Namespace == "" })
	for key, entry := range staying {
		p.staying[entry.UID] = key
		mayGoWithCandidate := deletesClusterScoped || len(candidates) > 0 && key.Namespace != ""
		// These are read for their ownerReferences.
		if mayGoWithCandidate && (kinds.Of(key.Type).Protected || entry.Keep) {
			refs = append(refs, p.ref(key))
		}
	}
	// A release needs no access to the objects, so a failure to read them stops only a deletion.
	metas, err := p.run.Client.Survey(ctx, refs)
	if err != nil && len(candidates) > 0 {
		return nil, err
	}
	for _, removal := range removals {
		if mayExist := err != nil || metas[removal.Key] != nil; mayExist && !removal.Deletes() {
			p.release(removal.Key, removal.Skip)
		}
	}
	for key, meta := range metas {
		p.finalized[key] = len(meta.Finalizers) > 0
		mustStay := staying[key] != nil || p.released[key] || guard.KeptReason(key, recorded[key], meta) != ""
		if mustStay && guard.IsOurs(recorded[key], meta) {
			for _, owner := range meta.OwnerReferences {
				p.dependents[string(owner.UID)] = key
			}
		}
	}
	return candidates, nil
}

func (p *pruner) ref(key object.Key) object.Ref {
	return object.Ref{Key: key, Version: p.run.Inventory.Entry(key).Version}
}

func (p *pruner) release(key object.Key, reason guard.SkipReason) {
	p.released[key] = true
	p.run.Report.Warn(report.LeftBehind, "%s was released, not deleted: %s", key, reason)
}

// readOthers reads the other stacks again, unless it has just done so.
func (p *pruner) readOthers(ctx context.Context) error {
	if time.Since(p.othersReadAt) < othersMaxAge {
		return nil
	}
	others, err := p.run.Inventory.OtherStacks(ctx, p.run.Inventory.Address())
	if err != nil {
		return err
	}
	others.Expected, p.others = p.run.ExpectedTakeovers(), &others
	p.othersReadAt = time.Now()
	return nil
}

// forgetOthers makes the next readOthers read, however recent the last reading is.
func (p *pruner) forgetOthers() { p.othersReadAt = time.Time{} }

// deleteWave runs the releases' pre-delete hooks, deletes step by step, and runs the post-delete hooks.
func (p *pruner) deleteWave(ctx context.Context, wave *teardown.Wave) error {
	p.run.progress(ctx, "deleting %d objects", wave.Count())
	uninstalls, err := p.beginUninstalls(ctx, wave.Releases)
	if err != nil {
		return err
	}
	for _, step := range wave.Steps {
		if err := p.deleteStep(ctx, step); err != nil {
			return err
		}
	}
	return cluster.Each(len(uninstalls), uninstalls, func(hooks *hookRunner) error { return p.finishUninstall(ctx, hooks) })
}

func (p *pruner) deleteStep(ctx context.Context, step teardown.Step) error {
	t := step.Keys[0].Type
	if kinds.Of(t).Protected {
		p.forgetOthers() // Data is never deleted on an old reading.
	}
	objects, err := p.filter(ctx, step.Keys)
	switch {
	case err != nil:
		return err
	case step.MayBeInUse:
		if err = p.startDeleting(ctx, objects); err == nil {
			_, err = p.waitGoneFor(ctx, inUseTimeout, objects)
		}
		return err
	case t != object.Claim:
		return p.delete(ctx, objects)
	}
	volumes, err := p.volumesToReclaim(ctx, objects)
	if err == nil {
		err = p.delete(ctx, objects)
	}
	if err != nil {
		return err
	}
	return p.awaitReclaim(ctx, volumes)
}

// deleteUnlessInUse deletes the Namespaces, or the CRDs, among the candidates.
func (p *pruner) deleteUnlessInUse(ctx context.Context, t object.Type, keys []object.Key) error {
	if len(keys) == 0 {
		return nil
	}
	p.forgetOthers()
	if t == object.Namespace {
		if err := p.giveUpShares(ctx, keys); err != nil {
			return err
		}
	}
	objects, err := p.filter(ctx, keys)
	if err == nil {
		objects, err = p.withoutInUse(ctx, t, objects)
	}
	if err != nil {
		return err
	}
	return p.delete(ctx, objects)
}

// giveUpShares tells the other stacks that hold a Namespace too that this one has left it.
func (p *pruner) giveUpShares(ctx context.Context, namespaces []object.Key) error {
	if err := p.readOthers(ctx); err != nil {
		return err
	}
	shared := keysWhere(namespaces, func(key object.Key) bool { return p.others.Holder(key) != nil })
	if len(shared) == 0 {
		return nil
	}
	// Only a reading made after the save can show that the others have left too.
	p.forgetOthers()
	return p.run.Inventory.MarkDeleting(ctx, shared)
}

// filter returns the candidates that exist, are ours, and that nobody else wants, and releases the rest.
// It comes just before their deletion, because hooks and finalizers can take minutes.
func (p *pruner) filter(ctx context.Context, keys []object.Key) (objects []cluster.Awaited, _ error) {
	if len(keys) == 0 {
		return nil, nil
	}
	refs := make([]object.Ref, len(keys))
	for i, key := range keys {
		refs[i] = p.ref(key)
	}
	var metas map[object.Key]*object.Meta
	if err := cluster.All(
		func() error { return p.readOthers(ctx) },
		func() (err error) { metas, err = p.run.Client.Survey(ctx, refs); return err },
	); err != nil {
		return nil, err
	}
	for _, ref := range refs {
		meta := metas[ref.Key]
		if meta == nil {
			p.run.Inventory.Forget(ref.Key)
			continue
		}
		// A server can have one object under two API groups.
		if alias, stays := p.staying[string(meta.UID)]; stays {
			p.run.Report.Warn(report.LeftBehind, "%s was not deleted: it is the same object as %s", ref.Key, alias)
		} else if reason := p.skipReason(ref.Key, meta); reason != "" {
			p.release(ref.Key, reason)
		} else {
			objects = append(objects, cluster.Awaited{Ref: ref, UID: string(meta.UID)})
		}
	}
	return objects, nil
}

// skipReason asks the guards that need the live object or the other stacks' latest records.
func (p *pruner) skipReason(key object.Key, meta *object.Meta) guard.SkipReason {
	var collects guard.SkipReason
	if dependent, ok := p.dependents[string(meta.UID)]; ok {
		collects = guard.SkipReason(fmt.Sprintf("%s has to stay and would be collected with it; remove its ownerReference, then delete this by hand", dependent))
	}
	entry := p.run.Inventory.Entry(key)
	return cmp.Or(p.others.Wants(key), guard.KeptReason(key, &entry, meta), collects)
}

func (p *pruner) startDeleting(ctx context.Context, objects []cluster.Awaited) error {
	return cluster.Each(p.run.Client.Parallelism(), objects, func(o cluster.Awaited) error {
		return p.run.Client.Delete(ctx, o.Ref, cluster.Removal{UID: o.UID})
	})
}

// delete deletes objects, waits until they are gone, and forgets them.
func (p *pruner) delete(ctx context.Context, objects []cluster.Awaited) error {
	if err := p.startDeleting(ctx, objects); err != nil {
		return err
	}
	stuck, err := p.run.Client.WaitGone(ctx, objects)
	if err != nil {
		return err
	}
	for _, key := range stuck {
		p.run.Report.Warn(report.LeftBehind, "%s is empty and stays Terminating until every APIService of the cluster answers", key)
	}
	for _, o := range objects {
		p.run.Inventory.Forget(o.Key)
	}
	return nil
}
