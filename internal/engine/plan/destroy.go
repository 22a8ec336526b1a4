package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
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
func (t Teardown) Policy() Policy { return Policy{AllowDelete: t.AllowDelete, Keep: t.Keep} }

// Removals is what the plan of a destroy shows. It needs only Terraform's state.
func (t Teardown) Removals(prior *Prior) []Removal {
	g := guards{policy: t.Policy(), stateNamespace: prior.Place.StateNamespace}
	if prior.Snapshot != nil {
		g.kept, g.defines = prior.Snapshot.Kept, prior.Snapshot.Defines
	}
	return g.removals(prior.Owners(), nil)
}

// Prune is what a destroy removes: all that the receipt has, which may be more than Terraform's state knows of.
func (t Teardown) Prune(prior *Prior, records Records) Prune {
	receipt := records.Receipt
	prune := Prune{Manifests: slices.Sorted(maps.Keys(receipt.Manifests))}
	if t.Release {
		return prune
	}
	// Never delete an object that the plan showed as released, even if the reason no longer holds.
	// Whether a Namespace or CRD still holds anything else is checked in the cluster, just before its deletion.
	g := guards{policy: t.Policy(), stateNamespace: records.Address.Namespace, kept: map[object.Key]SkipReason{}}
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

// BlocksNamespaceDeletion says why a live object keeps its Namespace from being deleted. It is asked once the
// stack's own objects are gone, so one that bears our field manager was released, or is another stack's.
func (p Policy) BlocksNamespaceDeletion(key object.Key, meta *object.Meta, releasedNow bool) SkipReason {
	// Every hook phase has a hyphen in its name, apart from Helm's tests, which we never create.
	isHook := strings.Contains(meta.Annotations[object.HookAnnotation], "-")
	switch {
	case meta.DeletionTimestamp != nil:
		return ""
	// A controller copies its owner's annotations to what it makes, as a Deployment does to its ReplicaSets.
	case object.HasKeepPolicy(meta) && len(meta.OwnerReferences) == 0:
		return skipf("it still holds %s, which has the keep policy", key)
	case key.Type == object.Claim && !p.AllowDelete.Match(key):
		return skipf("it still holds %s, which allow_delete does not match", key)
	case p.Keep.Match(key) && len(meta.OwnerReferences) == 0:
		return skipf("it still holds %s, which keep matches", key)
	case releasedNow:
		return skipf("it still holds %s, which was released", key)
	case object.WrittenByUs(meta) && !isHook:
		return skipf("it still holds %s, which a stack released or manages", key)
	}
	return ""
}

// MayDeleteHook reports whether a live object is only a hook's, so that deleting it loses nothing.
// recordedUID is that of the stack's own object with the same key, or "".
func (p Policy) MayDeleteHook(key object.Key, meta *object.Meta, recordedUID string) bool {
	switch {
	case recordedUID == string(meta.UID) || meta.Annotations[object.HookAnnotation] == "":
		return false
	case object.HasKeepPolicy(meta) && !kinds.RunsOnce(key.Type):
		return false
	}
	return !holdsObjects(key.Type) && p.protects(key) == ""
}
