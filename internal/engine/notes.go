package engine

import (
	"cmp"
	"maps"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/handover"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/notes"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// notesOf identifies the notes of the plan that began with prior's refresh.
func notesOf(prior *Prior) notes.Plan {
	stack := cmp.Or(prior.ReceiptID(), prior.View.ClusterUID+" "+prior.Place.ID())
	return notes.Plan{Stack: stack, Mark: notes.Mark(prior.Snapshot.NotesMark)}
}

// noteDeletions records what a stack's plan would delete, in case another stack takes it over.
func (e *Engine) noteDeletions(prior *Prior, removals []plan.Removal, destroyed bool, out *Report) {
	var deleted []object.Key
	for _, removal := range removals {
		if removal.Deletes() {
			deleted = append(deleted, removal.Key)
		}
	}
	if len(deleted) > 0 {
		deletions := handover.Deletions{Stack: prior.Place, Server: e.serverOf(prior.Place), Destroyed: destroyed, Objects: deleted}
		e.handovers.AddDeletions(notesOf(prior), deletions, out)
	}
}

// ExpectDestroy warns if another stack in the same plan takes over what this one's destroy would delete.
func (e *Engine) ExpectDestroy(prior *Prior, teardown Teardown, out *Report) {
	if prior.Snapshot != nil && !teardown.Release {
		e.noteDeletions(prior, teardown.Removals(prior), true, out)
	}
}

// leaveNotes passes on what the apply has to know of a plan.
func (e *Engine) leaveNotes(changes *plan.ChangeSet, out *Report) {
	if prior := changes.Basis.Prior; prior != nil {
		e.noteUndecided(prior, changes.Undecided, len(changes.Removals)+len(changes.Retired) > 0, out)
		e.noteDeletions(prior, changes.Leaving(), false, out)
		warnOfUnpruned(changes, out)
	}
	if changes.Basis.Access == plan.Connected {
		e.handovers.AddClaims(changes, e.serverOf(changes.Basis.Stack.Place), out)
	}
}

// expectedTakeovers returns the objects that other stacks have planned to take from a stack, each with its taker.
func (e *Engine) expectedTakeovers(receiptID string, prior *Prior) map[object.Key]string {
	if prior == nil || prior.Snapshot == nil {
		return e.notes.Handovers(notes.Plan{Stack: receiptID})
	}
	// A receipt that was lost may have been written again under another ID than the plan knew.
	planned := notesOf(prior)
	takers := e.notes.Handovers(planned)
	maps.Copy(takers, e.notes.Handovers(notes.Plan{Stack: receiptID, Mark: planned.Mark}))
	return takers
}
