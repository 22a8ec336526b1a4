package retry

import (
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
)

// MaxRateLimitWait is how long a request waits for a host that lets no request through.
const MaxRateLimitWait = 2 * time.Minute

// Limiter keeps to the rate limits of hosts. Requests run side by side until a host refuses one. They then queue, and only
// the first in the queue waits and tries again. If each retried on its own, they would compete for the same few slots, and
// some would run out of attempts. The zero value is ready.
type Limiter struct {
	hosts memo.Map[string, *host]
}

type host struct {
	// queue is held by the request that is being retried. The others wait for it in order.
	queue chan struct{}
	// lastAccepted is when the host last let a request through, in Unix nanoseconds.
	lastAccepted atomic.Int64
}

// RateLimitError means that a host's limit did not lift in time.
type RateLimitError struct {
	Host   string
	Status int
	// RetryAfter is the wait that the host asked for, or 0.
	RetryAfter time.Duration
}

func (e *RateLimitError) Error() string {
	asked := ""
	if e.RetryAfter > 0 {
		asked = fmt.Sprintf(" and asks for a wait of %s", e.RetryAfter.Round(time.Second))
	}
	return fmt.Sprintf("%s answers %d %s%s; try again later, log in for a higher limit, or keep cache_dir between runs",
		e.Host, e.Status, http.StatusText(e.Status), asked)
}

// Transport returns next under the limits. All the transports of one Limiter share a queue for each host.
func (l *Limiter) Transport(next http.RoundTripper) http.RoundTripper { return transport{l, next} }

type transport struct {
	limiter *Limiter
	next    http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, began := request.Context(), time.Now()
	h, _ := t.limiter.hosts.Compute(request.URL.Host, func() (*host, error) { return &host{queue: make(chan struct{}, 1)}, nil })
	queued, retryAt := false, began
	for refusals := 0; ; refusals++ {
		if !queued && (refusals > 0 || len(h.queue) > 0) {
			select {
			case h.queue <- struct{}{}:
				queued = true
				defer func() { <-h.queue }()
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		if err := sleep(ctx, time.Until(retryAt)); err != nil {
			return nil, err
		}
		response, err := t.next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if !isRateLimit(response) {
			h.lastAccepted.Store(time.Now().UnixNano())
			return response, nil
		}
		_ = response.Body.Close()
		asked := retryAfter(response.Header)
		retryAt = time.Now().Add(withJitter(max(asked, backoff(refusals+1))))
		repeated, repeatable := rewind(request)
		if !repeatable || retryAt.After(h.giveUpAt(request, began)) {
			return nil, &RateLimitError{Host: request.URL.Host, Status: response.StatusCode, RetryAfter: asked}
		}
		request = repeated
	}
}

// giveUpAt counts from the last request that got through, so a long queue that keeps moving fails nobody.
func (h *host) giveUpAt(request *http.Request, began time.Time) time.Time {
	limit := time.Unix(0, max(began.UnixNano(), h.lastAccepted.Load())).Add(MaxRateLimitWait)
	if deadline, bounded := request.Context().Deadline(); bounded && deadline.Before(limit) {
		return deadline
	}
	return limit
}

func isRateLimit(response *http.Response) bool {
	overloaded := response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != ""
	return overloaded || response.StatusCode == http.StatusTooManyRequests
}

// retryAfter reads the header's two forms, seconds and a date. It gives 0 for anything else.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// The host's clock may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	const year = 365 * 24 * time.Hour
	return min(max(at.Sub(now), 0), year)
}

// rewind returns a request that can be sent again. A token request has a body, which the first attempt consumed.
func rewind(request *http.Request) (_ *http.Request, ok bool) {
	if request.Body == nil || request.Body == http.NoBody {
		return request, true
	}
	if request.GetBody == nil {
		return nil, false
	}
	var err error
	repeated := request.Clone(request.Context())
	repeated.Body, err = request.GetBody()
	return repeated, err == nil
}
