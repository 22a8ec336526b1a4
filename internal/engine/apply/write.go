package apply

import (
	"context"
	"fmt"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// write is one pending change. It is made once, in its turn or ahead of it for an object that needs it.
type write struct {
	change *plan.Change
	once   sync.Once
	err    error
	// done is set once the inventory has confirmed it.
	done bool
}

// Written returns the objects that the execution has written. Nothing may still be running.
func (x *Execution) Written() (keys []object.Key) {
	for key, w := range x.writes {
		if w.done {
			keys = append(keys, key)
		}
	}
	return keys
}

// stage writes a group's objects of one stage, side by side.
func (x *Execution) stage(ctx context.Context, g *desired.Group, stage kinds.Stage) error {
	var writes []*write
	for _, o := range g.Objects {
		if w := x.writes[o.Key]; w != nil && kinds.Of(o.Key.Type).Stage == stage {
			writes = append(writes, w)
		}
	}
	return cluster.Each(x.run.Client.Parallelism(), writes, func(w *write) error { return x.writeOnce(ctx, w) })
}

func (x *Execution) writeOnce(ctx context.Context, w *write) error {
	w.once.Do(func() {
		if w.err = x.writeDefinitions(ctx, w.change.Key, w.change.Manifest()); w.err == nil {
			w.err = x.write(ctx, w.change)
		}
		w.done = w.err == nil
	})
	return w.err
}

// writeDefinitions first writes the Namespace and the CRD that an object of a manifest needs, if they are pending.
// One that belongs to a later layer is brought forward only if it does not exist at all.
func (x *Execution) writeDefinitions(ctx context.Context, key object.Key, m *desired.Manifest) error {
	for _, needed := range []object.Key{{Type: object.Namespace, Name: key.Namespace}, x.changes.Desired.CRDs[key.Type].Key()} {
		w := x.writes[needed]
		if w == nil || w.change.Manifest().Layer > m.Layer && w.change.Exists() {
			continue
		}
		if err := x.writeOnce(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func (x *Execution) write(ctx context.Context, c *plan.Change) error {
	ctx = ssa.WithWarnings(ctx, x.run.Report, c.Key)
	var result ssa.Result
	newSchema := !object.BuiltInGroup(c.Key.Group) && x.changes.CRDMayChange(c.Key.Type)
	err := x.run.retry(ctx, c.Key, newSchema, func() (err error) {
		result, err = x.writer.Write(ctx, c)
		if err != nil || !result.Reply.Terminating() {
			return err
		}
		// It was already being deleted, so it has to go before it can come back.
		if _, err = x.run.Client.WaitGone(ctx, []cluster.Awaited{cluster.AwaitedOf(result.Reply)}); err == nil {
			result, err = x.writer.Write(ctx, c)
		}
		return err
	})
	if err != nil {
		return ssa.Trim(err, c.Desired.Masked)
	}
	x.run.Report.Add(result.Warnings...)
	if result.Restarted != "" {
		x.run.Report.Warn(report.NotAsPlanned, "%s restarted its Pods, which the plan did not show: the API server changed %s", c.Key, result.Restarted)
	}
	if c.Key.Type == object.CRD {
		if err := x.run.Client.WaitEstablished(ctx, result.Reply); err != nil {
			return err
		}
	}
	awaited := kinds.RunsOnce(c.Key.Type) && x.stack.WaitsFor(c.Desired.Group)
	x.run.Inventory.RecordWrite(inventory.Write{Change: c, Reply: result.Reply, Autoscaled: result.Autoscaled, Awaited: awaited})
	return nil
}

// mayRecreate allows only a recreate that the approved plan showed, and of a CRD only while it has no resources.
func (x *Execution) mayRecreate(ctx context.Context, c *plan.Change) error {
	shown := x.work.Approved.Disruptions
	if shown != nil && shown[c.Key.String()] != model.Recreate && !kinds.RunsOnce(c.Key.Type) {
		return fmt.Errorf("%s would have to be recreated, which the plan did not show: plan again", c.Key)
	}
	if c.Key.Type != object.CRD {
		return nil
	}
	instances, err := x.run.Client.ListMeta(ctx, cluster.Query{Type: c.Live.Defines(), Limit: 1})
	for key := range instances.Items {
		return fmt.Errorf("%s cannot be recreated, as that would delete %s: remove its resources first", c.Key, key)
	}
	return err
}
