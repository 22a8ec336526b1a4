package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/disruption"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// classify sets the disruption of a write, once Live is set where it is needed.
func (c *Change) classify() {
	switch {
	case !c.isRunning():
	case c.Rerun:
		c.Disruption = model.Recreate
	case kinds.RunsOnce(c.Key.Type) && c.Live == nil:
		// A Job that its TTL removed runs again only if what it runs has changed.
		if c.transition().TouchesImmutable() {
			c.Disruption = model.Recreate
		}
	default:
		c.Disruption, c.Cause = c.transition().Classify()
		// The live value of a reclaimed field is not known, so assume that it changes.
		if i := slices.IndexFunc(c.Reclaimed, overlapsPodTemplate); i >= 0 && c.Disruption == model.InPlace && kinds.RunsPods(c.Key.Type) {
			c.Disruption, c.Cause = model.Restart, c.Reclaimed[i]
		}
		if until := kinds.PodsHeldUntil(c.Desired.Body); c.Disruption == model.Restart && until != "" {
			c.Disruption, c.Cause, c.PodsHeldUntil = model.InPlace, "", until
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
	return len(disruption.Transition{Body: c.Desired.Body, Live: live}.Unmet("/spec")) > 0
}

func (c *Change) transition() disruption.Transition {
	t := disruption.Transition{Body: c.Desired.Body, Live: c.Live, LeftAsLive: c.LeftAsLive()}
	t.After, _ = object.Parse(c.Shown)
	if !c.Unconfirmed() {
		t.Before, _ = object.Parse(c.Before)
	}
	return t
}
