// Package disruption says what a change to one object does to what is running. It is pure.
package disruption

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Transition is one object's change, in the forms that a classification needs.
type Transition struct {
	// Before and After are as shown. Before is nil for an object that is being adopted.
	Before, After object.Object
	// Body is After with its secrets. Live is nil if it was not needed.
	Body, Live object.Object
	// LeftAsLive are the fields that the write does not change.
	LeftAsLive []object.Pointer
}

func (t Transition) isAdoption() bool { return t.Before == nil }

// Adopted returns what the live object becomes when the stack takes it over.
func (t Transition) Adopted() object.Merged {
	body := kinds.WithoutNulls(t.Body).Clone()
	for _, p := range t.LeftAsLive {
		if value, isLive := t.Body.Counterpart(p, t.Live); isLive {
			body.Set(p, value)
		}
	}
	merged := object.Merge{Body: body, Live: t.Live, Adopting: true, Keep: t.LeftAsLive}.Result()
	kinds.DropStaleDefaults(merged.Object, body, t.Live)
	return merged
}

// TouchesImmutable reports whether an immutable field is written differently, so that Classify needs the live object.
func (t Transition) TouchesImmutable() bool {
	return slices.ContainsFunc(kinds.ImmutableFields(t.Before), func(field object.Pointer) bool {
		return !object.Equal(t.Before.Value(field), t.After.Value(field))
	})
}

// Classify says what the change does to what is running, and through which field.
func (t Transition) Classify() (model.Disruption, object.Pointer) {
	if t.isAdoption() {
		t.Before, t.After = t.Live, t.Adopted().Object
		if t.Live.Key().Type == object.Pod {
			t.Before, t.After = kinds.WithoutAdmitted(t.Body, t.Before), kinds.WithoutAdmitted(t.Body, t.After)
		}
	}
	for _, field := range kinds.ImmutableFields(t.Live) {
		if at := t.immutableChange(field); at != "" {
			return model.Recreate, at
		}
	}
	if !kinds.RunsPods(t.After.Key().Type) {
		return model.InPlace, ""
	}
	if changed := t.edits(object.PodTemplate); len(changed) > 0 {
		return model.Restart, changed[0]
	}
	// Pods that were held on an older template are replaced as soon as the hold goes.
	if kinds.PodsHeldUntil(t.Before) != "" && kinds.PodsHeldUntil(t.After) == "" {
		return model.Restart, slices.Concat(t.Before.Expand("/spec/paused"), t.Before.Expand("/spec/updateStrategy/type"))[0]
	}
	return model.InPlace, ""
}

// edits returns where before and after differ under a field, apart from server defaults.
func (t Transition) edits(field object.Pointer) []object.Pointer {
	before, after := kinds.WithoutDefaults(t.Before), kinds.WithoutDefaults(t.After)
	return append(kinds.Unmet(field, after, before), kinds.Unmet(field, before, after)...)
}

// Unmet returns where the live object lacks what will be written under a field.
func (t Transition) Unmet(field object.Pointer) []object.Pointer {
	live := t.Live
	if live.Key().Type == object.Pod {
		live = kinds.WithoutAdmitted(t.Body, live)
	}
	return slices.DeleteFunc(kinds.Unmet(field, t.Body, live), func(at object.Pointer) bool {
		// A role's group has one valid value, which the server fills in.
		blankRoleGroup := at == "/roleRef/apiGroup" && t.Body.Value(at) == ""
		return blankRoleGroup || slices.ContainsFunc(t.LeftAsLive, at.Within)
	})
}

// immutableChange returns where an immutable field will really change, or "".
func (t Transition) immutableChange(field object.Pointer) object.Pointer {
	if kinds.AllowsChange(field, t.After, t.Live) || len(t.edits(field)) == 0 {
		return ""
	}
	if unmet := t.Unmet(field); len(unmet) > 0 {
		return unmet[0]
	}
	// All that is written is there already, so only a value that leaves can matter.
	before := kinds.WithoutDefaults(t.Before)
	for _, at := range t.edits(field) {
		was, _ := before.Value(at).([]any)
		if _, isList := t.After.Value(at).([]any); isList && len(was) > 0 || t.leavesOut(at) {
			return at
		}
	}
	return ""
}

// leavesOut reports whether the change gives a field no value, or only its default.
func (t Transition) leavesOut(at object.Pointer) bool {
	return t.After.Value(at) == nil || kinds.WithoutDefaults(t.After).Value(at) == nil
}
