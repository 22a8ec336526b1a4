// Package handover finds the objects that one stack, the giver, plans to delete while another plans to take them.
// It leaves a note that tells the giver's apply to spare them, and warns that the move rests on that note.
package handover

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/notes"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Tracker hears of every plan that one process makes. Terraform plans a giver and its taker
// in any order, so the later of them gives the warning. It is safe for concurrent use.
type Tracker struct {
	notes *notes.Notes

	mu sync.Mutex
	// givers is by the ID of the giver's receipt.
	givers map[string]*giver
	// adopters has the stack that adopts each object. A giver that has lost its receipt may be about to delete that.
	adopters map[objectOnServer]string
}

// Deletions is what one stack's plan would delete.
type Deletions struct {
	Stack  model.Place
	Server string
	// Destroyed means that the whole stack goes.
	Destroyed bool
	Objects   []object.Key
}

type giver struct {
	deletions Deletions
	// takers has the stack that claims each object.
	takers map[object.Key]string
}

type objectOnServer struct {
	server string
	key    object.Key
}

// NewTracker reads no file.
func NewTracker(log *notes.Notes) *Tracker {
	return &Tracker{notes: log, givers: map[string]*giver{}, adopters: map[objectOnServer]string{}}
}

// AddDeletions records what a plan would delete. That plan's notes add the claims of other provider processes.
func (t *Tracker) AddDeletions(planned notes.Plan, deletions Deletions, out *report.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.giver(planned.Stack)
	g.deletions = deletions
	maps.Copy(g.takers, t.notes.Handovers(planned))
	g.warn(out)
	t.claimAdopted(out)
}

// AddClaims tells the other stacks on a server which of their objects a plan claims.
func (t *Tracker) AddClaims(changes *plan.ChangeSet, server string, out *report.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	taker := changes.Basis.Stack.Place.Address().String()
	for _, other := range changes.Others.Stacks {
		recorded := slices.DeleteFunc(slices.Clone(changes.Claim.Objects), func(key object.Key) bool { return other.Receipt.Objects[key] == nil })
		if len(recorded) > 0 {
			t.claim(other.Receipt.ID, taker, recorded, out)
		}
	}
	for _, key := range changes.Claim.Objects {
		if change := changes.Changes[key]; change != nil && change.Adopt {
			t.adopters[objectOnServer{server, key}] = taker
		}
	}
	t.claimAdopted(out)
}

// claimAdopted claims each object that one stack would delete and another adopts. It needs mu to be held.
func (t *Tracker) claimAdopted(out *report.Report) {
	for receiptID, g := range t.givers {
		byTaker := map[string][]object.Key{}
		for _, key := range g.deletions.Objects {
			taker := t.adopters[objectOnServer{g.deletions.Server, key}]
			isAnotherStack := taker != "" && taker != g.deletions.Stack.Address().String()
			if isAnotherStack && g.takers[key] == "" {
				byTaker[taker] = append(byTaker[taker], key)
			}
		}
		for taker, keys := range byTaker {
			t.claim(receiptID, taker, keys, out)
		}
	}
}

// claim needs mu to be held.
func (t *Tracker) claim(receiptID, taker string, keys []object.Key, out *report.Report) {
	notes.WarnIfLost(t.notes.AddHandover(receiptID, taker, keys), out)
	g := t.giver(receiptID)
	for _, key := range keys {
		g.takers[key] = taker
	}
	g.warn(out)
}

// giver needs mu to be held.
func (t *Tracker) giver(receiptID string) *giver {
	if t.givers[receiptID] == nil {
		t.givers[receiptID] = &giver{takers: map[object.Key]string{}}
	}
	return t.givers[receiptID]
}

// warn names the moves that rest on a note, with the HCL that would make them safe without one.
func (g *giver) warn(out *report.Report) {
	patterns := map[string][]string{}
	for _, key := range g.deletions.Objects {
		if taker, taken := g.takers[key]; taken {
			patterns[taker] = append(patterns[taker], strconv.Quote(key.String()))
		}
	}
	stack := g.deletions.Stack
	for taker, keys := range patterns {
		// Terraform does not wrap a line that starts with a space.
		keep := fmt.Sprintf("\n  keep = [%s]", strings.Join(keys, ", "))
		advice := fmt.Sprintf("add this to stack %q:%s", stack.Name, keep)
		if g.deletions.Destroyed {
			advice = "write this in place of its block:\n  removed {\n    from = ADDRESS\n    lifecycle { destroy = false }\n  }\n" +
				fmt.Sprintf("or put the block back, and apply it with this before you remove it:%s", keep)
		}
		out.Warn(report.CacheNeeded, "Stack %q deletes objects that stack %q takes over. A note in cache_dir tells it to leave them, and an "+
			"apply without that cache may delete them first. For a move that needs no cache, %s", stack.Address().String(), taker, advice)
	}
}
