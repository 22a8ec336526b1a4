package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// prune removes what the plan showed as leaving. The rest stays recorded for the next plan.
func (r *run) prune(ctx context.Context, a *assessment) error {
	var removals []removal
	shown := slices.Sorted(slices.Values(r.plan.Deletions))
	for _, one := range a.removals {
		entry := r.receipt.Objects[one.key]
		if _, planned := slices.BinarySearch(shown, one.key.String()); entry != nil && entry.Leftover && (one.spared != "" || planned) {
			removals = append(removals, one)
		}
	}
	leaving := map[object.Key]bool{}
	for _, one := range removals {
		leaving[one.key] = true
	}
	waiting := map[string]bool{}
	for key, entry := range r.receipt.Objects {
		if _, looked := a.current.Drift[key]; entry.Leftover && !leaving[key] && looked && a.current.metas[key] == nil {
			r.forget(key)
		} else if entry.Leftover && !leaving[key] {
			waiting[entry.Manifest], waiting[entry.Manifest+"/"+entry.Release] = true, true
		}
	}
	retired := slices.DeleteFunc(slices.Clone(a.retired), func(release *state.Release) bool { return waiting[vaultKey(release)] })
	gone := slices.DeleteFunc(slices.Sorted(maps.Keys(r.receipt.Manifests)), func(name string) bool {
		return waiting[name] || slices.ContainsFunc(a.manifests, func(m *manifest) bool { return m.Name == name })
	})
	if len(removals)+len(retired)+len(gone) == 0 {
		return nil
	}
	remover := &remover{journal: r.journal, policy: r.stack.Policy, noHooks: r.stack.NoHooks}
	return remover.remove(ctx, removals, retired, gone)
}
