package inventory

import (
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Snapshot is what can be said of the stack with no look at its objects.
func (inv *Inventory) Snapshot(ctx context.Context) (*model.Snapshot, error) {
	catalog, err := inv.client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	receipt := inv.receipt
	snapshot := &model.Snapshot{
		Format: model.SnapshotFormat, ReceiptID: receipt.ID, Server: inv.client.Server,
		ContextPatterns: receipt.ContextPatterns, ContextMatchAll: receipt.ContextMatchAll,
		Drift: map[object.Key]string{}, Kept: map[object.Key]guard.SkipReason{}, Defines: map[object.Key]string{},
		DeleteHooks: model.DeleteHooksOf(receipt.Releases...),
	}
	for key, entry := range receipt.Objects {
		if reason := guard.KeptReason(key, entry, nil); reason != "" {
			snapshot.Kept[key] = reason
		}
	}
	for t, served := range catalog.Kinds {
		if crd := served.CRD(t); receipt.Objects[crd] != nil {
			snapshot.Defines[crd] = t.Kind
		}
	}
	return snapshot, nil
}

// observer compares a receipt with its cluster.
type observer struct {
	records     model.Records
	seen        *model.Observation
	autoscalers *cluster.Autoscalers
}

// Observe looks for drift. It lists metadata, and fetches only the objects that may have moved.
func (inv *Inventory) Observe(ctx context.Context) (*model.Observation, error) {
	return inv.observe(ctx, nil)
}

// ObserveForRefresh is Observe, but believes the server's watch cache where that shows a CRD as it was applied.
// An apply does not, because it acts on what it sees.
func (inv *Inventory) ObserveForRefresh(ctx context.Context) (*model.Observation, error) {
	return inv.observe(ctx, func(key object.Key, meta *object.Meta) bool {
		entry := inv.receipt.Objects[key]
		return meta.DeletionTimestamp == nil && !model.IsReplaced(entry, meta) && !model.MayHaveDrifted(entry, meta)
	})
}

// ReadForPlan returns those objects that exist. It believes the server's watch cache where that shows a CRD with the spec that was applied.
func (inv *Inventory) ReadForPlan(ctx context.Context, refs []object.Ref) (map[object.Key]object.Object, error) {
	return inv.client.GetAllExpecting(ctx, refs, func(crd object.Object) bool {
		entry := inv.receipt.Objects[crd.Key()]
		return entry != nil && entry.UID == crd.UID() && entry.Generation == crd.Int("metadata", "generation")
	})
}

func (inv *Inventory) observe(ctx context.Context, isExpected func(object.Key, *object.Meta) bool) (*model.Observation, error) {
	snapshot, err := inv.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	snapshot.SecretsHidden = inv.secretsHidden
	seen := &model.Observation{Snapshot: snapshot, Replaced: map[object.Key]bool{}}
	refs := inv.readableRefs()
	err = cluster.All(
		func() (err error) { seen.Metas, err = inv.client.SurveyExpecting(ctx, refs, isExpected); return err },
		func() (err error) {
			if len(inv.receipt.Releases) > 0 {
				snapshot.Capabilities, err = ReadCapabilities(ctx, inv.client)
			}
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	o := &observer{records: inv.Records(), seen: seen, autoscalers: cluster.NewAutoscalers(inv.client)}
	moved := slices.DeleteFunc(refs, func(ref object.Ref) bool { return !o.checkMetadata(ref.Key) })
	live, err := inv.client.GetAll(ctx, moved)
	if err != nil {
		return nil, err
	}
	for _, ref := range moved {
		if err := o.compare(ctx, ref.Key, live[ref.Key]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(snapshot.Failed, object.CompareKeys)
	return seen, nil
}

// ReadCapabilities returns what charts see of a cluster.
func ReadCapabilities(ctx context.Context, client *cluster.Client) (*desired.Capabilities, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	version, err := client.KubeVersion(ctx)
	return &desired.Capabilities{KubeVersion: version, APIVersions: catalog.APIVersions}, err
}

// readableRefs leaves out the Secrets for a user who may not read them, and says what that user misses.
func (inv *Inventory) readableRefs() []object.Ref {
	if !inv.secretsHidden {
		return inv.receipt.Refs()
	}
	return slices.DeleteFunc(inv.receipt.Refs(), func(ref object.Ref) bool {
		if ref.Type == object.Secret || len(inv.receipt.Objects[ref.Key].Masked) > 0 {
			inv.report.Add(report.SecretsHidden)
		}
		return ref.Type == object.Secret
	})
}

// checkMetadata notes what an object's metadata tells, and reports whether the object has to be fetched.
func (o *observer) checkMetadata(key object.Key) (fetch bool) {
	entry, meta, snapshot := o.records.Receipt.Objects[key], o.seen.Metas[key], o.seen.Snapshot
	if meta == nil {
		o.noteAbsent(key)
		return false
	}
	if reason := guard.KeptReason(key, entry, meta); reason != "" {
		snapshot.Kept[key] = reason
	}
	if meta.DeletionTimestamp != nil && !entry.Leftover {
		snapshot.Drift[key] = ""
		return false
	}
	if model.IsReplaced(entry, meta) {
		o.seen.Replaced[key] = true
	}
	// Without the vault's fingerprints, an object with a secret cannot be compared.
	if o.records.SecretsHidden && len(entry.Masked) > 0 {
		return false
	}
	mayHaveFailed := entry.Awaited || key.Type == object.Job
	return o.seen.Replaced[key] || entry.Pending || mayHaveFailed || model.MayHaveDrifted(entry, meta)
}

func (o *observer) noteAbsent(key object.Key) {
	if model.IsMissing(key, o.records.Receipt.Objects[key]) {
		o.seen.Snapshot.Drift[key] = ""
	}
}

func (o *observer) compare(ctx context.Context, key object.Key, live object.Object) error {
	entry, snapshot := o.records.Receipt.Objects[key], o.seen.Snapshot
	if live == nil {
		o.noteAbsent(key)
		return nil
	}
	if kinds.RunsOnce(key.Type) && kinds.Assess(live).Failed {
		if entry.Awaited {
			snapshot.Failed = append(snapshot.Failed, key)
		} else {
			o.seen.UnawaitedFailures = append(o.seen.UnawaitedFailures, key)
		}
	}
	var ignored []object.Pointer
	if model.ReplicasMoved(entry, live) {
		autoscaled, err := o.autoscalers.Scale(ctx, key)
		if err != nil {
			return err
		}
		if autoscaled {
			ignored = append(ignored, object.Replicas)
		}
	}
	if drifted := o.records.Drifted(key, live, o.seen.Replaced[key], ignored...); drifted != entry.Shown {
		snapshot.Drift[key] = drifted
	}
	return nil
}
