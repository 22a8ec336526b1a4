package engine

import (
	"context"
	"maps"
	"slices"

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
