package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// remover deletes and releases objects, for a prune and a destroy alike.
type remover struct {
	*journal
	policy  Policy
	noHooks bool

	others *claims
	// released has the objects that are left running.
	released map[object.Key]bool
	// staying has the objects that the stack goes on holding, by UID.
	staying map[string]object.Key
	// owners has, by UID, the objects whose deletion would have one collected that must stay.
	owners map[string]object.Key
}

// wave is what is deleted together: one release, or none, of each manifest of a layer.
type wave struct {
	keys     []object.Key
	releases []*state.Release
}

// remove deletes in the reverse order of an apply. An object stays recorded until it is gone.
func (r *remover) remove(ctx context.Context, removals []removal, releases []*state.Release, manifests []string) error {
	doomed, err := r.triage(ctx, removals)
	if err != nil {
		return err
	}
	for _, one := range waves(r.receipt, doomed, releases) {
		if err := r.wave(ctx, one); err != nil {
			return err
		}
	}
	// What holds data or other objects goes last, when nothing of ours needs it.
	for _, t := range []object.Type{object.Claim, object.Volume, object.CRD, object.Namespace} {
		keys := slices.DeleteFunc(slices.Clone(doomed), func(key object.Key) bool { return key.Type != t })
		if err := r.giveUpShares(ctx, keys); err != nil {
			return err
		}
		objects, err := r.condemn(ctx, keys)
		if err == nil {
			objects, err = r.vacant(ctx, objects)
		}
		if err == nil {
			err = r.delete(ctx, objects)
		}
		if err != nil {
			return err
		}
	}
	if err := r.removeRecords(ctx, manifests); err != nil {
		return err
	}
	for _, one := range removals {
		r.forget(one.key)
	}
	for _, name := range manifests {
		delete(r.receipt.Manifests, name)
	}
	return nil
}

// triage releases what the guards have spared, and returns the rest.
func (r *remover) triage(ctx context.Context, removals []removal) (doomed []object.Key, _ error) {
	r.released, r.staying, r.owners = map[object.Key]bool{}, map[string]object.Key{}, map[string]object.Key{}
	staying := maps.Clone(r.receipt.Objects)
	var refs []cluster.Ref
	for _, one := range removals {
		refs = append(refs, r.ref(one.key))
		if delete(staying, one.key); one.spared == "" {
			doomed = append(doomed, one.key)
		}
	}
	for key, entry := range staying {
		if r.staying[entry.UID] = key; len(doomed) > 0 && (protected(key.Type) || entry.Keep) {
			refs = append(refs, r.ref(key))
		}
	}
	// To release needs no access to the objects.
	metas, err := r.client.Survey(ctx, refs)
	if err != nil && len(doomed) > 0 {
		return nil, err
	}
	for _, one := range removals {
		if one.spared != "" && (err != nil || metas[one.key] != nil) {
			r.leave(one.key, one.spared)
		}
	}
	for key, meta := range metas {
		entry := r.receipt.Objects[key]
		if isOurs(entry, meta) && (staying[key] != nil || r.released[key] || keptReason(key, entry, meta) != "") {
			for _, owner := range meta.OwnerReferences {
				r.owners[string(owner.UID)] = key
			}
		}
	}
	return doomed, nil
}

// owns says why an object stays for the sake of a dependent, or "".
func (r *remover) owns(meta *cluster.Meta) string {
	if dependent, ok := r.owners[string(meta.UID)]; ok {
		return fmt.Sprintf("%s has to stay and would be collected with it; remove its ownerReference, then delete this by hand", dependent)
	}
	return ""
}

func (r *remover) ref(key object.Key) cluster.Ref {
	return cluster.Ref{Key: key, Version: r.receipt.Objects[key].Version}
}

func (r *remover) leave(key object.Key, reason string) {
	r.released[key] = true
	r.report.warn(topicLeft, "%s was released, not deleted: %s", key, reason)
}

func (r *remover) readOthers(ctx context.Context) (err error) {
	if r.others, err = readClaims(ctx, r.client, r.receipt.ID, r.report, r.store.Address); err == nil {
		r.others.expected = r.engine.handovers(r.receipt.ID)
	}
	return err
}

// condemn returns the objects that exist, are ours, and nobody else wants. It
// comes just before their deletion, as hooks and finalizers can take minutes.
func (r *remover) condemn(ctx context.Context, keys []object.Key) (objects []cluster.Awaited, _ error) {
	if len(keys) == 0 {
		return nil, nil
	}
	refs := make([]cluster.Ref, len(keys))
	for i, key := range keys {
		refs[i] = r.ref(key)
	}
	var metas map[object.Key]*cluster.Meta
	if err := all(
		func() error { return r.readOthers(ctx) },
		func() (err error) { metas, err = r.client.Survey(ctx, refs); return err },
	); err != nil {
		return nil, err
	}
	for _, ref := range refs {
		meta := metas[ref.Key]
		if meta == nil {
			r.forget(ref.Key)
			continue
		}
		// A server can have one object under two API groups.
		if alias, stays := r.staying[string(meta.UID)]; stays {
			r.report.warn(topicLeft, "%s was not deleted: it is the same object as %s", ref.Key, alias)
		} else if reason := cmp.Or(r.others.wants(ref.Key), keptReason(ref.Key, r.receipt.Objects[ref.Key], meta), r.owns(meta)); reason != "" {
			r.leave(ref.Key, reason)
		} else {
			objects = append(objects, cluster.Awaited{Ref: ref, UID: string(meta.UID)})
		}
	}
	return objects, nil
}

// removeRecords deletes the state ConfigMaps of manifests, and the copies of
// the receipt that a killed rename left, which would go on claiming its objects.
func (r *remover) removeRecords(ctx context.Context, manifests []string) error {
	if r.others == nil {
		if err := r.readOthers(ctx); err != nil {
			return err
		}
	}
	for _, address := range r.others.copies {
		stale := &record{store: state.NewStore(r.client, address)}
		if err := stale.load(ctx); err != nil {
			return err
		}
		if stale.stored && stale.receipt.ID == r.receipt.ID {
			if err := stale.store.Remove(ctx); err != nil {
				return err
			}
		}
	}
	return r.removeCLIStates(ctx, r.store.Namespace, manifests, r.others)
}

// waves orders the doomed objects. Releases are counted from the end of their
// manifests, so that a layer's plain custom resources go before any controller of it.
func waves(receipt *state.Receipt, doomed []object.Key, releases []*state.Release) (ordered []*wave) {
	last := map[string]int{}
	for _, key := range doomed {
		entry := receipt.Objects[key]
		last[entry.Manifest] = max(last[entry.Manifest], entry.Group)
	}
	for _, release := range releases {
		last[release.Manifest] = max(last[release.Manifest], release.Group)
	}
	byTurn := map[[2]int]*wave{}
	waveOf := func(manifest string, group int) *wave {
		turn := [2]int{-cmp.Or(receipt.Manifests[manifest], &state.Manifest{}).Layer, last[manifest] - group}
		byTurn[turn] = cmp.Or(byTurn[turn], &wave{})
		return byTurn[turn]
	}
	for _, key := range doomed {
		if entry := receipt.Objects[key]; !protected(key.Type) {
			one := waveOf(entry.Manifest, entry.Group)
			one.keys = append(one.keys, key)
		}
	}
	for _, release := range releases {
		one := waveOf(release.Manifest, release.Group)
		one.releases = append(one.releases, release)
	}
	for _, turn := range slices.SortedFunc(maps.Keys(byTurn), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		ordered = append(ordered, byTurn[turn])
	}
	return ordered
}

func (r *remover) wave(ctx context.Context, one *wave) error {
	r.progress(ctx, "deleting %d objects", len(one.keys))
	if err := r.spareMoving(ctx, one.releases); err != nil {
		return err
	}
	if err := cluster.Each(len(one.releases), one.releases, func(release *state.Release) error {
		return r.deleteHooks(ctx, release, render.PreDelete)
	}); err != nil {
		return err
	}
	for turn := stageCount - 1; turn >= 0; turn-- {
		objects, err := r.condemn(ctx, slices.DeleteFunc(slices.Clone(one.keys), func(key object.Key) bool { return stageOf(key.Type) != turn }))
		if err == nil {
			err = r.delete(ctx, objects)
		}
		if err != nil {
			return err
		}
	}
	return cluster.Each(len(one.releases), one.releases, func(release *state.Release) error {
		if err := r.deleteHooks(ctx, release, render.PostDelete); err != nil {
			return err
		}
		return r.retire(ctx, release)
	})
}

// spareMoving drops the hooks of releases that live on in another stack.
func (r *remover) spareMoving(ctx context.Context, releases []*state.Release) error {
	if len(releases) == 0 {
		return nil
	}
	if err := r.readOthers(ctx); err != nil {
		return err
	}
	for key, entry := range r.receipt.Objects {
		for _, release := range releases {
			if entry.Manifest == release.Manifest && entry.Release == release.ID && !protected(key.Type) && r.others.wants(key) != "" {
				release.DeleteHooks, release.HookObjects = nil, nil
			}
		}
	}
	return nil
}

func (r *remover) delete(ctx context.Context, objects []cluster.Awaited) error {
	err := cluster.Each(r.client.Parallelism(), objects, func(one cluster.Awaited) error {
		return r.client.Delete(ctx, one.Ref, cluster.Removal{UID: one.UID})
	})
	if err != nil {
		return err
	}
	stuck, err := r.client.WaitGone(ctx, objects)
	if err != nil {
		return err
	}
	for _, key := range stuck {
		r.report.warn(topicLeft, "%s is empty and stays Terminating until every APIService of the cluster answers", key)
	}
	for _, one := range objects {
		r.forget(one.Key)
	}
	return nil
}

// deleteHooks runs one phase from what the vault recorded.
func (r *remover) deleteHooks(ctx context.Context, release *state.Release, phase render.Phase) error {
	if !runsDeleteHooks(release, r.noHooks) {
		return nil
	}
	if r.secretsHidden {
		return fmt.Errorf("release %q has delete hooks, which are recorded in a Secret that this user may not read", release.ID)
	}
	var hooks []state.Hook
	r.edit(func() {
		hooks = r.vault.Releases[vaultKey(release)].DeleteHooks
		if phase == render.PreDelete && !slices.Contains(release.Todo, string(render.PostDelete)) {
			release.Todo = []string{string(render.PreDelete), string(render.PostDelete)}
		}
	})
	err := hookRunner{journal: r.journal, policy: r.policy}.phases(ctx, release, hooks, phase)
	if cluster.IsNotFound(err) {
		r.report.warn(topicLeft, "A hook did not run, as its namespace is gone: %v", err)
		return nil
	}
	if err != nil {
		err = fmt.Errorf("%w\nTo go on without delete hooks, apply helm_hooks = false first", err)
	}
	return err
}

// retire deletes what a release's install and upgrade hooks left, and forgets the release.
func (r *remover) retire(ctx context.Context, release *state.Release) error {
	var refs []cluster.Ref
	r.edit(func() {
		for _, key := range release.HookObjects {
			shared := slices.ContainsFunc(r.receipt.Releases, func(other *state.Release) bool { return other != release && slices.Contains(other.HookObjects, key) })
			// A delete hook that has just run is left to its own policy.
			justRan := runsDeleteHooks(release, r.noHooks) && slices.Contains(release.DeleteHooks, key)
			if !shared && !justRan && r.others.holder(key) == nil {
				refs = append(refs, cluster.Ref{Key: key})
			}
		}
	})
	metas, err := r.client.Survey(ctx, refs)
	if err != nil {
		return err
	}
	for key, meta := range metas {
		if writtenByUs(meta) && (hookRunner{journal: r.journal, policy: r.policy}).disposable(key, meta) {
			if err := r.client.Delete(ctx, cluster.Ref{Key: key}, cluster.Removal{UID: string(meta.UID)}); err != nil {
				return err
			}
		}
	}
	r.edit(func() {
		r.receipt.Releases = slices.DeleteFunc(r.receipt.Releases, func(other *state.Release) bool { return other == release })
		delete(r.vault.Releases, vaultKey(release))
	})
	return nil
}
