package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Uninstall is a release with delete hooks, as a refresh saw it. Another stack's takeover can remove the
// release or its objects from the receipt between Terraform's two plans, which have to show the same hooks.
type Uninstall struct {
	Manifest string       `json:"manifest"`
	ID       string       `json:"id"`
	Hooks    []object.Key `json:"hooks"`
	// Objects leaves out the protected kinds, as LivesOn does.
	Objects []object.Key `json:"objects,omitempty"`
}

func (u Uninstall) record() *state.Release {
	return &state.Release{Manifest: u.Manifest, ID: u.ID, DeleteHooks: u.Hooks}
}

// UninstallsOf returns a receipt's releases that have delete hooks.
func UninstallsOf(receipt *state.Receipt) (uninstalls []Uninstall) {
	objects := map[string][]object.Key{}
	for key, entry := range receipt.Objects {
		if !kinds.Of(key.Type).Protected {
			objects[entry.ReleaseKey()] = append(objects[entry.ReleaseKey()], key)
		}
	}
	for _, release := range receipt.Releases {
		if RunsDeleteHooks(release, false) {
			keys := slices.SortedFunc(slices.Values(objects[release.Key()]), object.CompareKeys)
			uninstalls = append(uninstalls, Uninstall{Manifest: release.Manifest, ID: release.ID, Hooks: release.DeleteHooks, Objects: keys})
		}
	}
	return uninstalls
}

// recordedReleases returns the receipt's releases, and those with delete hooks that it has lost since the refresh.
func (s *ChangeSet) recordedReleases() []*state.Release {
	releases := slices.Clone(s.Basis.Records.Receipt.Releases)
	for _, seen := range s.Basis.Prior.Snapshot.Uninstalls {
		record := seen.record()
		if !slices.ContainsFunc(releases, func(r *state.Release) bool { return r.Key() == record.Key() }) {
			releases = append(releases, record)
		}
	}
	return releases
}

// releaseLivesOn reports whether any object that a release has, or had at the refresh, goes on running.
func (s *ChangeSet) releaseLivesOn(releaseKey string) bool {
	livedOn := func(seen Uninstall) bool {
		return seen.record().Key() == releaseKey && slices.ContainsFunc(seen.Objects, s.goesOnRunning)
	}
	return LivesOn(s.Basis.Records.Receipt, releaseKey, s.goesOnRunning) || slices.ContainsFunc(s.Basis.Prior.Snapshot.Uninstalls, livedOn)
}
