package plan

import "github.com/tazuna/terraform-provider-tazuna/internal/state"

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

// IdentifyCluster decides which cluster a connection leads to. systemUID is kube-system's, or "" where
// that is forbidden. receipt is what the cluster holds under the stack's name, or nil.
func IdentifyCluster(prior *Prior, server, systemUID string, receipt *state.Receipt) ClusterIdentity {
	if prior == nil || prior.Snapshot == nil {
		return SameCluster
	}
	ourReceipt := receipt != nil && receipt.ID == prior.Snapshot.ReceiptID
	sameUID := systemUID != "" && systemUID == prior.View.ClusterUID
	switch {
	case ourReceipt && !isRestoredCopy(receipt, systemUID):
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

// isRestoredCopy reports whether a receipt was written on another cluster, as one from a backup was.
func isRestoredCopy(receipt *state.Receipt, systemUID string) bool {
	return systemUID != "" && receipt.Cluster != "" && receipt.Cluster != systemUID
}
