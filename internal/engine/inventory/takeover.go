package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// takeOver removes objects from another stack's receipt, under that stack's lock, for which it waits.
func (inv *Inventory) takeOver(ctx context.Context, takeover guard.Takeover, leaseDuration time.Duration) error {
	lock, held, err := state.Borrow(ctx, inv.client, takeover.From, leaseDuration)
	for busy := new(*state.HeldError); errors.As(err, busy); {
		if err := inv.checkDeadlock(ctx, takeover.From); err != nil {
			return err
		}
		lock, held, err = state.Borrow(ctx, inv.client, takeover.From, leaseDuration)
	}
	if err != nil {
		return fmt.Errorf("taking over from stack %q: %w", takeover.From.String(), err)
	}
	defer lock.Release(ctx)
	store := state.NewStore(inv.client, takeover.From)
	receipt, err := store.Receipt(held)
	if err != nil || receipt == nil {
		return err
	}
	giveUp(receipt, takeover)
	packed, err := store.Pack(receipt, nil)
	if err != nil {
		return err
	}
	return store.Save(held, packed)
}

// giveUp removes a takeover's objects and manifest names from the giver's receipt.
func giveUp(receipt *state.Receipt, takeover guard.Takeover) {
	movedWhole := map[string]bool{}
	for _, key := range takeover.Objects {
		entry := receipt.Objects[key]
		if entry == nil {
			continue
		}
		movedWhole[entry.ReleaseKey()] = true
		if manifest := receipt.Manifests[entry.Manifest]; manifest != nil {
			manifest.CLIState = ""
		}
		delete(receipt.Objects, key)
	}
	for key, entry := range receipt.Objects {
		if key.Type != object.Namespace {
			delete(movedWhole, entry.ReleaseKey())
		}
	}
	// A release that has moved whole must not run its delete hooks in the stack that it left.
	receipt.Releases = slices.DeleteFunc(receipt.Releases, func(r *state.Release) bool { return movedWhole[r.Key()] })
	for _, name := range takeover.Manifests {
		delete(receipt.Manifests, name)
	}
}

// checkDeadlock stops one of the runs that wait, in a ring, for each other's locks.
func (inv *Inventory) checkDeadlock(ctx context.Context, giver state.Address) error {
	taker := inv.Address()
	if taker.String() < giver.String() {
		return nil // Only the last of a ring by name gives way, and that is not this one.
	}
	stacks, _, err := state.Stacks(ctx, inv.client, taker.Namespace)
	if err != nil {
		return cluster.IgnoreForbidden(err)
	}
	if rival, key := guard.FindDeadlock(stacks, taker, giver); rival != nil {
		return fmt.Errorf("stacks %q and %q are taking objects from each other, directly or through others, such as %s, so this one gives way: apply again",
			taker.String(), rival.Address.String(), key)
	}
	return nil
}
