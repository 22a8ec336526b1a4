package inventory

import (
	"context"
	"strconv"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// HelmRevisions returns the revision at which Helm has each of some releases, by state.Release.Key.
func (inv *Inventory) HelmRevisions(ctx context.Context, releases []*plan.ReleaseChange) (map[string]int, error) {
	var mu sync.Mutex
	revisions := map[string]int{}
	err := cluster.Each(inv.client.Parallelism(), releases, func(release *plan.ReleaseChange) error {
		revision, err := readHelmRevision(ctx, inv.client, release)
		mu.Lock()
		defer mu.Unlock()
		revisions[release.Next.Key()] = revision
		return cluster.IgnoreForbidden(err)
	})
	return revisions, err
}

// readHelmRevision is 0 if Helm has no record of a release, or only one that has outlived its objects.
func readHelmRevision(ctx context.Context, client *cluster.Client, release *plan.ReleaseChange) (revision int, err error) {
	namespace, selector := release.HelmRecords()
	records, err := client.ListMeta(ctx, cluster.Query{Type: object.Secret, Namespace: namespace, Labels: selector})
	for _, meta := range records.Items {
		if version, _ := strconv.Atoi(meta.Labels["version"]); meta.Labels["status"] == "deployed" {
			revision = max(revision, version)
		}
	}
	if revision == 0 {
		return 0, err
	}
	var refs []object.Ref
	for _, o := range release.ProofOfInstall() {
		refs = append(refs, o.Ref())
	}
	metas, err := client.Survey(ctx, refs)
	for _, meta := range metas {
		if meta.DeletionTimestamp == nil {
			return revision, err
		}
	}
	return 0, err
}
