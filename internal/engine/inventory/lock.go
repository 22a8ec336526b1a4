package inventory

import (
	"context"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Lock takes the Lease of a stack at each of its addresses, of which a rename has two.
// The context that it returns ends if any of them is lost.
func Lock(ctx context.Context, client *cluster.Client, duration time.Duration, addresses ...state.Address) (held context.Context, unlock func(), _ error) {
	var locks []*state.Lock
	unlock = func() {
		for _, lock := range slices.Backward(locks) {
			lock.Release(ctx)
		}
	}
	held = ctx
	for _, address := range slices.Compact(addresses) {
		lock, next, err := state.Acquire(held, client, address, duration)
		if err != nil {
			unlock()
			return ctx, nil, err
		}
		locks, held = append(locks, lock), next
	}
	return held, unlock, nil
}
