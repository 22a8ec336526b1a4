package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// SkipReason says why an object is released rather than deleted. The empty reason lets it be deleted.
type SkipReason string

func skipf(format string, arguments ...any) SkipReason {
	return SkipReason(fmt.Sprintf(format, arguments...))
}

const (
	hasKeepPolicy    SkipReason = "it has the annotation " + object.KeepAnnotation + ": keep"
	adoptedInBuiltIn SkipReason = "it was adopted in a built-in namespace"
	notOurs          SkipReason = "it is not the object that this stack applied"
)

// KeptReason says why a recorded object is never deleted, whatever the policy is. meta may be nil.
func KeptReason(key object.Key, entry *state.Entry, meta *object.Meta) SkipReason {
	// A Namespace is recorded as kept, with no annotation, if a release's createNamespace found it there.
	keptAsAdopted := entry.Keep && key.Type == object.Namespace && entry.Adopted && !strings.Contains(entry.Shown, object.KeepAnnotation)
	switch {
	case keptAsAdopted && entry.WasFound():
		return "it existed before the release that asks for it"
	case entry.Keep && !keptAsAdopted || object.HasKeepPolicy(meta):
		return hasKeepPolicy + "; to allow deletion, remove that and apply first"
	case entry.WasFound() && object.BuiltInNamespace(key.Namespace):
		return adoptedInBuiltIn
	case meta != nil && !IsOurs(entry, meta):
		return notOurs
	}
	return ""
}

// IsOurs reports whether a live object is the one that an entry records. If a run was killed
// before it could record the UID, our field manager on the object is proof enough.
func IsOurs(entry *state.Entry, meta *object.Meta) bool {
	recognised := entry.OwnUID != "" && entry.OwnUID == string(meta.UID)
	unconfirmed := entry.Pending || entry.UID == ""
	return entry.UID == string(meta.UID) || recognised || unconfirmed && object.WrittenByUs(meta)
}

// guards decide whether an object may be deleted or disrupted.
type guards struct {
	policy         Policy
	stateNamespace string
	// kept and defines are as in Snapshot.
	kept    map[object.Key]SkipReason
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
func (g guards) skipReason(key object.Key, manifest string) SkipReason {
	return cmp.Or(g.systemNamespace(key), g.notSelected(manifest), g.policy.keeps(key), g.kept[key],
		g.movedToDeselected(key), g.pruneOff(), g.policy.protects(key))
}

func (p Policy) keeps(key object.Key) SkipReason {
	if p.Keep.Match(key) {
		return "keep matches it"
	}
	return ""
}

func (g guards) systemNamespace(key object.Key) SkipReason {
	if key.Type == object.Namespace && (object.BuiltInNamespace(key.Name) || key.Name == g.stateNamespace) {
		return "built-in and state namespaces are never deleted"
	}
	return ""
}

func (g guards) notSelected(manifest string) SkipReason {
	if slices.Contains(g.deselected, manifest) {
		return "tags no longer selects its manifest"
	}
	return ""
}

// movedToDeselected keeps an object that is still in the source, and is often another stack's to take.
func (g guards) movedToDeselected(key object.Key) SkipReason {
	if manifest, moved := g.moved[key]; moved {
		return skipf("it has moved to manifest %q, which %s", manifest, g.whyNotApplied(manifest))
	}
	return ""
}

func (g guards) whyNotApplied(manifest string) string {
	if slices.Contains(g.deselected, manifest) {
		return "tags does not select"
	}
	return "is suspended"
}

func (g guards) pruneOff() SkipReason {
	if g.policy.NoPrune {
		return "prune is false"
	}
	return ""
}

// protects keeps an object of a protected kind, unless allow_delete matches it.
func (p Policy) protects(key object.Key) SkipReason {
	if kinds.Of(key.Type).Protected && !p.AllowDelete.Match(key) {
		return skipf("to delete it, add %q to allow_delete", key.String())
	}
	return ""
}

// holdsObjects reports whether deleting an object of this type deletes other objects.
func holdsObjects(t object.Type) bool { return t == object.Namespace || t == object.CRD }

// isHeldBy reports whether an object is in a Namespace, or is an instance of a CRD that defines a type.
func isHeldBy(key, container object.Key, defined object.Type) bool {
	if container.Type == object.Namespace {
		return key.Namespace == container.Name
	}
	return key.Type == defined
}

// stillHolds keeps a Namespace or CRD whose deletion would take one of the keys with it.
func (g guards) stillHolds(container object.Key, keys []object.Key) SkipReason {
	if !holdsObjects(container.Type) {
		return ""
	}
	_, group, _ := strings.Cut(container.Name, ".")
	defined := object.Type{Group: group, Kind: g.defines[container]}
	held := slices.DeleteFunc(slices.Clone(keys), func(key object.Key) bool { return !isHeldBy(key, container, defined) })
	if len(held) == 0 {
		return ""
	}
	return skipf("it still holds %s", slices.MinFunc(held, object.CompareKeys))
}

// permit refuses a disruption that the stack's patterns do not allow.
func (g guards) permit(c *Change) error {
	key := c.Key.String()
	switch {
	case c.Disruption == Restart && !g.policy.AllowRestart.Match(c.Key):
		return fmt.Errorf("%s would restart its Pods, because %s changes. To allow it, add %q to allow_restart", key, c.Cause, key)
	case c.Disruption != Recreate:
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
func (g guards) blocksRecreate(c *Change) SkipReason {
	const byHand = "; if it may go, delete it by hand"
	switch {
	case c.Live == nil:
		return ""
	case c.Live.Kept():
		return hasKeepPolicy + byHand
	case object.BuiltInNamespace(c.Key.Namespace) && c.IsAdopted() && !c.isRecognised():
		return adoptedInBuiltIn + byHand
	case kinds.RunsOnce(c.Key.Type):
		return ""
	case c.Adopt && !c.IsNew():
		return notOurs + byHand
	}
	return cmp.Or(g.policy.keeps(c.Key), g.kept[c.Key], g.policy.protects(c.Key))
}

// isRecognised reports whether the live object is the stack's own, though it is or was adopted again.
func (c *Change) isRecognised() bool {
	return c.Entry != nil && c.Entry.OwnUID != "" && c.Entry.OwnUID == c.Live.UID()
}
