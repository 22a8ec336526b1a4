package review

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// hasPublicLines reports whether a changed field is masked text, such as a config file, of which only some lines are secret.
func (s *subject) hasPublicLines(field fielddiff.FieldChange) bool {
	return len(s.desired.SecretLines) > 0 && field.Before != nil && s.desired.SecretLines[field.Steps.PointerIn(s.after)] != nil
}

// withPublicLines adds to the change of such a field the diff of the lines that no secret feeds.
func (s *subject) withPublicLines(field fielddiff.FieldChange, r revealer, vault *state.Vault) fielddiff.FieldChange {
	if s.live == nil || !s.hasPublicLines(field) {
		return field
	}
	before, after, _ := s.desired.PublicLines(field.Steps.PointerIn(s.after), s.live, vault)
	if diff := r.diffLines(before, after); len(diff) > 0 {
		field.Diff, field.Folded, field.Note = diff, true, "a line that holds a secret may change too"
	}
	return field
}
