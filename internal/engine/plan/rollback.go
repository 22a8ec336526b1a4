package plan

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// SkipReason says why a prune would not delete an object of a manifest. A rollback is held to the same guards.
func (s *ChangeSet) SkipReason(key object.Key, manifest string) guard.SkipReason {
	return s.guards().skipReason(key, manifest)
}
