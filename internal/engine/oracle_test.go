package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// roundsPerRun is how many edits an object gets before a run starts over from the samples.
const roundsPerRun = 6

// TestEditsAgreeWithTheAPIServer edits a sample of every kind at random, in its source and by hand, and
// has the API server judge the result. TAZUNA_SOAK_EDITS says how many edits to make at least, and
// TAZUNA_SOAK_SEED the first run's seed: with a count of 1, that replays a failure.
func TestEditsAgreeWithTheAPIServer(t *testing.T) {
	count, seed := setting(t, "TAZUNA_SOAK_EDITS", 1), setting(t, "TAZUNA_SOAK_SEED", 1)
	o := startOracle(t)
	for done := -1; done < o.tally.total() && o.tally.total() < int(count); seed++ {
		done = o.tally.total()
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := o.newRun(t, seed)
			r.installWithAnotherTool(seed)
			for range roundsPerRun * 2 / 3 {
				r.editSources()
			}
			for range roundsPerRun / 3 {
				r.editByHand()
			}
		})
	}
	t.Logf("%d edits: %+v", o.tally.total(), o.tally)
}

// editSources edits every source, and checks that the plan refuses the edit or that the apply leaves no trace of history.
func (r *oracleRun) editSources() {
	for _, s := range r.subjects {
		s.next, s.edit = r.nextSource(s)
	}
	r.each(func(s *subject) { s.nextFresh, s.invalid = r.fresh(s.next) })
	prior, plan := r.planWithoutRefused()
	before := r.readAll()
	r.apply(prior, plan)
	after := r.readAll()
	for _, s := range r.subjects {
		if s.edit != "" {
			r.tally.source++
		}
		planned := string(plan.Disruptions[s.key.String()])
		if planned != "restart" || !isTurnedOff(s) {
			r.checkDisruption(s, planned, before[s.key], after[s.key])
		}
		r.checkEqualsFresh(s, after[s.key])
		if planned == "recreate" && s.invalid == nil && onlyRespells(s) {
			r.fail(s, "it is recreated for an edit that changes nothing")
		}
		s.source, s.fresh = s.next, s.nextFresh
	}
	r.checkPlanIsEmpty()
}

// onlyRespells reports whether an edit says the same in other words.
func onlyRespells(s *subject) bool { return object.Equal(s.fresh, s.nextFresh) && !isTurnedOff(s) }

// isTurnedOff reports whether an edit changes nothing because this server drops its field, which no plan can know.
func isTurnedOff(s *subject) bool {
	dropped := func(source, fresh object.Object) (values []any) {
		for _, at := range kinds.Unmet("/spec", source, fresh) {
			values = append(values, at, source.Value(at))
		}
		return values
	}
	return object.Equal(s.fresh, s.nextFresh) && !object.Equal(dropped(s.source, s.fresh), dropped(s.next, s.nextFresh))
}

// nextSource is an edit of the source, or now and then the sample again, which undoes several edits at once.
func (r *oracleRun) nextSource(s *subject) (object.Object, string) {
	if !object.Equal(s.source, s.sample) && r.editor.OneIn(4) {
		return s.sample, "go back to the sample"
	}
	for {
		if next, edit := r.editor.Edit(s.source); !choosesNodePort(s.source, next) {
			return next, edit
		}
	}
}

// choosesNodePort reports whether an edit asks for a node port. A dry run does not check that one is in the cluster's range.
func choosesNodePort(source, next object.Object) bool {
	return slices.ContainsFunc(append(next.Expand("/spec/ports/*/nodePort"), next.Expand("/spec/healthCheckNodePort")...), func(at object.Pointer) bool {
		port, _ := next.Value(at).(int64)
		return port != 0 && !object.Equal(source.Value(at), port)
	})
}

func (r *oracleRun) checkEqualsFresh(s *subject, live object.Object) {
	if s.invalid != nil {
		r.fail(s, "the plan accepted what a fresh create refuses: %v", s.invalid)
		return
	}
	updated := withoutAllocated(live)
	if hasAllocatedSelector(s) {
		updated.Set("/spec/selector", s.nextFresh.Value("/spec/selector"))
	}
	if diff := cmp.Diff(s.nextFresh, updated); diff != "" {
		r.fail(s, "it differs from a fresh create (-fresh +updated):\n%s", diff)
	}
}

// hasAllocatedSelector reports whether the server chose a ReplicationController's selector. To choose again would orphan its Pods.
func hasAllocatedSelector(s *subject) bool {
	return s.key.Kind == "ReplicationController" && len(s.next.Map("spec", "selector")) == 0
}

func (r *oracleRun) checkDisruption(s *subject, planned string, before, after object.Object) {
	happened := ""
	templateDiff := cmp.Diff(before.Value(object.PodTemplate), after.Value(object.PodTemplate))
	switch {
	case before.UID() != after.UID():
		happened = "recreate"
	case !kinds.RunsPods(s.key.Type) || holdsPods(after):
	case templateDiff != "" || holdsPods(before):
		happened = "restart"
	}
	if planned != happened {
		r.fail(s, "the plan said %q, and %q happened\n%s", planned, happened, templateDiff)
	}
	if happened == "" && templateDiff != "" && holdsPods(after) && !r.saidOf(s, "Pods stay") {
		r.fail(s, "the plan did not say that its Pods stay")
	}
}

// holdsPods reports whether a workload's controller leaves running Pods alone when their template changes.
func holdsPods(workload object.Object) bool {
	return strings.HasPrefix(workload.Kind(), "Replica") || workload.Field("spec", "paused") == true ||
		workload.Text("spec", "updateStrategy", "type") == "OnDelete"
}

// editByHand edits every live object, and checks that the plan shows drift exactly where an apply would change something.
func (r *oracleRun) editByHand() {
	r.editLiveObjects()
	before := r.readAll()
	r.each(func(s *subject) { s.undone = r.whatAnApplyWouldChange(s, before[s.key]) })
	prior, plan, err := r.plan()
	must(r.t, err)
	for _, s := range r.subjects {
		_, drifted := prior.Snapshot.Drift[s.key]
		switch {
		case s.undone != "" && !drifted:
			r.fail(s, "the plan shows no drift, though an apply would change it:\n%s", s.undone)
		case s.undone == "" && drifted:
			r.fail(s, "the plan shows drift, though an apply would change nothing:\n%s", prior.Snapshot.Drift[s.key])
		case drifted:
			r.tally.drifted++
		}
	}
	if plan == nil {
		return
	}
	r.apply(prior, plan)
	after := r.readAll()
	r.each(func(s *subject) {
		r.checkDisruption(s, string(plan.Disruptions[s.key.String()]), before[s.key], after[s.key])
		if s.undone == "" {
			return
		}
		if left := r.whatAnApplyWouldChange(s, after[s.key]); left != "" {
			r.fail(s, "its drift was not repaired:\n%s", left)
		}
	})
	r.checkPlanIsEmpty()
}

// maxHandEdits is how many edits of one object are tried, until the server accepts one.
const maxHandEdits = 4

func (r *oracleRun) editLiveObjects() {
	live := r.readAll()
	for _, s := range r.subjects {
		s.edit = ""
		for try := 0; try < maxHandEdits && s.edit == ""; try++ {
			edited, what := r.editor.Edit(live[s.key])
			if r.updateByHand(edited) == nil {
				s.edit = "by hand, " + what
				r.tally.hand++
			}
		}
	}
}

// whatAnApplyWouldChange compares a live object with a server-side dry run of its source.
func (r *oracleRun) whatAnApplyWouldChange(s *subject, live object.Object) string {
	applied, err := r.admin.Apply(r.t.Context(), withoutNulls(normalised(s.source)), cluster.DryRun)
	if err != nil {
		return fmt.Sprint("the source cannot be applied over it: ", err)
	}
	// For an empty policyTypes, an apply would only put into effect the egress rules that someone else has added.
	const policyTypes = "/spec/policyTypes"
	if object.Equal(s.source.Value(policyTypes), []any{}) && object.Equal(live.Value(policyTypes), s.fresh.Value(policyTypes)) {
		applied.Set(policyTypes, live.Value(policyTypes))
	}
	return cmp.Diff(withoutAllocated(live), withoutAllocated(applied))
}

// allocatedFields are what a server chooses anew for each object that it creates.
var allocatedFields = []object.Pointer{
	"/spec/clusterIP", "/spec/clusterIPs", "/spec/ipFamilies", "/spec/ipFamilyPolicy", "/spec/ports/*/nodePort", "/spec/healthCheckNodePort",
	"/metadata/labels/controller-uid", "/metadata/labels/batch.kubernetes.io~1controller-uid",
	"/spec/template/metadata/labels/controller-uid", "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid",
	"/spec/selector/matchLabels/batch.kubernetes.io~1controller-uid",
	"/metadata/annotations/deprecated.daemonset.template.generation",
}

// withoutAllocated returns a copy without the allocated fields, the status, and the metadata that only a server writes.
func withoutAllocated(o object.Object) object.Object {
	headless := o.Text("spec", "clusterIP") == "None"
	o = o.Clone()
	o.DropServerFields()
	for _, field := range allocatedFields {
		for _, at := range o.Expand(field) {
			o.Remove(at)
		}
	}
	if headless {
		o.Set("/spec/clusterIP", "None")
	}
	return o
}
