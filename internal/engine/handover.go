package engine

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// An object can move between stacks in one apply: one takes it over while the
// other drops it or is destroyed. Terraform may run the giver first, and nothing
// in the cluster tells it to spare the object, since a plan writes nothing there.
// So the taker's plan leaves a note in the cache. An apply that runs on another
// machine has no note, and needs the giver to depend on the taker.

// handover is a stack's planned claim on an object of another.
type handover struct {
	To string `json:"to"`
	// Process is the one that planned it.
	Process string `json:"process"`
}

var (
	thisProcess = rand.Text()
	handoversMu sync.Mutex
)

func handoverNote(receiptID string) string { return "handover/" + receiptID }

// handovers returns what other stacks have planned to take from a stack.
func (e *Engine) handovers(receiptID string) map[object.Key]handover {
	note, _ := e.cache.Record(handoverNote(receiptID))
	var planned map[object.Key]handover
	if json.Unmarshal(note, &planned) != nil || planned == nil {
		return map[object.Key]handover{}
	}
	return planned
}

func (e *Engine) editHandovers(receiptID string, edit func(map[object.Key]handover)) {
	handoversMu.Lock()
	defer handoversMu.Unlock()
	before := e.handovers(receiptID)
	after := maps.Clone(before)
	if edit(after); !maps.Equal(before, after) {
		note, _ := json.Marshal(after) // It holds only strings.
		e.cache.SetRecord(handoverNote(receiptID), note)
	}
}

// noteHandovers tells the other stacks which of their objects a plan claims.
func (e *Engine) noteHandovers(others []state.Stack, claimed []object.Key, to state.Address) {
	for _, other := range others {
		e.editHandovers(other.Receipt.ID, func(planned map[object.Key]handover) {
			for _, key := range claimed {
				if other.Receipt.Objects[key] != nil {
					planned[key] = handover{to.String(), thisProcess}
				}
			}
		})
	}
}

// dropOldHandovers forgets what earlier plans claimed. A refresh begins a new plan, which claims it again if it still applies.
func (e *Engine) dropOldHandovers(receiptID string) {
	e.editHandovers(receiptID, func(planned map[object.Key]handover) {
		maps.DeleteFunc(planned, func(_ object.Key, one handover) bool { return one.Process != thisProcess })
	})
}
