package engine

import (
	"fmt"
)

// One Terraform state can come to hold a stack twice: by an import beside an
// old address, or beside an object that create_before_destroy has deposed. To
// destroy either entry would delete the stack under the other.

// Fate is what a plan does with one entry of Terraform's state.
type Fate bool

// The fates of an entry.
const (
	Stays     Fate = false
	Destroyed Fate = true
)

// CheckHolder refuses a plan that destroys a stack which it also goes on holding.
// Each plan has its own Engine, so whichever entry is planned second is refused.
func (e *Engine) CheckHolder(prior *Prior, planned Fate) error {
	if prior.Snapshot == nil {
		return nil
	}
	return e.checkHolder(prior.Name, prior.ClusterUID, prior.Snapshot.ReceiptID, planned)
}

func (e *Engine) checkHolder(name, clusterUID, receiptID string, planned Fate) error {
	if first, _ := e.fates.LoadOrStore([2]string{clusterUID, receiptID}, planned); first == planned {
		return nil
	}
	return fmt.Errorf("stack %q is held twice, and to destroy the one entry would delete it under the other. If the resource's address changed, "+
		"use a `moved` block and no import. Otherwise drop the old or deposed entry with `terraform state rm ADDRESS`, and import the stack if that leaves none", name)
}

// A replace under create_before_destroy has to be refused by the create itself.
// If the plan just before it fails, Terraform leaves the stack deposed, to be
// destroyed by the next apply. That plan looks like any create's, so the first
// plan leaves a note in the cache. With no note, CheckHolder keeps the stack.

func replaceNote(receiptID string) string { return "replace/" + receiptID }

func (e *Engine) noteReplace(rec *record, planned bool) {
	if rec.stored {
		e.cache.SetRecord(replaceNote(rec.receipt.ID), fmt.Append(nil, planned))
	}
}

// replacesEarly reports whether a create that found this record is the second plan of a replace.
func (e *Engine) replacesEarly(rec *record) bool {
	if rec == nil || !rec.stored {
		return false
	}
	note, _ := e.cache.Record(replaceNote(rec.receipt.ID))
	return string(note) == "true" && e.checkHolder(rec.store.Name, rec.clusterUID, rec.receipt.ID, Stays) == nil
}
