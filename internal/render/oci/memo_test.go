package oci

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
)

func TestWaitersShareAFailureButNotACancellation(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var m memo[string, int]
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			release, waited := make(chan struct{}), make(chan error)
			succeed := func() (int, error) { return 1, nil }
			go func() {
				_, _ = m.get(ctx, "key", func() (int, error) { <-release; return 0, io.EOF })
			}()
			synctest.Wait()
			go func() {
				_, err := m.get(t.Context(), "key", succeed)
				waited <- err
			}()
			synctest.Wait()
			if cancelled {
				cancel()
			}
			close(release)
			if err := <-waited; errors.Is(err, io.EOF) == cancelled {
				t.Errorf("cancelled %t: the waiter got %v", cancelled, err)
			}
			if value, err := m.get(t.Context(), "key", succeed); err != nil || value != 1 {
				t.Errorf("a later caller got %d, %v", value, err)
			}
		})
	}
}
