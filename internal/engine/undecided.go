package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/notes"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
)

// Nothing is pruned from a manifest that the plan could not show, because nobody has reviewed those deletions.

// noteUndecided tells the apply which manifests those are. prunes means that the plan removes something from the others.
func (e *Engine) noteUndecided(prior *Prior, manifests []string, prunes bool, out *Report) {
	own := notesOf(prior)
	notes.WarnIfLost(e.notes.SetUndecided(own, manifests), out)
	if len(manifests) > 0 || prunes {
		// If this fails, no later plan can write over the note either.
		_ = e.notes.Reserve(own.Stack)
	}
}

// ExplainUndecided says what follows when a plan cannot show manifests that already hold objects.
// unknownArguments are the arguments, or parts of them, that are not known until apply.
func ExplainUndecided(prior *Prior, planned *Plan, unknownArguments []string, out *Report) {
	if prior == nil {
		return
	}
	undecided := slices.DeleteFunc(slices.Sorted(maps.Keys(prior.View.Objects)), func(name string) bool {
		objects, selected := planned.View.Objects[name]
		shown := planned.View.Objects != nil && (!selected || objects != nil)
		return shown || len(prior.View.Objects[name]) == 0
	})
	if len(undecided) == 0 {
		return
	}
	text := "Nothing is pruned in this run from the manifests " + strings.Join(undecided, ", ") + ". " +
		"If one of them has dropped an object, an apply without this plan's cache_dir stops as inconsistent, before any write."
	if len(unknownArguments) > 0 {
		text += " Not known until apply: " + strings.Join(unknownArguments, ", ") + ". A value that is unknown in every plan, " +
			"as timestamp() and uuid() are, means that nothing is ever pruned: use plantimestamp() or another value that is known at plan. " +
			"If the value comes from a resource, apply that first with -target."
	}
	out.Warn(report.Unknown, "%s", text)
}

// warnOfUnpruned names, once the apply can tell, the objects that have left a manifest which the plan could not show.
func warnOfUnpruned(changes *plan.ChangeSet, out *Report) {
	if len(changes.Undecided) == 0 || !changes.Desired.AllKnown() {
		return
	}
	for key, manifest := range changes.Basis.Prior.Owners() {
		if changes.Undecided.Has(manifest) && changes.Changes[key] == nil {
			out.Warn(report.LeftBehind, "%s has left the source, and stays until a plan can show manifest %q.", key, manifest)
		}
	}
}
