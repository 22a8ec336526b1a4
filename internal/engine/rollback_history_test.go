package engine_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/dynamic"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const (
	defaultRollbackHistories = 8
	// rollbackRequests is about as many as a rollback sends, so that some rollbacks outrun their kill.
	rollbackRequests = 16
)

// TestRandomHistoriesOfRollbacks fails each update at its tests, and kills the run at a random request of the rollback.
// The source then either stays or is reverted. It takes the same settings as TestRandomHistories.
func TestRandomHistoriesOfRollbacks(t *testing.T) {
	count, first := setting(t, "TAZUNA_SOAK_HISTORIES", defaultRollbackHistories), setting(t, "TAZUNA_SOAK_SEED", 1)
	server := sandbox.StartForTest(t, sandbox.Options{})
	admin, err := cluster.New(cluster.Connection{ConfigContent: server.Kubeconfig()}, 0)
	must(t, err)
	hand, err := dynamic.NewForConfig(server.RESTConfig())
	must(t, err)
	crd, err := object.Parse(gadgetCRD)
	must(t, err)
	_, err = admin.Apply(t.Context(), crd, cluster.Commit)
	must(t, errors.Join(err, admin.WaitServed(t.Context(), crd.Defines(), "v2")))
	var tally faultTally
	t.Cleanup(func() {
		t.Logf("%d histories: %d rollbacks were killed", count, tally.kills.Load())
		if count >= defaultRollbackHistories && tally.kills.Load() < int64(count/2) {
			t.Error("too few rollbacks were killed for the histories to prove anything")
		}
	})
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			rollbackHistory{newHistory(t, seed, server, admin, hand, &tally)}.run()
		})
	}
}

// rollbackHistory is a history whose manifests' tests fail for as long as its alarm, a ConfigMap, exists.
type rollbackHistory struct{ *history }

func (h rollbackHistory) run() {
	h.stack.OnFailure = engine.Rollback
	for range 4 {
		h.addReady()
	}
	h.settle()
	for range stepsPerHistory {
		before := map[string]*thing{}
		for name, t := range h.things {
			before[name] = new(*t)
		}
		for _, t := range h.sorted() {
			h.change(t)
		}
		// An update that only prunes runs no test, and so could not fail.
		h.addReady()
		h.writeSource()
		killed, after := h.failUpdate(), h.things
		if h.things = before; !killed {
			h.checkValues()
		}
		if reverted := h.random.IntN(2) == 0; !reverted {
			h.things = after
		}
		h.forgetUIDs(func(key object.Key) bool { return h.things[key.Name] == nil && key.Type != object.Claim })
		h.settle()
	}
	h.sweep()
}

// addReady adds an object that is ready with no controller, because a rollback waits for what it restores.
func (h rollbackHistory) addReady() {
	h.add()
	t := h.things[fmt.Sprint("thing-", h.counter)]
	if t.Type == object.Autoscaler || t.Kind == "Deployment" {
		t.shape, t.version = shapes()[h.random.IntN(2)], "v1"
	}
}

func (h rollbackHistory) change(t *thing) {
	h.counter++
	switch pick(h.random, []string{"edit", "edit", "edit", "move", "re-version", "remove", "leave"}) {
	case "remove":
		delete(h.things, t.name)
	case "move":
		t.manifest, t.value = map[string]string{"one": "two", "two": "one"}[t.manifest], h.counter
	case "re-version":
		t.version, t.value = t.versions[(slices.Index(t.versions, t.version)+1)%len(t.versions)], h.counter
	case "edit":
		t.value = h.counter
	}
}

func (h rollbackHistory) writeSource() {
	files := h.files()
	test := fmt.Sprintf("tests: [{type: ExistNonExist, minConsecutiveFailureCount: 1, existNonExist: "+
		"{resource: {apiVersion: v1, kind: ConfigMap}, namespace: default, name: %s, shouldExist: false}}], dependsOn:", h.alarm().Name())
	files["tazuna.yaml"] = strings.ReplaceAll(files["tazuna.yaml"], "dependsOn:", test)
	testenv.WriteFiles(h.t, h.stack.Source.Path, files)
}

func (h rollbackHistory) alarm() object.Object {
	return object.Object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": h.namespace + "-alarm", "namespace": "default"}}
}

func (h rollbackHistory) settle() {
	h.writeSource()
	must(h.t, h.converge(h.t.Context()))
	h.check()
}

// failUpdate applies with the alarm set, and kills the run some requests after a test has first seen that.
func (h rollbackHistory) failUpdate() (killed bool) {
	ctx := h.t.Context()
	prior, plan, err := h.plan(ctx)
	must(h.t, err)
	_, err = h.admin.Apply(ctx, h.alarm(), cluster.Commit)
	must(h.t, err)
	killAt, landed := int64(1+h.random.IntN(rollbackRequests)), h.random.IntN(2) == 0
	var sinceAlarm atomic.Int64
	h.proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		if sinceAlarm.Load() == 0 && !strings.HasSuffix(request.Path, "-alarm") {
			return sandbox.Fault{}
		}
		if n := sinceAlarm.Add(1) - 1; n >= killAt {
			return sandbox.Fault{Status: http.StatusForbidden, AfterServer: landed && n == killAt}
		}
		return sandbox.Fault{}
	})
	h.state, err = h.apply(ctx, prior, plan)
	h.proxy.SetHook(nil)
	h.t.Logf("the run ended with: %v", err)
	if err == nil {
		h.t.Fatal("the update succeeded, although its tests fail")
	}
	if killed = sinceAlarm.Load() > killAt; killed {
		h.state = prior
	}
	if killed && engine.WasRolledBack(err) {
		h.tally.kills.Add(1)
	}
	lease := object.Key{
		Type: object.Type{Group: "coordination.k8s.io", Kind: "Lease"}, Namespace: h.stack.Place.StateNamespace, Name: "tazuna-lock-" + h.stack.Place.Name,
	}
	for _, key := range []object.Key{lease, h.alarm().Key()} {
		must(h.t, h.admin.Delete(ctx, object.Ref{Key: key}, cluster.Removal{}))
	}
	return killed
}

// checkValues holds a rollback that ran to its end to its promise: the old values, and no new object but a claim.
func (h rollbackHistory) checkValues() {
	all := h.everything()
	for _, t := range h.sorted() {
		key := t.ref(h.namespace).Key
		if t.valueAt != "" && all[key].Value(t.valueAt) != t.text() {
			h.t.Fatalf("%s has %v after the rollback, and had %s", key, all[key].Value(t.valueAt), t.text())
		}
	}
	for key := range all {
		if strings.HasPrefix(key.Name, "thing-") && h.things[key.Name] == nil && key.Type != object.Claim {
			h.t.Fatalf("the rollback left the new %s", key)
		}
	}
}
