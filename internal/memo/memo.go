// Package memo computes a value once for each key, however many goroutines ask for it.
package memo

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Map holds the computed values. The zero value is ready, and it must not be copied after its first use.
type Map[K comparable, V any] struct {
	// KeepFailures makes a failure final, as a value is. Without it, a failure goes only to
	// the callers that were waiting for it, and the next caller tries again.
	KeepFailures bool

	entries sync.Map // K to *entry[V]
}

type entry[V any] struct {
	// lock is held while computing. It is a channel so that a caller can stop waiting for it.
	lock chan struct{}
	last atomic.Pointer[result[V]]
}

type result[V any] struct {
	value V
	err   error
}

// Get returns the key's value. One caller at a time runs its own compute, which should honour ctx, while the others wait.
// If that caller is cancelled or times out, it alone fails, and one of the others computes in its place.
// With an error the value is zero.
func (m *Map[K, V]) Get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	var zero V
	e := m.entry(key)
	before := e.last.Load()
	if before != nil && (before.err == nil || m.KeepFailures) {
		return before.value, before.err
	}
	select {
	case e.lock <- struct{}{}:
		defer func() { <-e.lock }()
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	if meanwhile := e.last.Load(); meanwhile != before {
		return meanwhile.value, meanwhile.err
	}
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	value, err := compute()
	if err != nil {
		value = zero
	}
	if err == nil || !ended(ctx) {
		e.last.Store(&result[V]{value, err})
	}
	return value, err
}

// Compute is Get for work that waits on nothing, such as parsing, and so needs no context.
func (m *Map[K, V]) Compute(key K, compute func() (V, error)) (V, error) {
	return m.Get(context.Background(), key, compute)
}

func (m *Map[K, V]) entry(key K) *entry[V] {
	stored, ok := m.entries.Load(key)
	if !ok {
		stored, _ = m.entries.LoadOrStore(key, &entry[V]{lock: make(chan struct{}, 1)})
	}
	return stored.(*entry[V])
}

// ended also looks at the clock, because a dial can hit the context's deadline just before the context notices.
func ended(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return ctx.Err() != nil || bounded && !time.Now().Before(deadline)
}
