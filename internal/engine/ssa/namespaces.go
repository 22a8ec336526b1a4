package ssa

import (
	"context"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// MissingNamespaces returns the namespaces that a ChangeSet writes to, that do not exist, and that it does not create.
func MissingNamespaces(ctx context.Context, client *cluster.Client, changes *plan.ChangeSet) ([]plan.MissingNamespace, error) {
	_, missing, err := findAbsentNamespaces(ctx, client, changes, changes.Writes)
	return missing, err
}

// findAbsentNamespaces returns the namespaces that writes need and that do not exist yet.
// missing are those of them that the stack does not render either.
func findAbsentNamespaces(ctx context.Context, client *cluster.Client, changes *plan.ChangeSet, writes []*plan.Change) (absent map[string]bool, missing []plan.MissingNamespace, _ error) {
	absent = map[string]bool{}
	neededBy := map[object.Ref]*plan.Change{}
	for _, c := range slices.Backward(writes) {
		ref := object.Ref{Key: object.Key{Type: object.Namespace, Name: c.Key.Namespace}, Version: "v1"}
		switch own := changes.Changes[ref.Key]; {
		case ref.Name == "" || c.Exists():
		case own != nil:
			absent[ref.Name] = !own.Exists()
		case !object.BuiltInNamespace(ref.Name):
			neededBy[ref] = c
		}
	}
	if len(neededBy) == 0 {
		return absent, nil, nil
	}
	metas, err := client.Survey(ctx, slices.Collect(maps.Keys(neededBy)))
	if err != nil {
		return absent, nil, cluster.IgnoreForbidden(err)
	}
	for ref, c := range neededBy {
		// The apply creates the state namespace before anything else.
		if metas[ref.Key] == nil && ref.Name != changes.Basis.Stack.Place.StateNamespace {
			absent[ref.Name], missing = true, append(missing, plan.MissingNamespace{NeededBy: c})
		}
	}
	return absent, missing, nil
}
