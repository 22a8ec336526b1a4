package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// receiptIdentity opens the identity of a cluster whose kube-system may not be read.
const receiptIdentity = "receipt:"

// record is a stack's records, opened on a cluster whose identity has been checked.
type record struct {
	store   *state.Store
	receipt *state.Receipt
	vault   *state.Vault
	// stored is false for a receipt that is not in the cluster yet.
	stored bool
	// secretsHidden means that the vault may not be read, and an empty one stands in.
	secretsHidden bool
	// systemUID is kube-system's, or "" where that is forbidden.
	systemUID string
	// clusterUID is the identity to show. It is "" if it will be a new receipt's.
	clusterUID string
	standing   standing
	// context is the one that the stack names, for import ids.
	context string
}

// standing is how a cluster relates to the stack in Terraform's state.
type standing int

const (
	// applied is the cluster that the stack was applied to.
	applied standing = iota
	// rebuilt is a new cluster in that one's place.
	rebuilt
	// stranger is any other cluster.
	stranger
	// superseded is the right cluster, on which another stack now has this name.
	superseded
)

// judge decides a cluster's standing. receipt is what it holds under the stack's name, if anything.
func judge(prior *Prior, server, systemUID string, receipt *state.Receipt) standing {
	if prior.Snapshot == nil {
		return applied
	}
	ours := receipt != nil && receipt.ID == prior.Snapshot.ReceiptID
	switch {
	// A receipt restored from a backup names the cluster that it was written on.
	case ours && (systemUID == "" || receipt.Cluster == "" || receipt.Cluster == systemUID):
		return applied
	case systemUID != "" && systemUID == prior.ClusterUID && (receipt == nil || ours):
		return applied
	case systemUID != "" && systemUID == prior.ClusterUID:
		return superseded
	case server == prior.Snapshot.Server || prior.Snapshot.Sight == sightUnknown:
		return rebuilt
	}
	return stranger
}

// openRecord reads the records at a place. prior is nil for a new stack.
func openRecord(ctx context.Context, client *cluster.Client, place Place, prior *Prior) (*record, error) {
	rec := &record{store: state.NewStore(client, place.address()), context: place.Context}
	err := all(
		func() error { _, err := client.Catalog(ctx); return err },
		func() (err error) { rec.systemUID, err = systemUID(ctx, client); return err },
		func() error { return rec.load(ctx) },
	)
	if err == nil && !rec.stored && prior != nil && prior.Snapshot != nil {
		err = rec.follow(ctx, client, prior.Snapshot.ReceiptID)
	}
	if err != nil {
		return nil, onCluster(client, err)
	}
	if prior != nil {
		rec.standing = judge(prior, client.Server, rec.systemUID, rec.receipt)
	}
	rec.clusterUID = rec.systemUID
	if prior != nil && prior.ClusterUID != "" && rec.standing == applied && (rec.systemUID == "" || strings.HasPrefix(prior.ClusterUID, receiptIdentity)) {
		rec.clusterUID = prior.ClusterUID // Users with other rights must see the same identity.
	} else if rec.systemUID == "" && rec.stored {
		rec.clusterUID = receiptIdentity + rec.receipt.ID
	}
	if !rec.stored {
		rec.receipt = state.NewReceipt(place.Name)
		if prior != nil && prior.Snapshot != nil {
			rec.recoverFrom(prior)
		}
	}
	return rec, nil
}

// onCluster makes an error say which cluster it came from, as one of a fleet must.
func onCluster(client *cluster.Client, err error) error {
	switch {
	case err == nil || cluster.IsUnreachable(err):
		return err
	case cluster.IsUnauthenticated(err):
		return &cleanError{fmt.Sprintf("%s does not accept the credentials (Unauthorized): log in again, or correct the connection", client), err}
	}
	return fmt.Errorf("%s: %w", client, err)
}

// all runs its functions side by side.
func all(functions ...func() error) error {
	return cluster.Each(len(functions), functions, func(do func() error) error { return do() })
}

func systemUID(ctx context.Context, client *cluster.Client) (string, error) {
	meta, err := client.GetMeta(ctx, cluster.Ref{Key: object.Key{Type: object.Namespace, Name: "kube-system"}})
	switch {
	case cluster.IsForbidden(err):
		return "", nil
	case meta == nil:
		return "", err
	}
	return string(meta.UID), nil
}

func (rec *record) load(ctx context.Context) error {
	return all(
		func() (err error) {
			rec.receipt, err = rec.store.Receipt(ctx)
			if rec.stored = rec.receipt != nil; cluster.IsUnauthorised(err) {
				err = fmt.Errorf("%w. The stack's records are kept there: grant this user that right, or set state_namespace", err)
			}
			return err
		},
		func() (err error) {
			rec.vault, err = rec.store.Vault(ctx)
			if rec.secretsHidden = cluster.IsForbidden(err); rec.secretsHidden {
				rec.vault, err = state.NewVault(), nil
			}
			return err
		},
	)
}

// follow finds a receipt that a killed run had already renamed.
func (rec *record) follow(ctx context.Context, client *cluster.Client, id string) error {
	stacks, _, err := state.Stacks(ctx, client, rec.store.Namespace)
	if cluster.IsForbidden(err) {
		return nil
	}
	if i := slices.IndexFunc(stacks, func(s state.Stack) bool { return s.Receipt.ID == id }); i >= 0 {
		rec.store = state.NewStore(client, stacks[i].Address)
		return rec.load(ctx)
	}
	return err
}

// recoverFrom stands in for a lost receipt with what Terraform remembers. The
// objects are unconfirmed, so they are deleted only if they bear our manager.
func (rec *record) recoverFrom(prior *Prior) {
	receipt := rec.receipt
	receipt.ID, receipt.Claimed, receipt.Unfinished = prior.Snapshot.ReceiptID, true, true
	receipt.ContextPatterns, receipt.ContextMatchAll = prior.Snapshot.ContextPatterns, prior.Snapshot.ContextMatchAll
	if rec.standing != applied {
		return
	}
	receipt.Sources, receipt.Layers = prior.Sources, prior.Layers
	for layer, manifests := range prior.Layers {
		for _, name := range manifests {
			receipt.Manifests[name] = &state.Manifest{Layer: layer}
		}
	}
	for key, manifest := range prior.owners() {
		entry := &state.Entry{Manifest: manifest, Shown: stub(key), Pending: true, Adopted: true, Keep: prior.Snapshot.Kept[key] != ""}
		if shown, err := object.Parse(prior.Objects[manifest][key.String()]); err == nil {
			entry.Shown, entry.Version = shown.JSON(), cluster.RefOf(shown).Version
		}
		receipt.Objects[key] = entry
	}
}

// stub shows an object of which only the key is recorded.
func stub(key object.Key) string {
	o := object.Object{"kind": key.Kind}
	o.SetMeta("name", key.Name)
	if key.Namespace != "" {
		o.SetMeta("namespace", key.Namespace)
	}
	return o.JSON()
}

// owners returns the manifest of each object in Terraform's state.
func (p *Prior) owners() map[object.Key]string {
	owners := map[object.Key]string{}
	for manifest, objects := range p.Objects {
		for text := range objects {
			if key, err := object.ParseKey(text); err == nil {
				owners[key] = manifest
			}
		}
	}
	return owners
}

// errStranger is the refusal of a cluster that a stack was not applied to.
var errStranger = errors.New("this is not the cluster that it was applied to")

func strangerError(client *cluster.Client, server string) error {
	return fmt.Errorf("%s has another identity than the cluster at %s: %w. Correct the connection. To move it to this cluster, "+
		"remove it from the state with `terraform state rm` and apply; nothing is deleted on either cluster", client, server, errStranger)
}

// refusal says why the records may not be used for a plan or an apply.
func (rec *record) refusal(client *cluster.Client, prior *Prior) error {
	taken := fmt.Errorf("stack %q already exists on %s, and a Terraform state holds it; a second owner would delete it under the first. "+
		"If that state is gone or an apply was killed, take the stack with an `import` block (id = %q). If the resource's address changed, "+
		"add a `moved` block. If it is tainted or has create_before_destroy, untaint it or remove that setting. "+
		"If the plan shows a deposed object, drop that with `terraform state rm ADDRESS` before the import. Otherwise choose another name",
		rec.store.Name, client, Place{rec.store.Name, rec.store.Namespace, rec.context}.ID())
	switch {
	case prior == nil && rec.receipt.Claimed:
		return taken
	case prior == nil:
		return nil
	case rec.standing == stranger:
		return strangerError(client, prior.Snapshot.Server)
	case rec.standing == superseded || rec.standing == rebuilt && rec.receipt.Claimed && rec.receipt.ID != prior.Snapshot.ReceiptID:
		return taken
	}
	return nil
}

// view shows a stack as its receipt and a snapshot have it.
func (rec *record) view(snapshot *Snapshot, summary bool) View {
	receipt := rec.receipt
	view := View{Objects: Objects{}, Hooks: map[string]string{}, Sources: receipt.Sources, Layers: receipt.Layers, ClusterUID: rec.clusterUID}
	for _, name := range slices.Concat(receipt.Layers...) {
		view.Objects[name] = map[string]string{}
	}
	for key, entry := range receipt.Objects {
		shown := snapshot.shown(key, entry)
		if shown == "" {
			continue
		}
		if view.Objects[entry.Manifest] == nil {
			view.Objects[entry.Manifest] = map[string]string{}
		}
		view.Objects[entry.Manifest][key.String()] = line(shown, summary)
	}
	for _, release := range receipt.Releases {
		addHooks(view.Hooks, release.Hooks, summary)
	}
	if view.Sources == nil {
		view.Sources = map[string]string{}
	}
	if view.Layers == nil {
		view.Layers = [][]string{}
	}
	return view
}

// shown returns a recorded object with its drift, or "" if it is missing.
func (s *Snapshot) shown(key object.Key, entry *state.Entry) string {
	if drifted, ok := s.Drift[key]; ok {
		return drifted
	}
	return entry.Shown
}
