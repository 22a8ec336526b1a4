package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/ssa"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// readBefore reads what the update will write, each object at the version that it was last applied at.
func (r *rollback) readBefore(ctx context.Context) (err error) {
	var refs []object.Ref
	for _, g := range r.groups {
		for _, o := range g.Objects {
			if c := r.x.changes.Changes[o.Key]; c.Write && !kinds.Of(o.Key.Type).Protected {
				refs = append(refs, appliedRef(c))
			}
		}
	}
	r.before, err = r.x.run.Client.GetAll(ctx, refs)
	for key, live := range r.before {
		// The server may quote an old secret, which no render of this run has seen.
		r.x.run.Report.Secrets().Add(live.SecretValues(oldMasks(r.x.changes.Changes[key], live))...)
	}
	return err
}

func appliedRef(c *plan.Change) object.Ref {
	if c.Entry == nil {
		return c.Desired.Ref()
	}
	return object.Ref{Key: c.Key, Version: c.Entry.Version}
}

// oldMasks returns the fields of an object as it was that may hold a secret.
func oldMasks(c *plan.Change, before object.Object) []object.Pointer {
	if c.Entry == nil {
		return object.Outermost(slices.Concat(before.SecretData(), c.Desired.Masked))
	}
	return object.Outermost(slices.Concat(before.SecretData(), c.Entry.Masked))
}

// restoreAll puts back what existed and removes what is new. It goes on after a failure, and returns what it wrote.
func (r *rollback) restoreAll(ctx context.Context, changes []*plan.Change) *desired.Group {
	var existed, created []*plan.Change
	for _, c := range changes {
		switch {
		case kinds.Of(c.Key.Type).Protected:
			r.leaveIfWritten(c, "CRDs, volumes, claims and Namespaces are never rolled back")
		case r.before[c.Key] == nil && c.IsNew():
			created = append(created, c)
		case kinds.RunsOnce(c.Key.Type):
			r.leaveIfWritten(c, "putting it back would run the old one again")
		case r.before[c.Key] == nil:
			r.leaveIfWritten(c, "it was missing before this apply")
		default:
			existed = append(existed, c)
		}
	}
	restored := &desired.Group{Manifest: r.groups[0].Manifest}
	// A new webhook whose backend never came up would refuse the other writes.
	r.remove(ctx, ofStage(created, kinds.Interceptors))
	r.restoreStage(ctx, ofStage(existed, kinds.Interceptors), restored)
	for stage := range kinds.Interceptors {
		r.restoreStage(ctx, ofStage(existed, stage), restored)
	}
	for stage := kinds.Interceptors - 1; stage >= 0; stage-- {
		r.remove(ctx, ofStage(created, stage))
	}
	return restored
}

func ofStage(changes []*plan.Change, stage kinds.Stage) []*plan.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *plan.Change) bool { return kinds.Of(c.Key.Type).Stage != stage })
}

func (r *rollback) leaveIfWritten(c *plan.Change, reason string) {
	if r.written[c.Key] {
		r.account.left = append(r.account.left, fmt.Sprintf("not restored: %s: %s", c.Key, reason))
	}
}

// restoreStage restores objects side by side, and adds those that it had to write to restored.
func (r *rollback) restoreStage(ctx context.Context, changes []*plan.Change, restored *desired.Group) {
	var mu sync.Mutex
	err := cluster.Each(r.x.run.Client.Parallelism(), changes, func(c *plan.Change) error {
		written, err := r.restore(ctx, c)
		if err != nil {
			return fmt.Errorf("not restored: %w", err)
		}
		if written != nil {
			mu.Lock()
			defer mu.Unlock()
			restored.Objects, r.account.restored = append(restored.Objects, written), append(r.account.restored, c.Key)
		}
		return nil
	})
	if err != nil {
		r.account.failures = append(r.account.failures, err)
	}
}

// restore gives an object's fields their old values. It returns what it wrote, or nil if they still have them.
// Only the fields that the stack owns, or owned, go back: what controllers have done since stays.
func (r *rollback) restore(ctx context.Context, c *plan.Change) (*desired.Object, error) {
	run, before := r.x.run, r.before[c.Key]
	live, err := run.Client.Get(ctx, object.RefOf(before))
	if err != nil {
		return nil, err
	}
	if live.UID() != before.UID() && c.Disruption != model.Recreate && !before.Terminating() {
		return nil, fmt.Errorf("%s: someone has deleted or replaced it during the apply", c.Key)
	}
	old := *c.Desired
	old.Body, old.Version, old.Masked, old.Generated = before.Installed(live), object.RefOf(before).Version, oldMasks(c, before), nil
	if live != nil && object.Equal(old.Body, live.Installed(before)) {
		run.Inventory.RecordRestored(r.x.work.Baseline, c, before, live)
		return nil, nil
	}
	entry := run.Inventory.Entry(c.Key)
	undo := &plan.Change{
		Key: c.Key, Desired: &old, Entry: &entry, Shown: old.Redacted().JSON(), Before: c.Shown,
		Write: true, Live: live, Disruption: c.Disruption, Ignored: c.Ignored,
	}
	var result ssa.Result
	err = run.retry(ctx, c.Key, false, func() (err error) {
		result, err = r.x.writer.Write(ctx, undo)
		return err
	})
	if err != nil {
		return nil, ssa.Trim(err, old.Masked)
	}
	run.Inventory.RecordRestored(r.x.work.Baseline, c, before, result.Reply)
	return &old, nil
}

// remove deletes objects that the update created, under the guards of a prune. One that a guard keeps stays the stack's.
func (r *rollback) remove(ctx context.Context, changes []*plan.Change) {
	if len(changes) == 0 {
		return
	}
	p := &pruner{run: r.x.run}
	var refs []object.Ref
	for _, c := range changes {
		refs = append(refs, c.Desired.Ref())
	}
	metas, err := p.run.Client.Survey(ctx, refs)
	if err == nil {
		err = p.readOthers(ctx)
	}
	var objects []cluster.Awaited
	for _, c := range changes {
		meta := metas[c.Key]
		if err != nil || meta == nil {
			continue
		}
		if reason := cmp.Or(r.x.changes.SkipReason(c.Key, c.Manifest().Name), p.skipReason(c.Key, meta)); reason != "" {
			r.account.left = append(r.account.left, fmt.Sprintf("not removed: %s: %s", c.Key, reason))
		} else {
			objects = append(objects, cluster.Awaited{Ref: c.Desired.Ref(), UID: string(meta.UID)})
		}
	}
	if err == nil {
		err = p.delete(ctx, objects)
	}
	if err != nil {
		r.account.failures = append(r.account.failures, fmt.Errorf("not removed: %w", err))
		return
	}
	for _, o := range objects {
		r.account.removed = append(r.account.removed, o.Key)
	}
}
