package inventory

import (
	"context"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
)

// move carries the records to the stack's new name or state namespace, if it has one. They are written
// there before they are removed here. After a failure the next apply finds them here, and moves them again.
func (inv *Inventory) move(ctx context.Context, basis *plan.Basis, others *guard.OtherStacks) error {
	if err := inv.finishKilledMove(ctx, basis.Prior); err != nil {
		return err
	}
	old, destination := inv.store, basis.Stack.Place.Address()
	if old.Address == destination {
		return nil
	}
	moved, err := inv.loadAt(ctx, destination)
	if err != nil {
		return err
	}
	changesNamespace := old.Namespace != destination.Namespace
	if changesNamespace {
		for _, manifest := range inv.receipt.Manifests {
			manifest.CLIState = ""
		}
	}
	if !slices.Contains(inv.receipt.FormerNames, old.Address.String()) {
		inv.receipt.FormerNames = append(inv.receipt.FormerNames, old.Address.String())
	}
	inv.store, inv.receipt.Name = moved.store, destination.Name
	if err := inv.Save(ctx); err != nil {
		inv.store, inv.receipt.Name = old, old.Name
		return err
	}
	if changesNamespace {
		err = inv.removeCLIStates(ctx, old.Namespace, slices.Collect(maps.Keys(inv.receipt.Manifests)), others)
	}
	if err == nil {
		err = old.Remove(ctx)
	}
	if err != nil {
		inv.store = old
	}
	return err
}

// finishKilledMove removes the vault that a move leaves at the old address if it is killed at its very end.
func (inv *Inventory) finishKilledMove(ctx context.Context, prior *model.Prior) error {
	if prior == nil || prior.Place.Address() == inv.Address() {
		return nil
	}
	left, err := inv.loadAt(ctx, prior.Place.Address())
	if err != nil || left.stored {
		return err
	}
	return left.store.Remove(ctx)
}

// removeStaleCopies deletes the copies of the receipt that a killed move left, which would go on claiming its objects.
func (inv *Inventory) removeStaleCopies(ctx context.Context, others *guard.OtherStacks) error {
	for _, address := range others.StaleCopies {
		stale, err := inv.loadAt(ctx, address)
		if err == nil && stale.stored && stale.receipt.ID == inv.receipt.ID {
			err = stale.store.Remove(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
