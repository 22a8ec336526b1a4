package plan

import (
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Teardown says how a stack is destroyed.
type Teardown struct {
	AllowDelete, Keep object.Patterns
	// Release leaves every object running.
	Release bool
	NoHooks bool
}

// Policy returns the part of a stack's policy that a destroy obeys.
func (t Teardown) Policy() guard.Policy {
	return guard.Policy{AllowDelete: t.AllowDelete, Keep: t.Keep}
}

// Removals is what the plan of a destroy shows. It needs only Terraform's state.
func (t Teardown) Removals(prior *model.Prior) []Removal {
	g := guards{policy: t.Policy(), stateNamespace: prior.Place.StateNamespace}
	if prior.Snapshot != nil {
		g.kept, g.defines = prior.Snapshot.Kept, prior.Snapshot.Defines
	}
	return g.removals(prior.Owners(), nil)
}

// Prune is what a destroy removes: all that the receipt has, which may be more than Terraform's state knows of.
func (t Teardown) Prune(prior *model.Prior, records model.Records) Prune {
	receipt := records.Receipt
	prune := Prune{Manifests: slices.Sorted(maps.Keys(receipt.Manifests))}
	if t.Release {
		return prune
	}
	// Never delete an object that the plan showed as released, even if the reason no longer holds.
	// Whether a Namespace or CRD still holds anything else is checked in the cluster, just before its deletion.
	g := guards{policy: t.Policy(), stateNamespace: records.Address.Namespace, kept: map[object.Key]guard.SkipReason{}}
	for _, shown := range t.Removals(prior) {
		g.kept[shown.Key] = shown.Skip
	}
	for _, key := range object.SortedKeys(receipt.Objects) {
		manifest := receipt.Objects[key].Manifest
		prune.Removals = append(prune.Removals, Removal{Key: key, Manifest: manifest, Skip: g.skipReason(key, manifest)})
	}
	for _, release := range receipt.Releases {
		prune.Releases = append(prune.Releases, release.Key())
	}
	return prune
}
