package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/probe"
)

func (x *Execution) waitsFor(m *desired.Manifest) bool { return x.stack.Wait || m.Wait > 0 }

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
	assess, err := x.assessor(ctx)
	if err != nil {
		return err
	}
	err = x.run.Client.WaitReady(ctx, objects, assess)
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

// assessor returns how to judge a live object: by the user's ready_when if one matches it, and otherwise by its kind.
func (x *Execution) assessor(ctx context.Context) (_ func(object.Object) kinds.Readiness, err error) {
	rules := make([]probe.Rule, len(x.stack.ReadyWhen))
	for i, rule := range x.stack.ReadyWhen {
		if rules[i], err = probe.CompileRule(rule.Expression); err != nil {
			return nil, fmt.Errorf("ready_when[%d]: the expression %w", i, err)
		}
	}
	return func(live object.Object) kinds.Readiness {
		i := x.stack.ReadyRuleOf(live.Key())
		if live == nil || i < 0 {
			return kinds.Assess(live)
		}
		if err := rules[i].Judge(ctx, live); err != nil {
			return kinds.Readiness{Reason: fmt.Sprintf("ready_when[%d]: %v", i, err)}
		}
		return kinds.Readiness{Ready: true}
	}, nil
}

// toAwait leaves out what has nothing to wait for, and a Job that an earlier run saw succeed and that may have expired since.
func (x *Execution) toAwait(groups []*desired.Group) (objects []cluster.Awaited) {
	for _, g := range groups {
		for _, o := range g.Objects {
			entry := x.run.Inventory.Entry(o.Key)
			hasRule := !kinds.Of(o.Key.Type).NoStatus || x.stack.ReadyRuleOf(o.Key) >= 0
			if mayHaveExpired := !entry.Awaited && model.ExpiresWhenFinished(o.Key, &entry); hasRule && !mayHaveExpired {
				objects = append(objects, x.run.awaited(o.Key))
			}
		}
	}
	return objects
}

// awaited returns one of the stack's objects as it was last written.
func (r *Run) awaited(key object.Key) cluster.Awaited {
	entry := r.Inventory.Entry(key)
	return cluster.Awaited{Ref: object.Ref{Key: key, Version: entry.Version}, UID: entry.UID, ResourceVersion: entry.ResourceVersion}
}
