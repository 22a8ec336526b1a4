package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// fetch answers a draft's needs.
func (p *planner) fetch(ctx context.Context, needs plan.Needs) (facts plan.Facts, err error) {
	facts.Deselected = p.renderDeselected(ctx, needs.Deselected)
	if p.session == nil {
		return facts, nil
	}
	err = cluster.All(
		func() (err error) { facts.Metas, facts.Live, err = fetchLive(ctx, p.client(), needs); return err },
		func() (err error) {
			if needs.OtherStacks {
				facts.Others, err = p.inventory.OtherStacks(ctx, p.stack.Place.Address())
			}
			return err
		},
	)
	return facts, err
}

func fetchLive(ctx context.Context, client *cluster.Client, needs plan.Needs) (map[object.Key]*object.Meta, map[object.Key]object.Object, error) {
	metas, err := client.Survey(ctx, needs.IfPresent)
	if err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(metas, func(_ object.Key, meta *object.Meta) bool { return meta.DeletionTimestamp != nil })
	present := slices.DeleteFunc(slices.Clone(needs.IfPresent), func(ref object.Ref) bool { return metas[ref.Key] == nil })
	live, err := client.GetAll(ctx, slices.Concat(needs.Objects, present))
	return metas, live, err
}

// readHelmRevisions returns the revision at which Helm has each of some releases, by state.Release.Key.
func readHelmRevisions(ctx context.Context, client *cluster.Client, releases []*plan.ReleaseChange) (map[string]int, error) {
	var mu sync.Mutex
	revisions := map[string]int{}
	err := cluster.Each(client.Parallelism(), releases, func(release *plan.ReleaseChange) error {
		revision, err := readHelmRevision(ctx, client, release)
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

// chartReader is the desired.Reader of one render.
type chartReader struct {
	client       *cluster.Client
	capabilities memo.Map[struct{}, *desired.Capabilities]
}

func (r *chartReader) Capabilities(ctx context.Context) (*desired.Capabilities, error) {
	return r.capabilities.Get(ctx, struct{}{}, func() (*desired.Capabilities, error) { return inventory.ReadCapabilities(ctx, r.client) })
}

func (r *chartReader) Get(ctx context.Context, ref object.Ref) (object.Object, error) {
	return r.client.Get(ctx, ref)
}

func (r *chartReader) List(ctx context.Context, ref object.Ref) (objects []object.Object, _ error) {
	page, err := r.client.List(ctx, cluster.Query{Type: ref.Type, Version: ref.Version, Namespace: ref.Namespace})
	for _, key := range object.SortedKeys(page.Items) {
		objects = append(objects, page.Items[key])
	}
	return objects, err
}
