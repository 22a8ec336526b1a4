package engine

import (
	"slices"
	"strings"
)

// Nothing may be pruned from a manifest that the reviewed plan could not show.
// But Terraform plans again at apply, when the manifest is known, and carries
// nothing from the first plan to the second. So the first leaves a note in the
// cache. If the apply runs elsewhere and finds none, Plan.Deletions differs
// between the plans, and Terraform stops before the first write.

func undecidedNote(snapshot *Snapshot) string { return "undecided/" + snapshot.ReceiptID }

// noteRefreshed marks this process as one that makes a first plan: an apply does not refresh.
func (e *Engine) noteRefreshed(snapshot *Snapshot) {
	e.dropOldHandovers(snapshot.ReceiptID)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refreshed[snapshot.ReceiptID] = true
}

func (e *Engine) hasRefreshed(prior *Prior) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return prior != nil && e.refreshed[prior.Snapshot.ReceiptID]
}

// recallUndecided returns the manifests that the first plan could not show, if this is the second.
func (e *Engine) recallUndecided(prior *Prior) []string {
	if prior == nil || e.hasRefreshed(prior) {
		return nil
	}
	note, _ := e.cache.Record(undecidedNote(prior.Snapshot))
	return strings.Fields(string(note))
}

// carryUndecided writes the note, or clears it.
func (e *Engine) carryUndecided(prior *Prior, manifests []string) {
	if prior == nil {
		return
	}
	text := strings.Join(slices.Compact(slices.Sorted(slices.Values(manifests))), " ")
	if note, _ := e.cache.Record(undecidedNote(prior.Snapshot)); string(note) != text {
		e.cache.SetRecord(undecidedNote(prior.Snapshot), []byte(text))
	}
}
