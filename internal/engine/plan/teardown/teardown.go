// Package teardown orders deletions so that controllers can finish their work. It is pure.
//
// The order is the reverse of an apply, in waves. Inside a wave, what needs a running
// controller in order to go comes before the workloads, of which that controller may be one.
package teardown

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Wave is at most one release of each manifest of a layer.
type Wave struct {
	// Releases run their pre-delete hooks before the steps, and their post-delete hooks after. They are by state.Release.Key.
	Releases []string
	Steps    []Step

	keys []object.Key
}

// Step is objects that are deleted side by side, and are gone before the next step.
type Step struct {
	Keys []object.Key
	// MayBeInUse means that their finalizers may be waiting for Pods that are deleted only later.
	// So they get a short time to go, and a later step has them again.
	MayBeInUse bool
}

// Count is the number of objects that the wave deletes.
func (w *Wave) Count() int { return len(w.keys) }

// Waves orders the deletion of a receipt's objects and releases. finalized has the objects that have a
// finalizer. Namespaces and CRDs are left out: they go last, once it is known that they hold nothing.
func Waves(receipt *state.Receipt, keys []object.Key, releaseKeys []string, finalized map[object.Key]bool) []*Wave {
	waves := reverseOfApply(receipt, keys, releaseKeys)
	hoistLoadBalancers(receipt, waves, finalized)
	users := deferStorage(receipt, waves)
	for _, wave := range waves {
		wave.Steps = stepsOf(wave.keys, finalized, users)
	}
	return waves
}

// reverseOfApply counts releases from the end of their manifests, so that the plain custom
// resources of a layer go before any controller of that layer.
func reverseOfApply(receipt *state.Receipt, keys []object.Key, releaseKeys []string) (ordered []*Wave) {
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
		if entry := receipt.Objects[key]; kinds.Of(key.Type).Stage != kinds.Definitions {
			wave := waveOf(entry.Manifest, entry.Group)
			wave.keys = append(wave.keys, key)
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

// hoistLoadBalancers moves the Services and Ingresses that have a finalizer to the first wave. Their controller adds that
// without anybody declaring a dependency, so it may be in any wave. One stays if its release's delete hooks may call it.
func hoistLoadBalancers(receipt *state.Receipt, waves []*Wave, finalized map[object.Key]bool) {
	hooked := map[string]bool{}
	for _, release := range receipt.Releases {
		hooked[release.Key()] = len(release.DeleteHooks) > 0
	}
	for _, wave := range waves[min(1, len(waves)):] {
		wave.keys = slices.DeleteFunc(wave.keys, func(key object.Key) bool {
			hoist := finalized[key] && (key.Type == object.Service || key.Type == object.Ingress) && !hooked[receipt.Objects[key].ReleaseKey()]
			if hoist {
				waves[0].keys = append(waves[0].keys, key)
			}
			return hoist
		})
	}
}

// deferStorage moves each claim to the wave of its last user, if that comes later, because it cannot go while a Pod
// mounts it. A volume follows its claim in the same way. It returns the users.
func deferStorage(receipt *state.Receipt, waves []*Wave) (users map[object.Key]bool) {
	users = map[object.Key]bool{}
	for _, t := range []object.Type{object.Claim, object.Volume} {
		turns := map[object.Key]int{}
		for i, wave := range waves {
			wave.keys = slices.DeleteFunc(wave.keys, func(key object.Key) bool {
				if key.Type == t {
					turns[key] = i
				}
				return key.Type == t
			})
		}
		for _, storage := range object.SortedKeys(turns) {
			for i, wave := range waves {
				for _, key := range wave.keys {
					if mayUse(key, receipt.Objects[key], storage) {
						users[key], turns[storage] = true, max(turns[storage], i)
					}
				}
			}
		}
		for _, storage := range object.SortedKeys(turns) {
			waves[turns[storage]].keys = append(waves[turns[storage]].keys, storage)
		}
	}
	return users
}

// mayUse reports whether a recorded object may keep a claim or a volume from going.
func mayUse(key object.Key, entry *state.Entry, storage object.Key) bool {
	if storage.Type == object.Volume {
		return key.Type == object.Claim // The server binds the two, so the source need not say which.
	}
	if key.Namespace != storage.Namespace && key.Namespace != "" {
		return false
	}
	// A StatefulSet's claims are named TEMPLATE-SET-ORDINAL.
	if key.Type == object.StatefulSet && strings.Contains(storage.Name, "-"+key.Name+"-") {
		return true
	}
	// A custom resource can name a claim in any field.
	if kinds.Of(key.Type).Stage == kinds.CustomResources {
		return strings.Contains(entry.Shown, object.Encode(storage.Name))
	}
	return kinds.Of(key.Type).Pods != kinds.NoPods && strings.Contains(entry.Shown, `"claimName":`+object.Encode(storage.Name))
}

// turn is an object's place in its wave.
type turn int

const (
	interceptors turn = iota
	customResources
	// finalizerHolders are the other objects whose deletion waits for a controller.
	finalizerHolders
	claimUsers
	claims
	volumes
	workloads
	inputs
	rules
	turnCount
)

func turnOf(key object.Key, finalized, users map[object.Key]bool) turn {
	switch stage := kinds.Of(key.Type).Stage; {
	case key.Type == object.Claim:
		return claims
	case key.Type == object.Volume:
		return volumes
	case stage == kinds.Interceptors:
		return interceptors
	case stage == kinds.CustomResources:
		return customResources
	case users[key]:
		return claimUsers
	case finalized[key] && !podsMayHold(key.Type):
		return finalizerHolders
	case stage == kinds.Workloads:
		return workloads
	case stage == kinds.Inputs:
		return inputs
	}
	return rules
}

// podsMayHold reports whether a finalizer on a type may be there to keep it while Pods use it.
func podsMayHold(t object.Type) bool {
	return t == object.ConfigMap || t == object.Secret || kinds.Of(t).Stage == kinds.Rules
}

func stepsOf(keys []object.Key, finalized, users map[object.Key]bool) (steps []Step) {
	var byTurn [turnCount][]object.Key
	var mayBeInUse []object.Key
	for _, key := range keys {
		at := turnOf(key, finalized, users)
		byTurn[at] = append(byTurn[at], key)
		if finalized[key] && at > workloads {
			mayBeInUse = append(mayBeInUse, key)
		}
	}
	for at := range turnCount {
		if at == claimUsers && len(mayBeInUse) > 0 {
			steps = append(steps, Step{Keys: mayBeInUse, MayBeInUse: true})
		}
		if len(byTurn[at]) > 0 {
			steps = append(steps, Step{Keys: byTurn[at]})
		}
	}
	return steps
}
