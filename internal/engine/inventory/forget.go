package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// The methods in this file take things out of the records, for a prune and a destroy alike.

// BeginDestroy saves that the stack is no longer complete, before anything of it is deleted.
func (inv *Inventory) BeginDestroy(ctx context.Context) error {
	inv.receipt.Unfinished = true
	return inv.Save(ctx)
}

// MarkDeleting saves that the stack is about to delete Namespaces that other stacks hold too.
// Of several stacks that leave one at once, the last to save sees that all have left.
func (inv *Inventory) MarkDeleting(ctx context.Context, namespaces []object.Key) error {
	inv.locked(func() {
		for _, key := range namespaces {
			inv.receipt.Objects[key].Deleting = true
		}
	})
	return inv.Save(ctx)
}

// Forget drops objects from the records.
func (inv *Inventory) Forget(keys ...object.Key) {
	inv.locked(func() {
		for _, key := range keys {
			delete(inv.receipt.Objects, key)
			delete(inv.vault.Objects, key)
		}
	})
}

// Narrow drops, in memory, the objects that a reader has no interest in. The inventory must not be saved afterwards.
func (inv *Inventory) Narrow(keep func(*state.Entry) bool) {
	inv.locked(func() {
		maps.DeleteFunc(inv.receipt.Objects, func(_ object.Key, entry *state.Entry) bool { return !keep(entry) })
	})
}

// BeginUninstall returns a release's delete hooks, and records that they are due unless an earlier run has begun them.
func (inv *Inventory) BeginUninstall(releaseKey string) (hooks []state.Hook, _ error) {
	inv.editRelease(releaseKey, func(release *state.Release) {
		if !inv.secretsHidden && !model.HasToRun(release, render.PostDelete) {
			release.Todo = []string{string(render.PreDelete), string(render.PostDelete)}
		}
		hooks = inv.vault.Releases[releaseKey].DeleteHooks
	})
	if inv.secretsHidden {
		return nil, fmt.Errorf("release %q has delete hooks, which are recorded in a Secret that this user may not read", inv.Release(releaseKey).ID)
	}
	return hooks, nil
}

// DropHooks makes a release leave with no delete hook run, and nothing that its hooks made deleted.
func (inv *Inventory) DropHooks(releaseKey string) {
	inv.editRelease(releaseKey, func(release *state.Release) { release.DeleteHooks, release.HookObjects = nil, nil })
}

// SharesHook reports whether another of the stack's releases has a hook with this key.
func (inv *Inventory) SharesHook(releaseKey string, hook object.Key) (shared bool) {
	inv.locked(func() {
		shared = slices.ContainsFunc(inv.receipt.Releases, func(other *state.Release) bool {
			return other.Key() != releaseKey && slices.Contains(other.HookObjects, hook)
		})
	})
	return shared
}

// ForgetRelease drops a release from the records.
func (inv *Inventory) ForgetRelease(key string) {
	inv.locked(func() {
		inv.receipt.Releases = slices.DeleteFunc(inv.receipt.Releases, func(release *state.Release) bool { return release.Key() == key })
		delete(inv.vault.Releases, key)
	})
}

// FinishPrune drops what a prune has deleted or released, with the state ConfigMaps of its manifests.
func (inv *Inventory) FinishPrune(ctx context.Context, prune plan.Prune, others *guard.OtherStacks) error {
	if err := inv.removeStaleCopies(ctx, others); err != nil {
		return err
	}
	if err := inv.removeCLIStates(ctx, inv.store.Namespace, prune.Manifests, others); err != nil {
		return err
	}
	for _, removal := range prune.Removals {
		inv.Forget(removal.Key)
	}
	for _, name := range prune.Manifests {
		delete(inv.receipt.Manifests, name)
	}
	return nil
}

// Remove deletes the receipt and the vault from the cluster.
func (inv *Inventory) Remove(ctx context.Context) error { return inv.store.Remove(ctx) }
