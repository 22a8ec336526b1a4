package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

const (
	// settlePatience is for what was just created or deleted to take effect.
	settlePatience = 2 * time.Minute
	// schemaPatience is for the server to pick up a CRD that this run changed.
	schemaPatience = 10 * time.Second
)

// execution writes one assessment's changes.
type execution struct {
	*run
	a      *assessment
	writer *writer
}

// execute applies the layers before the one given. A layer runs to its end even if one of its manifests fails.
func (r *run) execute(ctx context.Context, a *assessment, horizon int) error {
	x := &execution{run: r, a: a, writer: a.writer(cluster.Commit)}
	x.writer.mayDelete = x.mayRecreate
	for layer := range horizon {
		manifests := slices.DeleteFunc(slices.Clone(a.manifests), func(m *manifest) bool {
			return m.layer != layer || r.receipt.Manifests[m.Name].Settled != ""
		})
		if err := cluster.Each(len(manifests), manifests, func(m *manifest) error { return inManifest(m.Name, x.manifest(ctx, m)) }); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) manifest(ctx context.Context, m *manifest) error {
	started := time.Now()
	x.progress(ctx, "manifest %s: applying", m.Name)
	for _, g := range m.groups {
		if err := x.group(ctx, g); err != nil {
			return err
		}
	}
	if x.waits(m) {
		if err := x.wait(ctx, m.result.Wait, m.groups...); err != nil {
			return err
		}
	}
	for _, test := range x.a.probes[m.Name] {
		if x.stack.Tests == NoTests {
			break
		}
		x.progress(ctx, "manifest %s: running %s", m.Name, test)
		if err := test.Run(ctx, x.client); err != nil {
			return err
		}
	}
	x.edit(func() { x.receipt.Manifests[m.Name].Settled = x.settings(m) })
	x.progress(ctx, "manifest %s: done in %s", m.Name, time.Since(started).Round(time.Millisecond))
	return nil
}

func (x *execution) waits(m *manifest) bool { return x.stack.Wait || m.result.Wait > 0 }

func (x *execution) group(ctx context.Context, g *group) error {
	var release *state.Release
	var hooks []state.Hook
	if i := slices.IndexFunc(x.a.rollouts, func(one *rollout) bool { return one.group == g }); i >= 0 {
		release = x.a.rollouts[i].next
		for _, d := range x.a.rollouts[i].due() {
			hooks = append(hooks, recordHook(d))
		}
	}
	runner := hookRunner{journal: x.journal, policy: x.stack.Policy, before: func(ctx context.Context, key object.Key) error {
		return x.provide(ctx, key, g.manifest)
	}}
	for turn := range stageCount {
		if err := x.stage(ctx, g, turn); err != nil {
			return err
		}
		if turn == stageDefinitions {
			if err := runner.phases(ctx, release, hooks, render.PreInstall, render.PreUpgrade); err != nil {
				return err
			}
		}
	}
	// A run that is killed later must not run these Jobs again.
	if slices.ContainsFunc(g.objects, func(d *desired) bool { return d.RunsOnce() && x.a.changes[d.Key].write }) {
		if err := x.save(ctx); err != nil {
			return err
		}
	}
	if release == nil {
		return nil
	}
	// As under helm --wait, post hooks find their release ready.
	posts := slices.ContainsFunc(hooks, func(hook state.Hook) bool {
		return inPhase(hook, render.PostInstall) || inPhase(hook, render.PostUpgrade)
	})
	if g.release.Wait > 0 || posts && x.waits(g.manifest) {
		if err := x.wait(ctx, max(g.release.Wait, g.manifest.result.Wait), g); err != nil {
			return err
		}
	}
	return runner.phases(ctx, release, hooks, render.PostInstall, render.PostUpgrade)
}

func (x *execution) stage(ctx context.Context, g *group, turn stage) error {
	var changes []*change
	for _, d := range g.objects {
		if c := x.a.changes[d.Key]; c.write && stageOf(d.Type) == turn {
			changes = append(changes, c)
		}
	}
	return cluster.Each(x.client.Parallelism(), changes, func(c *change) error { return x.ensure(ctx, c) })
}

// ensure writes a change once, whoever asks first.
func (x *execution) ensure(ctx context.Context, c *change) error {
	c.once.Do(func() {
		if c.err = x.provide(ctx, c.Key, c.manifest()); c.err == nil {
			c.err = x.write(ctx, c)
		}
	})
	return c.err
}

// provide first writes an object's Namespace and CRD, if their turn is not over.
// One of a later layer comes early only if it does not exist at all.
func (x *execution) provide(ctx context.Context, key object.Key, m *manifest) error {
	needs := []object.Key{{Type: object.Namespace, Name: key.Namespace}, x.a.crds[key.Type].Key()}
	for _, need := range needs {
		c := x.a.changes[need]
		if c != nil && c.write && (c.manifest().layer <= m.layer || c.before == "" && c.live == nil) {
			if err := x.ensure(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *execution) write(ctx context.Context, c *change) error {
	ctx = x.report.about(ctx, c.Key)
	var out written
	newSchema := !object.BuiltInGroup(c.Group) && x.a.crdPending(c.Type)
	err := x.persist(ctx, c.Key, newSchema, func() (err error) {
		out, err = x.writer.write(ctx, c)
		if err == nil && out.reply.Terminating() {
			// It was already being deleted, so it has to go before it can come back.
			if _, err = x.client.WaitGone(ctx, []cluster.Awaited{cluster.AwaitedOf(out.reply)}); err == nil {
				out, err = x.writer.write(ctx, c)
			}
		}
		return err
	})
	if err != nil {
		return c.quiet(err)
	}
	if c.Type == object.CRD {
		if err := x.established(ctx, out.reply); err != nil {
			return err
		}
	}
	x.confirm(c, out)
	return nil
}

// persist repeats a write while what it needs is still starting.
func (j *journal) persist(ctx context.Context, key object.Key, newSchema bool, write func() error) error {
	started := time.Now()
	var last error
	for backoff := (cluster.Backoff{Next: 100 * time.Millisecond, Max: 2 * time.Second}); ; {
		err := write()
		if ctx.Err() != nil && err != nil && last != nil {
			return fmt.Errorf("%w (%w)", last, context.Cause(ctx))
		}
		switch waited := time.Since(started); {
		case cluster.IsWebhookDown(err):
		case cluster.IsPremature(err) && waited < settlePatience:
		case newSchema && (cluster.IsSchemaError(err) || cluster.IsInvalid(err)) && waited < schemaPatience:
		default:
			return err
		}
		if last == nil {
			j.progress(ctx, "%s cannot be written yet; trying again", key)
		}
		last = err
		if cause := backoff.Sleep(ctx); cause != nil {
			return fmt.Errorf("%w (%w)", err, cause)
		}
	}
}

// established waits until a CRD's resources can be written, by this stack or the next.
func (j *journal) established(ctx context.Context, crd object.Object) error {
	if !cluster.Assess(crd).Ready {
		if err := j.client.WaitReady(ctx, []cluster.Awaited{cluster.AwaitedOf(crd)}, cluster.Assess); err != nil {
			return err
		}
	}
	if err := j.client.WaitRescoped(ctx, crd.Defines(), crd.DefinesNamespaced()); err != nil {
		return err
	}
	for _, version := range servedVersions(crd) {
		if err := j.client.WaitServed(ctx, crd.Defines(), version); err != nil {
			return err
		}
	}
	return nil
}

// confirm records a write, with how the server answered it.
func (x *execution) confirm(c *change, out written) {
	shown, _ := object.Parse(c.shown)
	ignored, digest := c.ignored, object.Digest
	if out.scaled {
		ignored = append(slices.Clone(ignored), replicas)
	}
	prints := state.Prints{Rendered: map[object.Pointer]string{}}
	for _, p := range c.masked {
		digest = x.vault.Print
		prints.Rendered[c.body.Named(p)] = digest(valueAt(c.body, p))
	}
	for _, p := range x.writer.pins[c.Key] {
		prints.Pinned = append(prints.Pinned, c.body.Named(p))
	}
	if out.reply != nil {
		prints.Answer = object.RecordAnswer(shown, out.reply, ignored, digest)
	}
	awaited := c.RunsOnce() && (x.waits(c.manifest()) || c.group.release != nil && c.group.release.Wait > 0)
	x.edit(func() {
		entry := x.receipt.Objects[c.Key]
		entry.Version, entry.Shown, entry.Masked, entry.Answer = c.Version, c.shown, c.masked, nil
		entry.CLIKey, entry.CLIHash = c.cliKey, c.cliHash
		entry.Pending, entry.Rerun = false, false
		if out.reply != nil {
			// An object that was made anew holds nothing of its earlier owner.
			entry.Adopted = (entry.Adopted || c.adopt) && (entry.UID == out.reply.UID() || c.live.UID() == out.reply.UID())
			entry.UID, entry.ResourceVersion, entry.Generation = out.reply.UID(), out.reply.ResourceVersion(), out.reply.Int("metadata", "generation")
			entry.Awaited = awaited
		}
		entry.Keep = c.keeps(entry.Adopted)
		if out.scaled {
			entry.ResourceVersion, entry.Generation = "", 0 // The replicas become drift if the autoscaler goes.
		}
		if delete(x.vault.Objects, c.Key); len(c.masked) > 0 {
			x.vault.Objects[c.Key] = prints
		} else {
			entry.Answer = prints.Answer
		}
		if x.prior != nil {
			delete(x.prior.Snapshot.Drift, c.Key)
		}
	})
}

// mayRecreate allows only a recreate that the plan declared.
func (x *execution) mayRecreate(ctx context.Context, c *change) error {
	if x.plan.Disruptions != nil && x.plan.Disruptions[c.Key.String()] != Recreate && !c.RunsOnce() {
		return fmt.Errorf("%s would have to be recreated, which the plan did not show: plan again", c.Key)
	}
	if c.Type != object.CRD {
		return nil
	}
	instances, err := x.client.ListMeta(ctx, cluster.Query{Type: c.live.Defines(), Limit: 1})
	for key := range instances.Items {
		return fmt.Errorf("%s cannot be recreated, as that would delete %s: remove its resources first", c.Key, key)
	}
	return err
}

// wait waits for the objects of groups. With no timeout, only the apply's own applies.
func (x *execution) wait(ctx context.Context, timeout time.Duration, groups ...*group) error {
	var objects []cluster.Awaited
	x.edit(func() {
		for _, g := range groups {
			for _, d := range g.objects {
				entry := x.receipt.Objects[d.Key]
				if !alwaysReady(d.Type) && (d.Type != object.Job || entry.Awaited || !expires(entry.Shown)) {
					objects = append(objects, cluster.Awaited{Ref: d.Ref, UID: entry.UID, ResourceVersion: entry.ResourceVersion})
				}
			}
		}
	})
	if len(objects) == 0 {
		return nil
	}
	x.progress(ctx, "manifest %s: waiting for %d objects", groups[0].manifest.Name, len(objects))
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the wait's timeout of %s ran out", timeout))
		defer cancel()
	}
	err := x.client.WaitReady(ctx, objects, cluster.Assess)
	var failure *cluster.WaitError
	if err != nil && !errors.As(err, &failure) {
		return err
	}
	x.edit(func() {
		for _, one := range objects {
			x.receipt.Objects[one.Key].Awaited = one.RunsOnce() && failure != nil && failure.Reasons[one.Key] != ""
		}
	})
	return err
}
