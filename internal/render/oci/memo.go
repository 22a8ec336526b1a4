package oci

import (
	"context"
	"sync"
)

// memo computes each key's value once, however many callers ask at a time. A
// failure is not kept, so the next caller tries under its own context.
type memo[K comparable, V any] struct {
	entries sync.Map
}

type memoEntry[V any] struct {
	// turn is a lock that a waiter can give up on.
	turn  chan struct{}
	value V
	done  bool
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	var none V
	stored, _ := m.entries.LoadOrStore(key, &memoEntry[V]{turn: make(chan struct{}, 1)})
	entry, _ := stored.(*memoEntry[V])
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !entry.done {
		value, err := compute()
		if err != nil {
			return none, err
		}
		entry.value, entry.done = value, true
	}
	return entry.value, nil
}
