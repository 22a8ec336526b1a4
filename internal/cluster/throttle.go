package cluster

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"
)

// slowAnswer is far above what a healthy server takes for its largest object.
const slowAnswer = 5 * time.Second

// throttle bounds the requests in flight, and lowers the bound while the server is struggling.
// Large writes that arrive together can all time out, and would do so again if they were retried together.
type throttle struct {
	most int

	mu              sync.Mutex
	limit, inFlight int
	// waiting has a channel for each request in the queue, which is closed at its turn.
	waiting []chan struct{}
	// loweredAt is when the limit last fell. Requests from before that say nothing about the new limit.
	loweredAt time.Time
}

func newThrottle(most int) *throttle { return &throttle{most: most, limit: most} }

// enter waits for a turn. Unless it fails, the caller has to call leave.
func (t *throttle) enter(ctx context.Context) error {
	turn := make(chan struct{})
	t.update(func() { t.waiting = append(t.waiting, turn) })
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	t.update(func() {
		if i := slices.Index(t.waiting, turn); i >= 0 {
			t.waiting = slices.Delete(t.waiting, i, i+1)
		} else {
			t.inFlight-- // Its turn came at the same moment.
		}
	})
	return ctx.Err()
}

func (t *throttle) leave() { t.update(func() { t.inFlight-- }) }

// observe learns from one request. As in TCP, a timeout starts again from one, a slow
// answer halves the limit, and each quick answer adds one.
func (t *throttle) observe(sent, answered time.Time, err error) {
	t.update(func() {
		switch {
		case isTimeout(err):
			t.limit, t.loweredAt = 1, answered
		case sent.Before(t.loweredAt):
		case answered.Sub(sent) >= slowAnswer:
			t.limit, t.loweredAt = max(1, t.limit/2), answered
		default:
			t.limit = min(t.most, t.limit+1)
		}
	})
}

// update makes a change, and lets in as many requests as then fit.
func (t *throttle) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	for len(t.waiting) > 0 && t.inFlight < t.limit {
		close(t.waiting[0])
		t.waiting, t.inFlight = t.waiting[1:], t.inFlight+1
	}
}

// isTimeout reports whether the API server, or etcd behind it, gave up on a request for lack of time.
func isTimeout(err error) bool {
	status := statusOf(err)
	return status != nil && status.Code == http.StatusGatewayTimeout || says(err, "etcdserver: request timed out") || errors.Is(err, errNoAnswer)
}
