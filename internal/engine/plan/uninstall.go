package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// recordedReleases returns the receipt's releases, and those with delete hooks that it has lost since the refresh.
func (s *ChangeSet) recordedReleases() []*state.Release {
	releases := slices.Clone(s.Basis.Records.Receipt.Releases)
	for _, seen := range s.Basis.Prior.Snapshot.Uninstalls {
		record := seen.Record()
		if !slices.ContainsFunc(releases, func(r *state.Release) bool { return r.Key() == record.Key() }) {
			releases = append(releases, record)
		}
	}
	return releases
}

// releaseLivesOn reports whether any object that a release has, or had at the refresh, goes on running.
func (s *ChangeSet) releaseLivesOn(releaseKey string) bool {
	livedOn := func(seen model.Uninstall) bool {
		return seen.Record().Key() == releaseKey && slices.ContainsFunc(seen.Objects, s.goesOnRunning)
	}
	return LivesOn(s.Basis.Records.Receipt, releaseKey, s.goesOnRunning) || slices.ContainsFunc(s.Basis.Prior.Snapshot.Uninstalls, livedOn)
}
