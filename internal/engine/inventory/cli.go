package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// saveCLIStates writes the Tazuna CLI's state ConfigMaps whose entries have changed.
func (inv *Inventory) saveCLIStates(ctx context.Context) error {
	states := map[string]state.CLIState{}
	for name := range inv.receipt.Manifests {
		states[name] = state.CLIState{}
	}
	for _, entry := range inv.receipt.Objects {
		if entries := states[entry.Manifest]; entries != nil && entry.CLIKey != "" {
			entries[entry.CLIKey] = entry.CLIHash
		}
	}
	return cluster.Each(inv.client.Parallelism(), slices.Sorted(maps.Keys(states)), func(name string) error {
		manifest, digest := inv.receipt.Manifests[name], object.Digest(states[name])
		// A manifest that has never been applied here must not wipe what the CLI recorded.
		neverApplied := manifest.CLIState == "" && manifest.Settled == ""
		if manifest.CLIState == digest || neverApplied {
			return nil
		}
		omitted, err := state.SaveCLI(ctx, inv.client, state.CLIConfigMap(inv.store.Namespace, name), name, states[name], inv.commit)
		if omitted > 0 {
			inv.report.Warn(report.Records, "manifest %q: the Tazuna CLI's state format cannot hold %d of its objects (keys of 253 characters, "+
				"1 MiB in all). They are managed as usual, but the CLI will not list them.", name, omitted)
		}
		if err == nil {
			manifest.CLIState = digest
		}
		return err
	})
}

// removeCLIStates deletes the state ConfigMaps of manifests that the stack gives up, unless another stack has taken their names.
func (inv *Inventory) removeCLIStates(ctx context.Context, namespace string, manifests []string, others *guard.OtherStacks) error {
	return cluster.Each(inv.client.Parallelism(), manifests, func(name string) error {
		if others.HoldsManifestName(namespace, name) {
			return nil
		}
		return inv.client.Delete(ctx, object.Ref{Key: state.CLIConfigMap(namespace, name)}, cluster.Removal{})
	})
}

// cliLeftovers returns what the Tazuna CLI recorded for manifests that are new to the stack, and
// that is no longer rendered. The stack takes those objects on, so that the next plan can show them.
func (inv *Inventory) cliLeftovers(ctx context.Context, changes *plan.ChangeSet) (map[object.Key]*state.Entry, error) {
	namespace, catalog := changes.Claim.StateNamespace, changes.Basis.Catalog
	added := slices.DeleteFunc(slices.Clone(changes.Claim.Manifests), func(name string) bool { return inv.receipt.Manifests[name] != nil })
	states, err := state.LoadCLI(ctx, inv.client, namespace, added)
	if err != nil {
		return nil, err
	}
	entries := cliEntries(states, catalog)
	maps.DeleteFunc(entries, func(key object.Key, _ *state.Entry) bool {
		return changes.Changes[key] != nil || inv.receipt.Objects[key] != nil || changes.Others.Holder(key) != nil
	})
	if len(entries) == 0 {
		return nil, nil
	}
	// The CLI's state goes stale: an object may have moved to a manifest that the
	// CLI still applies, or have been destroyed and made again by another tool.
	stillApplied, err := state.OtherCLI(ctx, inv.client, namespace, slices.Collect(maps.Keys(changes.Manifests)))
	if cluster.IgnoreForbidden(err) != nil {
		return nil, err
	}
	for key := range cliEntries(stillApplied, catalog) {
		delete(entries, key)
	}
	metas, err := inv.client.Survey(ctx, (&state.Receipt{Objects: entries}).Refs())
	for key, entry := range entries {
		meta := metas[key]
		if meta == nil || !object.WrittenByUs(meta) {
			delete(entries, key)
			continue
		}
		// The CLI's own hash may cover a secret, so it is not carried on.
		entry.UID, entry.Leftover, entry.CLIHash = string(meta.UID), true, object.Object{"kind": key.Kind}.ContentHash()
		inv.report.Warn(report.LeftBehind, "%s is in the Tazuna CLI's state and is no longer rendered; the next plan shows what happens to it", key)
	}
	return entries, err
}

// cliEntries turns the CLI's keys into records. The CLI puts a namespace on cluster-scoped objects too.
func cliEntries(byManifest map[string]state.CLIState, catalog *kinds.Catalog) map[object.Key]*state.Entry {
	entries := map[object.Key]*state.Entry{}
	for manifest, recorded := range byManifest {
		for text := range recorded {
			ref, _ := state.ParseCLIKey(text)
			switch served := catalog.Kinds[ref.Type]; {
			case served == nil:
			case !served.Namespaced:
				ref.Namespace = ""
			case ref.Namespace == "":
				continue
			}
			entries[ref.Key] = &state.Entry{Manifest: manifest, Version: ref.Version, Shown: object.Stub(ref.Key).JSON(), Adopted: true, CLIKey: text}
		}
	}
	return entries
}

// OpenCLI returns an inventory, for reading only, of manifests that the Tazuna CLI alone has applied.
func OpenCLI(ctx context.Context, client *cluster.Client, namespace string, manifests []string, out *report.Report) (*Inventory, error) {
	states, err := state.LoadCLI(ctx, client, namespace, manifests)
	if err != nil {
		return nil, client.Blame(err)
	}
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		if states[manifest] == nil {
			return nil, fmt.Errorf("%s has no state of manifest %q in namespace %q", client, manifest, namespace)
		}
	}
	inv := &Inventory{
		client: client, report: out, store: state.NewStore(client, state.Address{Namespace: namespace}),
		receipt: state.NewReceipt(""), vault: state.NewVault(),
	}
	inv.receipt.Objects = cliEntries(states, catalog)
	return inv, nil
}
