package memo

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func succeed() (int, error) { return 1, nil }

// start calls Get in the background, and returns once that call is computing or waiting.
func start(ctx context.Context, m *Map[string, int], compute func() (int, error)) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := m.Get(ctx, "key", compute)
		done <- err
	}()
	synctest.Wait()
	return done
}

func TestEachKeyIsComputedOnce(t *testing.T) {
	var m Map[int, int]
	var calls [3]int
	var callers sync.WaitGroup
	for i := range 30 {
		callers.Go(func() {
			key := i % len(calls)
			got, err := m.Compute(key, func() (int, error) { calls[key]++; return key * 10, nil })
			if got != key*10 || err != nil {
				t.Errorf("key %d gave %d, %v", key, got, err)
			}
		})
	}
	callers.Wait()
	if calls != [3]int{1, 1, 1} {
		t.Errorf("the keys were computed %v times", calls)
	}
}

func TestAFailureReachesWaitersAndIsKeptOnlyOnRequest(t *testing.T) {
	for _, keep := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m := &Map[string, int]{KeepFailures: keep}
			first := start(t.Context(), m, func() (int, error) { time.Sleep(time.Second); return 7, io.EOF })
			waiter := start(t.Context(), m, succeed)
			if a, b := <-first, <-waiter; !errors.Is(a, io.EOF) || !errors.Is(b, io.EOF) {
				t.Errorf("KeepFailures %t: the callers got %v and %v", keep, a, b)
			}
			value, err := m.Get(t.Context(), "key", succeed)
			if errors.Is(err, io.EOF) != keep || (value == 0) != keep {
				t.Errorf("KeepFailures %t: a later caller got %d, %v", keep, value, err)
			}
		})
	}
}

func TestACallerThatTimesOutFailsAlone(t *testing.T) {
	for _, keep := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m := &Map[string, int]{KeepFailures: keep}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			// The error need not wrap the context's.
			first := start(ctx, m, func() (int, error) { <-ctx.Done(); return 0, io.ErrUnexpectedEOF })
			waiter := start(t.Context(), m, succeed)
			if a, b := <-first, <-waiter; a == nil || b != nil {
				t.Errorf("KeepFailures %t: the caller that timed out got %v, and the other %v", keep, a, b)
			}
		})
	}
}

func TestAWaiterStopsAtItsOwnDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &Map[string, int]{}
		first := start(t.Context(), m, func() (int, error) { time.Sleep(time.Hour); return 1, nil })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if a, b := <-start(ctx, m, succeed), <-first; !errors.Is(a, context.DeadlineExceeded) || b != nil {
			t.Errorf("the waiter got %v, and the caller that computed %v", a, b)
		}
	})
}
