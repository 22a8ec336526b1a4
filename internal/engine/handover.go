package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/notes"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// cacheNeeded heads the warnings of a plan whose apply counts on a note.
const cacheNeeded report.Topic = "The apply needs this plan's cache_dir"

// notesOf identifies the notes of the plan that began with prior's refresh.
func notesOf(prior *Prior) notes.Plan {
	stack := cmp.Or(prior.ReceiptID(), prior.View.ClusterUID+" "+prior.Place.ID())
	return notes.Plan{Stack: stack, Mark: notes.Mark(prior.Snapshot.NotesMark)}
}

func warnOfLostNote(err error, out *Report) {
	if err != nil {
		out.Warn(cacheNeeded, "A note for the apply could not be written, so the apply will act as it does with no cache: %v", err)
	}
}

// handover is what the plans of this process do with the objects of one stack, the giver.
type handover struct {
	giver  Place
	server string
	// destroyed means that the giver is destroyed, and deleted has the objects that it would delete.
	destroyed bool
	deleted   []object.Key
	// takers has the stack that claims each object.
	takers map[object.Key]string
}

// handovers finds the objects that one stack plans to delete while another plans to take them.
// Terraform plans the two in any order, so the later of them gives the warning.
type handovers struct {
	mu      sync.Mutex
	byGiver map[string]*handover
	// adopters has the stack that adopts each object. A giver that has lost its receipt may be about to delete that.
	adopters map[objectOnServer]string
}

type objectOnServer struct {
	server string
	key    object.Key
}

// addAdoptions records the existing objects that a stack claims.
func (h *handovers) addAdoptions(server, taker string, keys []object.Key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.adopters == nil {
		h.adopters = map[objectOnServer]string{}
	}
	for _, key := range keys {
		h.adopters[objectOnServer{server, key}] = taker
	}
}

// noteAdoptions tells each stack which of the objects that it would delete another one adopts.
func (h *handovers) noteAdoptions(log *notes.Notes, out *Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for giver, one := range h.byGiver {
		adopted := map[string][]object.Key{}
		for _, key := range one.deleted {
			taker := h.adopters[objectOnServer{one.server, key}]
			if taker != "" && taker != one.giver.Address().String() && one.takers[key] == "" {
				one.takers[key], adopted[taker] = taker, append(adopted[taker], key)
			}
		}
		for taker, keys := range adopted {
			warnOfLostNote(log.AddHandover(giver, taker, keys), out)
			one.warn(out)
		}
	}
}

// update edits the handover of the stack with a receipt ID, and warns of the moves that rest on a note.
func (h *handovers) update(receiptID string, out *Report, edit func(*handover)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byGiver == nil {
		h.byGiver = map[string]*handover{}
	}
	if h.byGiver[receiptID] == nil {
		h.byGiver[receiptID] = &handover{takers: map[object.Key]string{}}
	}
	edit(h.byGiver[receiptID])
	h.byGiver[receiptID].warn(out)
}

func (h *handover) warn(out *Report) {
	patterns := map[string][]string{}
	for _, key := range h.deleted {
		if taker, taken := h.takers[key]; taken {
			patterns[taker] = append(patterns[taker], strconv.Quote(key.String()))
		}
	}
	for taker, keys := range patterns {
		// Terraform does not wrap a line that starts with a space.
		keep := fmt.Sprintf("\n  keep = [%s]", strings.Join(keys, ", "))
		advice := fmt.Sprintf("add this to stack %q:%s", h.giver.Name, keep)
		if h.destroyed {
			advice = "write this in place of its block:\n  removed {\n    from = ADDRESS\n    lifecycle { destroy = false }\n  }\n" +
				fmt.Sprintf("or put the block back, and apply it with this before you remove it:%s", keep)
		}
		out.Warn(cacheNeeded, "Stack %q deletes objects that stack %q takes over. A note in cache_dir tells it to leave them, and an "+
			"apply without that cache may delete them first. For a move that needs no cache, %s", h.giver.Address().String(), taker, advice)
	}
}

// noteDeletions records what a stack's plan would delete. The notes add the claims of other provider processes.
func (e *Engine) noteDeletions(prior *Prior, removals []plan.Removal, destroyed bool, out *Report) {
	var deleted []object.Key
	for _, removal := range removals {
		if removal.Deletes() {
			deleted = append(deleted, removal.Key)
		}
	}
	if len(deleted) == 0 {
		return
	}
	noted, server := e.notes.Handovers(notesOf(prior)), e.serverOf(prior.Place)
	e.handovers.update(notesOf(prior).Stack, out, func(h *handover) {
		h.giver, h.server, h.destroyed, h.deleted = prior.Place, server, destroyed, deleted
		maps.Copy(h.takers, noted)
	})
	e.handovers.noteAdoptions(e.notes, out)
}

// noteClaims tells the other stacks which of their objects a plan claims.
func (e *Engine) noteClaims(changes *plan.ChangeSet, out *Report) {
	taker := changes.Basis.Stack.Place.Address().String()
	for _, giver := range changes.Others.Stacks {
		claimed := slices.DeleteFunc(slices.Clone(changes.Claim.Objects), func(key object.Key) bool { return giver.Receipt.Objects[key] == nil })
		if len(claimed) == 0 {
			continue
		}
		warnOfLostNote(e.notes.AddHandover(giver.Receipt.ID, taker, claimed), out)
		e.handovers.update(giver.Receipt.ID, out, func(h *handover) {
			for _, key := range claimed {
				h.takers[key] = taker
			}
		})
	}
	adopted := slices.DeleteFunc(slices.Clone(changes.Claim.Objects), func(key object.Key) bool { return changes.Changes[key] == nil || !changes.Changes[key].Adopt })
	e.handovers.addAdoptions(e.serverOf(changes.Basis.Stack.Place), taker, adopted)
	e.handovers.noteAdoptions(e.notes, out)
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
		e.noteClaims(changes, out)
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
