package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// takeover is what one apply takes from one other stack.
type takeover struct {
	from, to  state.Address
	objects   []object.Key
	manifests []string
}

// yield takes objects and manifest names out of a receipt.
func (t takeover) yield(receipt *state.Receipt) {
	releases := map[[2]string]bool{}
	for _, key := range t.objects {
		if entry := receipt.Objects[key]; entry != nil {
			releases[[2]string{entry.Manifest, entry.Release}] = true
			if manifest := receipt.Manifests[entry.Manifest]; manifest != nil {
				manifest.CLIState = ""
			}
			delete(receipt.Objects, key)
		}
	}
	for key, entry := range receipt.Objects {
		if key.Type != object.Namespace {
			delete(releases, [2]string{entry.Manifest, entry.Release})
		}
	}
	// A release that has moved whole must not run its delete hooks here.
	receipt.Releases = slices.DeleteFunc(receipt.Releases, func(r *state.Release) bool { return releases[[2]string{r.Manifest, r.ID}] })
	for _, name := range t.manifests {
		delete(receipt.Manifests, name)
	}
}

// take carries out a takeover under the other stack's lock, for which it waits.
func (e *Engine) take(ctx context.Context, client *cluster.Client, t takeover) error {
	lock, held, err := state.Borrow(ctx, client, t.from, e.options.LeaseDuration)
	for busy := new(*state.HeldError); errors.As(err, busy); {
		if err := t.breakDeadlock(ctx, client); err != nil {
			return err
		}
		lock, held, err = state.Borrow(ctx, client, t.from, e.options.LeaseDuration)
	}
	if err != nil {
		return fmt.Errorf("taking over from stack %q: %w", t.from.String(), err)
	}
	defer lock.Release(ctx)
	store := state.NewStore(client, t.from)
	receipt, err := store.Receipt(held)
	if err != nil || receipt == nil {
		return err
	}
	t.yield(receipt)
	packed, err := store.Pack(receipt, nil)
	if err != nil {
		return err
	}
	return store.Save(held, packed)
}

// breakDeadlock stops one of the runs that wait, in a ring, for each other's locks.
func (t takeover) breakDeadlock(ctx context.Context, client *cluster.Client) error {
	if t.to.String() < t.from.String() {
		return nil
	}
	stacks, _, err := state.Stacks(ctx, client, t.to.Namespace)
	if err != nil {
		return ignoreForbidden(err)
	}
	if taker, key := t.ring(stacks); taker != nil {
		return fmt.Errorf("stacks %q and %q are taking objects from each other, directly or through others, such as %s, so this one gives way: apply again",
			t.to.String(), taker.Address.String(), key)
	}
	return nil
}

// ring follows what the giver is itself taking, and returns a stack on the way
// that takes a key from us. Only the last of a ring by name finds it.
func (t takeover) ring(stacks []state.Stack) (*state.Stack, object.Key) {
	reached := slices.DeleteFunc(slices.Clone(stacks), func(s state.Stack) bool { return s.Address != t.from })
	for i := 0; i < len(reached); i++ {
		for _, giver := range stacks {
			key, takes := taking(reached[i].Receipt, giver.Receipt)
			switch {
			case !takes:
			case giver.Address == t.to:
				return &reached[i], key
			case giver.String() < t.to.String() && !slices.Contains(reached, giver):
				reached = append(reached, giver)
			}
		}
	}
	return nil, object.Key{}
}

// taking returns an object that one stack has claimed and that another still records.
func taking(taker, giver *state.Receipt) (object.Key, bool) {
	for _, key := range object.SortedKeys(taker.Objects) {
		if taker.Objects[key].UID == "" && giver.Objects[key] != nil && key.Type != object.Namespace {
			return key, true
		}
	}
	return object.Key{}, false
}
