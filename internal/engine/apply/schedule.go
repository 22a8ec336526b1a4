package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/order"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
)

// kindTimeout is how long an apply waits for an operator to install a CRD.
const kindTimeout = 5 * time.Minute

// turn is one due manifest. Its outcome may be read once ended is closed.
type turn struct {
	manifest *desired.Manifest
	ended    chan struct{}
	outcome  outcome
}

// Manifests applies each due manifest once those that it waits for are complete. A failure stops only those that wait for it.
// For a manifest that awaits a kind, it only waits for the kind: the caller then has to render again, and go on from there.
func (x *Execution) Manifests(ctx context.Context) error {
	waits, turns := order.Of(x.changes, x.work.Baseline.History()), map[string]*turn{}
	for name := range waits {
		turns[name] = &turn{manifest: x.changes.Desired.Manifest(name), ended: make(chan struct{})}
	}
	var running sync.WaitGroup
	for name, t := range turns {
		running.Go(func() {
			defer close(t.ended)
			var before []*turn
			for _, other := range waits[name] {
				<-turns[other].ended
				before = append(before, turns[other])
			}
			t.outcome = x.take(ctx, t.manifest, before)
		})
	}
	running.Wait()

	var errs []error
	for _, m := range x.changes.Desired.Manifests {
		if t := turns[m.Name]; t != nil {
			x.record(m.Name, t.outcome)
			errs = append(errs, report.InManifest(m.Name, t.outcome.err))
		}
	}
	// Every manifest that was running says the same of a server that is gone.
	if i := slices.IndexFunc(errs, cluster.IsUnreachable); i >= 0 && !WasRolledBack(errors.Join(errs...)) {
		return errs[i]
	}
	return errors.Join(errs...)
}

// take applies a manifest, unless one of the turns before it did not complete.
func (x *Execution) take(ctx context.Context, m *desired.Manifest, before []*turn) outcome {
	var failures []string
	for _, t := range before {
		if failures = append(failures, t.outcome.skippedFor...); t.outcome.status == failed {
			failures = append(failures, t.manifest.Name)
		}
	}
	switch {
	case len(failures) > 0:
		return outcome{status: skipped, skippedFor: slices.Compact(slices.Sorted(slices.Values(failures)))}
	case slices.ContainsFunc(before, func(t *turn) bool { return t.outcome.status == notStarted }):
		return outcome{status: notStarted}
	case !m.Known():
		return outcomeOf(x.awaitKind(ctx, m), notStarted)
	}
	return outcomeOf(x.manifestStep(ctx, m, func(ctx context.Context) error { return x.manifest(ctx, m) }), done)
}

func (x *Execution) record(manifest string, result outcome) {
	x.work.Outcomes.byManifest[manifest] = result
	// Work that was never tried is still new work to the next apply, and keeps its place in the order.
	if untried := result.status == skipped || result.status == notStarted; untried && !x.work.Baseline.History()[manifest].Unfinished {
		x.run.Inventory.RecordSkipped(manifest)
	}
}

// awaitKind waits for something to install the CRD that a manifest lacks.
func (x *Execution) awaitKind(ctx context.Context, m *desired.Manifest) error {
	x.run.progress(ctx, "manifest %s: waiting for the kind %s", m.Name, m.MissingKind)
	ctx, cancel := context.WithTimeout(ctx, kindTimeout)
	defer cancel()
	if err := x.run.Client.WaitServed(ctx, m.MissingKind, ""); err != nil {
		return fmt.Errorf("%w: check the kind's spelling, and that an earlier manifest installs its CRD", err)
	}
	return nil
}
