package model

import (
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// ReleaseInfo says which chart a release runs.
type ReleaseInfo struct {
	Namespace string
	Chart     state.Chart
	// AppVersionLost marks a release that was recorded without its chart's appVersion.
	AppVersionLost bool
}

// ReleaseInfos describes releases by manifest/release or, where two of a manifest share a name, by
// manifest/release@namespace, as in sources. A record with no chart is filled in from sources.
func ReleaseInfos(releases []*state.Release, sources map[string]string) map[string]ReleaseInfo {
	namesakes := map[string]int{}
	for _, release := range releases {
		_, name, _ := strings.Cut(release.ID, "/")
		namesakes[release.Manifest+"/"+name]++
	}
	infos := map[string]ReleaseInfo{}
	for _, release := range releases {
		namespace, name, _ := strings.Cut(release.ID, "/")
		key := release.Manifest + "/" + name
		if namesakes[key] > 1 {
			key += "@" + namespace
		}
		info := ReleaseInfo{Namespace: namespace, Chart: release.Chart}
		if source := strings.Fields(sources[key]); release.Chart == (state.Chart{}) && len(source) == 3 {
			info.Chart, info.AppVersionLost = state.Chart{Name: source[0], Version: source[1], Digest: source[2]}, true
		}
		infos[key] = info
	}
	return infos
}
