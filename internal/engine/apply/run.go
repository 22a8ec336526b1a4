// Package apply carries out a change set: it orders the writes, runs hooks,
// waits and tests, and prunes. It decides nothing that package plan can.
package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	// settleTimeout is for what was just created or deleted to take effect.
	settleTimeout = 2 * time.Minute
	// schemaTimeout is for the server to pick up a CRD that this run changed.
	schemaTimeout = 10 * time.Second
)

// Run is one apply or destroy of a stack, whose lock the caller holds.
type Run struct {
	Client    *cluster.Client
	Inventory *inventory.Inventory
	Report    *report.Report
	Policy    guard.Policy
	// NoHooks turns delete hooks off. Other hooks are then not rendered.
	NoHooks bool
	// Progress is told what the run is doing. Use step or progress to tell it.
	Progress func(ctx context.Context, message string)
	// ExplainWaits makes each wait tell Progress what it is still waiting for, which takes requests for Pods.
	ExplainWaits bool
	// ExpectedTakeovers returns the objects that other stacks have planned to take in this Terraform run, each with its taker.
	ExpectedTakeovers func() map[object.Key]string
}

// retry repeats a write while what it needs is still starting. newSchema means that this run has just changed its CRD.
func (r *Run) retry(ctx context.Context, key object.Key, newSchema bool, write func() error) error {
	started := time.Now()
	var last error
	for backoff := (cluster.Backoff{Next: 100 * time.Millisecond, Max: 2 * time.Second}); ; {
		err := write()
		if ctx.Err() != nil && err != nil && last != nil {
			return fmt.Errorf("%w (%w)", last, context.Cause(ctx))
		}
		if !isWorthRetrying(err, newSchema, time.Since(started)) {
			return err
		}
		if last == nil {
			r.progress(ctx, "%s cannot be written yet; trying again", key)
		}
		last = err
		if cause := backoff.Sleep(ctx); cause != nil {
			return fmt.Errorf("%w (%w)", err, cause)
		}
	}
}

func isWorthRetrying(err error, newSchema bool, waited time.Duration) bool {
	mayBeOldSchema := newSchema && (cluster.IsSchemaError(err) || cluster.IsInvalid(err))
	return cluster.IsWebhookDown(err) || cluster.IsPremature(err) && waited < settleTimeout || mayBeOldSchema && waited < schemaTimeout
}
