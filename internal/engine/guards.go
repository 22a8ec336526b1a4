package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// removal is an object that leaves the stack.
type removal struct {
	key      object.Key
	manifest string
	// spared says why it is released rather than deleted.
	spared string
}

func (r removal) disruption() Disruption {
	if r.spared != "" {
		return Release
	}
	return Delete
}

// protected reports whether deleting an object of this type takes data or other objects with it.
func protected(t object.Type) bool {
	return t == object.Namespace || t == object.CRD || t == object.Claim || t == object.Volume
}

// keptReason says why a recorded object is never deleted, or "". meta may be nil.
func keptReason(key object.Key, entry *state.Entry, meta *cluster.Meta) string {
	switch {
	case entry.Keep && key.Type == object.Namespace && entry.Adopted && !strings.Contains(entry.Shown, object.KeepAnnotation):
		return "it existed before the release that asks for it"
	case entry.Keep || meta != nil && meta.Annotations[object.KeepAnnotation] == "keep":
		return "it has the annotation " + object.KeepAnnotation + ": keep; to allow deletion, remove that and apply first"
	case entry.Adopted && object.BuiltInNamespace(key.Namespace):
		return "it was adopted in a built-in namespace"
	case meta != nil && !isOurs(entry, meta):
		return "it is not the object that this stack applied"
	}
	return ""
}

// isOurs reports whether a live object is the one that an entry records.
func isOurs(entry *state.Entry, meta *cluster.Meta) bool {
	return entry.UID == string(meta.UID) || (entry.Pending || entry.UID == "") && writtenByUs(meta)
}

func writtenByUs(meta *cluster.Meta) bool {
	for _, fields := range meta.ManagedFields {
		if fields.Manager == object.Manager {
			return true
		}
	}
	return false
}

// guards decide, with no request, whether an object may be deleted.
type guards struct {
	Policy
	stateNamespace string
	snapshot       *Snapshot
	// deselected are the manifests that exist and that tags no longer selects.
	deselected []string
}

// spare says why an object must not be deleted, or "".
func (g guards) spare(key object.Key, manifest string) string {
	return cmp.Or(g.systemNamespace(key), g.notSelected(manifest), g.snapshot.Kept[key], g.pruneOff(), g.protectedKind(key))
}

func (g guards) systemNamespace(key object.Key) string {
	if key.Type == object.Namespace && (object.BuiltInNamespace(key.Name) || key.Name == g.stateNamespace) {
		return "built-in and state namespaces are never deleted"
	}
	return ""
}

func (g guards) notSelected(manifest string) string {
	if slices.Contains(g.deselected, manifest) {
		return "tags no longer selects its manifest"
	}
	return ""
}

func (g guards) pruneOff() string {
	if g.NoPrune {
		return "prune is false"
	}
	return ""
}

func (g guards) protectedKind(key object.Key) string {
	if protected(key.Type) && !g.AllowDelete.Match(key) {
		return fmt.Sprintf("to delete it, add %q to allow_delete", key.String())
	}
	return ""
}

// removals decides for each leaving object. staying are the keys that the stack goes on holding.
func (g guards) removals(leaving map[object.Key]string, staying []object.Key) []removal {
	removals := make([]removal, 0, len(leaving))
	for _, key := range object.SortedKeys(leaving) {
		one := removal{key, leaving[key], g.spare(key, leaving[key])}
		if removals = append(removals, one); one.spared != "" {
			staying = append(staying, key)
		}
	}
	for i, one := range removals {
		if one.spared == "" {
			removals[i].spared = g.stillHolds(one.key, staying)
		}
	}
	return removals
}

// stillHolds spares a Namespace or CRD whose deletion would take one of the keys with it.
func (g guards) stillHolds(container object.Key, keys []object.Key) string {
	if container.Type != object.Namespace && container.Type != object.CRD {
		return ""
	}
	_, group, _ := strings.Cut(container.Name, ".")
	defined := object.Type{Group: group, Kind: g.snapshot.Defines[container]}
	held := slices.DeleteFunc(slices.Clone(keys), func(key object.Key) bool {
		return container.Type == object.Namespace && key.Namespace != container.Name || container.Type == object.CRD && key.Type != defined
	})
	if len(held) == 0 {
		return ""
	}
	return fmt.Sprintf("it still holds %s", slices.MinFunc(held, compareKeys))
}

// emptyRender refuses to prune all of a manifest that renders nothing, which is usually a mistake.
func (g guards) emptyRender(empty []string, removals []removal) error {
	unmatched := map[string]object.Key{}
	for _, one := range removals {
		if _, seen := unmatched[one.manifest]; !seen && listed(empty, one.manifest) && one.spared == "" && !g.AllowDelete.Match(one.key) {
			unmatched[one.manifest] = one.key
		}
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(unmatched)) {
		errs = append(errs, fmt.Errorf("manifest %q now renders nothing, so all that it held would be deleted, such as %s. "+
			"If that is meant, remove the manifest from a file that has others, or make allow_delete match all its objects", name, unmatched[name]))
	}
	return errors.Join(errs...)
}

func compareKeys(a, b object.Key) int { return strings.Compare(a.String(), b.String()) }
