package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// telltales returns the objects whose presence shows that a release is
// installed. What an uninstall leaves behind is not among them.
func (one *rollout) telltales() []*desired {
	own := slices.DeleteFunc(slices.Clone(one.objects), func(d *desired) bool { return protected(d.Type) || d.body.Kept() })
	if others := slices.DeleteFunc(slices.Clone(own), func(d *desired) bool { return d.Type == object.Secret }); len(others) > 0 {
		return others
	}
	return own
}

// helmRecords selects the Secrets in which Helm keeps a release's history.
func (one *rollout) helmRecords() cluster.Query {
	id := one.release.ID
	return cluster.Query{Type: object.Secret, Namespace: cmp.Or(id.Namespace, "default"), Labels: "owner=helm,name=" + id.Name}
}

// readHelmRevisions returns, by vaultKey, the revisions at which Helm has the
// releases that are new to the stack. Rendered as installs, they could differ.
func (a *assessment) readHelmRevisions(ctx context.Context) (map[string]int, error) {
	var mu sync.Mutex
	revisions := map[string]int{}
	if a.session == nil {
		return revisions, nil
	}
	added := slices.DeleteFunc(slices.Clone(a.rollouts), func(one *rollout) bool { return one.prior != nil })
	err := cluster.Each(a.session.Parallelism(), added, func(one *rollout) error {
		revision, err := a.helmRevision(ctx, one)
		mu.Lock()
		defer mu.Unlock()
		revisions[vaultKey(one.next)] = revision
		if cluster.IsForbidden(err) {
			return nil
		}
		return err
	})
	return revisions, err
}

// helmRevision is 0 if Helm has no record of a release, or only one that has outlived its objects.
func (a *assessment) helmRevision(ctx context.Context, one *rollout) (revision int, err error) {
	records, err := a.session.ListMeta(ctx, one.helmRecords())
	for _, meta := range records.Items {
		if version, _ := strconv.Atoi(meta.Labels["version"]); meta.Labels["status"] == "deployed" {
			revision = max(revision, version)
		}
	}
	if revision == 0 {
		return 0, err
	}
	var refs []cluster.Ref
	for _, d := range one.telltales() {
		refs = append(refs, d.Ref)
	}
	metas, err := a.session.Survey(ctx, refs)
	for _, meta := range metas {
		if meta != nil && meta.DeletionTimestamp == nil {
			return revision, err
		}
	}
	return 0, err
}

// adoptReleases runs no hook for a new release whose objects are there already.
func (a *assessment) adoptReleases() {
	for _, one := range a.rollouts {
		if one.prior != nil || !slices.ContainsFunc(one.telltales(), func(d *desired) bool {
			c := a.changes[d.Key]
			return c.live != nil || !c.unconfirmed() && c.before != ""
		}) {
			continue
		}
		one.next.Todo = nil
		if !a.world.planning {
			continue
		}
		if len(one.hooks) > 0 {
			a.report.warn(topicChanges, "adopt release %q: its objects exist, so this apply runs none of its hooks; triggers runs its upgrade hooks later", one.next.ID)
		}
		if records := one.helmRecords(); a.helmRevisions[vaultKey(one.next)] > 0 {
			a.report.warn(topicChanges, "adopt release %q from Helm: `helm uninstall` would still delete its objects, so afterwards remove Helm's record "+
				"with `kubectl delete secret -n %s -l %s`", one.next.ID, records.Namespace, records.Labels)
		}
	}
}
