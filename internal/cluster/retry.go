package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// How long a failing request is tried again.
const (
	// firstContactTimeout is short, so that a cluster that is gone fails quickly.
	firstContactTimeout = 3 * time.Second
	outageTimeout       = time.Minute
	// serverErrorTimeout is for a 500, which is as often a fault of the request.
	serverErrorTimeout = 15 * time.Second
	// requestTimeout is just over the server's own limit.
	requestTimeout = 70 * time.Second
)

var errNoAnswer = fmt.Errorf("no answer came in %s: %w", requestTimeout, context.DeadlineExceeded)

// call sends one request, and again while it fails for a passing reason.
func call[T any](ctx context.Context, c *Client, request func(context.Context) (T, error)) (T, error) {
	var failingSince time.Time
	backoff := Backoff{Next: 50 * time.Millisecond, Max: 2 * time.Second}
	for attempt := 1; ; attempt++ {
		result, err := once(ctx, c, request)
		if err == nil || statusOf(err) != nil {
			c.reached.Store(true)
		}
		if err == nil {
			return result, nil
		}
		if attempt == 1 {
			failingSince = time.Now()
		}
		if ctx.Err() != nil {
			return result, context.Cause(ctx)
		}
		if time.Since(failingSince) >= retryTimeout(err, attempt, c.reached.Load()) {
			return result, c.explain(err)
		}
		if cause := backoff.Sleep(ctx); cause != nil {
			return result, fmt.Errorf("%w (%w)", c.explain(err), cause)
		}
	}
}

// explain marks an error that is no answer of the server's.
func (c *Client) explain(err error) error {
	if statusOf(err) != nil {
		return err
	}
	if lacksCredentials(err) {
		err = &loginError{cause: err, complaint: c.pluginComplaint()}
	}
	return &UnreachableError{Cluster: c.String(), Err: err}
}

// Gate holds a request back until it may be sent, or says why it may not.
type Gate func(ctx context.Context) error

type gatesKey struct{}

// WithGate makes each attempt at a request under ctx pass a gate, unless the request is Urgent.
func WithGate(ctx context.Context, gate Gate) context.Context {
	gates, _ := ctx.Value(gatesKey{}).([]Gate)
	return context.WithValue(ctx, gatesKey{}, append(slices.Clip(gates), gate))
}

func passGates(ctx context.Context) error {
	gates, _ := ctx.Value(gatesKey{}).([]Gate)
	for _, gate := range gates {
		if err := gate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func once[T any](ctx context.Context, c *Client, request func(context.Context) (T, error)) (none T, _ error) {
	if ctx.Value(urgentKey) == nil {
		if err := c.throttle.enter(ctx); err != nil {
			return none, err
		}
		defer c.throttle.leave()
		// The gates come after the queue, in which a request can wait for long.
		if err := passGates(ctx); err != nil {
			return none, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoAnswer)
	defer cancel()
	sent := time.Now()
	result, err := request(ctx)
	c.throttle.observe(sent, time.Now(), cmp.Or(context.Cause(ctx), err))
	return result, err
}

// retryTimeout is how long to go on trying after err.
func retryTimeout(err error, attempt int, reached bool) time.Duration {
	status := statusOf(err)
	switch {
	case status == nil && isPermanentTransportError(err):
		return 0
	case status == nil && !reached:
		return firstContactTimeout
	case IsWebhookDown(err) || IsSchemaError(err) || IsDenied(err):
		return 0 // The caller knows whether a webhook is worth waiting for.
	case status == nil || status.Code == 429 || status.Code == 502 || status.Code == 503 || isTimeout(err):
		return outageTimeout
	case status.Code == 500:
		return serverErrorTimeout
	case status.Code == 401 && attempt <= 2:
		return outageTimeout // The 401 makes client-go run the credential plugin again.
	}
	return 0
}

// UnreachableError means that no answer came from the server.
type UnreachableError struct {
	Cluster string
	Err     error
}

func (e *UnreachableError) Error() string {
	if NeedsLogin(e.Err) {
		return fmt.Sprintf("cannot log in to %s: %v", e.Cluster, e.Err)
	}
	return fmt.Sprintf("cannot reach %s: %v", e.Cluster, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// IsUnreachable reports whether err holds an UnreachableError.
func IsUnreachable(err error) bool {
	var unreachable *UnreachableError
	return errors.As(err, &unreachable)
}

// Backoff is a pause that grows.
type Backoff struct {
	Next, Max time.Duration
	// wake, if set, can end a pause early.
	wake <-chan struct{}
}

// Polling is the Backoff for watching something settle: eager at first.
func Polling() Backoff { return Backoff{Next: 20 * time.Millisecond, Max: 2 * time.Second} }

// Sleep pauses, or returns the cause of ctx's end.
func (b *Backoff) Sleep(ctx context.Context) error {
	timer := time.NewTimer(b.Next + rand.N(b.Next/4+1))
	defer timer.Stop()
	b.Next = min(b.Next*3/2, b.Max)
	select {
	case <-timer.C:
		return nil
	case <-b.wake:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
