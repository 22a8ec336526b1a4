package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

const secretsHidden = "Secrets may not be read, so changes to secret values and drift in the objects that hold them are not shown. " +
	"An apply of other changes makes these too; for these alone, plan as a user who may read Secrets."

const replicas object.Pointer = "/spec/replicas"

// Refreshed is the result of Refresh.
type Refreshed struct {
	View
	Snapshot *Snapshot
	// Environment is the one that was applied.
	Environment string
	// Incomplete means that an apply has work left even if nothing is edited.
	Incomplete bool
	// Stale means that the cluster was not read, and only Snapshot is set.
	Stale bool
	// Gone means that the stack is no longer Terraform's.
	Gone bool
}

// Refresh reads a stack from its cluster. It needs no source, and writes
// nothing. With optional, a cluster that gives no answer is only a warning.
func (e *Engine) Refresh(ctx context.Context, prior *Prior, optional bool, report *Report) (*Refreshed, error) {
	refreshed, err := e.refresh(ctx, prior, report)
	var unusable *connectionError
	switch {
	case prior.Snapshot == nil:
	case errors.Is(err, ErrUnknownConnection):
		refreshed, err = &Refreshed{Stale: true, Snapshot: prior.Snapshot.without(sightUnknown)}, nil
	// The plan may have a corrected context, and refuses if it has not.
	case errors.As(err, &unusable) || errors.Is(err, errStranger) || optional && isAbsence(err):
		report.warn(topicUnchecked, "Stack %q was not refreshed: %v", prior.Name, err)
		refreshed, err = &Refreshed{Stale: true, Snapshot: prior.Snapshot.without(sightLost)}, nil
	}
	if err == nil && refreshed.Snapshot != nil {
		e.noteRefreshed(refreshed.Snapshot)
	}
	return refreshed, report.clean(err)
}

func (e *Engine) refresh(ctx context.Context, prior *Prior, report *Report) (*Refreshed, error) {
	s, err := e.session(prior.Context)
	if err != nil {
		return nil, &connectionError{err}
	}
	rec, err := openRecord(ctx, s.Client, prior.Place, prior)
	switch {
	case err != nil:
		return nil, err
	case prior.Snapshot == nil && !rec.stored:
		return nil, fmt.Errorf("%s has no stack %q in namespace %q. To take over objects that the Tazuna CLI, kubectl or Helm applied, "+
			"no import is needed: a plain apply adopts them", s, prior.Name, prior.StateNamespace)
	case rec.standing == stranger:
		return nil, rec.refusal(s.Client, prior)
	case rec.standing == superseded:
		report.warn(topicRecords, "Stack %q was destroyed and created again from another Terraform state, so this one forgets it.", prior.Name)
		return &Refreshed{Gone: true}, nil
	case rec.standing == rebuilt:
		snapshot := prior.Snapshot.without(sightRebuilt)
		snapshot.Server = s.Server
		view := View{Objects: Objects{}, Hooks: map[string]string{}, Sources: prior.Sources, Layers: prior.Layers, ClusterUID: prior.ClusterUID}
		return &Refreshed{View: view, Snapshot: snapshot, Incomplete: true}, nil
	case !rec.stored:
		report.warn(topicRecords, "The receipt of stack %q is missing from namespace %q. The next apply records its objects again.", prior.Name, prior.StateNamespace)
	}
	seen, err := observe(ctx, s.Client, rec, report)
	if err != nil {
		return nil, err
	}
	moved := rec.store.Address != prior.address()
	return &Refreshed{
		View: rec.view(seen.Snapshot, prior.Summary), Snapshot: seen.Snapshot, Environment: rec.receipt.Environment,
		Incomplete: !rec.receipt.Complete() || !rec.receipt.Claimed || len(seen.replaced) > 0 || moved,
	}, nil
}

// observation is a look at the objects of a receipt.
type observation struct {
	*Snapshot
	// metas has the objects that exist.
	metas map[object.Key]*cluster.Meta
	// replaced are those that someone deleted and made again.
	replaced map[object.Key]bool
	scalers  *scalers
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
	return entry.Pending || entry.Awaited || !unmoved(entry, meta)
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
	if key.RunsOnce() && entry.Awaited && cluster.Assess(live).Failed {
		o.Failed = append(o.Failed, key)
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

// scalers finds the workloads whose replicas an autoscaler sets.
type scalers struct {
	client *cluster.Client
	// rendered are the targets of the stack's own autoscalers, which may not exist yet.
	rendered []object.Key
	mu       sync.Mutex
	// targets is by namespace.
	targets map[string][]object.Key
}

func scaleTarget(autoscaler object.Object) object.Key {
	group, _ := object.SplitAPIVersion(autoscaler.Text("spec", "scaleTargetRef", "apiVersion"))
	t := object.Type{Group: group, Kind: autoscaler.Text("spec", "scaleTargetRef", "kind")}
	return object.Key{Type: t, Namespace: autoscaler.Namespace(), Name: autoscaler.Text("spec", "scaleTargetRef", "name")}
}

func (s *scalers) scale(ctx context.Context, key object.Key) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.targets == nil {
		s.targets = map[string][]object.Key{}
	}
	if _, listed := s.targets[key.Namespace]; !listed && key.Namespace != "" {
		page, err := s.client.List(ctx, cluster.Query{Type: object.Autoscaler, Namespace: key.Namespace})
		if err != nil && !cluster.IsForbidden(err) {
			return false, err
		}
		s.targets[key.Namespace] = nil
		for _, autoscaler := range page.Items {
			s.targets[key.Namespace] = append(s.targets[key.Namespace], scaleTarget(autoscaler))
		}
	}
	return slices.Contains(s.targets[key.Namespace], key) || slices.Contains(s.rendered, key), nil
}
