package chart

import (
	"context"
	"errors"
	"sync"
)

// memo computes each key's value once, however many callers ask at a time. A
// failure is not kept. The zero value is ready.
type memo[K comparable, V any] struct {
	entries sync.Map
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	for {
		own := sync.OnceValues(compute)
		entry, shared := m.entries.LoadOrStore(key, &own)
		value, err := (*entry.(*func() (V, error)))()
		if err != nil {
			m.entries.CompareAndDelete(key, entry)
		}
		// Another caller's cancellation is not ours.
		if !shared || !errors.Is(err, context.Canceled) {
			return value, err
		}
	}
}
