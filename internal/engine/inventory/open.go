package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// receiptIdentity opens the identity of a cluster whose kube-system may not be read.
const receiptIdentity = "receipt:"

// Open reads the records at a place, and works out which cluster that is. prior is nil for a new stack.
func Open(ctx context.Context, client *cluster.Client, place plan.Place, prior *plan.Prior, out *report.Report) (*Inventory, error) {
	inv := &Inventory{client: client, report: out, context: place.Context, store: state.NewStore(client, place.Address())}
	wasApplied := prior != nil && prior.Snapshot != nil
	err := cluster.All(
		func() error { _, err := client.Catalog(ctx); return err },
		func() (err error) { inv.systemUID, err = client.SystemUID(ctx); return err },
		func() error { return inv.load(ctx) },
	)
	if err == nil && !inv.stored && wasApplied {
		err = inv.followRename(ctx, prior.Snapshot.ReceiptID)
	}
	if err != nil {
		return nil, client.Blame(err)
	}
	inv.identity = plan.IdentifyCluster(prior, client.Server, inv.systemUID, inv.receipt)
	inv.clusterUID = inv.shownIdentity(prior)
	if !inv.stored {
		inv.receipt = state.NewReceipt(place.Name)
		if wasApplied {
			inv.recoverFrom(prior)
		}
	}
	return inv, nil
}

// shownIdentity is the stack's cluster_uid, or "" if that will be a new receipt's. It keeps the recorded
// one where kube-system is or was forbidden, because users with other rights must see the same identity.
func (inv *Inventory) shownIdentity(prior *plan.Prior) string {
	if prior != nil && inv.identity == plan.SameCluster {
		recorded := prior.View.ClusterUID
		if recorded != "" && (inv.systemUID == "" || strings.HasPrefix(recorded, receiptIdentity)) {
			return recorded
		}
	}
	if inv.systemUID == "" && inv.stored {
		return receiptIdentity + inv.receipt.ID
	}
	return inv.systemUID
}

func (inv *Inventory) load(ctx context.Context) error {
	return cluster.All(
		func() (err error) {
			inv.receipt, err = inv.store.Receipt(ctx)
			inv.stored = inv.receipt != nil
			if cluster.IsUnauthorised(err) {
				err = fmt.Errorf("%w. The stack's records are kept there: grant this user that right, or set state_namespace", err)
			}
			return err
		},
		func() (err error) {
			inv.vault, err = inv.store.Vault(ctx)
			inv.secretsHidden = cluster.IsForbidden(err)
			if inv.secretsHidden {
				inv.vault, err = state.NewVault(), nil
			}
			return err
		},
	)
}

// loadAt reads the records at another address, such as the other name of a rename.
func (inv *Inventory) loadAt(ctx context.Context, address state.Address) (*Inventory, error) {
	other := &Inventory{client: inv.client, store: state.NewStore(inv.client, address)}
	return other, other.load(ctx)
}

// followRename finds a receipt that a killed run had already moved to the stack's new name.
func (inv *Inventory) followRename(ctx context.Context, id string) error {
	stacks, _, err := state.Stacks(ctx, inv.client, inv.store.Namespace)
	if err != nil {
		return cluster.IgnoreForbidden(err)
	}
	if i := slices.IndexFunc(stacks, func(s state.Stack) bool { return s.Receipt.ID == id }); i >= 0 {
		inv.store = state.NewStore(inv.client, stacks[i].Address)
		return inv.load(ctx)
	}
	return nil
}

// recoverFrom stands in for a lost receipt with what Terraform remembers. The
// objects are unconfirmed, so they are deleted only if they bear our field manager.
func (inv *Inventory) recoverFrom(prior *plan.Prior) {
	receipt, snapshot := inv.receipt, prior.Snapshot
	receipt.ID, receipt.Claimed, receipt.Unfinished = snapshot.ReceiptID, true, true
	receipt.ContextPatterns, receipt.ContextMatchAll = snapshot.ContextPatterns, snapshot.ContextMatchAll
	if inv.identity != plan.SameCluster {
		return
	}
	receipt.Sources, receipt.Layers = prior.View.Sources, prior.View.Layers
	for layer, manifests := range prior.View.Layers {
		for _, name := range manifests {
			receipt.Manifests[name] = &state.Manifest{Layer: layer}
		}
	}
	for key, manifest := range prior.Owners() {
		entry := &state.Entry{Manifest: manifest, Shown: object.Stub(key).JSON(), Pending: true, Adopted: true, Keep: snapshot.Kept[key] != ""}
		if shown, err := object.Parse(prior.View.Objects[manifest][key.String()]); err == nil {
			entry.Shown, entry.Version = shown.JSON(), object.RefOf(shown).Version
		}
		receipt.Objects[key] = entry
	}
}

// ErrOtherCluster is the refusal of a cluster that a stack or environment was not applied to.
var ErrOtherCluster = errors.New("this is not the cluster that it was applied to")

// OtherClusterError explains ErrOtherCluster. server is the address of the right cluster.
func OtherClusterError(client *cluster.Client, server string) error {
	return fmt.Errorf("%s has another identity than the cluster at %s: %w. Correct the connection. To move it to this cluster, "+
		"remove it from the state with `terraform state rm` and apply; nothing is deleted on either cluster", client, server, ErrOtherCluster)
}

// CheckOwner refuses records that are on another cluster, or that another Terraform state holds.
func (inv *Inventory) CheckOwner(prior *plan.Prior) error {
	switch {
	case inv.identity == plan.OtherCluster:
		return OtherClusterError(inv.client, prior.Snapshot.Server)
	case !inv.isHeldElsewhere(prior):
		return nil
	}
	place := plan.Place{Name: inv.store.Name, StateNamespace: inv.store.Namespace, Context: inv.context}
	return fmt.Errorf("stack %q already exists on %s, and a Terraform state holds it; a second owner would delete it under the first. "+
		"If that state is gone or an apply was killed, take the stack with an `import` block (id = %q). If the resource's address changed, "+
		"add a `moved` block. If it is tainted or has create_before_destroy, untaint it or remove that setting. "+
		"If the plan shows a deposed object, drop that with `terraform state rm ADDRESS` before the import. Otherwise choose another name",
		place.Name, inv.client, place.ID())
}

func (inv *Inventory) isHeldElsewhere(prior *plan.Prior) bool {
	switch {
	case prior == nil:
		return inv.receipt.Claimed
	case inv.identity == plan.RebuiltCluster:
		return inv.receipt.Claimed && inv.receipt.ID != prior.Snapshot.ReceiptID
	}
	return inv.identity == plan.NameReused
}

// CheckRename refuses a new address at which another stack has its records.
func (inv *Inventory) CheckRename(ctx context.Context, to state.Address) error {
	if to == inv.Address() {
		return nil
	}
	occupant, err := state.NewStore(inv.client, to).Receipt(ctx)
	if occupant != nil && occupant.ID != inv.receipt.ID {
		return fmt.Errorf("stack %q cannot be renamed to %q: another stack has that name", inv.Address().String(), to.String())
	}
	return err
}

// OtherStacks reads the receipts of the cluster's other stacks. destination is the address that
// this stack is being renamed to, or its present one.
func (inv *Inventory) OtherStacks(ctx context.Context, destination state.Address) (plan.OtherStacks, error) {
	stacks, scope, err := state.Stacks(ctx, inv.client, destination.Namespace)
	if cluster.IgnoreForbidden(err) != nil {
		return plan.OtherStacks{}, err
	}
	others := plan.OtherStacks{Complete: err == nil && scope.Everywhere}
	if !others.Complete {
		inv.report.Warn(report.Unchecked, "ConfigMaps may not be listed in all namespaces, so stacks recorded outside namespace %q were not checked for "+
			"the same objects, and no Namespace or CRD is deleted.", destination.Namespace)
	}
	for _, s := range stacks {
		switch {
		case s.Address == destination || s.Address == inv.Address():
		case s.Receipt.ID == inv.receipt.ID:
			others.StaleCopies = append(others.StaleCopies, s.Address)
		default:
			others.Stacks = append(others.Stacks, s)
		}
	}
	return others, nil
}
