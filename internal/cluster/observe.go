package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// WaitObserver is told what a wait is still waiting for. The goal is such as "ready", and each object has its reason.
type WaitObserver func(goal string, reasons map[object.Key]string)

type waitObserverKey struct{}

type waitObservation struct {
	observer WaitObserver
	interval time.Duration

	mu   sync.Mutex
	last time.Time
}

// WithWaitObserver returns a context whose waits tell an observer how they stand, at most once in each interval.
func WithWaitObserver(ctx context.Context, interval time.Duration, observer WaitObserver) context.Context {
	return context.WithValue(ctx, waitObserverKey{}, &waitObservation{observer: observer, interval: interval, last: time.Now()})
}

// TellWaiting is called by a wait between two polls. It calls reasons, which may send requests,
// only if the context has an observer and its interval has passed.
func TellWaiting(ctx context.Context, goal string, reasons func() map[object.Key]string) {
	if o, ok := ctx.Value(waitObserverKey{}).(*waitObservation); ok && o.takeTurn() {
		o.observer(goal, reasons())
	}
}

func (o *waitObservation) takeTurn() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.last) < o.interval {
		return false
	}
	o.last = time.Now()
	return true
}
