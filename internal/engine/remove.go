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
	// doomed has the objects that are still ours and may be deleted.
	doomed map[object.Key]cluster.Awaited
}

// wave is what is deleted together: one release, or none, of each manifest of a layer.
type wave struct {
	keys     []object.Key
	releases []*state.Release
}

// remove checks each removal against the cluster as it is now, and deletes in
// the reverse order of an apply. An object stays recorded until it is gone.
func (r *remover) remove(ctx context.Context, removals []removal, releases []*state.Release, manifests []string) (err error) {
	if r.others, err = readClaims(ctx, r.client, r.receipt.ID, r.report, r.store.Address); err != nil {
		return err
	}
	if err := r.condemn(ctx, removals); err != nil {
		return err
	}
	for _, one := range r.waves(releases) {
		if err := r.wave(ctx, one); err != nil {
			return err
		}
	}
	// What holds data or other objects goes last, when nothing of ours needs it.
	for _, t := range []object.Type{object.Claim, object.Volume, object.CRD, object.Namespace} {
		keys := slices.DeleteFunc(object.SortedKeys(r.doomed), func(key object.Key) bool { return key.Type != t })
		if keys, err = r.vacant(ctx, keys); err != nil {
			return err
		}
		if err := r.delete(ctx, keys); err != nil {
			return err
		}
	}
	if err := r.removeCLIStates(ctx, r.store.Namespace, manifests, r.others); err != nil {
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

func (r *remover) leave(key object.Key, reason string) {
	r.report.warn(topicLeft, "%s was released, not deleted: %s", key, reason)
}

// condemn finds the objects that exist, are ours, and nobody else records.
func (r *remover) condemn(ctx context.Context, removals []removal) error {
	var refs []cluster.Ref
	for _, one := range removals {
		if one.spared == "" {
			refs = append(refs, cluster.Ref{Key: one.key, Version: r.receipt.Objects[one.key].Version})
		} else {
			r.leave(one.key, one.spared)
		}
	}
	metas, err := r.client.Survey(ctx, refs)
	if err != nil {
		return err
	}
	r.doomed = map[object.Key]cluster.Awaited{}
	for _, ref := range refs {
		meta := metas[ref.Key]
		if meta == nil {
			continue
		}
		reason := keptReason(ref.Key, r.receipt.Objects[ref.Key], meta)
		if other := r.others.holder(ref.Key); other != nil {
			reason = fmt.Sprintf("stack %q holds it", other.Address.String())
		}
		if reason != "" {
			r.leave(ref.Key, reason)
		} else {
			r.doomed[ref.Key] = cluster.Awaited{Ref: ref, UID: string(meta.UID)}
		}
	}
	return nil
}

// waves orders the doomed objects. Releases are counted from the end of their
// manifests, so that a layer's plain custom resources go before any controller of it.
func (r *remover) waves(releases []*state.Release) []*wave {
	last := map[string]int{}
	for key := range r.doomed {
		entry := r.receipt.Objects[key]
		last[entry.Manifest] = max(last[entry.Manifest], entry.Group)
	}
	for _, release := range releases {
		last[release.Manifest] = max(last[release.Manifest], release.Group)
	}
	byTurn := map[[2]int]*wave{}
	waveOf := func(manifest string, group int) *wave {
		turn := [2]int{-cmp.Or(r.receipt.Manifests[manifest], &state.Manifest{}).Layer, last[manifest] - group}
		byTurn[turn] = cmp.Or(byTurn[turn], &wave{})
		return byTurn[turn]
	}
	for _, key := range object.SortedKeys(r.doomed) {
		if entry := r.receipt.Objects[key]; !protected(key.Type) {
			one := waveOf(entry.Manifest, entry.Group)
			one.keys = append(one.keys, key)
		}
	}
	for _, release := range releases {
		one := waveOf(release.Manifest, release.Group)
		one.releases = append(one.releases, release)
	}
	var waves []*wave
	for _, turn := range slices.SortedFunc(maps.Keys(byTurn), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		waves = append(waves, byTurn[turn])
	}
	return waves
}

func (r *remover) wave(ctx context.Context, one *wave) error {
	r.progress(ctx, "deleting %d objects", len(one.keys))
	if err := cluster.Each(len(one.releases), one.releases, func(release *state.Release) error {
		return r.deleteHooks(ctx, release, render.PreDelete)
	}); err != nil {
		return err
	}
	for turn := stageCount - 1; turn >= 0; turn-- {
		if err := r.delete(ctx, slices.DeleteFunc(slices.Clone(one.keys), func(key object.Key) bool { return stageOf(key.Type) != turn })); err != nil {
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

func (r *remover) delete(ctx context.Context, keys []object.Key) error {
	objects := make([]cluster.Awaited, len(keys))
	for i, key := range keys {
		objects[i] = r.doomed[key]
	}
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
	r.forget(keys...)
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
