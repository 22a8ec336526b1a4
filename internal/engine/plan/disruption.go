package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Disruption is what a change does to something that is running.
type Disruption string

// The kinds of Disruption.
const (
	InPlace  Disruption = ""
	Restart  Disruption = "restart"
	Recreate Disruption = "recreate"
	Delete   Disruption = "delete"
	Release  Disruption = "release"
	Hook     Disruption = "hook"
)

// classify sets the disruption of a write, once Live is set where it is needed.
func (c *Change) classify() {
	switch {
	case !c.isRunning():
	case c.Rerun:
		c.Disruption = Recreate
	case kinds.RunsOnce(c.Key.Type) && c.Live == nil:
		// A Job that its TTL removed runs again only if what it runs has changed.
		if c.transition().touchesImmutable() {
			c.Disruption = Recreate
		}
	default:
		c.Disruption, c.Cause = c.transition().classify()
		// The live value of a reclaimed field is not known, so assume that it changes.
		if i := slices.IndexFunc(c.Reclaimed, overlapsPodTemplate); i >= 0 && c.Disruption == InPlace && kinds.RunsPods(c.Key.Type) {
			c.Disruption, c.Cause = Restart, c.Reclaimed[i]
		}
		if until := kinds.PodsHeldUntil(c.Desired.Body); c.Disruption == Restart && until != "" {
			c.Disruption, c.Cause, c.PodsHeldUntil = InPlace, "", until
		}
	}
}

// isRunning reports whether there is an object to disrupt: one that was read, or one of ours that the refresh found.
func (c *Change) isRunning() bool { return c.Live != nil || !c.Unconfirmed() && c.Before != "" }

func overlapsPodTemplate(p object.Pointer) bool {
	return p.Within(object.PodTemplate) || object.PodTemplate.Within(p)
}

// LeftAsLive returns the fields whose live values the write keeps.
func (c *Change) LeftAsLive() []object.Pointer {
	if c.Unconfirmed() {
		return slices.Concat(c.Ignored, c.Desired.Generated)
	}
	return c.Ignored
}

// SpecDiffers reports whether a live object's spec lacks anything that the change writes.
func (c *Change) SpecDiffers(live object.Object) bool {
	return len(transition{body: c.Desired.Body, live: live}.unmet("/spec")) > 0
}

func (c *Change) transition() transition {
	t := transition{body: c.Desired.Body, live: c.Live, leftAsLive: c.LeftAsLive()}
	t.after, _ = object.Parse(c.Shown)
	if !c.Unconfirmed() {
		t.before, _ = object.Parse(c.Before)
	}
	return t
}

// transition is one object's change, in the forms that a classification needs.
type transition struct {
	// before and after are as shown. before is nil for an object that is being adopted.
	before, after object.Object
	// body is after with its secrets. live is nil if it was not needed.
	body, live object.Object
	// leftAsLive are the fields that the write does not change.
	leftAsLive []object.Pointer
}

func (t transition) isAdoption() bool { return t.before == nil }

// adopted returns what the live object becomes when the stack takes it over.
func (t transition) adopted() object.Merged {
	body := kinds.WithoutNulls(t.body).Clone()
	for _, p := range t.leftAsLive {
		if value, isLive := t.body.Counterpart(p, t.live); isLive {
			body.Set(p, value)
		}
	}
	merged := object.Merge{Body: body, Live: t.live, Adopting: true, Keep: t.leftAsLive}.Result()
	kinds.DropStaleDefaults(merged.Object, body, t.live)
	return merged
}

// touchesImmutable reports whether an immutable field is written differently, so that classify needs the live object.
func (t transition) touchesImmutable() bool {
	return slices.ContainsFunc(kinds.ImmutableFields(t.before), func(field object.Pointer) bool {
		return !object.Equal(t.before.Value(field), t.after.Value(field))
	})
}

// classify says what the change does to what is running, and through which field.
func (t transition) classify() (Disruption, object.Pointer) {
	if t.isAdoption() {
		t.before, t.after = t.live, t.adopted().Object
		if t.live.Key().Type == object.Pod {
			t.before, t.after = kinds.WithoutAdmitted(t.body, t.before), kinds.WithoutAdmitted(t.body, t.after)
		}
	}
	for _, field := range kinds.ImmutableFields(t.live) {
		if at := t.immutableChange(field); at != "" {
			return Recreate, at
		}
	}
	if !kinds.RunsPods(t.after.Key().Type) {
		return InPlace, ""
	}
	if changed := t.edits(object.PodTemplate); len(changed) > 0 {
		return Restart, changed[0]
	}
	// Pods that were held on an older template are replaced as soon as the hold goes.
	if kinds.PodsHeldUntil(t.before) != "" && kinds.PodsHeldUntil(t.after) == "" {
		return Restart, slices.Concat(t.before.Expand("/spec/paused"), t.before.Expand("/spec/updateStrategy/type"))[0]
	}
	return InPlace, ""
}

// edits returns where before and after differ under a field, apart from server defaults.
func (t transition) edits(field object.Pointer) []object.Pointer {
	before, after := kinds.WithoutDefaults(t.before), kinds.WithoutDefaults(t.after)
	return append(kinds.Unmet(field, after, before), kinds.Unmet(field, before, after)...)
}

// unmet returns where the live object lacks what will be written under a field.
func (t transition) unmet(field object.Pointer) []object.Pointer {
	live := t.live
	if live.Key().Type == object.Pod {
		live = kinds.WithoutAdmitted(t.body, live)
	}
	return slices.DeleteFunc(kinds.Unmet(field, t.body, live), func(at object.Pointer) bool {
		// A role's group has one valid value, which the server fills in.
		blankRoleGroup := at == "/roleRef/apiGroup" && t.body.Value(at) == ""
		return blankRoleGroup || slices.ContainsFunc(t.leftAsLive, at.Within)
	})
}

// immutableChange returns where an immutable field will really change, or "".
func (t transition) immutableChange(field object.Pointer) object.Pointer {
	if kinds.AllowsChange(field, t.after, t.live) || len(t.edits(field)) == 0 {
		return ""
	}
	if unmet := t.unmet(field); len(unmet) > 0 {
		return unmet[0]
	}
	// All that is written is there already, so only a value that leaves can matter.
	before := kinds.WithoutDefaults(t.before)
	for _, at := range t.edits(field) {
		was, _ := before.Value(at).([]any)
		if _, isList := t.after.Value(at).([]any); isList && len(was) > 0 || t.leavesOut(at) {
			return at
		}
	}
	return ""
}

// leavesOut reports whether the change gives a field no value, or only its default.
func (t transition) leavesOut(at object.Pointer) bool {
	return t.after.Value(at) == nil || kinds.WithoutDefaults(t.after).Value(at) == nil
}
