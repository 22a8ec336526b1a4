package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// intend records what the apply is about to do before it does any of it, so
// that a run that is killed leaves nothing unrecorded.
func (r *run) intend(ctx context.Context, a *assessment) error {
	claimed, added := a.claimed(), a.newManifests()
	inherited, err := r.cliLeftovers(ctx, a, added)
	if err != nil {
		return err
	}
	var before state.Packed
	existed := r.stored
	if existed && len(claimed)+len(added) > 0 {
		if before, err = r.store.Pack(r.receipt, r.vault); err != nil {
			return err
		}
	}
	r.intendReleases(a)
	r.intendObjects(a)
	r.intendManifests(a)
	maps.Copy(r.receipt.Objects, inherited)
	if err := r.save(ctx); err != nil {
		return err
	}
	if len(claimed)+len(added) > 0 {
		// Two stacks that claim at once both save first, so at least one sees the other.
		var taken []takeover
		a.claims, err = readClaims(ctx, r.client, r.receipt.ID, r.report, r.stack.address(), r.store.Address)
		if err == nil {
			taken, err = a.claims.takeovers(claimed, added, r.stack.StateNamespace, r.stack.TakeOver)
		}
		switch {
		case err != nil && existed:
			r.begun = false
			return errors.Join(err, r.store.Save(ctx, before))
		case err != nil:
			return errors.Join(err, r.store.Remove(ctx))
		}
		r.begun = true
		for _, one := range taken {
			if err := r.engine.take(ctx, r.client, one); err != nil {
				return err
			}
		}
	}
	r.begun = true
	return r.move(ctx, a)
}

// move carries the records to the stack's new name or state namespace. They
// are written there before they are removed here.
func (r *run) move(ctx context.Context, a *assessment) error {
	old := r.store
	if r.prior != nil && r.prior.address() != old.Address {
		// A move that was killed at its end has left the old vault.
		left := &record{store: state.NewStore(r.client, r.prior.address())}
		err := left.load(ctx)
		if err == nil && !left.stored {
			err = left.store.Remove(ctx)
		}
		if err != nil {
			return err
		}
	}
	if old.Address == r.stack.address() {
		return nil
	}
	moved := &record{store: state.NewStore(r.client, r.stack.address())}
	if err := moved.load(ctx); err != nil {
		return err
	}
	elsewhere := old.Namespace != r.stack.StateNamespace
	for _, manifest := range r.receipt.Manifests {
		if elsewhere {
			manifest.CLIState = ""
		}
	}
	r.store, r.receipt.Name = moved.store, r.stack.Name
	if err := r.save(ctx); err != nil {
		r.store, r.receipt.Name = old, old.Name
		return err
	}
	if elsewhere {
		if err := r.removeCLIStates(ctx, old.Namespace, slices.Collect(maps.Keys(r.receipt.Manifests)), a.claims); err != nil {
			r.store = old
			return err
		}
	}
	err := old.Remove(ctx)
	if err != nil {
		r.store = old // The next apply finds them here, and moves them again.
	}
	return err
}

func (r *run) intendObjects(a *assessment) {
	for key, entry := range r.receipt.Objects {
		entry.Doomed = false
		owner := slices.IndexFunc(a.manifests, func(m *manifest) bool { return m.Name == entry.Manifest })
		if owner < 0 || a.manifests[owner].unknown == "" {
			entry.Leftover = a.objects[key] == nil
		}
	}
	for key, c := range a.changes {
		entry := c.entry
		if entry == nil {
			entry = c.newEntry()
			r.receipt.Objects[key] = entry
		}
		entry.Manifest, entry.Release, entry.Group = c.manifest().Name, c.group.releaseID(), c.group.index
		entry.Leftover, entry.Rerun = false, c.rerun
		entry.Pending = entry.Pending || c.write
		if !slices.Equal(entry.Ignored, c.ignored) {
			// What was not looked at until now may have drifted.
			entry.Ignored, entry.ResourceVersion, entry.Generation = c.ignored, "", 0
		}
		if !c.write {
			entry.CLIKey, entry.CLIHash = c.cliKey, c.cliHash
		}
	}
}

// settings is the digest of what a manifest's waits and tests depend on.
func (r *run) settings(m *manifest) string {
	return object.Digest([]any{m.sources, r.stack.Wait, r.stack.Tests == NoTests})
}

func (r *run) intendManifests(a *assessment) {
	receipt := r.receipt
	receipt.Unfinished, receipt.Claimed = true, receipt.Claimed || r.prior != nil
	receipt.Environment, receipt.Layers = r.stack.Environment, a.layerNames()
	receipt.ContextPatterns, receipt.ContextMatchAll = a.config.Contexts.Patterns, a.config.Contexts.All
	if r.systemUID != "" {
		receipt.Cluster = r.systemUID
	}
	if sources := a.sources(); sources != nil {
		receipt.Sources = sources
	}
	touched := map[*manifest]bool{}
	for _, c := range a.changes {
		touched[c.manifest()] = touched[c.manifest()] || c.write
	}
	for _, one := range a.rollouts {
		touched[one.manifest] = touched[one.manifest] || len(one.next.Todo) > 0
	}
	for _, m := range a.manifests {
		triggered := a.triggered(m.Name)
		if receipt.Manifests[m.Name] == nil {
			receipt.Manifests[m.Name] = &state.Manifest{}
		}
		recorded := receipt.Manifests[m.Name]
		recorded.Layer = m.layer
		if m.unknown == "" {
			recorded.Trigger = stamp(r.stack.Triggers[m.Name], recorded.Trigger)
		}
		if touched[m] || triggered || m.unknown != "" || recorded.Settled != r.settings(m) {
			recorded.Settled, receipt.Tested = "", ""
		}
	}
}

func (r *run) intendReleases(a *assessment) {
	for _, release := range a.retired {
		if !a.uninstalls(release) {
			release.DeleteHooks, release.HookObjects = nil, nil
		}
	}
	for _, one := range a.rollouts {
		if one.prior != nil {
			r.receipt.Releases = slices.DeleteFunc(r.receipt.Releases, func(release *state.Release) bool { return release == one.prior })
			delete(r.vault.Releases, vaultKey(one.prior))
		}
	}
	for _, one := range a.rollouts {
		for _, hook := range one.due() {
			if !slices.Contains(one.next.HookObjects, hook.Key) {
				one.next.HookObjects = append(one.next.HookObjects, hook.Key)
			}
		}
		r.receipt.Releases = append(r.receipt.Releases, one.next)
		r.vault.Releases[vaultKey(one.next)] = one.secrets
	}
}

// cliLeftovers returns what the Tazuna CLI recorded for newly held manifests,
// and is no longer rendered. It is taken on so that the next plan can show it.
func (r *run) cliLeftovers(ctx context.Context, a *assessment, added []string) (map[object.Key]*state.Entry, error) {
	added = slices.DeleteFunc(slices.Clone(added), func(name string) bool { return r.receipt.Manifests[name] != nil })
	states, err := state.LoadCLI(ctx, r.client, r.stack.StateNamespace, added)
	if err != nil {
		return nil, err
	}
	entries := map[object.Key]*state.Entry{}
	var refs []cluster.Ref
	for manifest, recorded := range states {
		for key, entry := range cliEntries(manifest, recorded, a.world.catalog) {
			if a.objects[key] == nil && r.receipt.Objects[key] == nil && a.claims.holder(key) == nil {
				entries[key], entry.Leftover = entry, true
				refs = append(refs, cluster.Ref{Key: key, Version: entry.Version})
			}
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	// The CLI's state goes stale: an object may have moved to a manifest that the
	// CLI still applies, or have been destroyed and made again by another tool.
	others, err := state.OtherCLI(ctx, r.client, r.stack.StateNamespace, slices.Concat(a.layerNames()...))
	if ignoreForbidden(err) != nil {
		return nil, err
	}
	for manifest, recorded := range others {
		for key := range cliEntries(manifest, recorded, a.world.catalog) {
			delete(entries, key)
		}
	}
	metas, err := r.client.Survey(ctx, refs)
	for key, entry := range entries {
		meta := metas[key]
		if meta == nil || !writtenByUs(meta) {
			delete(entries, key)
			continue
		}
		// The CLI's own hash may cover a secret, so it is not carried on.
		entry.UID, entry.CLIHash = string(meta.UID), object.Object{"kind": key.Kind}.ContentHash()
		r.report.warn(topicLeft, "%s is in the Tazuna CLI's state and is no longer rendered; the next plan shows what happens to it", key)
	}
	return entries, err
}
