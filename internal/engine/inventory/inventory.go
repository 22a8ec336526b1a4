// Package inventory keeps a stack's records: what it owns, and how far its last
// apply came. It is the only package that edits or saves a receipt or a vault.
package inventory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// lastSaveTimeout is how long a run that has failed or was stopped may take to record how far it came.
const lastSaveTimeout = 8 * time.Second

// Inventory is one stack's records, opened on a cluster. A run has to hold the
// stack's Lock before it opens the Inventory that it edits.
type Inventory struct {
	client *cluster.Client
	report *report.Report
	// context is the one that the stack names, for import ids.
	context string

	store *state.Store
	// stored is false for a receipt that is not in the cluster yet.
	stored bool
	// secretsHidden means that the vault may not be read, and an empty one stands in.
	secretsHidden bool

	// systemUID is kube-system's, or "" where that is forbidden.
	systemUID  string
	clusterUID string
	identity   model.ClusterIdentity

	// commit is the Git commit to put in the Tazuna CLI's state ConfigMaps.
	commit string
	// begun is set once this run's intent is in the cluster.
	begun bool

	// saving orders the saves, and mu guards what follows it.
	saving, mu sync.Mutex
	receipt    *state.Receipt
	vault      *state.Vault
}

// Records returns the records to read. They are not copies, so no edit may run beside the reading.
func (inv *Inventory) Records() model.Records {
	return model.Records{
		Address: inv.Address(), Receipt: inv.receipt, Vault: inv.vault,
		SecretsHidden: inv.secretsHidden, Identity: inv.identity, ClusterUID: inv.clusterUID,
	}
}

// Address is where the records are now.
func (inv *Inventory) Address() state.Address { return inv.store.Address }

// Stored reports whether the receipt is in the cluster.
func (inv *Inventory) Stored() bool { return inv.stored }

// SystemUID is the UID of kube-system, or "" if it may not be read.
func (inv *Inventory) SystemUID() string { return inv.systemUID }

// Begun reports whether this run has recorded its intent, and so may have changed the cluster.
func (inv *Inventory) Begun() bool { return inv.begun }

// Entry returns a copy of an object's record, or the zero Entry.
func (inv *Inventory) Entry(key object.Key) (entry state.Entry) {
	inv.locked(func() {
		if recorded := inv.receipt.Objects[key]; recorded != nil {
			entry = *recorded
		}
	})
	return entry
}

// Release returns a copy of a release's record, or the zero Release.
func (inv *Inventory) Release(key string) (release state.Release) {
	inv.editRelease(key, func(recorded *state.Release) { release = recorded.Clone() })
	return release
}

func (inv *Inventory) locked(do func()) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	do()
}

func (inv *Inventory) editRelease(key string, edit func(*state.Release)) {
	inv.locked(func() {
		if i := slices.IndexFunc(inv.receipt.Releases, func(r *state.Release) bool { return r.Key() == key }); i >= 0 {
			edit(inv.receipt.Releases[i])
		}
	})
}

// Save writes the records to the cluster. Edits may go on meanwhile.
func (inv *Inventory) Save(ctx context.Context) (err error) {
	inv.saving.Lock()
	defer inv.saving.Unlock()
	var packed state.Packed
	inv.locked(func() { packed, err = inv.store.Pack(inv.receipt, inv.vault) })
	if err == nil {
		err = inv.store.Save(ctx, packed)
	}
	inv.stored = inv.stored || err == nil
	return err
}

// SaveProgress records how far a run came that ends with failure, even if ctx has ended.
// The intent was saved before, so if this fails too, nothing is lost but progress.
func (inv *Inventory) SaveProgress(ctx context.Context, failure error) {
	if errors.Is(failure, state.ErrChanged) || !inv.stored {
		return
	}
	ctx, cancel := context.WithTimeout(cluster.Urgent(context.WithoutCancel(ctx)), lastSaveTimeout)
	defer cancel()
	if inv.Save(ctx) == nil && inv.saveCLIStates(ctx) == nil {
		_ = inv.Save(ctx)
	}
}

// Finish records that an apply has done all its work.
func (inv *Inventory) Finish(ctx context.Context) error {
	if err := inv.saveCLIStates(ctx); err != nil {
		return err
	}
	claimed := inv.receipt.Claimed
	inv.receipt.Unfinished, inv.receipt.Claimed = false, true
	err := inv.Save(ctx)
	if err != nil {
		inv.receipt.Unfinished, inv.receipt.Claimed = true, claimed
	}
	return err
}
