package review

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// hasPublicLines reports whether a changed field is masked text, such as a config file, of which only some lines are secret.
func (s *subject) hasPublicLines(field FieldChange) bool {
	return len(s.desired.SecretLines) > 0 && field.Before != nil && s.desired.SecretLines[field.steps.pointerIn(s.after)] != nil
}

// withPublicLines adds to the change of such a field the diff of the lines that no secret feeds.
func (s *subject) withPublicLines(field FieldChange, r revealer, vault *state.Vault) FieldChange {
	if s.live == nil || !s.hasPublicLines(field) {
		return field
	}
	before, after, _ := s.desired.PublicLines(field.steps.pointerIn(s.after), s.live, vault)
	if diff := r.diffLines(before, after); len(diff) > 0 {
		field.Diff, field.folded, field.Note = diff, true, "a line that holds a secret may change too"
	}
	return field
}

// pointerIn returns the pointer of a path in the newer of the objects that it came from.
func (p path) pointerIn(o object.Object) (at object.Pointer) {
	for _, s := range p {
		items, _ := o.Value(at).([]any)
		i := slices.IndexFunc(items, func(item any) bool {
			fields, _ := item.(map[string]any)
			return slices.ContainsFunc(itemKeys, func(key string) bool { return fields[key] != nil && fmt.Sprint(fields[key]) == s.name })
		})
		if s.isItem && i >= 0 {
			at = at.Child(strconv.Itoa(i))
		} else {
			at = at.Child(s.name)
		}
	}
	return at
}
