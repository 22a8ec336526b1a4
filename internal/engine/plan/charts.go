package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// releaseInfos describes the rendered releases, and the recorded ones of suspended manifests.
func (s *ChangeSet) releaseInfos() map[string]model.ReleaseInfo {
	releases := slices.DeleteFunc(slices.Clone(s.Basis.Records.Receipt.Releases), func(release *state.Release) bool {
		return !s.IsSuspended(release.Manifest)
	})
	for _, release := range s.Releases {
		releases = append(releases, &release.Next)
	}
	return model.ReleaseInfos(releases, s.Sources())
}
