package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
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

// Wave is what is deleted together: at most one release of each manifest of a layer.
type Wave struct {
	Keys []object.Key
	// Releases are by state.Release.Key.
	Releases []string
}

// Waves orders deletions as the reverse of an apply, and leaves out the protected kinds, which go last.
// Releases are counted from the end of their manifests, so that the plain custom resources
// of a layer go before any controller of that layer.
func Waves(receipt *state.Receipt, keys []object.Key, releaseKeys []string) (ordered []*Wave) {
	releases := slices.DeleteFunc(slices.Clone(receipt.Releases), func(r *state.Release) bool { return !slices.Contains(releaseKeys, r.Key()) })
	lastGroup := map[string]int{}
	for _, key := range keys {
		entry := receipt.Objects[key]
		lastGroup[entry.Manifest] = max(lastGroup[entry.Manifest], entry.Group)
	}
	for _, release := range releases {
		lastGroup[release.Manifest] = max(lastGroup[release.Manifest], release.Group)
	}
	type turn struct{ layer, groupsFromEnd int }
	byTurn := map[turn]*Wave{}
	waveOf := func(manifest string, group int) *Wave {
		at := turn{groupsFromEnd: lastGroup[manifest] - group}
		if recorded := receipt.Manifests[manifest]; recorded != nil {
			at.layer = recorded.Layer
		}
		if byTurn[at] == nil {
			byTurn[at] = &Wave{}
		}
		return byTurn[at]
	}
	for _, key := range keys {
		if entry := receipt.Objects[key]; !kinds.Of(key.Type).Protected {
			wave := waveOf(entry.Manifest, entry.Group)
			wave.Keys = append(wave.Keys, key)
		}
	}
	for _, release := range releases {
		wave := waveOf(release.Manifest, release.Group)
		wave.Releases = append(wave.Releases, release.Key())
	}
	lastFirst := func(a, b turn) int { return cmp.Or(b.layer-a.layer, a.groupsFromEnd-b.groupsFromEnd) }
	for _, at := range slices.SortedFunc(maps.Keys(byTurn), lastFirst) {
		ordered = append(ordered, byTurn[at])
	}
	return ordered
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
