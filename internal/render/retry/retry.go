// Package retry repeats the requests to a registry or chart repository that fail for a passing reason.
package retry

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	firstPause = 200 * time.Millisecond
	maxPause   = 15 * time.Second
)

// Do calls try up to attempts times, for as long as it fails with an error that transient accepts.
func Do(ctx context.Context, attempts int, transient func(error) bool, try func() error) error {
	for failures := 1; ; failures++ {
		err := try()
		if err == nil || failures == attempts || !transient(err) {
			return err
		}
		if err := sleep(ctx, withJitter(backoff(failures))); err != nil {
			return err
		}
	}
}

// TransientStatus reports whether an HTTP status is worth another attempt. It leaves 429 to a Limiter.
func TransientStatus(code int) bool {
	serverError := code >= http.StatusInternalServerError && code != http.StatusNotImplemented
	return serverError || code == http.StatusRequestTimeout
}

// backoff doubles with each failure, up to maxPause.
func backoff(failures int) time.Duration {
	return min(firstPause<<min(failures-1, 10), maxPause)
}

// withJitter adds up to a fifth, so that runs which were refused together do not come back together.
func withJitter(pause time.Duration) time.Duration { return pause + rand.N(pause/5+1) }

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
