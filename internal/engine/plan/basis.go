package plan

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Basis is what the desired objects are compared with.
type Basis struct {
	Stack *model.Stack
	// Prior is nil for a new stack.
	Prior   *model.Prior
	Records model.Records
	Access  Access
	// Applying is false in Terraform's two plans, and true when the apply decides once more.
	Applying bool

	// Planned decides what is shown, and Current what is written. They differ at
	// apply, when the cluster may have moved since the plan.
	Planned *model.Snapshot
	Current *model.Observation
	// Catalog is what the cluster serves, unless Access is Blind.
	Catalog *kinds.Catalog
	// ChangingTypes are those whose CRDs another stack, planned earlier in this run, adds or changes.
	ChangingTypes map[object.Type]bool
	// Undecided are the manifests that the reviewed plan could not show. Nothing is pruned from them.
	Undecided desired.Names
}

// Access says how much of the cluster a decision can rely on.
type Access int

// The values of Access.
const (
	// Blind has no cluster to look at yet.
	Blind Access = iota
	// Replacing has a cluster, whose objects will be gone by the time of the apply.
	Replacing
	Connected
)

// IsFirstApply reports whether the stack is new to this cluster, so that every mask is at version 1.
func (b *Basis) IsFirstApply() bool {
	return b.Prior == nil || b.Records.Identity == model.RebuiltCluster
}

// WasRefreshed reports whether Terraform's refresh saw the whole stack, on the cluster that it is on now.
func (b *Basis) WasRefreshed() bool {
	return b.Access == Connected && !b.IsFirstApply() && b.Prior.Snapshot.Status == model.RefreshComplete
}

func (b *Basis) isBlindUpdate() bool { return b.Access == Blind && b.Prior != nil }

// triggerDigest is the record of an entry in triggers or regenerate. Removing an entry changes nothing.
func triggerDigest(value, recorded string) string {
	if value == "" {
		return recorded
	}
	return object.Digest(value)
}

// triggered reports whether a manifest's entry in triggers has changed.
func (b *Basis) triggered(manifest string) bool {
	recorded := b.Records.Receipt.Manifests[manifest]
	return recorded != nil && triggerDigest(b.Stack.Triggers[manifest], recorded.Trigger) != recorded.Trigger
}
