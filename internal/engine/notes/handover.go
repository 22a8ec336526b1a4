package notes

import (
	"encoding/json"
	"maps"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// An object can move between stacks in one apply: one takes it over while the
// other drops it or is destroyed. Terraform may run the giver first, and nothing
// in the cluster tells it to leave the object, since a plan writes nothing there.
// So the taker's plan leaves a note. An apply that runs on another machine has
// no note, and needs the giver to depend on the taker.

// handover is a stack's planned claim on an object of another.
type handover struct {
	To string `json:"to"`
	// Process is the one that planned it.
	Process string `json:"process"`
}

// handoversMu orders the edits of one process, which may have several providers with one cache.
var handoversMu sync.Mutex

func handoverNote(receiptID string) string { return "handover/" + receiptID }

// AddHandovers tells the other stacks which of their objects a plan claims.
func (n *Notes) AddHandovers(others []state.Stack, claimed []object.Key, to state.Address) {
	for _, other := range others {
		n.editHandovers(other.Receipt.ID, func(planned map[object.Key]handover) {
			for _, key := range claimed {
				if other.Receipt.Objects[key] != nil {
					planned[key] = handover{To: to.String(), Process: thisProcess}
				}
			}
		})
	}
}

// Handovers returns the objects that other stacks have planned to take from a stack, each with its taker.
func (n *Notes) Handovers(receiptID string) map[object.Key]string {
	takers := map[object.Key]string{}
	for key, planned := range n.readHandovers(receiptID) {
		takers[key] = planned.To
	}
	return takers
}

// dropOldHandovers forgets what earlier plans claimed. A refresh begins a new plan, which claims it again if it still applies.
func (n *Notes) dropOldHandovers(receiptID string) {
	n.editHandovers(receiptID, func(planned map[object.Key]handover) {
		maps.DeleteFunc(planned, func(_ object.Key, one handover) bool { return one.Process != thisProcess })
	})
}

func (n *Notes) readHandovers(receiptID string) map[object.Key]handover {
	note, _ := n.cache.Record(handoverNote(receiptID))
	var planned map[object.Key]handover
	if json.Unmarshal(note, &planned) != nil || planned == nil {
		return map[object.Key]handover{}
	}
	return planned
}

func (n *Notes) editHandovers(receiptID string, edit func(map[object.Key]handover)) {
	handoversMu.Lock()
	defer handoversMu.Unlock()
	before := n.readHandovers(receiptID)
	after := maps.Clone(before)
	edit(after)
	if !maps.Equal(before, after) {
		note, _ := json.Marshal(after) // It holds only strings.
		n.cache.SetRecord(handoverNote(receiptID), note)
	}
}
