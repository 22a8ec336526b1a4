package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

const (
	// An update that may be rolled back leaves a third of the time that remains for that, and at most maxRollbackTime.
	rollbackShare   = 3
	maxRollbackTime = 10 * time.Minute
	// maxListed is how many of the restored or removed objects an error names.
	maxListed = 20
)

// rollsBackManifest reports whether a failure anywhere in a manifest undoes all of its update.
func (x *Execution) rollsBackManifest(m *desired.Manifest) bool {
	return x.stack.OnFailure == model.Rollback && x.work.Baseline.History()[m.Name].Applied && slices.ContainsFunc(m.Groups, x.isChanging)
}

// rollsBackRelease reports whether a group is a release that its helmfile asks to be rolled back by itself.
func (x *Execution) rollsBackRelease(g *desired.Group) bool {
	return g.Release != nil && g.Release.RollbackOnFailure && x.isUpgrade(g)
}

func (x *Execution) isChanging(g *desired.Group) bool {
	return x.isUpgrade(g) || slices.ContainsFunc(g.Objects, func(o *desired.Object) bool { return x.changes.Changes[o.Key].Write })
}

func (x *Execution) isUpgrade(g *desired.Group) bool {
	release := x.changes.ReleaseOf(g)
	return release != nil && model.HasToRun(&release.Next, render.PostUpgrade)
}

// rollback undoes a failed update of some groups of one manifest. What the objects were is read just before
// the update and kept in memory alone, so that no old secret is stored.
type rollback struct {
	x      *Execution
	groups []*desired.Group
	// begun are those of groups that the update has reached.
	begun []*desired.Group
	// before has the objects to be written that exist.
	before map[object.Key]object.Object
	// written has those whose write was confirmed.
	written map[object.Key]bool
	account *rollbackAccount
}

// updateOrRollBack applies groups one after another, and then calls verify. If any of that fails, it rolls them back.
func (x *Execution) updateOrRollBack(ctx context.Context, subject string, groups []*desired.Group, verify func(context.Context) error) error {
	r := &rollback{x: x, groups: groups, account: &rollbackAccount{subject: subject}}
	if err := r.readBefore(ctx); err != nil {
		return fmt.Errorf("nothing was written, because what a rollback would need cannot be read: %w", err)
	}
	failure := r.update(ctx, verify)
	switch {
	case failure == nil:
		return nil
	case ctx.Err() != nil:
		return errors.Join(failure, fmt.Errorf("%s was not rolled back, because the apply was stopped", subject))
	}
	_ = x.run.step(ctx, "manifest "+groups[0].Manifest.Name, "rolling back "+subject, func(ctx context.Context) error {
		r.undo(ctx)
		return errors.Join(r.account.failures...) // The account has them.
	})
	return errors.Join(failure, r.account)
}

func (r *rollback) update(ctx context.Context, verify func(context.Context) error) error {
	if deadline, bounded := ctx.Deadline(); bounded {
		reserve := min(time.Until(deadline)/rollbackShare, maxRollbackTime)
		cause := fmt.Errorf("the apply's timeout is near, and its last %s are kept for the rollback", reserve.Round(time.Second))
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline.Add(-reserve), cause)
		defer cancel()
	}
	for _, g := range r.groups {
		r.begun = append(r.begun, g)
		if err := r.x.group(ctx, g); err != nil {
			return err
		}
	}
	return verify(ctx)
}

// undo goes in Helm's order: pre-rollback hooks, the objects, the wait, post-rollback hooks.
func (r *rollback) undo(ctx context.Context) {
	inv, account := r.x.run.Inventory, r.account
	changes := r.changes()
	r.written = map[object.Key]bool{}
	for _, c := range changes {
		r.written[c.Key] = !inv.Entry(c.Key).Pending
	}
	err := inv.BeginRollback(ctx, r.x.work.Baseline, r.releases(r.begun), changes)
	if err == nil {
		// As under Helm, a failure here stops the rollback: the old version may not run on what the hook failed to undo.
		err = r.runHooks(ctx, render.PreRollback)
	}
	if err != nil {
		account.abandoned, account.failures = true, []error{err}
		return
	}
	restored := r.restoreAll(ctx, changes)
	if len(account.failures) == 0 {
		inv.FinishRollback(r.x.work.Baseline, r.groups, r.releases(r.groups))
	}
	if err := r.x.wait(ctx, r.waitTimeout(), restored); err != nil {
		account.failures = append(account.failures, fmt.Errorf("waiting for the old version: %w", err))
	}
	if len(account.failures) > 0 {
		return
	}
	if err := r.runHooks(ctx, render.PostRollback); err != nil {
		account.failures = append(account.failures, err)
	}
}

// changes returns the writes of the groups that have begun, the last group's first.
func (r *rollback) changes() (changes []*plan.Change) {
	for _, g := range slices.Backward(r.begun) {
		for _, o := range g.Objects {
			if c := r.x.changes.Changes[o.Key]; c.Write {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// releases returns those among groups that this apply installs or upgrades.
func (r *rollback) releases(groups []*desired.Group) (releases []*plan.ReleaseChange) {
	for _, g := range groups {
		if release := r.x.changes.ReleaseOf(g); release != nil && len(release.Next.Todo) > 0 {
			releases = append(releases, release)
		}
	}
	return releases
}

// waitTimeout is the longest that the manifest or one of the releases asks for, or 0.
func (r *rollback) waitTimeout() time.Duration {
	timeout := r.groups[0].Manifest.Wait
	for _, g := range r.begun {
		if g.Release != nil {
			timeout = max(timeout, g.Release.Wait)
		}
	}
	return timeout
}

// runHooks runs a phase of the upgraded releases' hooks. As under Helm, they are those of the version that comes back.
func (r *rollback) runHooks(ctx context.Context, phase render.Phase) error {
	for _, release := range slices.Backward(r.releases(r.begun)) {
		if !r.x.isUpgrade(release.Group) || r.x.run.NoHooks || release.Group.Release.NoHooks {
			continue
		}
		runner := &hookRunner{run: r.x.run, releaseKey: release.Next.Key(), hooks: r.x.work.Baseline.RollbackHooks(release)}
		if err := runner.runPhase(ctx, runner.inPhase(phase), phase); err != nil {
			return fmt.Errorf("release %q: %s hook: %w", release.Next.ID, phase, err)
		}
	}
	return nil
}

// rollbackAccount says what a rollback did and did not restore. It is joined to the error that caused it.
type rollbackAccount struct {
	subject           string
	restored, removed []object.Key
	// left has a line for each object that a rule keeps at the new version.
	left     []string
	failures []error
	// abandoned means that no object was touched.
	abandoned bool
}

// WasRolledBack reports whether the apply that ended with an error has tried a rollback.
func WasRolledBack(err error) bool {
	_, found := errors.AsType[*rollbackAccount](err)
	return found
}

func (a *rollbackAccount) verdict() string {
	switch {
	case a.abandoned:
		return "not rolled back"
	case len(a.failures) > 0:
		return "rolled back in part"
	}
	return "rolled back"
}

func (a *rollbackAccount) Error() string {
	lines := []string{fmt.Sprintf("%s was %s", a.subject, a.verdict())}
	for _, failure := range a.failures {
		lines = append(lines, strings.Split(failure.Error(), "\n")...)
	}
	lines = slices.Concat(lines, slices.Sorted(slices.Values(a.left)), listed("restored", a.restored), listed("removed", a.removed))
	if len(lines) == 1 {
		return lines[0] + ": none of its objects had changed"
	}
	lines[0] += ":"
	return strings.Join(lines, "\n  ")
}

func listed(verb string, keys []object.Key) (lines []string) {
	for i, key := range slices.SortedFunc(slices.Values(keys), object.CompareKeys) {
		if i == maxListed {
			return append(lines, fmt.Sprintf("%s %d more objects", verb, len(keys)-i))
		}
		lines = append(lines, fmt.Sprintf("%s %s", verb, key))
	}
	return lines
}
