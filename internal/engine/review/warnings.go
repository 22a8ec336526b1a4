// Package review turns a change set into what a person reads before they approve it. It is pure.
package review

import (
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Warnings says what Terraform's own diff does not: which manifests are unknown,
// and what is deleted, released, adopted or recreated.
func Warnings(changes *plan.ChangeSet) (lines []report.Line) {
	for _, m := range changes.Desired.Manifests {
		if !m.Known() {
			lines = append(lines, report.Linef(report.Unknown, "manifest %q: %s", m.Name, m.Reason))
		}
	}
	for _, removal := range changes.Leaving() {
		line := describeRemoval(removal)
		if removal.Deletes() && removal.Key.Type == object.Namespace && changes.Basis.Access == plan.Connected {
			if reason := changes.Others.Use(removal.Key, object.Type{}); reason != "" {
				line.Text += ", unless at that time " + string(reason)
			}
		}
		lines = append(lines, line)
	}
	for _, c := range changes.Writes {
		switch {
		case c.Disruption == plan.Recreate && c.Cause != "":
			lines = append(lines, report.Linef(report.Changes, "recreate %s: %s changes", c.Key, c.Cause))
		case c.Disruption == plan.Recreate:
			lines = append(lines, report.Linef(report.Changes, "recreate %s: it runs again", c.Key))
		}
		if c.Adopt && c.Live != nil && !c.Desired.Implied {
			lines = append(lines, report.Linef(report.Changes, "adopt %s%s%s", c.Key, formerOwner(changes, c), firstDifference(c)))
		}
	}
	return lines
}

// DestroyWarnings says what a destroy leaves running, and which protected objects it deletes.
// Terraform's own plan lists every object, so only what is easily overlooked is repeated.
func DestroyWarnings(prior *plan.Prior, teardown plan.Teardown) (lines []report.Line) {
	if teardown.Release {
		return []report.Line{
			report.Linef(report.Changes, "release all %d objects of stack %q: on_destroy is \"release\"", len(prior.Owners()), prior.Place.Name),
		}
	}
	for _, removal := range teardown.Removals(prior) {
		if !removal.Deletes() || kinds.Of(removal.Key.Type).Protected {
			lines = append(lines, describeRemoval(removal))
		}
	}
	return lines
}

func describeRemoval(removal plan.Removal) report.Line {
	if removal.Deletes() {
		return report.Linef(report.Changes, "delete %s", removal.Key)
	}
	return report.Linef(report.Changes, "release %s: %s", removal.Key, removal.Skip)
}

// formerOwner names the stack that has an adopted object, if one does.
func formerOwner(changes *plan.ChangeSet, c *plan.Change) string {
	switch other := changes.Others.Holder(c.Key); {
	case other == nil:
		return ""
	case c.Key.Type == object.Namespace && !changes.Claim.TakeOver.Match(c.Key):
		return fmt.Sprintf(", shared with stack %q", other.Address.String())
	default:
		return fmt.Sprintf(" from stack %q", other.Address.String())
	}
}

// firstDifference says where an adopted object renders differently from the live one, if it does.
func firstDifference(c *plan.Change) string {
	leftAsLive := c.LeftAsLive()
	differing := slices.DeleteFunc(object.Uncovered("", map[string]any(c.Desired.Body), map[string]any(c.Live)), func(p object.Pointer) bool {
		return slices.ContainsFunc(leftAsLive, p.Within)
	})
	if c.Cause != "" {
		differing = append(differing, c.Cause)
	}
	if len(differing) == 0 {
		return ""
	}
	// A pointer into a masked map could spell a secret key, so it stops at the mask.
	at := differing[0]
	if i := slices.IndexFunc(c.Desired.Masked, at.Within); i >= 0 {
		at = c.Desired.Masked[i]
	}
	return fmt.Sprintf(": it renders differently here, at %s", at)
}
