package inventory

import (
	"context"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/order"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Baseline is a copy of the records that an apply's intent overwrites. It is never stored.
type Baseline struct {
	history      map[string]order.History
	triggers     map[string]string
	sources      map[string]string
	releases     []state.Release
	secrets      map[string]state.ReleaseSecrets
	fingerprints map[object.Key]state.Fingerprints
}

// Baseline has to be taken before the first RecordIntent.
func (inv *Inventory) Baseline() *Baseline {
	b := &Baseline{
		history: map[string]order.History{}, triggers: map[string]string{}, sources: maps.Clone(inv.receipt.Sources),
		secrets: maps.Clone(inv.vault.Releases), fingerprints: maps.Clone(inv.vault.Objects),
	}
	for name, m := range inv.receipt.Manifests {
		// The Tazuna CLI's state is first written once a manifest has settled, and stays through later failures.
		applied := m.Settled != "" || m.CLIState != ""
		b.history[name] = order.History{Applied: applied, Unfinished: m.Settled == "" && !m.Skipped}
		b.triggers[name] = m.Trigger
	}
	for _, release := range inv.receipt.Releases {
		b.releases = append(b.releases, release.Clone())
	}
	return b
}

// History says what earlier applies did with each manifest.
func (b *Baseline) History() map[string]order.History { return b.history }

// upgraded returns the record that an upgrade replaces, or nil if the release is being installed.
func (b *Baseline) upgraded(release *plan.ReleaseChange) *state.Release {
	if release.Prior == nil || !model.HasToRun(&release.Next, render.PostUpgrade) {
		return nil
	}
	if i := slices.IndexFunc(b.releases, func(old state.Release) bool { return old.Key() == release.Prior.Key() }); i >= 0 {
		return &b.releases[i]
	}
	return nil
}

// RollbackHooks returns those of the version that a release goes back to, or of the new one if the old one's were not recorded.
func (b *Baseline) RollbackHooks(release *plan.ReleaseChange) []state.Hook {
	if old := b.upgraded(release); old != nil && old.RollbackRecorded {
		return b.secrets[old.Key()].RollbackHooks
	}
	return recordHooks(release.Group.RollbackHooks)
}

func recordHooks(rendered []*desired.Object) (hooks []state.Hook) {
	for _, hook := range rendered {
		hooks = append(hooks, plan.RecordHook(hook))
	}
	return hooks
}

// RecordSkipped records that the apply ended before a manifest's turn.
func (inv *Inventory) RecordSkipped(manifest string) {
	inv.locked(func() { inv.receipt.Manifests[manifest].Skipped = true })
}

// BeginRollback saves that these releases and objects are about to go back. If the run is then killed, the
// next apply writes each object and runs each release's hooks from the start, whichever version it is given.
func (inv *Inventory) BeginRollback(ctx context.Context, b *Baseline, releases []*plan.ReleaseChange, changes []*plan.Change) error {
	for _, release := range releases {
		old, hooks := b.upgraded(release), b.RollbackHooks(release)
		inv.editRelease(release.Next.Key(), func(record *state.Release) {
			if old == nil {
				record.Todo = []string{string(render.PreInstall), string(render.PostInstall)}
				return
			}
			record.Todo = []string{string(render.PreUpgrade), string(render.PostUpgrade)}
			for _, hook := range hooks {
				if body, err := object.Parse(hook.Object); err == nil && !slices.Contains(record.HookObjects, body.Key()) {
					record.HookObjects = append(record.HookObjects, body.Key())
				}
			}
		})
	}
	inv.locked(func() {
		for _, c := range changes {
			// The other kinds stay as they are, and a Job that is pending would run again.
			if !kinds.Of(c.Key.Type).Protected && !kinds.RunsOnce(c.Key.Type) {
				inv.receipt.Objects[c.Key].Pending = true
			}
		}
	})
	return inv.Save(ctx)
}

// RecordRestored records that an object is again as it was before the apply. An object that the apply
// was adopting has no earlier record, and stays pending.
func (inv *Inventory) RecordRestored(b *Baseline, c *plan.Change, before, live object.Object) {
	inv.locked(func() {
		entry := inv.receipt.Objects[c.Key]
		if c.IsNew() {
			return
		}
		old := *c.Entry
		old.Manifest, old.Release, old.Group, old.Leftover = entry.Manifest, entry.Release, entry.Group, false
		if old.UID == before.UID() {
			old.UID = live.UID()
		}
		// Any drift is back too, so a refresh has to fetch the object.
		old.ResourceVersion, old.Generation = "", 0
		*entry = old
		delete(inv.vault.Objects, c.Key)
		if fingerprints, masked := b.fingerprints[c.Key]; masked {
			inv.vault.Objects[c.Key] = fingerprints
		}
	})
}

// FinishRollback gives some groups of a manifest, and the upgraded releases among them,
// their old records, so that the next plan shows the change again.
func (inv *Inventory) FinishRollback(b *Baseline, groups []*desired.Group, releases []*plan.ReleaseChange) {
	m := groups[0].Manifest
	for _, release := range releases {
		old := b.upgraded(release)
		if old == nil {
			continue
		}
		inv.editRelease(release.Next.Key(), func(record *state.Release) {
			restored := old.Clone()
			restored.Manifest, restored.Group, restored.HookObjects = record.Manifest, record.Group, record.HookObjects
			*record = restored
			// A claim that stays may already depend on a password that the upgrade generated.
			secrets := b.secrets[old.Key()]
			secrets.Generated = generated.Extend(secrets.Generated, release.Secrets.Generated)
			inv.vault.Releases[record.Key()] = secrets
			if source, recorded := b.sources[release.Name()]; recorded {
				inv.receipt.Sources[release.Name()] = source
			}
		})
	}
	inv.locked(func() {
		inv.receipt.Manifests[m.Name].Trigger = b.triggers[m.Name]
		if source, recorded := b.sources[m.Name]; recorded && len(groups) == len(m.Groups) {
			inv.receipt.Sources[m.Name] = source
		}
	})
}
