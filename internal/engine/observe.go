package engine

import (
	"context"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

const secretsHidden = "Secrets may not be read, so changes to secret values and drift in the objects that hold them are not shown. " +
	"An apply of other changes makes these too; for these alone, plan as a user who may read Secrets."

// observation is a look at the objects of a receipt.
type observation struct {
	*Snapshot
	// metas has the objects that exist.
	metas map[object.Key]*cluster.Meta
	// replaced are those that someone deleted and made again.
	replaced map[object.Key]bool
	// unnoticed are the Jobs that failed with no apply waiting for them.
	unnoticed []object.Key
	scalers   *scalers
}

// snapshot is what can be said with no look at the objects.
func (rec *record) snapshot(client *cluster.Client, catalog *cluster.Catalog) *Snapshot {
	snapshot := &Snapshot{
		Format: snapshotFormat, ReceiptID: rec.receipt.ID, Server: client.Server,
		ContextPatterns: rec.receipt.ContextPatterns, ContextMatchAll: rec.receipt.ContextMatchAll,
		Drift: map[object.Key]string{}, Kept: map[object.Key]string{}, Defines: map[object.Key]string{},
	}
	for key, entry := range rec.receipt.Objects {
		if reason := keptReason(key, entry, nil); reason != "" {
			snapshot.Kept[key] = reason
		}
	}
	for t, kind := range catalog.Kinds {
		if key := (object.Key{Type: object.CRD, Name: kind.Resource + "." + t.Group}); rec.receipt.Objects[key] != nil {
			snapshot.Defines[key] = t.Kind
		}
	}
	return snapshot
}

// observe lists metadata, and fetches only the objects that have moved.
func observe(ctx context.Context, client *cluster.Client, rec *record, report *Report) (*observation, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	seen := &observation{Snapshot: rec.snapshot(client, catalog), replaced: map[object.Key]bool{}, scalers: &scalers{client: client}}
	seen.SecretsHidden = rec.secretsHidden
	refs := slices.DeleteFunc(rec.receipt.Refs(), func(ref cluster.Ref) bool {
		hidden := rec.secretsHidden && (ref.Type == object.Secret || len(rec.receipt.Objects[ref.Key].Masked) > 0)
		if hidden {
			report.warn(topicUnchecked, "%s", secretsHidden)
		}
		return hidden && ref.Type == object.Secret
	})
	err = all(
		func() (err error) { seen.metas, err = client.Survey(ctx, refs); return err },
		func() (err error) {
			if len(rec.receipt.Releases) > 0 {
				seen.Capabilities, err = readCapabilities(ctx, client)
			}
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	moved := slices.DeleteFunc(refs, func(ref cluster.Ref) bool {
		entry := rec.receipt.Objects[ref.Key]
		return !seen.place(ref.Key, entry) || rec.secretsHidden && len(entry.Masked) > 0
	})
	live, err := client.GetAll(ctx, moved)
	for _, ref := range moved {
		if err == nil {
			err = seen.compare(ctx, ref.Key, rec, live[ref.Key])
		}
	}
	slices.SortFunc(seen.Failed, compareKeys)
	return seen, err
}

// place notes what an object's metadata tells, and reports whether it has to be fetched.
func (o *observation) place(key object.Key, entry *state.Entry) (fetch bool) {
	meta := o.metas[key]
	if meta == nil {
		o.missing(key, entry)
		return false
	}
	if reason := keptReason(key, entry, meta); reason != "" {
		o.Kept[key] = reason
	}
	switch {
	case meta.DeletionTimestamp != nil && !entry.Leftover:
		o.Drift[key] = ""
		return false
	case entry.UID != "" && entry.UID != string(meta.UID) && !entry.Pending:
		o.replaced[key] = true
		return true
	}
	return entry.Pending || entry.Awaited || key.Type == object.Job || !unmoved(entry, meta)
}

func (o *observation) missing(key object.Key, entry *state.Entry) {
	if key.Type == object.Job && entry.UID != "" && !entry.Pending && !entry.Awaited && !entry.Leftover && expires(entry.Shown) {
		return
	}
	o.Drift[key] = ""
}

// expires reports whether a Job is removed once it has finished.
func expires(shown string) bool {
	job, _ := object.Parse(shown)
	return job.Field("spec", "ttlSecondsAfterFinished") != nil
}

// unmoved reports whether metadata alone shows that an object has not drifted.
func unmoved(entry *state.Entry, meta *cluster.Meta) bool {
	if meta.ResourceVersion == entry.ResourceVersion {
		return true
	}
	if entry.Generation == 0 || meta.Generation != entry.Generation {
		return false
	}
	// The generation covers spec. Controllers move the rest all the time.
	shown, _ := object.Parse(entry.Shown)
	for name := range shown {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec"}, name) {
			return false
		}
	}
	live := map[string]map[string]string{"labels": meta.Labels, "annotations": meta.Annotations}
	for field := range shown.Map("metadata") {
		values, comparable := live[field]
		if !comparable && field != "name" && field != "namespace" || shown.Text("metadata", field) != "" && comparable {
			return false
		}
		for name, value := range shown.Map("metadata", field) {
			if have, ok := values[name]; !ok || have != value {
				return false
			}
		}
	}
	return true
}

func (o *observation) compare(ctx context.Context, key object.Key, rec *record, live object.Object) error {
	entry := rec.receipt.Objects[key]
	if live == nil {
		o.missing(key, entry)
		return nil
	}
	if key.RunsOnce() && cluster.Assess(live).Failed {
		if entry.Awaited {
			o.Failed = append(o.Failed, key)
		} else {
			o.unnoticed = append(o.unnoticed, key)
		}
	}
	shown, err := object.Parse(entry.Shown)
	if err != nil || shown.APIVersion() != live.APIVersion() {
		return nil //nolint:nilerr // Fields of another version cannot be compared, and a stub has none.
	}
	drift := object.Drift{Answer: entry.Answer, Digest: object.Digest, Ignored: entry.Ignored}
	// What someone else wrote, or a write that is not recorded yet, can hold a secret anywhere.
	drift.Opaque = len(entry.Masked) > 0 || entry.Adopted || entry.Pending || o.replaced[key] || key.Type == object.Secret
	if len(entry.Masked) > 0 {
		drift.Answer, drift.Digest = rec.vault.Objects[key].Answer, rec.vault.Print
	}
	if applied, ok := shown.At(replicas); ok && !object.Equal(applied, live.Field("spec", "replicas")) {
		scaled, err := o.scalers.scale(ctx, key)
		if err != nil {
			return err
		}
		if scaled {
			drift.Ignored = append(slices.Clone(drift.Ignored), replicas)
		}
	}
	if drifted := drift.Show(shown, live).JSON(); drifted != entry.Shown {
		o.Drift[key] = drifted
	}
	return nil
}
