package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Revisions decides the revision at which each Helm release is rendered. A release is first rendered
// exactly as it was last applied. Only one that then differs is rendered again as an upgrade, so
// .Release.Revision and .Release.IsInstall cause no change by themselves. A new version of a chart that
// writes its version into its objects is sure to differ, so it is rendered as an upgrade from the start.
//
// The caller renders with History, calls Compare, and then renders again whatever Revise returns,
// until that is nothing. Maps are by state.Release.Key.
type Revisions struct {
	basis    *Basis
	rendered *desired.Set
	releases []*ReleaseChange
	// inPlace has the releases that are still rendered by the manifest that recorded them.
	inPlace map[string]bool
	// confused are the manifests that were rendered with the history of another manifest's release of the same name.
	confused []string
	// inHelm has Helm's own revision of the releases that are adopted from it.
	inHelm map[string]int
	// inherited has the generated values of the releases that are taken over from another stack.
	inherited map[string][]byte
	// revised has the releases that are not rendered as they last were.
	revised map[string]render.ReleaseState
	// showsVersion has the recorded releases whose objects name the version of their chart, or of its application.
	showsVersion map[string]bool
}

// NewRevisions starts with every release as it was last applied.
func NewRevisions(basis *Basis) *Revisions {
	return &Revisions{
		basis: basis, inHelm: map[string]int{}, revised: map[string]render.ReleaseState{}, showsVersion: releasesShowingVersion(basis.Records.Receipt),
	}
}

// History is a desired.History. It may be called concurrently, but not beside another method.
func (r *Revisions) History(manifest string, id render.ReleaseID) render.ReleaseState {
	release := state.Release{Manifest: manifest, ID: desired.ReleaseID(id)}
	if revised, ok := r.revised[release.Key()]; ok {
		return revised
	}
	prior := r.recordOf(manifest, release.ID)
	if prior == nil {
		generated := r.basis.leftInVault(release)
		return render.ReleaseState{Revision: 1, Generated: generated, Unverified: len(generated) > 0}
	}
	replay := render.ReleaseState{Revision: prior.Revision, Generated: r.basis.Records.Vault.Releases[prior.Key()].Generated, Replay: true}
	if r.showsVersion[prior.Key()] && !isInstalling(prior) {
		replay.ReplayOnlyAt = prior.Chart.Version
	}
	return replay
}

// isInstalling reports whether a release's install did not finish. It is resumed as an install.
func isInstalling(release *state.Release) bool {
	return model.HasToRun(release, render.PreInstall) || model.HasToRun(release, render.PostInstall)
}

// recordOf returns a release's record, or nil. It also finds a release whose manifest was renamed, or that moved to another.
func (r *Revisions) recordOf(manifest, id string) (moved *state.Release) {
	for _, release := range r.basis.Records.Receipt.Releases {
		switch {
		case release.ID != id:
		case release.Manifest == manifest:
			return release
		case moved == nil && !r.inPlace[release.Key()]:
			moved = release
		}
	}
	return moved
}

// Compare takes the result of each render.
func (r *Revisions) Compare(rendered *desired.Set) {
	var groups []*desired.Group
	for _, m := range rendered.Manifests {
		if m.Known() {
			groups = append(groups, slices.DeleteFunc(slices.Clone(m.Groups), func(g *desired.Group) bool { return g.Release == nil })...)
		}
	}
	if r.rendered == nil {
		r.locate(groups)
	}
	r.rendered, r.releases = rendered, nil
	for _, g := range groups {
		r.releases = append(r.releases, r.basis.compareRelease(g, r.recordOf(g.Manifest.Name, g.ReleaseID())))
	}
}

// locate notes which releases have stayed in their manifests. The first render could not know that, so it
// may have taken a new release for one that has moved.
func (r *Revisions) locate(groups []*desired.Group) {
	assumed, inPlace := make([]*state.Release, len(groups)), map[string]bool{}
	for i, g := range groups {
		release := state.Release{Manifest: g.Manifest.Name, ID: g.ReleaseID()}
		assumed[i], inPlace[release.Key()] = r.recordOf(release.Manifest, release.ID), true
	}
	r.inPlace = inPlace
	for i, g := range groups {
		if assumed[i] != r.recordOf(g.Manifest.Name, g.ReleaseID()) {
			r.confused = append(r.confused, g.Manifest.Name)
		}
	}
}

// New returns the releases that the stack has no record of. Helm may have one.
func (r *Revisions) New() []*ReleaseChange {
	return slices.DeleteFunc(slices.Clone(r.releases), func(release *ReleaseChange) bool { return release.Prior != nil })
}

// AdoptFromHelm says at which revisions Helm has new releases. Rendered as installs, they could differ from what runs.
func (r *Revisions) AdoptFromHelm(revisions map[string]int) { r.inHelm = revisions }

// Revise returns the manifests that have to be rendered again. No release is revised twice, so it ends by returning none.
func (r *Revisions) Revise() (manifests []string) {
	manifests, r.confused = r.confused, nil
	for _, release := range r.releases {
		key := release.Next.Key()
		if _, done := r.revised[key]; done {
			continue
		}
		history, needed := r.nextRevision(release)
		skippedReplay := release.Prior != nil && release.Group.Release.Revision > release.Prior.Revision
		isSureToDiffer := skippedReplay && needed && r.basis.showsNewVersion(release)
		switch {
		case skippedReplay && !isSureToDiffer:
			// What looked like the version is fixed text, or a pinned image, so the replay has to decide after all.
			r.showsVersion[release.Prior.Key()], manifests = false, append(manifests, release.Next.Manifest)
		case skippedReplay && !history.Regenerate:
			r.revised[key] = history
		case needed:
			r.revised[key], manifests = history, append(manifests, release.Next.Manifest)
		}
	}
	return manifests
}

func (r *Revisions) nextRevision(release *ReleaseChange) (history render.ReleaseState, needed bool) {
	prior := release.Prior
	if prior == nil {
		history = r.History(release.Next.Manifest, release.Group.Release.ID)
		history.Revision = max(r.inHelm[release.Next.Key()], 1)
		inherited, isInherited := r.inherited[release.Next.Key()]
		if isInherited {
			history.Generated, history.Unverified = inherited, true
		}
		return history, history.Revision > 1 || isInherited
	}
	history = r.History(release.Next.Manifest, release.Group.Release.ID)
	history.Regenerate = release.regenerates()
	if !isInstalling(prior) {
		history = history.Next()
	}
	return history, r.basis.hasChanged(release)
}

// hasChanged reports whether a recorded release needs an upgrade.
func (b *Basis) hasChanged(r *ReleaseChange) bool {
	edited := r.Next.Digest != r.Prior.Digest || b.objectSecretsChanged(r) || b.hookSecretsChanged(r)
	requested := r.regenerates() || b.triggered(r.Next.Manifest)
	halfDeleted := model.HasToRun(r.Prior, render.PostDelete)
	return edited || requested || halfDeleted
}

// Finish returns the releases with their revisions and hook phases, and refuses an entry in regenerate that names none of them.
func (r *Revisions) Finish() ([]*ReleaseChange, error) {
	var names []string
	for _, release := range r.releases {
		key := release.Next.Key()
		names, release.HelmRevision = append(names, release.Name()), r.inHelm[key]
		if history, ok := r.revised[key]; ok {
			release.Next.Revision, release.Next.Todo = history.Revision, r.basis.phasesLeft(release, history.Revision)
		}
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(r.basis.Stack.Regenerate)) {
		if manifest, _, _ := strings.Cut(key, "/"); r.knowsReleasesOf(manifest) && !slices.Contains(names, key) {
			errs = append(errs, fmt.Errorf("regenerate: %q is not the manifest/release of any release%s", key, desired.Suggest(key, names)))
		}
	}
	return r.releases, errors.Join(errs...)
}

// knowsReleasesOf is false for a manifest that exists, and is unknown or not selected.
func (r *Revisions) knowsReleasesOf(manifest string) bool {
	m := r.rendered.Manifest(manifest)
	return m != nil && m.Known() || r.rendered.Input.Manifest(manifest) == nil
}

// phasesLeft returns the hook phases of a revised release. One that is adopted from Helm has none, and
// an install that is past its pre-install hooks goes back to them only if one of them has changed.
func (b *Basis) phasesLeft(r *ReleaseChange, revision int) []string {
	if r.Prior == nil {
		return nil
	}
	pastPreInstall := slices.Equal(r.Prior.Todo, []string{string(render.PostInstall)})
	if pastPreInstall && !b.preInstallHookChanged(r) {
		return r.Next.Todo
	}
	return phasesOf(revision)
}

func (b *Basis) preInstallHookChanged(r *ReleaseChange) bool {
	ran := slices.Collect(maps.Values(r.Prior.Hooks))
	return slices.ContainsFunc(r.Group.Hooks, func(hook *desired.Object) bool {
		edited := !slices.Contains(ran, showHook(hook, r.Prior.HookSecrets)) || len(hook.Masked) > 0 && b.hookSecretsChanged(r)
		return edited && slices.Contains(hook.Hook.Phases, render.PreInstall)
	})
}
