package oci

import (
	"context"
	"sync"
	"sync/atomic"
)

// memo computes each key's value once, however many callers ask at a time. A
// failure goes to those who waited for it, and a later caller tries again.
type memo[K comparable, V any] struct {
	entries sync.Map
}

type memoEntry[V any] struct {
	// turn is a lock that a waiter can give up on.
	turn  chan struct{}
	value V
	done  bool
	// failures counts the attempts that failed, and err is the last one's.
	failures atomic.Int64
	err      error
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	var none V
	stored, _ := m.entries.LoadOrStore(key, &memoEntry[V]{turn: make(chan struct{}, 1)})
	entry, _ := stored.(*memoEntry[V])
	failures := entry.failures.Load()
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if entry.done {
		return entry.value, nil
	}
	if entry.failures.Load() != failures {
		return none, entry.err
	}
	value, err := compute()
	if err == nil {
		entry.value, entry.done = value, true
		return value, nil
	}
	// One caller giving up says nothing to the others.
	if ctx.Err() == nil {
		entry.err = err
		entry.failures.Add(1)
	}
	return none, err
}
