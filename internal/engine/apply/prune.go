package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// protectedOrder is the order in which the protected kinds are deleted, once nothing else of ours needs them.
var protectedOrder = []object.Type{object.Claim, object.Volume, object.CRD, object.Namespace}

// pruner deletes and releases objects, for a prune and a destroy alike.
type pruner struct {
	run *Run
	// others is nil until the other stacks are first read.
	others *plan.OtherStacks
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
	p := &pruner{run: r, released: map[object.Key]bool{}, staying: map[string]object.Key{}, dependents: map[string]object.Key{}}
	candidates, err := p.releaseSkipped(ctx, prune.Removals)
	if err != nil {
		return err
	}
	for _, wave := range plan.Waves(r.Inventory.Records().Receipt, candidates, prune.Releases) {
		if err := p.deleteWave(ctx, wave); err != nil {
			return err
		}
	}
	for _, t := range protectedOrder {
		if err := p.deleteProtected(ctx, t, keysWhere(candidates, func(key object.Key) bool { return key.Type == t })); err != nil {
			return err
		}
	}
	if p.others == nil {
		if err := p.readOthers(ctx); err != nil {
			return err
		}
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
	for key, entry := range staying {
		p.staying[entry.UID] = key
		// These are read for their ownerReferences.
		if len(candidates) > 0 && (kinds.Of(key.Type).Protected || entry.Keep) {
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
		mustStay := staying[key] != nil || p.released[key] || plan.KeptReason(key, recorded[key], meta) != ""
		if mustStay && plan.IsOurs(recorded[key], meta) {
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

func (p *pruner) release(key object.Key, reason plan.SkipReason) {
	p.released[key] = true
	p.run.Report.Warn(report.LeftBehind, "%s was released, not deleted: %s", key, reason)
}

func (p *pruner) readOthers(ctx context.Context) error {
	others, err := p.run.Inventory.OtherStacks(ctx, p.run.Inventory.Address())
	if err != nil {
		return err
	}
	others.Expected, p.others = p.run.ExpectedTakeovers(), &others
	return nil
}

// deleteWave runs the releases' pre-delete hooks, deletes the stages in reverse, and runs the post-delete hooks.
func (p *pruner) deleteWave(ctx context.Context, wave *plan.Wave) error {
	p.run.progress(ctx, "prune: deleting %d objects", len(wave.Keys))
	uninstalls, err := p.beginUninstalls(ctx, wave.Releases)
	if err != nil {
		return err
	}
	for stage := kinds.StageCount - 1; stage >= 0; stage-- {
		objects, err := p.filter(ctx, keysWhere(wave.Keys, func(key object.Key) bool { return kinds.Of(key.Type).Stage == stage }))
		if err == nil {
			err = p.delete(ctx, objects)
		}
		if err != nil {
			return err
		}
	}
	return cluster.Each(len(uninstalls), uninstalls, func(hooks *hookRunner) error { return p.finishUninstall(ctx, hooks) })
}

// deleteProtected deletes the candidates of one protected kind, unless they are in use.
func (p *pruner) deleteProtected(ctx context.Context, t object.Type, keys []object.Key) error {
	if len(keys) == 0 {
		return nil
	}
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
func (p *pruner) skipReason(key object.Key, meta *object.Meta) plan.SkipReason {
	var collects plan.SkipReason
	if dependent, ok := p.dependents[string(meta.UID)]; ok {
		collects = plan.SkipReason(fmt.Sprintf("%s has to stay and would be collected with it; remove its ownerReference, then delete this by hand", dependent))
	}
	entry := p.run.Inventory.Entry(key)
	return cmp.Or(p.others.Wants(key), plan.KeptReason(key, &entry, meta), collects)
}

// delete deletes objects, waits until they are gone, and forgets them.
func (p *pruner) delete(ctx context.Context, objects []cluster.Awaited) error {
	client := p.run.Client
	err := cluster.Each(client.Parallelism(), objects, func(o cluster.Awaited) error {
		return client.Delete(ctx, o.Ref, cluster.Removal{UID: o.UID})
	})
	if err != nil {
		return err
	}
	stuck, err := client.WaitGone(ctx, objects)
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
