package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
)

func (x *Execution) waitsFor(m *desired.Manifest) bool { return x.stack.Wait || m.Wait > 0 }

func (x *Execution) waitsForGroup(g *desired.Group) bool {
	return x.waitsFor(g.Manifest) || g.Release != nil && g.Release.Wait > 0
}

// wait waits for the objects of some groups of one manifest. With no timeout, only the apply's own holds.
func (x *Execution) wait(ctx context.Context, timeout time.Duration, groups ...*desired.Group) error {
	objects := x.toAwait(groups)
	if len(objects) == 0 {
		return nil
	}
	x.run.progress(ctx, "manifest %s: waiting for %d objects", groups[0].Manifest.Name, len(objects))
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the wait's timeout of %s ran out", timeout))
		defer cancel()
	}
	err := x.run.Client.WaitReady(ctx, objects, kinds.Assess)
	failure, judged := errors.AsType[*cluster.WaitError](err)
	if err != nil && !judged {
		return err
	}
	for _, o := range objects {
		notReady := judged && failure.Reasons[o.Key] != ""
		x.run.Inventory.RecordWait(o.Key, notReady && kinds.RunsOnce(o.Type))
	}
	return err
}

// toAwait leaves out what has no status, and a Job that an earlier run saw succeed and that may have expired since.
func (x *Execution) toAwait(groups []*desired.Group) (objects []cluster.Awaited) {
	for _, g := range groups {
		for _, o := range g.Objects {
			entry := x.run.Inventory.Entry(o.Key)
			mayHaveExpired := !entry.Awaited && plan.ExpiresWhenFinished(o.Key, &entry)
			if !kinds.Of(o.Key.Type).NoStatus && !mayHaveExpired {
				objects = append(objects, cluster.Awaited{Ref: o.Ref(), UID: entry.UID, ResourceVersion: entry.ResourceVersion})
			}
		}
	}
	return objects
}
