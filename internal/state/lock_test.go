package state_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// locks gives each test its own stack on one cluster, and a proxy before its first holder.
type locks struct {
	t               *testing.T
	stack           state.Address
	proxy           *sandbox.Proxy
	proxied, direct *cluster.Client
}

func (l locks) lease() object.Object {
	l.t.Helper()
	key := object.Key{Type: object.Type{Group: "coordination.k8s.io", Kind: "Lease"}, Namespace: l.stack.Namespace, Name: "tazuna-lock-" + l.stack.Name}
	lease, err := l.direct.Get(l.t.Context(), object.Ref{Key: key})
	l.check(err)
	return lease
}

func (l locks) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l locks) acquire(client *cluster.Client, duration time.Duration) (*state.Lock, context.Context) {
	l.t.Helper()
	lock, held, err := state.Acquire(l.t.Context(), client, l.stack, duration)
	l.check(err)
	l.t.Cleanup(func() { lock.Release(context.Background()) })
	return lock, held
}

func TestLock(t *testing.T) {
	server := sandbox.StartForTest(t, sandbox.Options{})
	for name, test := range map[string]func(locks){
		"one-of-many-wins": oneOfManyWins, "lapses": lapsesWhenItsHolderIsCutOff, "skewed-clock": lapsesWhateverItsHoldersClockSays,
		"taken": endsTheRunWhenTaken, "lost-answers": survivesLostAnswers, "borrowed": waitsForABorrower, "cancelled": isNotLeftByACancelledRun,
		"had-by-another": writesNothingOnceAnotherRunHasHadIt, "outage": namesAnOutageThatOutlastsIt,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := locks{t: t, stack: state.Address{Namespace: name, Name: "s"}, proxy: sandbox.ProxyForTest(t, server)}
			var err error
			l.proxied, err = cluster.New(cluster.Connection{ConfigContent: l.proxy.Kubeconfig()}, 0)
			l.check(err)
			l.direct, err = cluster.New(cluster.Connection{ConfigContent: server.Kubeconfig()}, 0)
			l.check(err)
			test(l)
		})
	}
}

func oneOfManyWins(l locks) {
	won, errs := make([]*state.Lock, 6), make([]error, 6)
	var runs sync.WaitGroup
	for i := range won {
		runs.Go(func() { won[i], _, errs[i] = state.Acquire(l.t.Context(), l.direct, l.stack, state.LeaseDuration) })
	}
	runs.Wait()
	holder := l.lease().Text("spec", "holderIdentity")
	for _, err := range errs {
		if held := new(state.HeldError); err != nil && (!errors.As(err, &held) || held.Holder != holder) {
			l.t.Errorf("a loser got %v, and the holder is %s", err, holder)
		}
	}
	if won = slices.DeleteFunc(won, func(lock *state.Lock) bool { return lock == nil }); len(won) != 1 {
		l.t.Fatalf("%d runs hold the lock", len(won))
	}
	if won[0].Release(l.t.Context()); l.lease() != nil {
		l.t.Fatal("the Lease outlives its release")
	}
}

func lapsesWhenItsHolderIsCutOff(l locks) {
	l.proxy.SetHook(func(r sandbox.Request) sandbox.Fault { return sandbox.Fault{Hang: r.Method == http.MethodPut} })
	first, held := l.acquire(l.proxied, 2*time.Second)
	if <-held.Done(); !strings.Contains(context.Cause(held).Error(), "lock was lost") {
		l.t.Fatalf("the run ended with %v", context.Cause(held))
	}
	old := l.lease().Text("spec", "holderIdentity")
	l.acquire(l.direct, 2*time.Second)
	if first.Release(l.t.Context()); l.lease() == nil || l.lease().Text("spec", "holderIdentity") == old {
		l.t.Fatalf("the new holder does not have the Lease: %v", l.lease())
	}
}

func lapsesWhateverItsHoldersClockSays(l locks) {
	lock, _ := l.acquire(l.direct, state.LeaseDuration)
	lease := l.lease()
	lock.Release(l.t.Context())
	lease.Remove("/metadata/resourceVersion")
	lease.Set("/spec/renewTime", time.Now().Add(24*time.Hour).UTC().Format(metav1.RFC3339Micro))
	_, err := l.direct.Create(l.t.Context(), lease, cluster.Commit)
	l.check(err)
	if l.acquire(l.direct, time.Second); l.lease().Text("spec", "holderIdentity") == lease.Text("spec", "holderIdentity") {
		l.t.Fatal("the dead run still holds the Lease")
	}
}

func endsTheRunWhenTaken(l locks) {
	_, held := l.acquire(l.direct, state.LeaseDuration)
	_, err := l.direct.SetFields(l.t.Context(), object.RefOf(l.lease()), map[object.Pointer]any{"/spec/holderIdentity": "somebody"})
	l.check(err)
	if <-held.Done(); !strings.Contains(context.Cause(held).Error(), "locked by somebody") {
		l.t.Fatalf("the run ended with %v", context.Cause(held))
	}
}

func survivesLostAnswers(l locks) {
	var creates, renewals atomic.Int32
	recovered := make(chan struct{})
	l.proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		lose := r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/leases") && creates.Add(1) == 2 // The first finds no namespace.
		if r.Method == http.MethodPut {
			n := renewals.Add(1)
			if lose = n == 1; n == 3 {
				close(recovered)
			}
		}
		return sandbox.Fault{AfterServer: true, Reset: lose}
	})
	_, held := l.acquire(l.proxied, state.LeaseDuration)
	select {
	case <-recovered:
	case <-held.Done():
		l.t.Fatal(context.Cause(held))
	}
}

func waitsForABorrower(l locks) {
	borrowed, _, err := state.Borrow(l.t.Context(), l.proxied, l.stack, state.LeaseDuration)
	l.check(err)
	// Two renewals would make a run give up on any other holder.
	var renewals atomic.Int32
	l.proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Method == http.MethodPut && renewals.Add(1) == 3 {
			go borrowed.Release(l.t.Context())
		}
		return sandbox.Fault{}
	})
	if l.acquire(l.direct, state.LeaseDuration); renewals.Load() < 3 {
		l.t.Fatal("the lock was taken from its borrower")
	}
}

func isNotLeftByACancelledRun(l locks) {
	first, _ := l.acquire(l.direct, state.LeaseDuration)
	first.Release(l.t.Context())
	ctx, cancel := context.WithCancel(l.t.Context())
	defer cancel()
	l.proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if r.Method == http.MethodPost {
			return sandbox.Fault{AfterServer: true, Do: cancel, Hang: true}
		}
		return sandbox.Fault{}
	})
	if _, _, err := state.Acquire(ctx, l.proxied, l.stack, state.LeaseDuration); !errors.Is(err, context.Canceled) || l.lease() != nil {
		l.t.Fatalf("got %v, and the Lease is %v", err, l.lease())
	}
}
