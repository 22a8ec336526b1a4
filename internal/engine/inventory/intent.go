package inventory

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// BeginApply readies the inventory for an apply from the source in a directory.
func (inv *Inventory) BeginApply(sourceDir string) {
	inv.commit = state.GitCommit(sourceDir)
	if inv.clusterUID == "" {
		inv.clusterUID = receiptIdentity + inv.receipt.ID
	}
}

// RecordIntent saves what an apply is about to do before it does any of it, so that a run that is killed
// leaves nothing unrecorded. It then takes what it may from other stacks, and moves the records if the
// stack is renamed. It returns what the other stacks record, as last read.
func (inv *Inventory) RecordIntent(ctx context.Context, changes *plan.ChangeSet, leaseDuration time.Duration) (*guard.OtherStacks, error) {
	leftovers, err := inv.cliLeftovers(ctx, changes)
	if err != nil {
		return nil, err
	}
	undo, err := inv.undoer(changes.Claim)
	if err != nil {
		return nil, err
	}
	inv.intendGenerated(changes)
	inv.intendReleases(changes)
	inv.intendObjects(changes)
	inv.intendManifests(changes)
	maps.Copy(inv.receipt.Objects, leftovers)
	if err := inv.Save(ctx); err != nil {
		return nil, err
	}
	others, takeovers, err := inv.checkClaim(ctx, changes)
	if err != nil {
		return nil, errors.Join(err, undo(ctx))
	}
	inv.begun = true
	for _, takeover := range takeovers {
		if err := inv.takeOver(ctx, takeover, leaseDuration); err != nil {
			return nil, err
		}
	}
	return others, inv.move(ctx, changes.Basis, others)
}

// undoer returns how to put the records back as they are now, should another stack turn out to hold a claim.
func (inv *Inventory) undoer(claim guard.Claim) (undo func(context.Context) error, err error) {
	if !inv.stored {
		return inv.store.Remove, nil
	}
	var before state.Packed
	if !claim.IsEmpty() {
		before, err = inv.store.Pack(inv.receipt, inv.vault)
	}
	return func(ctx context.Context) error {
		inv.begun = false
		return inv.store.Save(ctx, before)
	}, err
}

// checkClaim reads the other stacks again, now that our claim is saved. Two stacks
// that claim one object at once both save first, so at least one sees the other.
func (inv *Inventory) checkClaim(ctx context.Context, changes *plan.ChangeSet) (*guard.OtherStacks, []guard.Takeover, error) {
	if changes.Claim.IsEmpty() {
		return changes.Others, nil, nil
	}
	others, err := inv.OtherStacks(ctx, changes.Basis.Stack.Place.Address())
	if err != nil {
		return nil, nil, err
	}
	takeovers, err := others.Takeovers(changes.Claim)
	return &others, takeovers, err
}

func (inv *Inventory) intendReleases(changes *plan.ChangeSet) {
	for _, retired := range changes.Retired {
		if !retired.Uninstall {
			inv.DropHooks(retired.Record.Key())
		}
	}
	for _, release := range changes.Releases {
		if release.Prior != nil {
			inv.ForgetRelease(release.Prior.Key())
		}
	}
	for _, release := range changes.Releases {
		next := release.Next.Clone()
		for _, hook := range release.DueHooks() {
			if !slices.Contains(next.HookObjects, hook.Key) {
				next.HookObjects = append(next.HookObjects, hook.Key)
			}
		}
		secrets := release.Secrets
		secrets.RollbackHooks = recordHooks(release.Group.RollbackHooks)
		next.RollbackRecorded = !changes.Basis.Stack.Source.NoHooks && !release.Group.Release.NoHooks
		inv.receipt.Releases = append(inv.receipt.Releases, &next)
		inv.vault.Releases[next.Key()] = secrets
	}
}

func (inv *Inventory) intendObjects(changes *plan.ChangeSet) {
	unknown := map[string]bool{}
	for _, m := range changes.Desired.Manifests {
		unknown[m.Name] = !m.Known()
	}
	for key, entry := range inv.receipt.Objects {
		entry.Deleting = false
		if changes.IsSuspended(entry.Manifest) {
			continue
		}
		if !unknown[entry.Manifest] {
			entry.Leftover = changes.Changes[key] == nil
		}
	}
	for key, c := range changes.Changes {
		o, entry := c.Desired, inv.receipt.Objects[key]
		if entry == nil {
			entry = &state.Entry{Version: o.Version, Shown: c.Shown, Masked: o.Masked, Adopted: c.Adopt, Keep: c.Keeps(c.Adopt)}
			inv.receipt.Objects[key] = entry
		}
		entry.Manifest, entry.Release, entry.Group = o.Manifest().Name, o.Group.ReleaseID(), o.Group.Index
		entry.Leftover, entry.Rerun = false, c.Rerun
		entry.Pending = entry.Pending || c.Write
		if !slices.Equal(entry.Ignored, c.Ignored) {
			// A field that was ignored until now may have drifted, so the next refresh has to fetch the object.
			entry.Ignored, entry.ResourceVersion, entry.Generation = c.Ignored, "", 0
		}
		if !c.Write {
			entry.CLIKey, entry.CLIHash = o.CLIKey, o.CLIHash
		}
	}
}

func (inv *Inventory) intendManifests(changes *plan.ChangeSet) {
	receipt, in := inv.receipt, changes.Desired.Input
	receipt.Unfinished, receipt.Claimed = true, receipt.Claimed || changes.Basis.Prior != nil
	receipt.Environment, receipt.Layers = in.Source.Environment, in.LayerNames()
	receipt.ContextPatterns, receipt.ContextMatchAll = in.Config.Contexts.Patterns, in.Config.Contexts.All
	if inv.systemUID != "" {
		receipt.Cluster = inv.systemUID
	}
	if sources := changes.Sources(); sources != nil {
		receipt.Sources = sources
	}
	for name, recorded := range receipt.Manifests {
		recorded.Suspended = changes.IsSuspended(name)
	}
	for layer, names := range receipt.Layers {
		for _, name := range names {
			if recorded := receipt.Manifests[name]; recorded != nil {
				recorded.Layer = layer
			}
		}
	}
	for _, m := range changes.Desired.Manifests {
		if receipt.Manifests[m.Name] == nil {
			receipt.Manifests[m.Name] = &state.Manifest{}
		}
		recorded, change := receipt.Manifests[m.Name], changes.Manifests[m.Name]
		recorded.Layer, recorded.Trigger = m.Layer, change.Trigger
		if change.Run {
			recorded.Settled, recorded.Skipped, receipt.Tested = "", false, ""
		}
	}
}
