package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Awaited is an object to wait for, as it was last seen.
type Awaited struct {
	object.Ref
	UID, ResourceVersion string
}

// AwaitedOf returns the Awaited of a live object.
func AwaitedOf(live object.Object) Awaited {
	return Awaited{object.RefOf(live), live.UID(), live.ResourceVersion()}
}

// WaitError lists the objects that a wait ended on, each with its reason.
type WaitError struct {
	Goal    string
	Reasons map[object.Key]string
	// Cause is what ended the wait, or nil if an object failed.
	Cause error
}

func (e *WaitError) Error() string {
	lines := []string{"not " + e.Goal + ":"}
	if e.Cause != nil {
		lines[0] = fmt.Sprintf("not %s (%v):", e.Goal, e.Cause)
	}
	for _, key := range object.SortedKeys(e.Reasons) {
		lines = append(lines, fmt.Sprintf("  %s: %s", key, e.Reasons[key]))
	}
	return strings.Join(lines, "\n")
}

func (e *WaitError) Unwrap() error { return e.Cause }

// poll asks check about the objects that are left, until none is or one fails.
func (c *Client) poll(ctx context.Context, goal string, objects []Awaited, check func(Awaited, object.Object) kinds.Readiness) error {
	left := make(map[object.Key]Awaited, len(objects))
	failure := &WaitError{Goal: goal, Reasons: map[object.Key]string{}}
	for _, one := range objects {
		left[one.Key], failure.Reasons[one.Key] = one, "it was not looked at in time"
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	for backoff := c.paceOf(ctx, objects); len(left) > 0; {
		refs := make([]object.Ref, 0, len(left))
		for one := range maps.Values(left) {
			refs = append(refs, one.Ref)
		}
		live, err := c.GetAll(ctx, refs)
		if ctx.Err() != nil {
			failure.Cause = context.Cause(ctx)
			return failure
		}
		if IsWebhookDown(err) {
			live, refs = nil, nil // A conversion webhook may be among what is starting.
		} else if err != nil {
			return err
		}
		failed := false
		for _, ref := range refs {
			verdict := check(left[ref.Key], live[ref.Key])
			failure.Reasons[ref.Key], failed = verdict.Reason, failed || verdict.Failed
			if verdict.Ready {
				delete(left, ref.Key)
				delete(failure.Reasons, ref.Key)
			}
		}
		if failed {
			return failure
		}
		if len(left) > 0 {
			TellWaiting(ctx, goal, func() map[object.Key]string {
				standing := &WaitError{Reasons: maps.Clone(failure.Reasons)}
				c.addPodTroubles(ctx, standing, live)
				return standing.Reasons
			})
			if failure.Cause = backoff.Sleep(ctx); failure.Cause != nil {
				return failure
			}
		}
	}
	return nil
}

// WaitReady waits until assess finds every object ready, or one failed.
func (c *Client) WaitReady(ctx context.Context, objects []Awaited, assess func(object.Object) kinds.Readiness) error {
	seen := map[object.Key]object.Object{}
	err := c.poll(ctx, "ready", objects, func(one Awaited, live object.Object) kinds.Readiness {
		if seen[one.Key] = live; live != nil || !kinds.RunsOnce(one.Type) {
			return assess(live)
		}
		// A TTL can remove a Job between two polls, whether it succeeded or not.
		last, err := c.lastState(ctx, one)
		if err != nil {
			return kinds.Readiness{Failed: true, Reason: "it was removed, and how it ended is not known: " + err.Error()}
		}
		verdict := assess(last)
		if !verdict.Ready && !verdict.Failed {
			return kinds.Readiness{Failed: true, Reason: "it was removed before it finished"}
		}
		return verdict
	})
	// Someone who interrupts a run wants it to stop, and asks for no reasons.
	if failure, ok := errors.AsType[*WaitError](err); ok && !errors.Is(ctx.Err(), context.Canceled) {
		c.addPodTroubles(ctx, failure, seen)
	}
	return err
}

// lastState replays an object's history to its deletion.
func (c *Client) lastState(ctx context.Context, one Awaited) (object.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return existing(ctx, c, one.Type, one.Version, func(ctx context.Context, r route) (object.Object, error) {
		events, err := c.dynamic.Resource(r.resource).Namespace(one.Namespace).Watch(ctx,
			metav1.ListOptions{FieldSelector: "metadata.name=" + one.Name, ResourceVersion: one.ResourceVersion})
		if err != nil {
			return nil, err
		}
		defer events.Stop()
		for event := range events.ResultChan() {
			if last, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Deleted {
				return last.Object, nil
			}
		}
		return nil, errors.New("its history is no longer kept")
	})
}

// WaitGone waits until every object is gone. Finalizers are named, never
// removed. It returns the Namespaces that are empty but will stay until an
// unavailable API answers again, as waiting for those would not end.
func (c *Client) WaitGone(ctx context.Context, objects []Awaited) (stuck []object.Key, _ error) {
	err := c.poll(ctx, "gone", objects, func(one Awaited, live object.Object) kinds.Readiness {
		if live == nil || one.UID != "" && live.UID() != one.UID {
			return kinds.Readiness{Ready: true}
		}
		if one.Type == object.Namespace {
			return namespaceProgress(live, func() { stuck = append(stuck, one.Key) })
		}
		return kinds.Readiness{Reason: fmt.Sprintf("it is held by the finalizers %v; their controller has to remove them", live.Field("metadata", "finalizers"))}
	})
	return stuck, err
}

func namespaceProgress(live object.Object, onStuck func()) kinds.Readiness {
	var holding []string
	for _, one := range live.Items("status", "conditions") {
		if one.Text("status") == "True" && one.Text("type") != "NamespaceDeletionDiscoveryFailure" {
			holding = append(holding, one.Text("message"))
		}
	}
	if len(holding) == 0 && live.Condition("NamespaceDeletionDiscoveryFailure").Text("status") == "True" {
		onStuck()
		return kinds.Readiness{Ready: true}
	}
	if finalizers := live.Field("metadata", "finalizers"); finalizers != nil {
		holding = append(holding, fmt.Sprintf("it is held by the finalizers %v", finalizers))
	}
	return kinds.Readiness{Reason: strings.Join(slices.Insert(holding, 0, "it is terminating"), "; ")}
}
