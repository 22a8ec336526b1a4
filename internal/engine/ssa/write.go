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
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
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
	others *plan.OtherStacks
	// mayRecreate has the last word before an object is deleted to be created again.
	mayRecreate func(context.Context, *plan.Change) error

	autoscalers *cluster.Autoscalers
	// autoscaled are the targets of the stack's own autoscalers, which may not exist yet.
	autoscaled []object.Key
}

// NewWriter returns a Writer whose writes are real.
func NewWriter(client *cluster.Client, changes *plan.ChangeSet, others *plan.OtherStacks, mayRecreate func(context.Context, *plan.Change) error) *Writer {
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
}

// Write makes one change.
func (w *Writer) Write(ctx context.Context, c *plan.Change) (result Result, err error) {
	mayMigrate := w.mode == cluster.Commit && c.Key.Type != object.Namespace
	for range maxAttempts {
		result, err = w.attempt(ctx, c)
		// An update of ours that was cut short still owns fields, which no apply could remove. Take them, and apply again.
		if err == nil && mayMigrate && result.Reply.UpdatedByUs() {
			if _, err = w.migrateManagers(ctx, c, result.Reply); err == nil {
				mayMigrate, err = false, errStale
			}
		}
		if !errors.Is(err, errStale) {
			break
		}
	}
	return result, err
}

func (w *Writer) attempt(ctx context.Context, c *plan.Change) (result Result, err error) {
	var live object.Object
	if w.dependsOnLive(c) {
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
		result.Reply, err = w.applyUnread(ctx, c)
	case c.Desired.Implied && c.IsAdopted():
		// The release only asks that its namespace exist, and its user may have no right to more.
		result.Reply = live
	case runsAgain(c, live):
		result.Reply, err = w.recreate(ctx, c, live)
	default:
		return w.applyOver(ctx, c, live)
	}
	return result, err
}

// dependsOnLive reports whether the write has to read the live object first. Most do not.
func (w *Writer) dependsOnLive(c *plan.Change) bool {
	hadReplicas := c.Entry != nil && strings.Contains(c.Entry.Shown, `"replicas":`)
	mayBeAutoscaled := hadReplicas || c.Desired.Body.Value(object.Replicas) != nil || slices.Contains(w.autoscaled, c.Key)
	keepsLiveFields := mayBeAutoscaled || len(c.Ignored)+len(c.Pinned) > 0 || c.Key.Type == object.Namespace
	mayBeDeleted := c.Disruption == plan.Recreate || kinds.RunsOnce(c.Key.Type)
	return c.Exists() && (c.Adopt || keepsLiveFields || mayBeDeleted)
}

// isExpiredAndUnchanged reports whether an absent object is a Job that its TTL removed, and that has nothing new to run.
func isExpiredAndUnchanged(c *plan.Change) bool {
	return c.Key.Type == object.Job && c.Before != "" && c.Disruption == plan.InPlace && !c.Unconfirmed()
}

// runsAgain reports whether a live Job or Pod has to make way for a new one.
func runsAgain(c *plan.Change, live object.Object) bool {
	return kinds.RunsOnce(c.Key.Type) && (c.Rerun || c.Disruption == plan.Recreate && c.SpecDiffers(live))
}

// applyUnread applies an object that is absent, or whose live form was not needed.
func (w *Writer) applyUnread(ctx context.Context, c *plan.Change) (object.Object, error) {
	reply, err := w.client.Apply(ctx, c.Desired.Body, w.mode)
	if !cluster.IsInvalid(err) || c.Before == "" {
		return reply, err
	}
	// If this read fails, the refusal is the better error.
	live, _ := w.client.Get(ctx, c.Desired.Ref())
	if live == nil {
		return nil, err
	}
	return w.handleInvalid(ctx, c, c.Desired.Body, live, err)
}

// applyOver applies an object over its live form, and keeps the fields that are others'.
func (w *Writer) applyOver(ctx context.Context, c *plan.Change, live object.Object) (result Result, err error) {
	if c.Adopt && c.Key.Type != object.Namespace {
		if live, err = w.migrateManagers(ctx, c, live); err != nil {
			return result, err
		}
	}
	if result.Autoscaled, err = w.leavesReplicas(ctx, c, live); err != nil {
		return result, err
	}
	body := keepLiveFields(c, live, result.Autoscaled)
	if c.Key.Type == object.Namespace {
		body = w.others.WithSharedMetadata(c, body, live)
	}
	result.Reply, err = w.client.Apply(ctx, body, w.mode)
	if cluster.IsInvalid(err) {
		result.Reply, err = w.handleInvalid(ctx, c, body, live, err)
		return result, err
	}
	return result, retryIfConflict(err)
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

// handleInvalid deals with an apply that the server refused as invalid: by the planned recreate, or by an update.
func (w *Writer) handleInvalid(ctx context.Context, c *plan.Change, body, live object.Object, refusal error) (object.Object, error) {
	if c.Disruption == plan.Recreate {
		return w.recreate(ctx, c, live)
	}
	updated, err := w.fallBackToUpdate(ctx, body, live, refusal)
	switch {
	case cluster.IsInvalid(err):
		return nil, refusal
	case err != nil || w.mode == cluster.DryRun:
		return updated, retryIfConflict(err)
	}
	// The update now owns the changed fields. They go to our apply, so that a later one can remove them.
	if _, err := w.migrateManagers(ctx, c, updated); err != nil {
		return nil, err
	}
	body = body.Clone()
	body.Remove("/metadata/resourceVersion")
	return w.client.Apply(ctx, body, w.mode)
}
