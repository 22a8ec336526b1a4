package inventory

import (
	"context"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Lock takes the stack's Lease where its records are, and at next, which differs in a rename.
// The context that it returns ends if either is lost.
func (inv *Inventory) Lock(ctx context.Context, duration time.Duration, next state.Address) (held context.Context, unlock func(), _ error) {
	if !inv.stored {
		inv.store.PrepareNamespace(ctx)
	}
	var locks []*state.Lock
	unlock = func() {
		for _, lock := range slices.Backward(locks) {
			lock.Release(ctx)
		}
	}
	held = ctx
	for _, address := range slices.Compact([]state.Address{inv.Address(), next}) {
		lock, whileHeld, err := state.Acquire(held, inv.client, address, duration)
		if err != nil {
			unlock()
			return ctx, nil, err
		}
		locks, held = append(locks, lock), whileHeld
	}
	return held, unlock, nil
}
