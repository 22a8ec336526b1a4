// Package rotation decides what happens to a live field whose generated value
// is about to change: it is kept, replaced with a line in the plan, or refused.
package rotation

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// History says how much is known of where an object's live values came from.
type History int

// The values of History.
const (
	// Recorded means that the vault has the values that the object was applied with.
	Recorded History = iota
	// Lost means that the stack applied the object, and that the vault has lost its values.
	Lost
	// Adopted means that the stack has no record of the object at all.
	Adopted
)

// Object is a rendered object that is about to be written.
type Object struct {
	Body object.Object
	// Generated are the fields that generated values feed, and no other secret. New are
	// those that a value feeds which neither the vault nor the cluster could supply.
	Generated, New []object.Pointer

	History History
	// Live is the object in the cluster, or nil. With a Recorded history its masked form will do.
	Live object.Object
	// Fingerprints are those of the last write, and Fingerprint makes one.
	Fingerprints state.Fingerprints
	Fingerprint  func(any) string
	// Regenerate means that the user has asked for new values. Waived means that the user
	// has an entry in regenerate for a release that the stack does not hold yet.
	Regenerate, Waived bool
}

// Decision lists fields by what happens to them.
type Decision struct {
	// Pinned keep their live values. Of those, NewlyPinned did not before, and
	// Irrecoverable hold a value that the provider cannot render again.
	Pinned, NewlyPinned, Irrecoverable []object.Pointer
	// Replaced get a new generated value. Refused would, and must not without regenerate.
	Replaced, Refused []object.Pointer
}

// Decide says what happens to each generated field.
func (o Object) Decide() (d Decision) {
	for _, p := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Generated, o.New)))) {
		if o.History == Recorded {
			o.decideRecorded(p, &d)
		} else {
			o.decideUnrecorded(p, &d)
		}
	}
	return d
}

// decideUnrecorded keeps a live value that the render does not reproduce. At an adoption
// that is any difference, as the tool that wrote the object may have derived the field otherwise.
func (o Object) decideUnrecorded(p object.Pointer, d *Decision) {
	live, isLive := o.Body.Counterpart(p, o.Live)
	// A run that resumes an adoption finds the new value in the vault, along with this note.
	isNew := slices.Contains(o.New, p) || slices.Contains(o.Fingerprints.Irrecoverable, o.Body.Named(p))
	switch {
	case !isLive || object.Equal(live, o.Body.Value(p)):
	case o.History == Lost && !isNew:
	case o.Regenerate:
		d.Replaced = append(d.Replaced, p)
	case slices.Contains(o.Generated, p):
		d.Pinned, d.NewlyPinned = append(d.Pinned, p), append(d.NewlyPinned, p)
		if isNew {
			d.Irrecoverable = append(d.Irrecoverable, p)
		}
	default:
		// To keep the field would also keep the old value of the other secret that feeds it.
		o.replaceOrRefuse(p, d)
	}
}

// decideRecorded keeps a field pinned for as long as it renders the same.
func (o Object) decideRecorded(p object.Pointer, d *Decision) {
	named := o.Body.Named(p)
	_, isLive := o.Body.Counterpart(p, o.Live)
	wasPinned, irrecoverable := slices.Contains(o.Fingerprints.Pinned, named), slices.Contains(o.Fingerprints.Irrecoverable, named)
	changed := o.Fingerprints.Rendered[named] != o.Fingerprint(o.Body.Value(p))
	switch {
	case wasPinned && !changed && (o.Live != nil || !irrecoverable):
		if d.Pinned = append(d.Pinned, p); irrecoverable {
			d.Irrecoverable = append(d.Irrecoverable, p)
		}
	case irrecoverable && isLive && !o.Regenerate:
		o.replaceOrRefuse(p, d)
	case irrecoverable, isLive && changed && (wasPinned || slices.Contains(o.New, p)):
		d.Replaced = append(d.Replaced, p)
	}
}

// replaceOrRefuse protects a Secret's data. Elsewhere such a field is mostly a checksum, which has to follow an edit.
func (o Object) replaceOrRefuse(p object.Pointer, d *Decision) {
	if o.Body.Key().Type == object.Secret && p.Within("/data") && !o.Waived {
		d.Refused = append(d.Refused, p)
	} else {
		d.Replaced = append(d.Replaced, p)
	}
}
