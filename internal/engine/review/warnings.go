package review

import (
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// unknownManifests says which manifests cannot be shown, and why.
func unknownManifests(changes *plan.ChangeSet) (lines []string) {
	for _, m := range changes.Desired.Manifests {
		if m.Known() {
			continue
		}
		line := fmt.Sprintf("manifest %q: %s", m.Name, m.Reason)
		if prior := changes.Basis.Prior; prior != nil && len(prior.View.Objects[m.Name]) > 0 {
			line += fmt.Sprintf(`. Nothing of it is deleted: Terraform prints "-" before the %s that it has, `+
				"only because their new values are not known", plural(len(prior.View.Objects[m.Name]), "object"))
		}
		lines = append(lines, line)
	}
	return lines
}

// disruptionsOf returns what is deleted, released, recreated or adopted, in that order.
func disruptionsOf(changes *plan.ChangeSet) (disruptions []Disruption) {
	for _, removal := range changes.Leaving() {
		disruption := describeRemoval(removal)
		if removal.Deletes() && removal.Key.Type == object.Namespace && changes.Basis.Access == plan.Connected {
			if reason := changes.Others.Use(removal.Key, object.Type{}); reason != "" {
				disruption.Message += ", unless at that time " + string(reason)
			}
		}
		disruptions = append(disruptions, disruption)
	}
	for _, c := range changes.Writes {
		add := func(action Action, reason string) {
			disruptions = append(disruptions, Disruption{action, c.Key, c.Manifest().Name, fmt.Sprintf("%s %s%s", action, c.Key, reason)})
		}
		switch {
		case c.Disruption == model.Recreate && c.Cause != "":
			add(Recreate, fmt.Sprintf(": %s changes", outsideMasks(c, c.Cause)))
		case c.Disruption == model.Recreate:
			add(Recreate, ": it runs again")
		}
		if c.Adopt && c.Live != nil && !c.Desired.Implied {
			add(Adopt, formerOwner(changes, c)+firstDifference(c))
		}
	}
	return mostDangerousFirst(disruptions)
}

// mostDangerousFirst sorts by action, and within one puts first the kinds that take data with them.
func mostDangerousFirst(disruptions []Disruption) []Disruption {
	rank := func(d Disruption) int {
		byAction := 2 * slices.Index([]Action{Delete, Release, Recreate, Adopt}, d.Action)
		if kinds.Of(d.Object.Type).Protected {
			return byAction
		}
		return byAction + 1
	}
	slices.SortStableFunc(disruptions, func(a, b Disruption) int { return rank(a) - rank(b) })
	return disruptions
}

func describeRemoval(removal plan.Removal) Disruption {
	if removal.Deletes() {
		return Disruption{Delete, removal.Key, removal.Manifest, fmt.Sprintf("delete %s", removal.Key)}
	}
	return Disruption{Release, removal.Key, removal.Manifest, fmt.Sprintf("release %s: %s", removal.Key, removal.Skip)}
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
	differing := differencesFromLive(c)
	if c.Cause != "" {
		differing = append(differing, outsideMasks(c, c.Cause))
	}
	if len(differing) == 0 {
		return ""
	}
	return fmt.Sprintf(": it renders differently here, at %s", differing[0])
}

// hooksOf returns the hooks that an apply runs, each with the phases in which it does.
func hooksOf(changes *plan.ChangeSet) (hooks []Hook) {
	for _, retired := range changes.Retired {
		if retired.Uninstall && model.RunsDeleteHooks(&retired.Record, changes.Basis.Stack.Source.NoHooks) {
			hooks = append(hooks, deleteHooks(model.DeleteHooksOf(&retired.Record))...)
		}
	}
	for _, release := range changes.Releases {
		for _, hook := range release.DueHooks() {
			due := slices.DeleteFunc(slices.Clone(hook.Hook.Phases), func(phase render.Phase) bool { return !model.HasToRun(&release.Next, phase) })
			hooks = append(hooks, Hook{Object: hook.Key, Release: release.Next.ID, Phases: due})
		}
	}
	return hooks
}

func deleteHooks(recorded []model.DeleteHook) (hooks []Hook) {
	for _, hook := range recorded {
		hooks = append(hooks, Hook{Object: hook.Key, Release: hook.Release, Phases: hook.Phases})
	}
	return hooks
}

// OfDestroy is the account of a destroy. It needs only Terraform's state. The warnings are the run's, scrubbed.
func OfDestroy(prior *model.Prior, teardown plan.Teardown, warnings []report.Line) *Account {
	a := newAccount(prior.Place.ID(), "")
	a.Action, a.releasesAll = Destroy, teardown.Release
	for _, removal := range teardown.Removals(prior) {
		if teardown.Release {
			removal.Skip = `on_destroy is "release"`
		}
		a.Disruptions = append(a.Disruptions, describeRemoval(removal))
	}
	a.Counts.addRemovals(mostDangerousFirst(a.Disruptions))
	switch {
	case teardown.Release:
	case prior.Snapshot != nil && !teardown.NoHooks:
		a.Hooks = append(a.Hooks, deleteHooks(prior.Snapshot.DeleteHooks)...)
	case prior.Snapshot == nil:
		a.addGaps("Terraform's private state is missing, so this may lack objects and delete hooks. A plan with a refresh has them.")
	}
	a.addWarnings(warnings)
	return a
}

// Warnings returns the account as the plan prints it. With whole, for plan_detail = "review", that is all of it in one warning,
// which has the lines of report.Changes too. Otherwise it is what Terraform's own diff hides or buries.
func (a *Account) Warnings(whole bool) (lines []report.Line) {
	for _, gap := range a.unknown {
		lines = append(lines, report.Line{Topic: report.Unknown, Text: gap})
	}
	if whole {
		if text := a.text(); text != "" {
			lines = append(lines, report.Line{Topic: report.Account, Text: text})
		}
		return lines
	}
	for _, message := range a.notableDisruptions() {
		lines = append(lines, report.Line{Topic: report.Changes, Text: message})
	}
	if text := a.buriedText(); text != "" {
		lines = append(lines, report.Line{Topic: report.Buried, Text: text})
	}
	return lines
}

// notableDisruptions leaves out what goes without saying in a destroy: that its ordinary objects are deleted.
func (a *Account) notableDisruptions() (messages []string) {
	if a.releasesAll {
		return []string{fmt.Sprintf("release all %d objects of stack %q: on_destroy is \"release\"", a.Counts.Release, a.Stack)}
	}
	for _, d := range a.Disruptions {
		if a.Action != Destroy || !d.isOrdinaryDeletion() {
			messages = append(messages, d.Message)
		}
	}
	return messages
}

func (d Disruption) isOrdinaryDeletion() bool {
	return d.Action == Delete && !kinds.Of(d.Object.Type).Protected
}
