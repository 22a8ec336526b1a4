package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// guards decide whether an object may be deleted or disrupted.
type guards struct {
	policy         guard.Policy
	stateNamespace string
	// kept and defines are as in Snapshot.
	kept    map[object.Key]guard.SkipReason
	defines map[object.Key]string
	// deselected are the manifests that exist and that tags does not select.
	deselected []string
	// moved has the objects that those manifests render, with their manifests.
	moved map[object.Key]string
}

func (s *ChangeSet) guards() guards {
	snapshot := s.Basis.Planned
	if prior := s.Basis.Prior; prior != nil {
		// A blind plan had only the old snapshot, and the second plan has to agree with it.
		snapshot = prior.Snapshot
	}
	return guards{
		policy: s.Basis.Stack.Policy, stateNamespace: s.Basis.Stack.Place.StateNamespace,
		kept: snapshot.Kept, defines: snapshot.Defines, deselected: s.Desired.Input.Deselected(), moved: s.moved,
	}
}

// skipReason asks each deletion guard in turn. The first reason is the one that the user sees.
func (g guards) skipReason(key object.Key, manifest string) guard.SkipReason {
	return cmp.Or(g.systemNamespace(key), g.notSelected(manifest), g.policy.Keeps(key), g.kept[key],
		g.movedToDeselected(key), g.pruneOff(), g.policy.Protects(key))
}

func (g guards) systemNamespace(key object.Key) guard.SkipReason {
	if key.Type == object.Namespace && (object.BuiltInNamespace(key.Name) || key.Name == g.stateNamespace) {
		return "built-in and state namespaces are never deleted"
	}
	return ""
}

func (g guards) notSelected(manifest string) guard.SkipReason {
	if slices.Contains(g.deselected, manifest) {
		return "tags no longer selects its manifest"
	}
	return ""
}

// movedToDeselected keeps an object that is still in the source, and is often another stack's to take.
func (g guards) movedToDeselected(key object.Key) guard.SkipReason {
	if manifest, moved := g.moved[key]; moved {
		return guard.Skipf("it has moved to manifest %q, which %s", manifest, g.whyNotApplied(manifest))
	}
	return ""
}

func (g guards) whyNotApplied(manifest string) string {
	if slices.Contains(g.deselected, manifest) {
		return "tags does not select"
	}
	return "is suspended"
}

func (g guards) pruneOff() guard.SkipReason {
	if g.policy.NoPrune {
		return "prune is false"
	}
	return ""
}

// stillHolds keeps a Namespace or CRD whose deletion would take one of the keys with it.
func (g guards) stillHolds(container object.Key, keys []object.Key) guard.SkipReason {
	if !guard.HoldsObjects(container.Type) {
		return ""
	}
	_, group, _ := strings.Cut(container.Name, ".")
	defined := object.Type{Group: group, Kind: g.defines[container]}
	held := slices.DeleteFunc(slices.Clone(keys), func(key object.Key) bool { return !guard.IsHeldBy(key, container, defined) })
	if len(held) == 0 {
		return ""
	}
	return guard.Skipf("it still holds %s", slices.MinFunc(held, object.CompareKeys))
}

// permit refuses a disruption that the stack's patterns do not allow.
func (g guards) permit(c *Change) error {
	key := c.Key.String()
	switch {
	case c.Disruption == model.Restart && !g.policy.AllowRestart.Match(c.Key):
		return fmt.Errorf("%s would restart its Pods, because %s changes. To allow it, add %q to allow_restart", key, c.Cause, key)
	case c.Disruption != model.Recreate:
		return nil
	}
	need := key + " would have to be deleted and created again, because the immutable field " + string(c.Cause) + " changes"
	if c.Cause == "" {
		need = key + " would have to be deleted to run again"
	}
	if !kinds.RunsOnce(c.Key.Type) && !g.policy.AllowRecreate.Match(c.Key) {
		return fmt.Errorf("%s. To allow it, add %q to allow_recreate", need, key)
	}
	if reason := g.blocksRecreate(c); reason != "" {
		return fmt.Errorf("%s, but it may not be deleted: %s", need, reason)
	}
	return nil
}

// blocksRecreate says why a recreate may not delete the live object.
func (g guards) blocksRecreate(c *Change) guard.SkipReason {
	const byHand = "; if it may go, delete it by hand"
	switch {
	case c.Live == nil:
		return ""
	case c.Live.Kept():
		return guard.HasKeepPolicy + byHand
	case object.BuiltInNamespace(c.Key.Namespace) && c.IsAdopted() && !c.isRecognised():
		return guard.AdoptedInBuiltIn + byHand
	case kinds.RunsOnce(c.Key.Type):
		return ""
	case c.Adopt && !c.IsNew():
		return guard.NotOurs + byHand
	}
	return cmp.Or(g.policy.Keeps(c.Key), g.kept[c.Key], g.policy.Protects(c.Key))
}

// isRecognised reports whether the live object is the stack's own, though it is or was adopted again.
func (c *Change) isRecognised() bool {
	return c.Entry != nil && c.Entry.OwnUID != "" && c.Entry.OwnUID == c.Live.UID()
}
