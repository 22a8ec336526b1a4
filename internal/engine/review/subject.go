package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/fielddiff"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/review/rbac"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// subject is an object that is written, or a hook whose definition changes.
type subject struct {
	desired *desired.Object
	action  Action
	restart bool
	// before and after are masked and folded, as a plan shows them. before is nil for an object that is not there.
	before, after object.Object
	// applied is the object as it was last applied. It is set only if before differs from it.
	applied object.Object
	// live is the cluster's object, if it was read. It may hold a secret anywhere.
	live object.Object
	// unrecorded means that the object exists, and no record says what it holds.
	unrecorded bool
	fields     []fielddiff.FieldChange
}

func parsed(shown string) object.Object {
	o, _ := object.Parse(shown) // What is missing, or is only a digest, gives nil.
	return o
}

func subjectOf(c *plan.Change) *subject {
	s := &subject{desired: c.Desired, action: Update, restart: c.Disruption == model.Restart, after: parsed(c.Shown), live: c.Live}
	switch {
	case c.Unconfirmed() && c.Live != nil:
		s.unrecorded, s.before = true, s.after.Clone()
		for _, at := range differencesFromLive(c) {
			s.before.Set(at, object.Changed)
		}
		if c.Adopt {
			s.action = Adopt
		}
	case c.IsNew():
		s.action = Create
	case c.Before == "":
		s.action = Restore
	default:
		s.before = parsed(c.Before)
		// After a write that did not finish, a difference from the record is the stack's own.
		if c.Before != c.Entry.Shown && !c.Entry.Pending {
			s.applied = c.LastApplied()
		}
	}
	if c.Disruption == model.Recreate {
		s.action = Recreate
	}
	return s
}

// differencesFromLive returns where an object with no record renders differently from the live one.
func differencesFromLive(c *plan.Change) []object.Pointer {
	leftAsLive := c.LeftAsLive()
	differing := slices.DeleteFunc(object.Uncovered("", map[string]any(c.Desired.Body), map[string]any(c.Live)), func(p object.Pointer) bool {
		return slices.ContainsFunc(leftAsLive, p.Within)
	})
	for i, at := range differing {
		differing[i] = outsideMasks(c, at)
	}
	return differing
}

// outsideMasks stops a pointer at a mask, because a pointer into a masked map could spell a secret key.
func outsideMasks(c *plan.Change, at object.Pointer) object.Pointer {
	if i := slices.IndexFunc(c.Desired.Masked, at.Within); i >= 0 {
		return c.Desired.Masked[i]
	}
	return at
}

// hookSubjects returns the hooks of a release that are new, or that differ from the recorded ones.
func hookSubjects(release *plan.ReleaseChange) (subjects []*subject) {
	for _, name := range slices.Sorted(maps.Keys(release.Next.Hooks)) {
		before, after := "", release.Next.Hooks[name]
		if release.Prior != nil {
			before = release.Prior.Hooks[name]
		}
		// Hooks that share a key are numbered, as in "Job.batch/shop/migrate #2".
		key, _, _ := strings.Cut(name, " #")
		i := slices.IndexFunc(release.Group.Hooks, func(hook *desired.Object) bool { return hook.Key.String() == key })
		if before == after || i < 0 {
			continue
		}
		s := &subject{desired: release.Group.Hooks[i], action: Update, before: parsed(before), after: parsed(after)}
		if before == "" {
			s.action = Create
		}
		subjects = append(subjects, s)
	}
	return subjects
}

func (s *subject) key() object.Key { return s.desired.Key }

// baseline is what the new object is compared with for rights, privileges and webhooks. It is not safe to show.
func (s *subject) baseline() object.Object {
	if s.live != nil && (s.unrecorded || s.applied != nil) {
		return s.live
	}
	return s.before
}

// needsLive reports whether only the live object has the old text of a value, an old schema, or who made a drift.
func (s *subject) needsLive() bool {
	foldedBefore := slices.ContainsFunc(s.fields, func(f fielddiff.FieldChange) bool { return object.IsFolded(f.Before) || s.hasPublicLines(f) })
	return s.live == nil && (foldedBefore || s.applied != nil || s.changesSchemas())
}

func (s *subject) changesSchemas() bool {
	return s.key().Type == object.CRD && s.before != nil && !object.Equal(s.before.Field("spec", "versions"), s.after.Field("spec", "versions"))
}

// describe says what changes in the object, apart from what has a section of its own.
func (s *subject) describe(secrets Secrets, vault *state.Vault) ObjectChange {
	change := ObjectChange{Object: s.key(), Action: s.action, Hook: s.desired.Hook != nil, Restart: s.restart}
	old, next := fielddiff.Images(s.before), fielddiff.Images(s.after)
	for _, at := range slices.Sorted(maps.Keys(next)) {
		if old[at] != next[at] {
			change.Images = append(change.Images, ImageChange{Path: at, Before: shownImage(old[at], next[at], secrets), After: next[at]})
		}
	}
	if s.before == nil {
		return change
	}
	r := revealer{secrets: secrets, texts: s.live.LongTexts()}
	maps.Copy(r.texts, s.desired.Body.Masked(s.desired.Masked).LongTexts())
	var drifted []fielddiff.FieldChange
	if s.applied != nil {
		drifted = fielddiff.Between(s.before, s.applied)
	}
	for _, field := range s.fields {
		field.Drift = slices.ContainsFunc(drifted, func(drift fielddiff.FieldChange) bool { return fielddiff.Overlap(drift.Steps, field.Steps) })
		if field.Drift {
			field.By = fielddiff.Managers(s.live, field.Steps)
		}
		if field.Drift || next[field.Path] == "" && !s.hasOwnSection(field.Steps) {
			change.Fields = append(change.Fields, s.withPublicLines(r.reveal(field), r, vault))
		}
	}
	change.Notes = s.notes()
	return change
}

func shownImage(before, after string, secrets Secrets) string {
	nowMasked := before != "" && fielddiff.IsPlaceholder(after) && !fielddiff.IsPlaceholder(before)
	if nowMasked || secrets.ContainsBeyond(before, after) {
		return notShown
	}
	return before
}

// hasOwnSection reports whether a field is told as rights, or as changes to a schema.
func (s *subject) hasOwnSection(at fielddiff.Path) bool {
	if rbac.IsRole(s.key().Type) {
		return at[0].Name == "rules"
	}
	isInVersions := s.key().Type == object.CRD && len(at) > 2 && at[1].Name == "versions"
	if !isInVersions || len(at) == 3 {
		return isInVersions
	}
	comesOrGoes := slices.Contains(s.before.ServedVersions(), at[2].Name) != slices.Contains(s.after.ServedVersions(), at[2].Name)
	return comesOrGoes || at[3].Name == "schema" || at[3].Name == "storage"
}

const (
	schemaNote = "its versions or schemas change"
	gainsNote  = "it gains rights"
)

func (s *subject) notes() (notes []string) {
	hasOwnSection := slices.ContainsFunc(s.fields, func(f fielddiff.FieldChange) bool { return s.hasOwnSection(f.Steps) })
	switch {
	case len(s.fields) == 0 && s.action == Update:
		return []string{"it is written again, with no change that can be shown"}
	case !hasOwnSection:
		return nil
	case s.key().Type == object.CRD:
		return []string{schemaNote}
	}
	if len(rbac.Gained(s.baseline(), s.after)) > 0 {
		notes = append(notes, gainsNote)
	}
	if strings.Contains(object.Encode(s.before["rules"]), object.Changed) {
		return append(notes, "its live rules are replaced")
	}
	for _, lost := range rbac.Gained(s.after, s.before) {
		notes = append(notes, fmt.Sprint("it loses ", lost))
	}
	if len(notes) == 0 {
		return []string{"its rules are written differently, and allow the same"}
	}
	return notes
}
