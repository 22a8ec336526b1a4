package engine

import (
	"context"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Destroy removes a stack. It needs no source file, registry or secret store.
func (e *Engine) Destroy(ctx context.Context, prior *Prior, teardown Teardown, out *Report) error {
	err := e.destroy(ctx, prior, teardown, out)
	if teardown.Release && IsClusterAbsent(err) {
		out.Warn(report.Records, "Stack %q is forgotten, and its records were not removed from its cluster: %v", prior.Place.Name, err)
		return nil
	}
	return out.Clean(err)
}

func (e *Engine) destroy(ctx context.Context, prior *Prior, teardown Teardown, out *Report) error {
	s, err := e.session(prior.Place.Context)
	if err != nil {
		return &connectionError{err}
	}
	s.destroying.Add(1)
	defer s.destroying.Add(-1)
	inv, err := inventory.Open(ctx, s.client, prior.Place, prior, out)
	if err != nil {
		return err
	}
	switch inv.Records().Identity {
	case model.OtherCluster:
		return inv.CheckOwner(prior)
	case model.RebuiltCluster, model.NameReused:
		out.Warn(report.Rebuild, "Stack %q is not on %s any more, so nothing is deleted.", prior.Place.Name, s.client)
		return nil
	}
	receipt := inv.Records().Receipt
	rules := spec.ContextRules{Patterns: receipt.ContextPatterns, All: receipt.ContextMatchAll}
	if err := rules.Check(s.client.Context); err != nil {
		return fmt.Errorf("by the rules recorded at the last apply: %w", err)
	}
	ctx, unlock, err := inv.Lock(ctx, e.options.LeaseDuration, inv.Address())
	if err != nil {
		return err
	}
	defer unlock()
	// Another run may have changed the records before we had the lock.
	if inv, err = inventory.Open(ctx, s.client, prior.Place, prior, out); err != nil || inv.Records().Identity != model.SameCluster {
		return err
	}
	if err := e.tearDown(ctx, s, inv, prior, teardown, out); err != nil {
		inv.SaveProgress(ctx, err)
		return err
	}
	return inv.Remove(ctx)
}

func (e *Engine) tearDown(ctx context.Context, s *session, inv *inventory.Inventory, prior *Prior, teardown Teardown, out *Report) error {
	if _, err := s.client.Rediscover(ctx); err != nil {
		return err
	}
	if !teardown.Release {
		if err := inv.BeginDestroy(ctx); err != nil {
			return err
		}
	}
	return e.newRun(s.client, inv, prior, teardown.Policy(), teardown.NoHooks, out).Prune(ctx, teardown.Prune(prior, inv.Records()))
}
