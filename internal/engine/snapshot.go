package engine

import (
	"encoding/json"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// snapshotFormat is the version of the snapshots that this build writes.
const snapshotFormat = 1

// Snapshot is what a refresh saw of the cluster. Terraform plans a second time
// during apply and demands the same result, so both plans use this rather than
// look again. It is kept in Terraform's private state and holds no secret.
type Snapshot struct {
	Format int `json:"format"`
	// ReceiptID and Server say which stack and cluster were applied to.
	ReceiptID string `json:"receiptID"`
	Server    string `json:"server"`
	// ContextPatterns and ContextMatchAll let a destroy be checked if the receipt is lost.
	ContextPatterns []string `json:"contextPatterns,omitempty"`
	ContextMatchAll bool     `json:"contextMatchAll,omitempty"`

	// Sight says why the rest may be missing.
	Sight sight `json:"sight,omitempty"`
	// SecretsHidden means that the user may not read Secrets.
	SecretsHidden bool `json:"secretsHidden,omitempty"`

	// Drift has each object that is not as it was applied, as shown. A missing one is "".
	Drift map[object.Key]string `json:"drift,omitempty"`
	// Kept has the objects that are never deleted, each with the reason.
	Kept map[object.Key]string `json:"kept,omitempty"`
	// Defines has the kind of each CRD.
	Defines map[object.Key]string `json:"defines,omitempty"`
	// Failed has the Jobs and Pods that the next apply runs again.
	Failed []object.Key `json:"failed,omitempty"`
	// Capabilities is there if the stack has a chart.
	Capabilities *capabilities `json:"capabilities,omitempty"`
}

type sight string

const (
	sightClear sight = ""
	// sightUnknown is a refresh with a connection that was not known yet.
	sightUnknown sight = "unknown"
	// sightLost is a refresh that could not use the connection.
	sightLost sight = "lost"
	// sightRebuilt is a refresh that found a new cluster at the same address.
	sightRebuilt sight = "rebuilt"
)

type capabilities struct {
	KubeVersion string   `json:"kubeVersion"`
	APIVersions []string `json:"apiVersions"`
}

// without returns the snapshot's identity alone.
func (s *Snapshot) without(why sight) *Snapshot {
	if s == nil {
		return nil
	}
	return &Snapshot{
		Format: snapshotFormat, ReceiptID: s.ReceiptID, Server: s.Server, Sight: why,
		ContextPatterns: s.ContextPatterns, ContextMatchAll: s.ContextMatchAll, Kept: s.Kept, Defines: s.Defines,
	}
}

// Encode returns the snapshot as JSON.
func (s *Snapshot) Encode() []byte {
	text, _ := json.Marshal(s) // It holds only strings and booleans.
	return text
}

// DecodeSnapshot is the inverse of Encode. No text gives nil.
func DecodeSnapshot(text []byte) (*Snapshot, error) {
	var snapshot *Snapshot
	if len(text) == 0 {
		return snapshot, nil
	}
	if err := json.Unmarshal(text, &snapshot); err != nil {
		return nil, fmt.Errorf("the stack's private state cannot be read: %w. Remove it from the state and import it", err)
	}
	if snapshot != nil && snapshot.Format != snapshotFormat {
		return nil, fmt.Errorf("the stack's private state has format %d and this provider reads format %d: upgrade the provider", snapshot.Format, snapshotFormat)
	}
	return snapshot, nil
}
