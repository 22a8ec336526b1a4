package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Refreshed is the result of Refresh.
type Refreshed struct {
	View     View
	Snapshot *Snapshot
	// Environment is the one that was applied.
	Environment string
	// Incomplete means that an apply has work left even if nothing is edited.
	Incomplete bool
	// Stale means that the cluster was not read, and only Snapshot is set.
	Stale bool
	// Gone means that the stack is no longer Terraform's.
	Gone bool
}

// Refresh reads a stack from its cluster. It needs no source, and writes
// nothing. With optional, a cluster that gives no answer is only a warning.
func (e *Engine) Refresh(ctx context.Context, prior *Prior, optional bool, out *Report) (*Refreshed, error) {
	refreshed, err := e.refresh(ctx, prior, out)
	switch importing := prior.Snapshot == nil; {
	case importing:
	case errors.Is(err, ErrUnknownConnection):
		refreshed, err = &Refreshed{Stale: true, Snapshot: prior.Snapshot.Incomplete(model.ConnectionUnknown)}, nil
	case planMayCorrect(err) || optional && IsClusterAbsent(err):
		out.Warn(report.Unchecked, "Stack %q was not refreshed: %v", prior.Place.Name, err)
		refreshed, err = &Refreshed{Stale: true, Snapshot: prior.Snapshot.Incomplete(model.RefreshFailed)}, nil
	}
	if err == nil && refreshed.Snapshot != nil {
		next := &Prior{Place: prior.Place, View: prior.View, Snapshot: refreshed.Snapshot}
		refreshed.Snapshot.NotesMark = int64(e.notes.BeginPlan(notesOf(next).Stack))
	}
	return refreshed, out.Clean(err)
}

func (e *Engine) refresh(ctx context.Context, prior *Prior, out *Report) (*Refreshed, error) {
	place := prior.Place
	s, err := e.session(place.Context)
	if err != nil {
		return nil, &connectionError{err}
	}
	inv, err := inventory.Open(ctx, s.client, place, prior, out)
	if err != nil {
		return nil, err
	}
	records := inv.Records()
	switch {
	case prior.Snapshot == nil && !inv.Stored():
		return nil, fmt.Errorf("%s has no stack %q in namespace %q. To take over objects that the Tazuna CLI, kubectl or Helm applied, "+
			"no import is needed: a plain apply adopts them", s.client, place.Name, place.StateNamespace)
	case records.Identity == model.OtherCluster:
		return nil, inv.CheckOwner(prior)
	case records.Identity == model.NameReused:
		out.Warn(report.Records, "Stack %q was destroyed and created again from another Terraform state, so this one forgets it.", place.Name)
		return &Refreshed{Gone: true}, nil
	case records.Identity == model.RebuiltCluster:
		snapshot, view := prior.Snapshot.Incomplete(model.ClusterRebuilt), prior.View
		snapshot.Server, view.Objects, view.Hooks = s.client.Server, Objects{}, map[string]string{}
		view.Releases, view.Outputs = map[string]ReleaseInfo{}, map[string]OutputValue{}
		return &Refreshed{View: view, Snapshot: snapshot, Incomplete: true}, nil
	case !inv.Stored():
		out.Warn(report.Records, "The receipt of stack %q is missing from namespace %q. The next apply records its objects again.", place.Name, place.StateNamespace)
	}
	seen, err := inv.ObserveForRefresh(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range seen.UnawaitedFailures {
		out.Warn(report.FailedJobs, "%s has failed. It runs again when it changes, or when its manifest's entry in triggers does. "+
			"With wait = true, such a failure fails the apply.", key)
	}
	view := records.View(seen.Snapshot, prior.Summary)
	if view.Outputs, err = inv.ReadOutputs(ctx, prior.Outputs, prior.View.Outputs); err != nil {
		return nil, err
	}
	seen.Snapshot.Uninstalls = model.UninstallsOf(records.Receipt)
	unfinished := !records.Receipt.Complete() || !records.Receipt.Claimed
	halfRenamed := records.Address != place.Address()
	return &Refreshed{
		View: view, Snapshot: seen.Snapshot, Environment: records.Receipt.Environment,
		Incomplete: unfinished || halfRenamed || slices.ContainsFunc(object.SortedKeys(seen.Replaced), records.Receipt.IsActive),
	}, nil
}
