package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Change is one desired object, compared with what was applied.
type Change struct {
	Key     object.Key
	Desired *desired.Object
	// Entry is a copy of the object's record, or nil if the stack has none.
	Entry *state.Entry
	// Shown is the object as the plan shows it. Before is the same for the cluster's, or "" if that is missing.
	Shown, Before string

	Write bool
	// Rerun makes a Job or Pod run again though it has not changed.
	Rerun bool
	// Adopt means that the object exists and is not known to be ours.
	Adopt bool
	// Live is the live object, where the decision needed it.
	Live object.Object

	Disruption model.Disruption
	// Cause is the field whose change restarts or recreates the object.
	Cause object.Pointer
	// PodsHeldUntil is set for a new pod template that restarts nothing yet, and says what it waits for.
	PodsHeldUntil string

	// Ignored are the fields that are left to others.
	Ignored []object.Pointer
	// Reclaimed were ignored until now, so no refresh has looked at their live values.
	Reclaimed []object.Pointer
	// Pinned are the generated fields that keep their live values, and Irrecoverable those of them that cannot be rendered again.
	Pinned, Irrecoverable []object.Pointer
}

// Manifest returns the manifest that renders the object.
func (c *Change) Manifest() *desired.Manifest { return c.Desired.Manifest() }

// IsNew reports whether no write of the object by this stack has been confirmed.
func (c *Change) IsNew() bool { return c.Entry == nil || c.Entry.UID == "" }

// Unconfirmed reports whether only the live object can tell what the write will do.
func (c *Change) Unconfirmed() bool { return c.IsNew() || c.Adopt }

// Exists reports whether the object was seen in the cluster.
func (c *Change) Exists() bool { return c.Before != "" || c.Live != nil }

// IsAdopted reports whether the object existed before the stack first applied it, in this run or an earlier one.
func (c *Change) IsAdopted() bool { return c.Adopt || c.Entry != nil && c.Entry.Adopted }

// Keeps reports whether the object is never to be deleted.
func (c *Change) Keeps(adopted bool) bool {
	return c.Desired.Body.Kept() || c.Desired.Implied && adopted
}

// LastApplied returns the object as it was shown when it was last applied, or nil.
func (c *Change) LastApplied() object.Object {
	if c.Entry == nil {
		return nil
	}
	applied, _ := object.Parse(c.Entry.Shown)
	return applied
}

// ShownBefore returns the cluster's object as the plan showed it, or nil if that cannot be compared with the desired one.
func (c *Change) ShownBefore() object.Object {
	before, _ := object.Parse(c.Before)
	if c.Unconfirmed() || before.APIVersion() != c.Desired.Body.APIVersion() {
		return nil
	}
	return before
}

// RemovesFields reports whether the plan shows a field or an item leave the object.
func (c *Change) RemovesFields() bool {
	after, _ := object.Parse(c.Shown)
	return len(object.Removed(c.ShownBefore(), after)) > 0
}

// TakesOver reports whether the stack takes the place of whoever installed the object. A Namespace is shared instead.
func (c *Change) TakesOver() bool { return c.Adopt && c.Key.Type != object.Namespace }

// hasDrifted reports whether the refresh found the object, and not as it was applied.
func (c *Change) hasDrifted() bool { return c.Before != "" && c.Before != c.Entry.Shown }

// needsLive reports whether the decision about a write of an object that is ours needs the live one.
func (c *Change) needsLive() bool {
	return kinds.RunsOnce(c.Key.Type) || c.hasDrifted() || c.transition().TouchesImmutable() || c.mayDropVersion(c.Before)
}

// showsRecordedValues reports whether Shown takes anything from the records.
func (c *Change) showsRecordedValues() bool { return len(c.Desired.Masked)+len(c.Ignored) > 0 }

// compare decides whether an object needs a write, and how it is shown.
func (b *Basis) compare(o *desired.Object) *Change {
	c := &Change{Key: o.Key, Desired: o, Shown: o.Shown, Ignored: model.IgnoredFields(o, b.Stack.Ignore), Write: true}
	recorded := b.Records.Receipt.Objects[o.Key]
	if recorded == nil {
		return c
	}
	entry := *recorded
	c.Entry, c.Before = &entry, b.Current.Snapshot.Shown(o.Key, recorded)
	c.Adopt = b.Current.Replaced[o.Key]
	changedSecrets := b.changedSecrets(o)
	if !b.IsFirstApply() && c.showsRecordedValues() {
		c.Shown = b.show(c, changedSecrets)
	}
	if kinds.RunsOnce(o.Key.Type) {
		c.Rerun = entry.Rerun || b.triggered(o.Manifest().Name) || slices.Contains(b.Current.Snapshot.Failed, o.Key)
	}
	c.Reclaimed = slices.DeleteFunc(slices.Clone(entry.Ignored), func(p object.Pointer) bool {
		return o.Body.Value(p) == nil || slices.ContainsFunc(c.Ignored, p.Within)
	})
	unfinished := entry.Pending || c.Unconfirmed()
	edited := c.Shown != entry.Shown || len(changedSecrets) > 0 || len(c.Reclaimed) > 0
	drifted := c.Shown != c.Before
	// A saved plan repairs only the drift that it showed.
	driftWasShown := b.Planned.Shown(o.Key, recorded) != entry.Shown || b.hidDrift(c)
	c.Write = unfinished || edited || drifted && driftWasShown || c.Rerun
	return c
}

// changedSecrets returns the masked fields whose values are not those last applied.
func (b *Basis) changedSecrets(o *desired.Object) (changed []object.Pointer) {
	if b.Records.SecretsHidden {
		return nil
	}
	vault := b.Records.Vault
	for _, p := range o.Masked {
		if vault.Objects[o.Key].Rendered[o.Body.Named(p)] != vault.Fingerprint(o.Body.Value(p)) {
			changed = append(changed, p)
		}
	}
	return changed
}

// show numbers an object's masks, and keeps its ignored fields as they were.
func (b *Basis) show(c *Change, changedSecrets []object.Pointer) string {
	if b.Planned.SecretsHidden {
		changedSecrets = nil // The reviewed plan could not tell, and the apply has to show the same.
	}
	body, shown, applied := c.Desired.Body, c.Desired.Redacted(), c.LastApplied()
	before, _ := object.Parse(b.Planned.Shown(c.Key, c.Entry))
	for _, p := range c.Desired.Masked {
		was, _ := body.Counterpart(p, applied)
		is, _ := body.Counterpart(p, before)
		drifted := before != nil && !object.Equal(was, is)
		changes := !c.IsNew() && (drifted || slices.Contains(changedSecrets, p))
		version := object.SensitiveVersion(was)
		if version == 0 || changes {
			version++
		}
		shown.Set(p, object.Sensitive(version))
	}
	for _, p := range c.Ignored {
		_, rendered := body.At(p)
		if value, ok := body.Counterpart(p, before); ok && rendered && !c.IsNew() {
			shown.Set(p, value)
		}
	}
	return shown.JSON()
}
