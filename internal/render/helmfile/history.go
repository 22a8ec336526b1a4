package helmfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// history is what a release knows of the values that the helmfile generates for it.
// Each release keeps its own record, so that it can be regenerated, or moved, alone.
type history struct {
	record generated.Record
	// destinations has the calls that feed the release, and traced those that feed any.
	// A call that is not traced may feed every release that it reaches, and is recorded under its key.
	destinations map[string]destinations
	traced       map[string]bool
	// known holds the values from the record and from the cluster, by the key of their call.
	known generated.Store
	// sought has the calls whose values were looked for in the cluster: true if only a part was found.
	sought map[string]bool
}

// readHistories matches each release's record to the calls of the first evaluation.
func (p passes) readHistories(jobs []*job, first *evaluation) error {
	traced := map[string]bool{}
	for _, j := range jobs {
		if p.request.Release != nil {
			j.state = p.request.Release(j.id)
		}
		record, err := generated.DecodeRecord(j.state.Generated)
		if err != nil && !j.state.Regenerate {
			return j.fail(err)
		}
		j.history = history{record: record, traced: traced, known: generated.Store{}, sought: map[string]bool{}}
		j.history.destinations = first.generator.destinationsIn(j.values)
		for key := range j.history.destinations {
			traced[key] = true
		}
	}
	for _, j := range jobs {
		if !j.state.Regenerate {
			j.history.matchRecord()
		}
	}
	return nil
}

func (h *history) matchRecord() {
	recorded, taken := h.record.Helmfile, map[generated.Value]bool{}
	for id, value := range recorded {
		if strings.HasPrefix(id, callPrefix) && !h.traced[id] {
			h.known[id] = value
		}
	}
	keys := slices.Sorted(maps.Keys(h.destinations))
	for _, key := range keys {
		for _, id := range slices.Backward(h.destinations[key].byLabel) {
			if value, found := recorded[id]; found {
				h.known[key], taken[value] = value, true
			}
		}
	}
	// The text before a value may have changed, but a value that has a place already must not get a second.
	for _, key := range keys {
		for _, id := range h.destinations[key].byOrder {
			value, found := recorded[id]
			if _, matched := h.known[key]; found && !matched && !taken[value] {
				h.known[key], taken[value] = value, true
			}
		}
	}
}

// recorded returns every value of the record, whatever its format.
func (h *history) recorded() generated.Store {
	all := generated.Store{}
	maps.Copy(all, h.record.Helmfile)
	for digest, result := range h.record.Calls {
		all[digest] = valueOfResult(result)
	}
	return all
}

// batch is a set of releases whose generated values agree, and that one evaluation therefore serves.
// There is a second only after a value that several releases share was regenerated for some of them.
type batch struct {
	jobs       []*job
	regenerate bool
	store      generated.Store
	// results joins the releases' generated.Record.Calls, and fromResults has the values that came from there.
	results     map[string]json.RawMessage
	fromResults generated.Store
	actual      *evaluation
}

func (b *batch) accepts(j *job) bool {
	h := &j.history
	if b.regenerate || j.state.Regenerate {
		return b.regenerate == j.state.Regenerate
	}
	// The two formats of record name their calls differently, so they cannot be compared.
	if hasRecord := len(h.record.Calls)+len(h.known) > 0; hasRecord && (len(h.record.Calls) > 0) != (len(b.results) > 0) {
		return false
	}
	for key, value := range h.known {
		if other, found := b.store[key]; found && other.Value != value.Value {
			return false
		}
	}
	for digest, result := range h.record.Calls {
		if other, found := b.results[digest]; found && !bytes.Equal(other, result) {
			return false
		}
	}
	return true
}

func batchesOf(jobs []*job) (batches []*batch) {
	for _, j := range jobs {
		i := slices.IndexFunc(batches, func(b *batch) bool { return b.accepts(j) })
		if i < 0 {
			i, batches = len(batches), append(batches, &batch{
				regenerate: j.state.Regenerate, store: generated.Store{}, results: map[string]json.RawMessage{}, fromResults: generated.Store{},
			})
		}
		b := batches[i]
		b.jobs, j.batch = append(b.jobs, j), b
		if !b.regenerate {
			maps.Copy(b.store, j.history.known)
			maps.Copy(b.results, j.history.record.Calls)
		}
	}
	return batches
}

// batchesIn returns the batches that the jobs are in.
func batchesIn(jobs []*job) (batches []*batch) {
	for _, j := range jobs {
		if j.batch.jobs[0] == j {
			batches = append(batches, j.batch)
		}
	}
	return batches
}

// generateValues gives each release its values, with what was generated for it before.
// A call that is new to a release gives what it gives another, so that the two share it.
func (p passes) generateValues(ctx context.Context, jobs []*job) error {
	batches := batchesOf(jobs)
	// The values of generated.Record.Calls get their keys only in an evaluation, and others may be meant to share them.
	slices.SortStableFunc(batches, func(a, b *batch) int { return cmp.Compare(min(len(b.results), 1), min(len(a.results), 1)) })
	onlyNewReleases := callsOfNewReleases(jobs)
	recorded, made := generated.Store{}, generated.Store{}
	for _, b := range slices.Backward(batches) {
		maps.Copy(recorded, b.store)
	}
	for _, b := range batches {
		supply := func(c call, digest string) (generated.Value, bool) {
			if result, found := b.results[digest]; found && !onlyNewReleases[c.key] {
				b.fromResults[c.key] = valueOfResult(result)
				recorded[c.key] = cmp.Or(recorded[c.key], b.fromResults[c.key])
				return b.fromResults[c.key], true
			}
			if value, found := recorded[c.key]; found && !b.regenerate {
				return value, true
			}
			value, found := made[c.key]
			return value, found
		}
		if err := p.evaluateBatch(ctx, b, supply); err != nil {
			return err
		}
		for key, value := range b.store {
			if value.Value != recorded[key].Value && value.Value != b.fromResults[key].Value {
				made[key] = value
			}
		}
	}
	return nil
}

// callsOfNewReleases returns the calls that feed no release with a generated.Record.Calls. That format
// counts equal lines, so a release that is added above another would be given the other's password.
func callsOfNewReleases(jobs []*job) map[string]bool {
	onlyNew := map[string]bool{}
	for _, j := range jobs {
		for key := range j.history.destinations {
			soFar, seen := onlyNew[key]
			onlyNew[key] = (soFar || !seen) && len(j.history.record.Calls) == 0
		}
	}
	return onlyNew
}

func (p passes) evaluateBatch(ctx context.Context, b *batch, supply func(call, string) (generated.Value, bool)) error {
	p = p.forBatch(b)
	b.actual = p.evaluate(ctx, variation{generator: generator{pass: generated.Pass{Store: b.store}, supply: supply}})
	// An authority that was read back without its key has been dropped, since it has to sign.
	for tries := 0; b.actual.generator.pass.Again && tries < maxNesting; tries++ {
		b.actual = p.evaluate(ctx, variation{generator: generator{pass: generated.Pass{Store: b.store}}})
	}
	if b.actual.err != nil {
		return p.safeError(ctx, b.actual)
	}
	releases := b.actual.releasesByID()
	for _, j := range b.jobs {
		if releases[j.id] == nil {
			return j.fail(fmt.Errorf("a generated value decides whether it is installed; %s", useVars))
		}
		j.values, j.taint = releases[j.id].values, &b.actual.taint
	}
	return nil
}

// forBatch returns passes that work out only the values of a batch's releases.
func (p passes) forBatch(b *batch) passes {
	members := make(map[render.ReleaseID]bool, len(b.jobs))
	for _, j := range b.jobs {
		members[j.id] = true
	}
	p.inputs.wantValues = func(id render.ReleaseID) bool { return members[id] }
	return p
}

// generatedValues returns the values that may feed a release, by the key of their call.
func (j *job) generatedValues() generated.Store {
	values := generated.Store{}
	for _, c := range j.batch.actual.generator.calls {
		_, feeds := j.history.destinations[c.key]
		if feeds || !j.history.traced[c.key] && c.reaches(j.id) {
			values[c.key] = j.batch.store[c.key]
		}
	}
	return values
}

// toRecord returns generatedValues under the IDs by which the next render looks for them.
func (j *job) toRecord() generated.Store {
	record := generated.Store{}
	for key, value := range j.generatedValues() {
		d, traced := j.history.destinations[key]
		if !traced {
			record[key] = value
		}
		for _, id := range slices.Concat(d.byLabel, d.byOrder) {
			record[id] = value
		}
	}
	return record
}

// newCalls returns the keys of the values that may not be those that the live objects were rendered with.
func (j *job) newCalls() (keys []string) {
	for key, value := range j.generatedValues() {
		isKnown := value.Value == j.history.known[key].Value || value.Value == j.batch.fromResults[key].Value
		if onlyInPart := j.history.sought[key]; !isKnown || onlyInPart {
			keys = append(keys, key)
		}
	}
	return keys
}

// lostItsValues reports whether a record that names its calls by file matched none of them, as after a file was moved.
func (j *job) lostItsValues() bool {
	return len(j.history.record.Calls) > 0 && len(j.batch.fromResults) == 0 && !j.state.Regenerate
}

// readBack looks in the cluster for the values that a release's record did not
// name by their destination. It reports whether it found any.
func (j *job) readBack(ctx context.Context, cluster render.Cluster) (changed bool, err error) {
	h, made := &j.history, j.generatedValues()
	maps.DeleteFunc(made, func(key string, _ generated.Value) bool {
		_, known := h.known[key]
		_, sought := h.sought[key]
		return sought || known && !j.state.Unverified
	})
	if j.state.Regenerate || len(made) == 0 {
		return false, nil
	}
	rendered := make([]object.Object, len(j.output.Items))
	for i, item := range j.output.Items {
		rendered[i] = item.Object
	}
	found, err := generated.Search{
		Wanted: made, Rendered: rendered, Recorded: h.recorded(), Unverified: j.state.Unverified,
		Live: func(o object.Object) (object.Object, error) {
			return cluster.Lookup(ctx, o.APIVersion(), o.Kind(), cmp.Or(o.Namespace(), j.id.Namespace, "default"), o.Name())
		},
	}.ReadBack()
	for key := range made {
		live, ok := found[key]
		h.sought[key] = live.Partial
		if ok && live.Value.Value != j.batch.fromResults[key].Value {
			h.known[key], changed = live.Value, true
		}
	}
	return changed, err
}
