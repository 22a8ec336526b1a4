package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// ReleaseChange is a rendered Helm release, compared with what was applied.
type ReleaseChange struct {
	Group *desired.Group
	// Prior is a copy of its record, or nil for a release that is new to the stack.
	Prior *state.Release
	// Next and Secrets are what the apply will record, in the receipt and in the vault.
	Next    state.Release
	Secrets state.ReleaseSecrets
	// HelmRevision is the revision at which Helm itself has a new release, or 0.
	HelmRevision int
}

// Name is manifest/release, as the stack's arguments name a release.
func (r *ReleaseChange) Name() string { return r.Group.Manifest.Name + "/" + r.Group.Release.ID.Name }

// DueHooks returns the hooks that the apply will run.
func (r *ReleaseChange) DueHooks() []*desired.Object {
	isDue := func(phase render.Phase) bool { return model.HasToRun(&r.Next, phase) }
	return slices.DeleteFunc(slices.Clone(r.Group.Hooks), func(hook *desired.Object) bool { return !slices.ContainsFunc(hook.Hook.Phases, isDue) })
}

// phasesOf returns the hook phases of an install, which is revision 1, or of an upgrade.
func phasesOf(revision int) []string {
	if revision <= 1 {
		return []string{string(render.PreInstall), string(render.PostInstall)}
	}
	return []string{string(render.PreUpgrade), string(render.PostUpgrade)}
}

// compareRelease describes a rendered release as it would be recorded at its prior revision. prior may be nil.
func (b *Basis) compareRelease(g *desired.Group, prior *state.Release) *ReleaseChange {
	r := &ReleaseChange{Group: g, Next: state.Release{Revision: 1, Todo: phasesOf(1), HookSecrets: 1}}
	if prior != nil {
		r.Prior, r.Next = new(prior.Clone()), prior.Clone()
	}
	next := &r.Next
	next.Manifest, next.ID, next.Group = g.Manifest.Name, g.ReleaseID(), g.Index
	next.Chart = state.Chart(g.Release.Chart)
	next.Regenerate = triggerDigest(b.Stack.Regenerate[r.Name()], next.Regenerate)

	objects := slices.DeleteFunc(slices.Clone(g.Objects), func(o *desired.Object) bool { return o.Implied })
	r.Secrets = state.ReleaseSecrets{Generated: g.Release.Generated, Fingerprint: b.fingerprint(objects), HookFingerprint: b.fingerprint(g.Hooks)}
	if prior != nil && !b.IsFirstApply() && b.hookSecretsChanged(r) {
		next.HookSecrets++
	}
	next.Hooks, next.DeleteHooks = map[string]string{}, nil
	for _, hook := range g.Hooks {
		model.AddHooks(next.Hooks, map[string]string{hook.Key.String(): showHook(hook, next.HookSecrets)}, false)
		if slices.Contains(hook.Hook.Phases, render.PreDelete) || slices.Contains(hook.Hook.Phases, render.PostDelete) {
			r.Secrets.DeleteHooks = append(r.Secrets.DeleteHooks, RecordHook(hook))
			next.DeleteHooks = append(next.DeleteHooks, hook.Key)
		}
	}
	var contents []string
	for _, o := range slices.Concat(objects, g.Hooks) {
		contents = append(contents, o.Shown)
	}
	slices.Sort(contents)
	next.Digest = object.Digest(contents)
	return r
}

// fingerprint is one keyed digest of all the masked values of some objects, or "" if they have none.
func (b *Basis) fingerprint(objects []*desired.Object) string {
	values := map[string]any{}
	for _, o := range objects {
		for _, p := range o.Masked {
			values[o.Key.String()+string(p)] = o.Body.Value(p)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return b.Records.Vault.Fingerprint(values)
}

// hookSecretsChanged and objectSecretsChanged are false for a user who may not read Secrets, and so cannot tell.
func (b *Basis) hookSecretsChanged(r *ReleaseChange) bool {
	return !b.Planned.SecretsHidden && r.Secrets.HookFingerprint != b.Records.Vault.Releases[r.Prior.Key()].HookFingerprint
}

func (b *Basis) objectSecretsChanged(r *ReleaseChange) bool {
	return !b.Planned.SecretsHidden && r.Secrets.Fingerprint != b.Records.Vault.Releases[r.Prior.Key()].Fingerprint
}

// showHook returns a hook's JSON with its masks at a version.
func showHook(hook *desired.Object, version int) string {
	shown := hook.Redacted()
	for _, p := range hook.Masked {
		shown.Set(p, object.Sensitive(version))
	}
	return shown.JSON()
}

// RecordHook returns a hook in the form that can run with no source file. It holds the hook's secrets.
func RecordHook(o *desired.Object) state.Hook {
	hook := state.Hook{
		Object: o.Body.JSON(), Masked: o.Masked,
		DeleteBefore: o.Hook.DeleteBefore, DeleteOnSuccess: o.Hook.DeleteOnSuccess, DeleteOnFailure: o.Hook.DeleteOnFailure,
	}
	for _, phase := range o.Hook.Phases {
		hook.Phases = append(hook.Phases, string(phase))
	}
	return hook
}

// RetiredRelease is a recorded release that is no longer rendered.
type RetiredRelease struct {
	Record state.Release
	// Uninstall is false if its objects are released, or live on in another manifest. Its delete hooks then do not run.
	Uninstall bool
}

func (s *ChangeSet) retireReleases() {
	if s.Basis.Prior == nil {
		return
	}
	continued := map[string]bool{}
	for _, release := range s.Releases {
		if release.Prior != nil {
			continued[release.Prior.Key()] = true
		}
	}
	for _, record := range s.recordedReleases() {
		if !continued[record.Key()] && !s.Undecided.Has(record.Manifest) && !s.IsSuspended(record.Manifest) {
			s.Retired = append(s.Retired, RetiredRelease{Record: record.Clone(), Uninstall: s.uninstalls(record)})
		}
	}
}

func (s *ChangeSet) uninstalls(release *state.Release) bool {
	guards := s.guards()
	return !s.releaseLivesOn(release.Key()) && guards.notSelected(release.Manifest) == "" && guards.pruneOff() == ""
}

// LivesOn reports whether any object of a release is wanted elsewhere. Protected kinds
// do not count, because they outlast an uninstall in any case.
func LivesOn(receipt *state.Receipt, releaseKey string, wanted func(object.Key) bool) bool {
	for key, entry := range receipt.Objects {
		if entry.ReleaseKey() == releaseKey && !kinds.Of(key.Type).Protected && wanted(key) {
			return true
		}
	}
	return false
}
