// Package notes carries what one of Terraform's plans knows to its apply, which
// runs in another process. Terraform offers no channel for that, so the notes are
// kept in the cache, by receipt ID. An apply on another machine finds none.
package notes

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Notes is one process's access to the notes. It is safe for concurrent use.
type Notes struct {
	cache *render.Cache
	// refreshed has the receipt IDs of the stacks that this process has read.
	refreshed sync.Map
}

// thisProcess tells this plan's notes from an earlier one's.
var thisProcess = rand.Text()

// New reads no file.
func New(cache *render.Cache) *Notes { return &Notes{cache: cache} }

// MarkRefreshed marks this process as the one that makes a stack's first plan. An apply does not refresh.
func (n *Notes) MarkRefreshed(receiptID string) {
	n.dropOldHandovers(receiptID)
	n.refreshed.Store(receiptID, true)
}

// WasRefreshed reports whether this process has refreshed a stack.
func (n *Notes) WasRefreshed(receiptID string) bool {
	_, refreshed := n.refreshed.Load(receiptID)
	return refreshed
}

func undecidedNote(receiptID string) string { return "undecided/" + receiptID }

// SetUndecided notes the manifests that a plan could not show, or clears the note. Nothing may be pruned
// from them, but Terraform plans again at apply, when they are known. If that plan finds no note, its
// deletions differ from the first plan's, and Terraform stops before the first write.
func (n *Notes) SetUndecided(receiptID string, manifests []string) {
	text := strings.Join(slices.Compact(slices.Sorted(slices.Values(manifests))), " ")
	if note, _ := n.cache.Record(undecidedNote(receiptID)); string(note) != text {
		n.cache.SetRecord(undecidedNote(receiptID), []byte(text))
	}
}

// Undecided returns the manifests that the first plan could not show, unless this process is making a first plan.
func (n *Notes) Undecided(receiptID string) []string {
	if n.WasRefreshed(receiptID) {
		return nil
	}
	note, _ := n.cache.Record(undecidedNote(receiptID))
	return strings.Fields(string(note))
}

func replaceNote(receiptID string) string { return "replace/" + receiptID }

// SetReplace notes whether a replace of a stack is planned. Under create_before_destroy, the plan that Terraform
// makes just before the create looks like any new stack's. If that plan fails, Terraform leaves the old
// stack deposed, to be destroyed by the next apply. The note lets it pass, and the create itself refuses.
func (n *Notes) SetReplace(receiptID string, planned bool) {
	n.cache.SetRecord(replaceNote(receiptID), []byte(strconv.FormatBool(planned)))
}

// ReplacePlanned reads the note of SetReplace.
func (n *Notes) ReplacePlanned(receiptID string) bool {
	note, _ := n.cache.Record(replaceNote(receiptID))
	return string(note) == "true"
}
