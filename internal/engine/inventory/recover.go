package inventory

import (
	"cmp"
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// When a receipt is lost, or comes back from a backup with its objects, the UIDs that tie the two together are gone.
// The next apply then adopts each object again. Entry.OwnUID remembers which of them the stack had created itself,
// because what it only found in a built-in namespace is never deleted.

// recoverFrom stands in for a lost receipt with what Terraform remembers. The
// objects are unconfirmed, so they are deleted only if they bear our field manager.
func (inv *Inventory) recoverFrom(ctx context.Context, prior *model.Prior) error {
	receipt, snapshot := inv.receipt, prior.Snapshot
	receipt.ID, receipt.Claimed, receipt.Unfinished = cmp.Or(prior.ReceiptID(), receipt.ID), true, true
	receipt.ContextPatterns, receipt.ContextMatchAll = snapshot.ContextPatterns, snapshot.ContextMatchAll
	if inv.identity != model.SameCluster {
		return nil
	}
	receipt.Sources, receipt.Layers = prior.View.Sources, prior.View.Layers
	for layer, manifests := range prior.View.Layers {
		for _, name := range manifests {
			receipt.Manifests[name] = &state.Manifest{Layer: layer}
		}
	}
	for key, manifest := range prior.Owners() {
		entry := &state.Entry{Manifest: manifest, Shown: object.Stub(key).JSON(), Pending: true, Adopted: true, Keep: snapshot.MarksKept(key)}
		if shown, err := object.Parse(prior.View.Objects[manifest][key.String()]); err == nil {
			entry.Shown, entry.Version = shown.JSON(), object.RefOf(shown).Version
		}
		receipt.Objects[key] = entry
	}
	if snapshot.IsStandIn() {
		return nil // Nothing tells which objects the stack created.
	}
	metas, err := inv.client.Survey(ctx, inv.readableRefs())
	for key, meta := range metas {
		if snapshot.Kept[key] == "" && object.WrittenByUs(meta) {
			receipt.Objects[key].OwnUID = string(meta.UID)
		}
	}
	return cluster.IgnoreForbidden(err)
}

// isRestored reports whether the receipt is a copy from a backup, on another cluster or on its own.
func (inv *Inventory) isRestored() bool {
	return inv.stored && (model.IsFromAnotherCluster(inv.receipt, inv.systemUID) || inv.store.IsCopy())
}

// recogniseRestored finds the objects that came back from a backup with new UIDs. A backup need not
// keep field managers, so an object that still has the content that was applied counts too.
func (inv *Inventory) recogniseRestored(ctx context.Context) error {
	refs := inv.readableRefs()
	metas, err := inv.client.Survey(ctx, refs)
	if err != nil {
		return cluster.IgnoreForbidden(err)
	}
	refs = slices.DeleteFunc(refs, func(ref object.Ref) bool {
		entry, meta := inv.receipt.Objects[ref.Key], metas[ref.Key]
		return meta == nil || entry.UID == "" || entry.UID == string(meta.UID)
	})
	copies, err := inv.client.GetAll(ctx, refs)
	for key, live := range copies {
		entry := inv.receipt.Objects[key]
		if !object.WrittenByUs(metas[key]) && inv.Records().Drifted(key, live, true) != entry.Shown {
			continue
		}
		if !entry.WasFound() {
			entry.OwnUID = live.UID()
		}
		entry.UID, entry.ResourceVersion, entry.Generation = "", "", 0
		entry.Pending, entry.Adopted = true, true
	}
	return cluster.IgnoreForbidden(err)
}

// disown lets a create take a receipt that was restored from another cluster, as no Terraform state holds it on this one.
// With a new ID, the state that held the original cannot take it too.
func (inv *Inventory) disown() {
	inv.receipt.ID, inv.receipt.Claimed = state.NewReceipt(inv.receipt.Name).ID, false
}
