package guard

import (
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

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
		return Skipf("it still holds %s, which has the keep policy", key)
	case key.Type == object.Claim && !p.AllowDelete.Match(key):
		return Skipf("it still holds %s, which allow_delete does not match", key)
	case p.Keep.Match(key) && len(meta.OwnerReferences) == 0:
		return Skipf("it still holds %s, which keep matches", key)
	case releasedNow:
		return Skipf("it still holds %s, which was released", key)
	case object.WrittenByUs(meta) && !isHook:
		return Skipf("it still holds %s, which a stack released or manages", key)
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
	return !HoldsObjects(key.Type) && p.Protects(key) == ""
}
