package engine

import (
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// announce writes the plan's warnings, and tells later stacks of its CRDs.
func (a *assessment) announce() {
	for _, m := range a.manifests {
		if m.unknown != "" {
			a.report.warn(topicUnknown, "manifest %q: %s", m.Name, m.unknown)
		}
	}
	announceRemovals(slices.DeleteFunc(slices.Clone(a.removals), func(one removal) bool { return a.objects[one.key] != nil }), a.claims, a.report)
	if a.session == nil {
		return
	}
	for _, c := range a.writes() {
		if c.Type == object.CRD {
			a.session.plannedTypes.Store(c.body.Defines(), true)
		}
		if c.disruption == Recreate && c.field != "" {
			a.report.warn(topicChanges, "recreate %s: %s changes", c.Key, c.field)
		} else if c.disruption == Recreate {
			a.report.warn(topicChanges, "recreate %s: it runs again", c.Key)
		}
		if c.adopt && c.live != nil && !c.implied {
			a.report.warn(topicChanges, "adopt %s%s", c.Key, a.adoptionNote(c))
		}
	}
}

// adoptionNote says whose an adopted object was, and where it renders differently here.
func (a *assessment) adoptionNote(c *change) (note string) {
	if other := a.claims.holder(c.Key); other != nil && c.Type == object.Namespace && !a.stack.TakeOver.Match(c.Key) {
		note = fmt.Sprintf(", shared with stack %q", other.Address.String())
	} else if other != nil {
		note = fmt.Sprintf(" from stack %q", other.Address.String())
	}
	t := c.transition()
	differing := slices.DeleteFunc(object.Uncovered("", map[string]any(c.body), map[string]any(c.live)), func(p object.Pointer) bool {
		return slices.ContainsFunc(t.ceded, p.Within)
	})
	if c.field != "" {
		differing = append(differing, c.field)
	}
	if len(differing) == 0 {
		return note
	}
	// A pointer into a masked map could spell a secret key.
	at := differing[0]
	if i := slices.IndexFunc(c.masked, at.Within); i >= 0 {
		at = c.masked[i]
	}
	return fmt.Sprintf("%s: it renders differently here, at %s", note, at)
}

func announceRemovals(removals []removal, others *claims, report *Report) {
	for _, one := range removals {
		if one.spared != "" {
			report.warn(topicChanges, "release %s: %s", one.key, one.spared)
			continue
		}
		note := ""
		if others != nil && one.key.Type == object.Namespace {
			if reason := others.holds(one.key, object.Type{}); reason != "" {
				note = ", unless at that time " + reason
			}
		}
		report.warn(topicChanges, "delete %s%s", one.key, note)
	}
}
