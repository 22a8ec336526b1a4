package chart

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// maxReuseTrials bounds the renders that look for the new place of a recorded value.
const maxReuseTrials = 16

// recoverValues replaces each value that the record did not have with the one
// that the cluster holds in its place, and reports whether it replaced any.
func (r *release) recoverValues(ctx context.Context, actual *pass, entries []*entry) (changed bool, err error) {
	if r.Cluster == nil {
		return false, nil
	}
	made := generated.Store{}
	for _, id := range actual.generator.Used {
		_, recorded := r.recorded[id]
		if _, tried := r.recovered[id]; !tried && (!recorded || r.State.Unverified) {
			made[id], r.recovered[id] = r.store[id], generated.Recovered{}
		}
	}
	rendered := make([]object.Object, len(entries))
	for i, e := range entries {
		rendered[i] = e.Object
	}
	found, err := generated.Search{
		Wanted: made, Rendered: rendered, Recorded: r.recorded, Unverified: r.State.Unverified,
		Live: func(o object.Object) (object.Object, error) { return r.live(ctx, o) },
	}.ReadBack()
	for id, value := range found {
		r.store[id], r.recovered[id] = value.Value, value
	}
	if err != nil || len(found) > 0 {
		return len(found) > 0, err
	}
	return r.reuseUnused(ctx, actual, entries)
}

func (r *release) live(ctx context.Context, o object.Object) (object.Object, error) {
	return r.view.get(ctx, addressOf(o, cmp.Or(o.Namespace(), r.Namespace)))
}

// reuseUnused follows a call that has moved, and whose value reaches the cluster
// only as a hash or the like. It tries each recorded value that nothing asks for
// any more, and takes one that makes a field render as it is in the cluster.
func (r *release) reuseUnused(ctx context.Context, actual *pass, entries []*entry) (changed bool, err error) {
	unused := maps.Clone(r.recorded)
	for _, id := range actual.generator.Used {
		delete(unused, id)
	}
	for _, id := range actual.generator.Used {
		if _, recorded := r.recorded[id]; recorded || !r.isNew(id) {
			continue
		}
		for _, oldID := range slices.Sorted(maps.Keys(unused)) {
			old := unused[oldID]
			if !old.SameKind(r.store[id]) || r.reuseTrials >= maxReuseTrials {
				continue
			}
			r.reuseTrials++
			store := maps.Clone(r.store)
			store[id] = old
			matches, err := r.rendersAsLive(ctx, actual, r.execute(ctx, &variation{store: store}), entries)
			if matches {
				r.store[id], r.recovered[id] = old, generated.Recovered{Value: old}
			}
			if matches || err != nil {
				return matches, err
			}
		}
	}
	return false, nil
}

// rendersAsLive reports whether a trial changes some field to the text that the cluster has.
func (r *release) rendersAsLive(ctx context.Context, actual, trial *pass, entries []*entry) (bool, error) {
	shadows, _ := pair(actual, trial, entries)
	for _, e := range entries {
		shadow := shadows[e]
		if shadow == nil || shadow.Name() == "" {
			continue
		}
		live, err := r.live(ctx, shadow)
		if err != nil {
			return false, err
		}
		for _, at := range object.Differences(shadow, e.Object) {
			field, _ := shadow.At(at)
			if text, _ := field.(string); len(text) >= secret.MinDistinctLength && text == generated.LiveText(shadow, at, live) {
				return true, nil
			}
		}
	}
	return false, nil
}

// isNew reports whether a value was made by this render, and so would be another in the next.
func (r *release) isNew(id string) bool {
	value := r.store[id].Value
	return value != r.recovered[id].Value.Value && (r.State.Regenerate || value != r.recorded[id].Value)
}

// mayDiffer reports whether a value may not be the one that the live objects were rendered with.
func (r *release) mayDiffer(id string) bool { return r.isNew(id) || r.recovered[id].Partial }
