// Package ssa makes one object live by server-side apply, for real or as a dry
// run. It deals with what a plain apply cannot do: keeping fields that others
// own, adopting an object from another tool, and recreating one.
package ssa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// maxAttempts is how often a write starts over because the live object moved under it.
const maxAttempts = 8

// errStale makes a write start over.
var errStale = errors.New("the object keeps changing")

// retryIfConflict turns a failed resourceVersion precondition into errStale.
func retryIfConflict(err error) error {
	if cluster.IsConflict(err) {
		return fmt.Errorf("%w: %w", errStale, err)
	}
	return err
}

// Writer writes the changes of one ChangeSet. It is safe for concurrent use.
type Writer struct {
	client *cluster.Client
	mode   cluster.Mode
	others *guard.OtherStacks
	// mayRecreate has the last word before an object is deleted to be created again.
	mayRecreate func(context.Context, *plan.Change) error

	autoscalers *cluster.Autoscalers
	// autoscaled are the targets of the stack's own autoscalers, which may not exist yet.
	autoscaled []object.Key
}

// NewWriter returns a Writer whose writes are real.
func NewWriter(client *cluster.Client, changes *plan.ChangeSet, others *guard.OtherStacks, mayRecreate func(context.Context, *plan.Change) error) *Writer {
	w := newWriter(client, changes, cluster.Commit)
	w.others, w.mayRecreate = others, mayRecreate
	return w
}

func newWriter(client *cluster.Client, changes *plan.ChangeSet, mode cluster.Mode) *Writer {
	w := &Writer{client: client, mode: mode, others: changes.Others, autoscalers: cluster.NewAutoscalers(client)}
	for _, c := range changes.Changes {
		if c.Key.Type == object.Autoscaler {
			w.autoscaled = append(w.autoscaled, cluster.ScaleTarget(c.Desired.Body))
		}
	}
	return w
}

// Result is the outcome of a write.
type Result struct {
	// Reply is the server's answer. It is nil for an expired Job that did not have to run again.
	Reply object.Object
	// Autoscaled means that the replicas were left to an autoscaler.
	Autoscaled bool
	// Restarted is where the pod template changed though the plan showed no restart, or "".
	Restarted object.Pointer
	// Warnings say where else the object is not as the plan showed it.
	Warnings []report.Line
}

// Write makes one change, and checks the server's answer against the plan.
func (w *Writer) Write(ctx context.Context, c *plan.Change) (result Result, err error) {
	readFirst := w.dependsOnLive(c)
	for range maxAttempts {
		result, err = w.attempt(ctx, c, readFirst)
		// An update of ours that was cut short still owns fields, which no plain apply could remove.
		if err == nil && !readFirst && result.Reply.UpdatedByUs() {
			err = errStale
		}
		if !errors.Is(err, errStale) {
			break
		}
		readFirst = true
	}
	return result, err
}

func (w *Writer) attempt(ctx context.Context, c *plan.Change, readFirst bool) (result Result, err error) {
	var live object.Object
	if readFirst {
		if live, err = w.client.Get(ctx, c.Desired.Ref()); err != nil {
			return result, err
		}
	}
	if live == nil && c.Key.Type == object.Namespace && w.mode == cluster.Commit {
		if result.Reply, live, err = w.createNamespace(ctx, c); live == nil {
			return result, err
		}
	}
	switch {
	case live == nil && isExpiredAndUnchanged(c):
	case live == nil:
		result.Reply, err = w.client.Apply(ctx, c.Desired.Body, w.mode)
		if !readFirst && c.Before != "" && mayBeLiveObjectsFault(err) {
			return w.attempt(ctx, c, true)
		}
	case c.Desired.Implied && c.IsAdopted():
		// The release only asks that its namespace exist, and its user may have no right to more.
		result.Reply = live
	case runsAgain(c, live):
		return w.recreate(ctx, c, live)
	default:
		return w.applyOver(ctx, c, live)
	}
	return result, err
}

// dependsOnLive reports whether the write has to read the live object first.
func (w *Writer) dependsOnLive(c *plan.Change) bool {
	hadReplicas := c.Entry != nil && strings.Contains(c.Entry.Shown, `"replicas":`)
	mayBeAutoscaled := hadReplicas || c.Desired.Body.Value(object.Replicas) != nil || slices.Contains(w.autoscaled, c.Key)
	keepsLiveFields := mayBeAutoscaled || len(c.Ignored)+len(c.Pinned) > 0 || c.Key.Type == object.Namespace
	mayBeDeleted := c.Disruption == model.Recreate || kinds.RunsOnce(c.Key.Type)
	mayLeaveTraces := c.RemovesFields() || kinds.HasDerivedFields(c.Key.Type) || len(kinds.Of(c.Key.Type).Rewrites) > 0
	return c.Exists() && (c.Adopt || keepsLiveFields || mayBeDeleted || mayLeaveTraces)
}

// mayBeLiveObjectsFault reports whether an apply may have been refused for what the live object holds.
func mayBeLiveObjectsFault(err error) bool {
	return cluster.IsInvalid(err) || cluster.HasOutdatedManagers(err) || cluster.IsUnmergeable(err)
}

// isExpiredAndUnchanged reports whether an absent object is a Job that its TTL removed, and that has nothing new to run.
func isExpiredAndUnchanged(c *plan.Change) bool {
	return c.Key.Type == object.Job && c.Before != "" && c.Disruption == model.InPlace && !c.Unconfirmed()
}

// runsAgain reports whether a live Job or Pod has to make way for a new one.
func runsAgain(c *plan.Change, live object.Object) bool {
	return kinds.RunsOnce(c.Key.Type) && (c.Rerun || c.Disruption == model.Recreate && c.SpecDiffers(live))
}

// applyOver applies an object over its live form, and keeps the fields that are others'.
func (w *Writer) applyOver(ctx context.Context, c *plan.Change, live object.Object) (result Result, err error) {
	if result.Autoscaled, err = w.leavesReplicas(ctx, c, live); err != nil {
		return result, err
	}
	body := keepLiveFields(c, live, result.Autoscaled)
	if c.Key.Type == object.Namespace {
		body = c.WithSharedMetadata(w.others, body, live)
	}
	if c.Disruption == model.Recreate && live.UID() == c.Live.UID() {
		// Some changes to an immutable field are not refused but ignored, as when a Service stops being headless.
		if _, err := w.client.Apply(ctx, body, w.mode); err != nil && !mayBeLiveObjectsFault(err) {
			return result, retryIfConflict(err)
		}
		return w.recreate(ctx, c, live)
	}
	merged := merge(c, body, live)
	if !merged.NeedsUpdate {
		result.Reply, err = w.client.Apply(ctx, body, w.mode)
	}
	if cluster.HasOutdatedManagers(err) {
		merged = merge(c, body, live.WithManagersAtOwnVersion())
	}
	switch {
	case cluster.IsInvalid(err) && c.Disruption == model.Recreate:
		return w.recreate(ctx, c, live)
	case merged.NeedsUpdate || mayBeLiveObjectsFault(err):
		result.Reply, err = w.updateThenApply(ctx, body, live, merged.Object, err)
	default:
		err = retryIfConflict(err)
	}
	if err == nil {
		result.Restarted = unplannedRestart(c, live, result.Reply)
		result.Warnings = w.findLeftovers(ctx, c, body, live, result.Reply, merged.Shared)
	}
	return result, err
}

// createNamespace writes a Namespace only if it does not exist. Otherwise it returns the
// live one, which may be another stack's, whose labels a plain apply would remove.
func (w *Writer) createNamespace(ctx context.Context, c *plan.Change) (reply, live object.Object, err error) {
	// An apply that creates ignores the resourceVersion, and no existing Namespace has this one.
	body := c.Desired.Body.Clone()
	body.SetMeta("resourceVersion", "1")
	if reply, err = w.client.Apply(ctx, body, w.mode); !cluster.IsConflict(err) {
		return reply, nil, err
	}
	if live, err = w.client.Get(ctx, c.Desired.Ref()); live == nil && err == nil {
		err = fmt.Errorf("%s: %w", c.Key, errStale)
	}
	return nil, live, err
}
