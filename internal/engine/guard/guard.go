// Package guard has the rules on what may be deleted, and on what belongs to another stack. It is pure.
package guard

import (
	"fmt"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// SkipReason says why an object is released rather than deleted. The empty reason lets it be deleted.
type SkipReason string

// Skipf formats a SkipReason.
func Skipf(format string, arguments ...any) SkipReason {
	return SkipReason(fmt.Sprintf(format, arguments...))
}

// The reasons that more than one guard gives.
const (
	HasKeepPolicy    SkipReason = "it has the annotation " + object.KeepAnnotation + ": keep"
	AdoptedInBuiltIn SkipReason = "it was adopted in a built-in namespace"
	NotOurs          SkipReason = "it is not the object that this stack applied"
)

// KeptReason says why a recorded object is never deleted, whatever the policy is. meta may be nil.
func KeptReason(key object.Key, entry *state.Entry, meta *object.Meta) SkipReason {
	// A Namespace is recorded as kept, with no annotation, if a release's createNamespace found it there.
	keptAsAdopted := entry.Keep && key.Type == object.Namespace && entry.Adopted && !strings.Contains(entry.Shown, object.KeepAnnotation)
	switch {
	case keptAsAdopted && entry.WasFound():
		return "it existed before the release that asks for it"
	case entry.Keep && !keptAsAdopted || object.HasKeepPolicy(meta):
		return HasKeepPolicy + "; to allow deletion, remove that and apply first"
	case entry.WasFound() && object.BuiltInNamespace(key.Namespace):
		return AdoptedInBuiltIn
	case meta != nil && !IsOurs(entry, meta):
		return NotOurs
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

// Keeps gives a reason if the argument keep matches the key.
func (p Policy) Keeps(key object.Key) SkipReason {
	if p.Keep.Match(key) {
		return "keep matches it"
	}
	return ""
}

// Protects keeps an object of a protected kind, unless allow_delete matches it.
func (p Policy) Protects(key object.Key) SkipReason {
	if kinds.Of(key.Type).Protected && !p.AllowDelete.Match(key) {
		return Skipf("to delete it, add %q to allow_delete", key.String())
	}
	return ""
}

// HoldsObjects reports whether deleting an object of this type deletes other objects.
func HoldsObjects(t object.Type) bool { return t == object.Namespace || t == object.CRD }

// IsHeldBy reports whether an object is in a Namespace, or is an instance of a CRD that defines a type.
func IsHeldBy(key, container object.Key, defined object.Type) bool {
	if container.Type == object.Namespace {
		return key.Namespace == container.Name
	}
	return key.Type == defined
}
