package model

import (
	"encoding/json"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// SnapshotFormat is the version of the snapshots that this build writes.
const SnapshotFormat = 1

// Snapshot is what a refresh saw of the cluster. Terraform plans a second time
// during apply and demands the same result, so both plans use this rather than
// look again. It is kept in Terraform's private state and holds no secret.
type Snapshot struct {
	Format int `json:"format"`
	// ReceiptID and Server say which stack and cluster were applied to. Both are "" in a StandInSnapshot.
	ReceiptID string `json:"receiptID"`
	Server    string `json:"server"`
	// ContextPatterns and ContextMatchAll let a destroy be checked if the receipt is lost.
	ContextPatterns []string `json:"contextPatterns,omitempty"`
	ContextMatchAll bool     `json:"contextMatchAll,omitempty"`

	// Status says why the rest may be missing.
	Status RefreshStatus `json:"sight,omitempty"`
	// SecretsHidden means that the user may not read Secrets.
	SecretsHidden bool `json:"secretsHidden,omitempty"`

	// Drift has each object that is not as it was applied, as shown. A missing one is "".
	Drift map[object.Key]string `json:"drift,omitempty"`
	// Kept has the objects that are never deleted.
	Kept map[object.Key]guard.SkipReason `json:"kept,omitempty"`
	// Defines has the kind of each CRD.
	Defines map[object.Key]string `json:"defines,omitempty"`
	// DeleteHooks are those that a destroy runs, whose plan reads no receipt.
	DeleteHooks []DeleteHook `json:"deleteHooks,omitempty"`
	// Failed has the Jobs and Pods that the next apply runs again.
	Failed []object.Key `json:"failed,omitempty"`
	// Capabilities is there if the stack has a chart.
	Capabilities *desired.Capabilities `json:"capabilities,omitempty"`

	// Uninstalls has the releases that have delete hooks.
	Uninstalls []Uninstall `json:"uninstalls,omitempty"`
	// NotesMark tells the notes in cache_dir that are this plan's from those of earlier plans.
	NotesMark int64 `json:"notesMark,omitempty"`
}

// RefreshStatus says how far a refresh came.
type RefreshStatus string

// The values of RefreshStatus, as they are stored.
const (
	// RefreshComplete has read the stack's objects.
	RefreshComplete RefreshStatus = ""
	// ConnectionUnknown had a connection that was not known yet.
	ConnectionUnknown RefreshStatus = "unknown"
	// RefreshFailed could not use the connection.
	RefreshFailed RefreshStatus = "lost"
	// ClusterRebuilt found a new cluster at the same address.
	ClusterRebuilt RefreshStatus = "rebuilt"
)

// Incomplete returns the snapshot of a refresh that did not read the objects. It keeps
// what identifies the stack and what guards its objects, and drops the rest.
func (s *Snapshot) Incomplete(status RefreshStatus) *Snapshot {
	return &Snapshot{
		Format: SnapshotFormat, ReceiptID: s.ReceiptID, Server: s.Server, Status: status,
		ContextPatterns: s.ContextPatterns, ContextMatchAll: s.ContextMatchAll, Kept: s.Kept, Defines: s.Defines,
		DeleteHooks: s.DeleteHooks,
	}
}

// Shown returns a recorded object with its drift, or "" if it is missing.
func (s *Snapshot) Shown(key object.Key, entry *state.Entry) string {
	if drifted, ok := s.Drift[key]; ok {
		return drifted
	}
	return entry.Shown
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
	if snapshot != nil && snapshot.Format != SnapshotFormat {
		return nil, fmt.Errorf("the stack's private state has format %d and this provider reads format %d: upgrade the provider", snapshot.Format, SnapshotFormat)
	}
	return snapshot, nil
}

// Observation is a look at the objects of a receipt. Only its Snapshot outlives the process.
type Observation struct {
	Snapshot *Snapshot
	// Metas has the objects that exist.
	Metas map[object.Key]*object.Meta
	// Replaced are those that someone deleted and made again.
	Replaced map[object.Key]bool
	// UnawaitedFailures are the Jobs that failed with no apply waiting for them.
	UnawaitedFailures []object.Key
}

// SawMissing reports whether the object was looked for, and was not there.
func (o *Observation) SawMissing(key object.Key) bool {
	_, looked := o.Snapshot.Drift[key]
	return looked && o.Metas[key] == nil
}
