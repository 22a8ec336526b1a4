package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// ClusterIdentity is how a cluster relates to the stack in Terraform's state.
type ClusterIdentity int

// The values of ClusterIdentity.
const (
	// SameCluster is the cluster that the stack was applied to.
	SameCluster ClusterIdentity = iota
	// RebuiltCluster is a new cluster in that one's place.
	RebuiltCluster
	// OtherCluster is any other cluster.
	OtherCluster
	// NameReused is the right cluster, on which another stack now has this stack's name.
	NameReused
)

// ReceiptIdentity opens the cluster_uid of a cluster whose kube-system may not be read. The receipt's ID follows.
const ReceiptIdentity = "receipt:"

// StandInSnapshot takes the place of a snapshot that is lost. Terraform drops a resource's private
// state if the provider dies during its update, and the stack is then known by its attributes alone.
func StandInSnapshot() *Snapshot { return &Snapshot{Format: SnapshotFormat, Status: RefreshFailed} }

// IsStandIn reports whether no refresh has replaced a StandInSnapshot yet.
func (s *Snapshot) IsStandIn() bool { return s.ReceiptID == "" }

// ReceiptID returns the ID of the stack's receipt, or "" if Terraform's state does not have it.
func (p *Prior) ReceiptID() string {
	if p.Snapshot != nil && !p.Snapshot.IsStandIn() {
		return p.Snapshot.ReceiptID
	}
	if id, ok := strings.CutPrefix(p.View.ClusterUID, ReceiptIdentity); ok {
		return id
	}
	return ""
}

// IdentifyCluster decides which cluster a connection leads to. systemUID is kube-system's, or "" where
// that is forbidden. receipt is what the cluster holds under the stack's name, or nil.
func IdentifyCluster(prior *Prior, server, systemUID string, receipt *state.Receipt) ClusterIdentity {
	if prior == nil || prior.Snapshot == nil {
		return SameCluster
	}
	ourReceipt := receipt != nil && prior.mayOwn(receipt, systemUID)
	sameUID := systemUID != "" && systemUID == prior.View.ClusterUID
	switch {
	case ourReceipt && !IsFromAnotherCluster(receipt, systemUID):
		return SameCluster
	case sameUID && (receipt == nil || ourReceipt):
		return SameCluster
	case sameUID:
		return NameReused
	case server == prior.Snapshot.Server || prior.Snapshot.Status == ConnectionUnknown:
		return RebuiltCluster
	}
	return OtherCluster
}

// mayOwn reports whether a receipt is the stack's: by its ID or, where that is lost, by the cluster that it is on.
func (p *Prior) mayOwn(receipt *state.Receipt, systemUID string) bool {
	if id := p.ReceiptID(); id != "" {
		return receipt.ID == id
	}
	return cmp.Or(systemUID, receipt.Cluster) == p.View.ClusterUID
}

// IsRenamedTo reports whether a receipt under another name is the stack's own, moved by a run whose result Terraform never stored.
func (p *Prior) IsRenamedTo(receipt *state.Receipt) bool {
	if id := p.ReceiptID(); id != "" {
		return receipt.ID == id
	}
	if !slices.Contains(receipt.FormerNames, p.Place.Address().String()) {
		return false
	}
	// The name may have been given to a new stack since, so the objects have to agree too. Stacks may share a Namespace.
	owners := p.Owners()
	maps.DeleteFunc(owners, func(key object.Key, _ string) bool { return key.Type == object.Namespace })
	for key := range owners {
		if receipt.Objects[key] != nil {
			return true
		}
	}
	return len(owners) == 0 && slices.EqualFunc(receipt.Layers, p.View.Layers, slices.Equal)
}

// IsFromAnotherCluster reports whether a receipt was written on another cluster, as one from a backup was.
func IsFromAnotherCluster(receipt *state.Receipt, systemUID string) bool {
	return systemUID != "" && receipt.Cluster != "" && receipt.Cluster != systemUID
}

// MarksKept reports whether an entry that is recovered from this snapshot has to be marked as kept.
// A stand-in cannot tell whether a Namespace existed before the release that asks for it, so it keeps them all.
func (s *Snapshot) MarksKept(key object.Key) bool {
	reason := s.Kept[key]
	return reason != "" && reason != guard.AdoptedInBuiltIn || s.IsStandIn() && key.Type == object.Namespace
}
