package plan

import (
	"cmp"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// ProofOfInstall returns the objects whose presence shows that a release is installed.
// What an uninstall leaves behind proves nothing, and Secrets are used only if there is nothing else.
func (r *ReleaseChange) ProofOfInstall() []*desired.Object {
	own := slices.DeleteFunc(slices.Clone(r.Group.Objects), func(o *desired.Object) bool { return kinds.Of(o.Key.Type).Protected || o.Body.Kept() })
	if others := slices.DeleteFunc(slices.Clone(own), func(o *desired.Object) bool { return o.Key.Type == object.Secret }); len(others) > 0 {
		return others
	}
	return own
}

// HelmRecords returns the namespace and label selector of the Secrets in which Helm keeps the release's history.
func (r *ReleaseChange) HelmRecords() (namespace, selector string) {
	id := r.Group.Release.ID
	return cmp.Or(id.Namespace, "default"), "owner=helm,name=" + id.Name
}

// adoptReleases runs no hook for a new release whose objects are there already.
func (s *ChangeSet) adoptReleases() {
	isRunning := func(o *desired.Object) bool { return s.Changes[o.Key].isRunning() }
	for _, release := range s.Releases {
		if release.Prior != nil || !slices.ContainsFunc(release.ProofOfInstall(), isRunning) {
			continue
		}
		release.Next.Todo = nil
		if !s.Basis.Applying {
			s.warnOfAdoption(release)
		}
	}
}

func (s *ChangeSet) warnOfAdoption(release *ReleaseChange) {
	if len(release.Group.Hooks) > 0 {
		s.warn(report.Changes, "adopt release %q: its objects exist, so this apply runs none of its hooks; triggers runs its upgrade hooks later", release.Next.ID)
	}
	if namespace, selector := release.HelmRecords(); release.HelmRevision > 0 {
		s.warn(report.Changes, "adopt release %q from Helm: `helm uninstall` would still delete its objects, so afterwards remove Helm's record "+
			"with `kubectl delete secret -n %s -l %s`", release.Next.ID, namespace, selector)
	}
}
