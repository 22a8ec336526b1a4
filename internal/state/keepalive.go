package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
)

// leasesPerOutage is how many Lease durations a run waits for a server that does not answer. With the
// default duration that is a minute, as for any other request.
const leasesPerOutage = 3

var errLeaseRemoved = errors.New("its Lease was removed, so another run may have changed the stack: plan again")

func (l *Lock) renewalInterval() time.Duration { return l.duration / renewalsPerLease }

// keep renews the Lease until ctx ends, or returns why it was lost. The Lease may lapse
// during an outage. If nobody else has taken it by the end, the run goes on.
func (l *Lock) keep(ctx context.Context) error {
	ticker := time.NewTicker(l.renewalInterval())
	defer ticker.Stop()
	var outage error
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		started := time.Now()
		attempt, cancel := context.WithTimeout(ctx, l.duration/2)
		err := l.renew(attempt)
		cancel()
		if _, taken := errors.AsType[*HeldError](err); taken || errors.Is(err, errLeaseRemoved) {
			return fmt.Errorf("the stack's lock was lost: %w", err)
		}
		if err == nil {
			l.renewed.Store(&started)
			outage = nil
			continue
		}
		// The first failure has the server's own words. A later one may only have run out of time.
		if outage == nil {
			outage = err
		}
		if waited := time.Since(*l.renewed.Load()); waited > leasesPerOutage*l.duration {
			return fmt.Errorf("the stack's lock was lost, as %s was unavailable for %s: %w", l.client, waited.Round(time.Second), outage)
		}
	}
}

// renew writes the Lease, unless another run has had it since our last write.
func (l *Lock) renew(ctx context.Context) error {
	for {
		lease, err := l.client.Update(ctx, l.claim(l.lease), cluster.Commit)
		if err == nil {
			l.lease = lease
			return nil
		}
		if !cluster.IsConflict(err) && !cluster.IsNotFound(err) {
			return err
		}
		if lease, err = l.client.Get(ctx, l.ref()); err != nil {
			return err
		}
		switch holder := lease.Text("spec", "holderIdentity"); {
		case lease == nil || holder == "":
			return errLeaseRemoved
		case holder != l.holder:
			return &HeldError{l.stack, holder, lease.Text("spec", "acquireTime")}
		}
		// An earlier renewal arrived and its answer was lost. That may have been long ago, so write again.
		l.lease = lease
	}
}

// waitUntilHeld holds a request back while the Lease may have lapsed, because another run may then be at work.
func (l *Lock) waitUntilHeld(ctx context.Context) error {
	for backoff := cluster.Polling(); time.Since(*l.renewed.Load()) > l.duration-l.renewalInterval(); {
		if cause := backoff.Sleep(ctx); cause != nil {
			return cause
		}
	}
	return nil
}
