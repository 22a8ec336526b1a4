package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

const receiptIdentity = model.ReceiptIdentity

// Open reads the records at a place, and works out which cluster that is. prior is nil for a new stack.
func Open(ctx context.Context, client *cluster.Client, place model.Place, prior *model.Prior, out *report.Report) (*Inventory, error) {
	inv := &Inventory{client: client, report: out, context: place.Context, store: state.NewStore(client, place.Address())}
	wasApplied := prior != nil && prior.Snapshot != nil
	err := cluster.All(
		func() error { _, err := client.Catalog(ctx); return err },
		func() (err error) { inv.systemUID, err = client.SystemUID(ctx); return err },
		func() error { return inv.load(ctx) },
	)
	if err == nil && !inv.stored && wasApplied {
		err = inv.followRename(ctx, prior)
	}
	if err != nil {
		return nil, client.Blame(err)
	}
	inv.identity = model.IdentifyCluster(prior, client.Server, inv.systemUID, inv.receipt)
	inv.clusterUID = inv.shownIdentity(prior)
	if !inv.stored {
		inv.receipt = state.NewReceipt(place.Name)
	}
	switch {
	case !inv.stored && wasApplied:
		err = inv.recoverFrom(ctx, prior)
	case inv.isRestored():
		err = inv.recogniseRestored(ctx)
	}
	if prior == nil && model.IsFromAnotherCluster(inv.receipt, inv.systemUID) {
		inv.disown()
	}
	return inv, client.Blame(err)
}

// shownIdentity is the stack's cluster_uid, or "" if that will be a new receipt's. It keeps the recorded
// one where kube-system is or was forbidden, because users with other rights must see the same identity.
func (inv *Inventory) shownIdentity(prior *model.Prior) string {
	if prior != nil && inv.identity == model.SameCluster {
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
func (inv *Inventory) followRename(ctx context.Context, prior *model.Prior) error {
	stacks, _, err := state.Stacks(ctx, inv.client, inv.store.Namespace)
	if err != nil {
		return cluster.IgnoreForbidden(err)
	}
	if i := slices.IndexFunc(stacks, func(s state.Stack) bool { return prior.IsRenamedTo(s.Receipt) }); i >= 0 {
		inv.store = state.NewStore(inv.client, stacks[i].Address)
		return inv.load(ctx)
	}
	return nil
}

// ErrOtherCluster is the refusal of a cluster that a stack or environment was not applied to.
var ErrOtherCluster = errors.New("this is not the cluster that it was applied to")

// OtherClusterError explains ErrOtherCluster. server is the address of the right cluster, if that is still known.
// occupant is the import id of what another Terraform state holds here under the same name, or "".
func OtherClusterError(client *cluster.Client, server, clusterUID, occupant string) error {
	right := "the cluster at " + server
	if server == "" {
		right = fmt.Sprintf("the cluster_uid %q", clusterUID)
	}
	then := "apply"
	if occupant != "" {
		then = fmt.Sprintf("import the one of the same name that is here (id = %q)", occupant)
	}
	return fmt.Errorf("%s has another identity than %s: %w. Correct the connection. To move it to this cluster, "+
		"remove it from the state with `terraform state rm` and %s; nothing is deleted on either cluster", client, right, ErrOtherCluster, then)
}

// CheckOwner refuses records that are on another cluster, or that another Terraform state holds.
func (inv *Inventory) CheckOwner(prior *model.Prior) error {
	place := model.Place{Name: inv.store.Name, StateNamespace: inv.store.Namespace, Context: inv.context}
	switch {
	case inv.identity == model.OtherCluster:
		occupant := ""
		if inv.stored && inv.receipt.Claimed && !model.IsFromAnotherCluster(inv.receipt, inv.systemUID) {
			occupant = place.ID()
		}
		return OtherClusterError(inv.client, prior.Snapshot.Server, prior.View.ClusterUID, occupant)
	case !inv.isHeldElsewhere(prior):
		return nil
	}
	return fmt.Errorf("stack %q already exists on %s, and a Terraform state holds it; a second owner would delete it under the first. "+
		"If that state is gone or an apply was killed, take the stack with an `import` block (id = %q). If the resource's address changed, "+
		"add a `moved` block. If it is tainted or has create_before_destroy, untaint it or remove that setting. "+
		"If the plan shows a deposed object, drop that with `terraform state rm ADDRESS` before the import. Otherwise choose another name",
		place.Name, inv.client, place.ID())
}

func (inv *Inventory) isHeldElsewhere(prior *model.Prior) bool {
	switch {
	case prior == nil:
		return inv.receipt.Claimed
	case inv.identity == model.RebuiltCluster:
		return inv.stored && inv.receipt.Claimed && inv.receipt.ID != prior.ReceiptID()
	}
	return inv.identity == model.NameReused
}

// CheckRename refuses a new address at which another stack has its records.
func (inv *Inventory) CheckRename(ctx context.Context, to state.Address) error {
	if to == inv.Address() {
		return nil
	}
	occupant, err := state.NewStore(inv.client, to).Receipt(ctx)
	if occupant != nil && occupant.ID != inv.receipt.ID {
		return fmt.Errorf("stack %q cannot be renamed to %q: another stack has that name. Choose another or, if that is this stack, "+
			"remove this entry with `terraform state rm ADDRESS` and import it", inv.Address().String(), to.String())
	}
	return err
}

// OtherStacks reads the receipts of the cluster's other stacks. destination is the address that
// this stack is being renamed to, or its present one.
func (inv *Inventory) OtherStacks(ctx context.Context, destination state.Address) (guard.OtherStacks, error) {
	stacks, scope, err := state.Stacks(ctx, inv.client, destination.Namespace)
	if cluster.IgnoreForbidden(err) != nil {
		return guard.OtherStacks{}, err
	}
	others := guard.OtherStacks{Complete: err == nil && scope.Everywhere}
	if !others.Complete {
		inv.report.Warn(report.Unchecked, "ConfigMaps may not be listed in all namespaces, so stacks recorded outside namespace %q were not checked for "+
			"the same objects, and no Namespace or CRD is deleted.", destination.Namespace)
	}
	for address, cause := range scope.Unreadable {
		others.Unreadable = append(others.Unreadable, address)
		inv.report.Warn(report.Unchecked, "Stack %q was not checked for the same objects, and no Namespace or CRD is deleted: %v",
			address.String(), cause)
	}
	slices.SortFunc(others.Unreadable, func(a, b state.Address) int { return strings.Compare(a.String(), b.String()) })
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
