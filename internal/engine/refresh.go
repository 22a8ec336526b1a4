package engine

import (
	"context"
	"errors"
	"fmt"
)

// Refreshed is the result of Refresh.
type Refreshed struct {
	View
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
func (e *Engine) Refresh(ctx context.Context, prior *Prior, optional bool, report *Report) (*Refreshed, error) {
	refreshed, err := e.refresh(ctx, prior, report)
	var unusable *connectionError
	switch {
	case prior.Snapshot == nil:
	case errors.Is(err, ErrUnknownConnection):
		refreshed, err = &Refreshed{Stale: true, Snapshot: prior.Snapshot.without(sightUnknown)}, nil
	// The plan may have a corrected context, and refuses if it has not.
	case errors.As(err, &unusable) || errors.Is(err, errStranger) || optional && IsClusterAbsent(err):
		report.warn(topicUnchecked, "Stack %q was not refreshed: %v", prior.Name, err)
		refreshed, err = &Refreshed{Stale: true, Snapshot: prior.Snapshot.without(sightLost)}, nil
	}
	if err == nil && refreshed.Snapshot != nil {
		e.noteRefreshed(refreshed.Snapshot)
	}
	return refreshed, report.clean(err)
}

func (e *Engine) refresh(ctx context.Context, prior *Prior, report *Report) (*Refreshed, error) {
	s, err := e.session(prior.Context)
	if err != nil {
		return nil, &connectionError{err}
	}
	rec, err := openRecord(ctx, s.Client, prior.Place, prior)
	switch {
	case err != nil:
		return nil, err
	case prior.Snapshot == nil && !rec.stored:
		return nil, fmt.Errorf("%s has no stack %q in namespace %q. To take over objects that the Tazuna CLI, kubectl or Helm applied, "+
			"no import is needed: a plain apply adopts them", s, prior.Name, prior.StateNamespace)
	case rec.standing == stranger:
		return nil, rec.refusal(s.Client, prior)
	case rec.standing == superseded:
		report.warn(topicRecords, "Stack %q was destroyed and created again from another Terraform state, so this one forgets it.", prior.Name)
		return &Refreshed{Gone: true}, nil
	case rec.standing == rebuilt:
		snapshot := prior.Snapshot.without(sightRebuilt)
		snapshot.Server = s.Server
		view := View{Objects: Objects{}, Hooks: map[string]string{}, Sources: prior.Sources, Layers: prior.Layers, ClusterUID: prior.ClusterUID}
		return &Refreshed{View: view, Snapshot: snapshot, Incomplete: true}, nil
	case !rec.stored:
		report.warn(topicRecords, "The receipt of stack %q is missing from namespace %q. The next apply records its objects again.", prior.Name, prior.StateNamespace)
	}
	seen, err := observe(ctx, s.Client, rec, report)
	if err != nil {
		return nil, err
	}
	for _, key := range seen.unnoticed {
		report.warn(topicFailed, "%s has failed. It runs again when it changes, or when its manifest's entry in triggers does. "+
			"With wait = true, such a failure fails the apply.", key)
	}
	moved := rec.store.Address != prior.address()
	return &Refreshed{
		View: rec.view(seen.Snapshot, prior.Summary), Snapshot: seen.Snapshot, Environment: rec.receipt.Environment,
		Incomplete: !rec.receipt.Complete() || !rec.receipt.Claimed || len(seen.replaced) > 0 || moved,
	}, nil
}
