package plan

import (
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// versionTexts returns what a chart's labels and image tags usually hold. A version with no dot is left out,
// because it turns up in any object by chance, and could be a revision.
func versionTexts(chart state.Chart) []string {
	return slices.DeleteFunc([]string{chart.Version, chart.AppVersion}, func(version string) bool { return !strings.Contains(version, ".") })
}

// releasesShowingVersion returns the recorded releases that have one of their versionTexts in an object.
func releasesShowingVersion(receipt *state.Receipt) map[string]bool {
	versions, found := map[string][]string{}, map[string]bool{}
	for _, release := range receipt.Releases {
		versions[release.Key()] = versionTexts(release.Chart)
	}
	for _, entry := range receipt.Objects {
		if key := entry.ReleaseKey(); !found[key] {
			found[key] = slices.ContainsFunc(versions[key], func(version string) bool { return strings.Contains(entry.Shown, version) })
		}
	}
	return found
}

// showsNewVersion reports whether one of a release's versionTexts has come into an object that lacked it.
func (b *Basis) showsNewVersion(release *ReleaseChange) bool {
	versions := versionTexts(release.Next.Chart)
	return slices.ContainsFunc(release.Group.Objects, func(o *desired.Object) bool {
		entry := b.Records.Receipt.Objects[o.Key]
		return entry != nil && slices.ContainsFunc(versions, func(version string) bool {
			return strings.Contains(o.Shown, version) && !strings.Contains(entry.Shown, version)
		})
	})
}
