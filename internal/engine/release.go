package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// rollout is a Helm release, compared with what was applied.
type rollout struct {
	*group
	// prior is its record, or nil, and next what the apply will record.
	prior   *state.Release
	next    *state.Release
	secrets state.ReleaseSecrets
}

func releaseID(id render.ReleaseID) string { return id.Namespace + "/" + id.Name }

func (g *group) releaseID() string {
	if g.release == nil {
		return ""
	}
	return releaseID(g.release.ID)
}

func vaultKey(release *state.Release) string { return release.Manifest + "/" + release.ID }

// priorOf returns a release's record, or nil. It also finds a release whose
// manifest was renamed, or that moved to another.
func (a *assessment) priorOf(manifest, id string) (found *state.Release) {
	for _, release := range a.receipt.Releases {
		if release.ID == id && (release.Manifest == manifest || found == nil && !a.inPlace[vaultKey(release)]) {
			found = release
		}
	}
	return found
}

// stamp is the record of a trigger. Removing one changes nothing.
func stamp(value, recorded string) string {
	if value == "" {
		return recorded
	}
	return object.Digest(value)
}

func (a *assessment) triggered(manifest string) bool {
	recorded := a.receipt.Manifests[manifest]
	return recorded != nil && stamp(a.stack.Triggers[manifest], recorded.Trigger) != recorded.Trigger
}

func installing(release *state.Release) bool {
	return slices.Contains(release.Todo, string(render.PreInstall)) || slices.Contains(release.Todo, string(render.PostInstall))
}

func phasesOf(revision int) []string {
	if revision <= 1 {
		return []string{string(render.PreInstall), string(render.PostInstall)}
	}
	return []string{string(render.PreUpgrade), string(render.PostUpgrade)}
}

// renderReleases first repeats each release's last render. Only one that then
// differs is rendered as an upgrade, so .Release.Revision alone changes nothing.
func (a *assessment) renderReleases(ctx context.Context) error {
	// revised has the releases that are not rendered as they last were, by vaultKey.
	revised := map[string]render.ReleaseState{}
	a.history = func(manifest string, id render.ReleaseID) render.ReleaseState {
		if history, ok := revised[manifest+"/"+releaseID(id)]; ok {
			return history
		}
		prior := a.priorOf(manifest, releaseID(id))
		if prior == nil {
			return render.ReleaseState{Revision: 1}
		}
		return render.ReleaseState{Revision: prior.Revision, Generated: a.vault.Releases[vaultKey(prior)].Generated, Replay: true}
	}
	if err := a.run(ctx, a.manifests); err != nil {
		return err
	}
	again := a.separateNamesakes()
	a.rollouts = a.compareReleases()
	var err error
	if a.helmRevisions, err = a.readHelmRevisions(ctx); err != nil {
		return err
	}
	// Each turn revises a release, and none is revised twice.
	for {
		for _, one := range a.rollouts {
			key := vaultKey(one.next)
			if _, done := revised[key]; done {
				continue
			}
			if history, ok := a.revise(one); ok {
				revised[key], again = history, append(again, one.manifest)
			}
		}
		if len(again) == 0 {
			break
		}
		if err := a.run(ctx, a.withReaders(again)); err != nil {
			return err
		}
		again, a.rollouts = nil, a.compareReleases()
	}
	for _, one := range a.rollouts {
		if history, ok := revised[vaultKey(one.next)]; ok {
			one.next.Revision, one.next.Todo = history.Revision, a.phasesLeft(one, history.Revision)
		}
	}
	return a.checkRegenerate()
}

// separateNamesakes notes the releases that are still in their manifests. It
// returns the other manifests that were rendered with the history of one.
func (a *assessment) separateNamesakes() (again []*manifest) {
	rollouts := a.compareReleases()
	a.inPlace = map[string]bool{}
	for _, one := range rollouts {
		a.inPlace[vaultKey(one.next)] = true
	}
	for _, one := range rollouts {
		if one.prior != a.priorOf(one.manifest.Name, one.next.ID) {
			again = append(again, one.manifest)
		}
	}
	return again
}

// revise returns the history that a release has to be rendered with again, if any.
func (a *assessment) revise(one *rollout) (history render.ReleaseState, ok bool) {
	if one.prior == nil {
		revision := a.helmRevisions[vaultKey(one.next)]
		return render.ReleaseState{Revision: revision}, revision > 1
	}
	history = a.history(one.manifest.Name, one.release.ID)
	history.Regenerate = one.next.Regenerate != one.prior.Regenerate
	if !installing(one.prior) {
		history.Revision, history.Replay = history.Revision+1, false
	}
	return history, a.differs(one)
}

// phasesLeft returns the phases of a revised release. An install that is past its
// pre-install hooks does not go back to them unless one has changed.
func (a *assessment) phasesLeft(one *rollout, revision int) []string {
	if one.prior == nil {
		return nil
	}
	if !slices.Equal(one.prior.Todo, []string{string(render.PostInstall)}) {
		return phasesOf(revision)
	}
	sameSecrets := a.planned.SecretsHidden || one.secrets.HookPrint == a.vault.Releases[vaultKey(one.prior)].HookPrint
	ran := slices.Collect(maps.Values(one.prior.Hooks))
	for _, d := range one.hooks {
		same := slices.Contains(ran, showHook(d, one.prior.HookSecrets)) && (sameSecrets || len(d.masked) == 0)
		if !same && slices.Contains(d.hook.Phases, render.PreInstall) {
			return phasesOf(revision)
		}
	}
	return one.next.Todo
}

// differs reports whether a recorded release has a real change.
func (a *assessment) differs(one *rollout) bool {
	recorded := a.vault.Releases[vaultKey(one.prior)]
	secretMoved := !a.planned.SecretsHidden && (one.secrets.Print != recorded.Print || one.secrets.HookPrint != recorded.HookPrint)
	return secretMoved || one.next.Digest != one.prior.Digest || one.next.Regenerate != one.prior.Regenerate ||
		a.triggered(one.manifest.Name) || slices.Contains(one.prior.Todo, string(render.PostDelete))
}

func (a *assessment) compareReleases() (rollouts []*rollout) {
	for _, m := range a.known() {
		for _, g := range m.groups {
			if g.release != nil {
				rollouts = append(rollouts, a.compareRelease(g))
			}
		}
	}
	return rollouts
}

func (a *assessment) compareRelease(g *group) *rollout {
	one := &rollout{group: g, prior: a.priorOf(g.manifest.Name, g.releaseID())}
	next := state.Release{Revision: 1, Todo: phasesOf(1), HookSecrets: 1}
	if one.prior != nil {
		next = *one.prior
		next.Todo, next.HookObjects = slices.Clone(next.Todo), slices.Clone(next.HookObjects)
	}
	next.Manifest, next.ID, next.Group, next.DeleteHooks = g.manifest.Name, g.releaseID(), g.index, nil
	next.Regenerate = stamp(a.stack.Regenerate[g.manifest.Name+"/"+g.release.ID.Name], next.Regenerate)
	objects := slices.DeleteFunc(slices.Clone(g.objects), func(d *desired) bool { return d.implied })
	one.secrets = state.ReleaseSecrets{Generated: g.release.Generated, Print: a.print(objects), HookPrint: a.print(g.hooks)}
	if one.prior != nil && !a.fresh && !a.planned.SecretsHidden && one.secrets.HookPrint != a.vault.Releases[vaultKey(one.prior)].HookPrint {
		next.HookSecrets++
	}
	var contents []string
	for _, d := range objects {
		contents = append(contents, d.plain)
	}
	next.Hooks = map[string]string{}
	for _, d := range g.hooks {
		addHooks(next.Hooks, map[string]string{d.Key.String(): showHook(d, next.HookSecrets)}, false)
		contents = append(contents, d.plain)
		if recorded := recordHook(d); slices.Contains(d.hook.Phases, render.PreDelete) || slices.Contains(d.hook.Phases, render.PostDelete) {
			one.secrets.DeleteHooks, next.DeleteHooks = append(one.secrets.DeleteHooks, recorded), append(next.DeleteHooks, d.Key)
		}
	}
	slices.Sort(contents)
	next.Digest, one.next = object.Digest(contents), &next
	return one
}

// print is one fingerprint of all the masked values of some objects, or "" if they have none.
func (a *assessment) print(objects []*desired) string {
	values := map[string]any{}
	for _, d := range objects {
		for _, p := range d.masked {
			values[d.Key.String()+string(p)] = valueAt(d.body, p)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return a.vault.Print(values)
}

// showHook returns a hook's JSON with its masks at a version.
func showHook(d *desired, version int) string {
	shown := d.template()
	for _, p := range d.masked {
		shown.Set(p, object.Sensitive(version))
	}
	return shown.JSON()
}

func recordHook(d *desired) state.Hook {
	hook := state.Hook{
		Object: d.body.JSON(), Masked: d.masked,
		DeleteBefore: d.hook.DeleteBefore, DeleteOnSuccess: d.hook.DeleteOnSuccess, DeleteOnFailure: d.hook.DeleteOnFailure,
	}
	for _, phase := range d.hook.Phases {
		hook.Phases = append(hook.Phases, string(phase))
	}
	return hook
}

// addHooks numbers a key that is taken: one name can serve several phases.
func addHooks(into, hooks map[string]string, summary bool) {
	for _, key := range slices.Sorted(maps.Keys(hooks)) {
		free := key
		for n := 2; into[free] != ""; n++ {
			free = fmt.Sprintf("%s #%d", key, n)
		}
		into[free] = line(hooks[key], summary)
	}
}

// due returns the hooks that the apply will run.
func (one *rollout) due() []*desired {
	return slices.DeleteFunc(slices.Clone(one.hooks), func(d *desired) bool {
		return !slices.ContainsFunc(d.hook.Phases, func(phase render.Phase) bool { return slices.Contains(one.next.Todo, string(phase)) })
	})
}

func (a *assessment) checkRegenerate() (err error) {
	var releases []string
	for _, one := range a.rollouts {
		releases = append(releases, one.manifest.Name+"/"+one.release.ID.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(a.stack.Regenerate)) {
		name, _, _ := strings.Cut(key, "/")
		judged := slices.ContainsFunc(a.known(), func(m *manifest) bool { return m.Name == name })
		if (judged || a.manifest(name) == nil) && !slices.Contains(releases, key) {
			err = errors.Join(err, fmt.Errorf("regenerate: %q is not the manifest/release of any release%s", key, suggest(key, releases)))
		}
	}
	return err
}
