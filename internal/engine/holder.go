package engine

import (
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/notes"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// One Terraform state can come to hold a stack twice: by an import beside an
// old address, or beside an object that create_before_destroy has deposed. To
// destroy either entry would delete the stack under the other.

// PlannedAction is what a plan does with one entry of Terraform's state.
type PlannedAction int

// The values of PlannedAction.
const (
	Stays PlannedAction = iota
	Destroyed
)

// stackIdentity is the same for all the entries that hold one stack. A stack has two: by its
// receipt's ID, which survives a rename, and by its address, which needs no private state.
type stackIdentity struct {
	clusterUID, receiptID string
	address               state.Address
}

// CheckHolder refuses a plan that destroys a stack which it also goes on holding.
// Each plan has its own Engine, so whichever entry is planned second is refused.
func (e *Engine) CheckHolder(prior *Prior, action PlannedAction) error {
	if prior.Snapshot == nil || e.agreesOn(prior.View.ClusterUID, prior.ReceiptID(), prior.Place.Address(), action) {
		return nil
	}
	return fmt.Errorf("stack %q is held twice, and to destroy the one entry would delete it under the other. If the resource's address changed, "+
		"use a `moved` block and no import. Otherwise drop the old or deposed entry with `terraform state rm ADDRESS`, "+
		"and import the stack if that leaves none", prior.Place.Name)
}

// agreesOn records an entry's action, and reports whether no earlier entry of the stack had another.
// receiptID may be "".
func (e *Engine) agreesOn(clusterUID, receiptID string, address state.Address, action PlannedAction) bool {
	agrees := func(stack stackIdentity) bool {
		first, _ := e.plannedActions.LoadOrStore(stack, action)
		return first == action
	}
	return agrees(stackIdentity{clusterUID: clusterUID, address: address}) &&
		(receiptID == "" || agrees(stackIdentity{clusterUID: clusterUID, receiptID: receiptID}))
}

// planReplace checks the first plan of a replace, and leaves a note for the second.
func (e *Engine) planReplace(inv *inventory.Inventory, out *Report) error {
	if !inv.Stored() {
		return nil
	}
	records := inv.Records()
	if !records.Receipt.Claimed {
		// Under create_before_destroy the create would resume it, and the destroy would then delete it.
		return fmt.Errorf("stack %q cannot be replaced, as its first apply never finished: apply or destroy it first", records.Address.Name)
	}
	notes.WarnIfLost(e.notes.SetReplace(records.Receipt.ID, true), out)
	return nil
}

// resumesReplace reports whether the plan of a new stack, which found this one in its way, is the second plan of a
// replace under create_before_destroy. It uses the note up. With no note that plan fails, and CheckHolder keeps the stack.
func (e *Engine) resumesReplace(inv *inventory.Inventory) bool {
	records := inv.Records()
	id := records.Receipt.ID
	if !inv.Stored() || !e.notes.ReplacePlanned(id) || !e.agreesOn(records.ClusterUID, id, records.Address, Stays) {
		return false
	}
	_ = e.notes.SetReplace(id, false) // A note that stays only defers the refusal from a plan to its create.
	return true
}
