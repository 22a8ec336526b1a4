package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// LeaseDuration is how long a killed run goes on blocking its stack.
const LeaseDuration = 20 * time.Second

// renewalsPerLease is high, so that a waiting run soon learns that the holder is alive.
const renewalsPerLease = 10

// borrowed ends the name of a holder that needs the lock for one write only.
const borrowed = " for a takeover"

// HeldError means that a live run holds the lock.
type HeldError struct {
	Stack         Address
	Holder, Since string
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("stack %q is locked by %s since %s. Wait for that run to end; the lock of a killed run lapses within %s",
		e.Stack.Name, e.Holder, e.Since, LeaseDuration)
}

// Lock is a held Lease.
type Lock struct {
	client   *cluster.Client
	stack    Address
	holder   string
	duration time.Duration
	lease    object.Object
	// renewed is when the last write of the Lease that succeeded was sent.
	renewed atomic.Pointer[time.Time]

	stop context.CancelCauseFunc
	done chan struct{}
}

// Acquire takes a stack's lock. The returned context ends if the lock is lost,
// and requests under it wait while the lock is in doubt.
func Acquire(ctx context.Context, client *cluster.Client, stack Address, duration time.Duration) (*Lock, context.Context, error) {
	return acquire(ctx, client, stack, duration, "")
}

// Borrow is Acquire for one edit of another stack's receipt. That stack's own run waits for it, rather than fail.
func Borrow(ctx context.Context, client *cluster.Client, stack Address, duration time.Duration) (*Lock, context.Context, error) {
	return acquire(ctx, client, stack, duration, borrowed)
}

func acquire(ctx context.Context, client *cluster.Client, stack Address, duration time.Duration, purpose string) (*Lock, context.Context, error) {
	host, _ := os.Hostname()
	user := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "terraform")
	lock := &Lock{
		client: client, stack: stack, duration: duration, done: make(chan struct{}),
		holder: fmt.Sprintf("%s@%s (pid %d, run %.6s)%s", user, host, os.Getpid(), rand.Text(), purpose),
	}
	if err := lock.take(ctx); err != nil {
		if ctx.Err() != nil {
			lock.remove(ctx) // The write may have arrived before it was cut short.
		}
		var held *HeldError
		if !errors.As(err, &held) {
			err = fmt.Errorf("locking the stack: %w", err)
		}
		return nil, ctx, err
	}
	lock.renewed.Store(new(time.Now()))
	// Renewal outlives ctx, because a stopped run still saves its records.
	renewing, stop := context.WithCancelCause(cluster.Urgent(context.WithoutCancel(ctx)))
	held, lose := context.WithCancelCause(ctx)
	lock.stop = stop
	go func() {
		defer close(lock.done)
		lose(lock.keep(renewing))
	}()
	return lock, cluster.WithGate(held, lock.waitUntilHeld), nil
}

func (l *Lock) ref() object.Ref {
	lease := object.Type{Group: "coordination.k8s.io", Kind: "Lease"}
	return object.Ref{Key: object.Key{Type: lease, Namespace: l.stack.Namespace, Name: "tazuna-lock-" + l.stack.Name}, Version: "v1"}
}

// claim is the Lease in our name, to replace the one given, if any.
func (l *Lock) claim(replacing object.Object) object.Object {
	now := time.Now().UTC().Format(metav1.RFC3339Micro)
	lease := newObject(l.ref().Key, map[string]any{recordLabel: "lock"})
	lease["apiVersion"] = "coordination.k8s.io/v1"
	lease["spec"] = map[string]any{
		"holderIdentity": l.holder, "leaseDurationSeconds": int64(max(l.duration/time.Second, 1)),
		"acquireTime": cmp.Or(l.lease.Text("spec", "acquireTime"), now), "renewTime": now,
	}
	if replacing != nil {
		lease.SetMeta("resourceVersion", replacing.ResourceVersion())
		// Without the UID, the server would create a Lease that another run has taken and released since.
		lease.SetMeta("uid", replacing.UID())
	}
	return lease
}

// take judges a held Lease by whether it moves, so clocks need not agree.
func (l *Lock) take(ctx context.Context) error {
	lease, err := createIn(ctx, l.client, l.claim(nil))
	var first object.Object
	var firstSeen time.Time
	backoff := cluster.Backoff{Next: l.duration / 200, Max: l.duration / 40}
	for cluster.IsConflict(err) || cluster.IsNotFound(err) {
		conflict := err
		if lease, err = l.client.Get(ctx, l.ref()); err != nil {
			return err
		}
		holder := lease.Text("spec", "holderIdentity")
		moved := func() bool { return lease.Text("spec", "renewTime") != first.Text("spec", "renewTime") }
		if first == nil || holder != first.Text("spec", "holderIdentity") || moved() && strings.HasSuffix(holder, borrowed) {
			first, firstSeen = lease, time.Now()
		}
		switch {
		case lease == nil:
			lease, err = createIn(ctx, l.client, l.claim(nil))
		case holder == l.holder: // Our write arrived, and its answer was lost.
		case moved():
			return &HeldError{l.stack, holder, lease.Text("spec", "acquireTime")}
		case holder == "" || l.lapsed(lease, time.Since(firstSeen)):
			lease, err = l.client.Update(ctx, l.claim(lease), cluster.Commit)
		default:
			err = cmp.Or(backoff.Sleep(ctx), conflict)
		}
	}
	l.lease = lease
	return err
}

// lapsed trusts our clock only once the holder has also missed two renewals.
func (l *Lock) lapsed(lease object.Object, still time.Duration) bool {
	renewed, _ := time.Parse(time.RFC3339Nano, lease.Text("spec", "renewTime"))
	return still > l.duration || still > 2*l.duration/renewalsPerLease && time.Since(renewed) > l.duration
}

// Release gives the lock up, even after ctx has ended. If that fails, it lapses.
func (l *Lock) Release(ctx context.Context) {
	l.stop(errors.New("the lock was released"))
	<-l.done
	l.remove(ctx)
}

func (l *Lock) remove(ctx context.Context) {
	ctx, cancel := context.WithTimeout(cluster.Urgent(context.WithoutCancel(ctx)), l.duration/4)
	defer cancel()
	// A renewal that was cut short may have moved the Lease, and another run may have taken it.
	if lease, err := l.client.Get(ctx, l.ref()); err == nil && lease.Text("spec", "holderIdentity") == l.holder {
		_ = l.client.Delete(ctx, l.ref(), cluster.Removal{UID: lease.UID()})
	}
}
