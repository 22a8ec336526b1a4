package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const (
	stepsPerHistory  = 3
	defaultHistories = 20
)

// TestRandomHistories edits a stack at random and breaks each apply at a random
// request. TAZUNA_SOAK_HISTORIES says how many histories to run, and
// TAZUNA_SOAK_SEED the first seed: with a count of 1, that replays a failure.
func TestRandomHistories(t *testing.T) {
	count, first := setting(t, "TAZUNA_SOAK_HISTORIES", defaultHistories), setting(t, "TAZUNA_SOAK_SEED", 1)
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
		kills, others := tally.kills.Load(), tally.others.Load()
		t.Logf("%d histories: %d kills and %d other faults struck", count, kills, others)
		// A history has four runs, and most are long enough to be struck. One that replays a failure may have no fault.
		if count >= defaultHistories && (kills < int64(count/2) || others < int64(count/2)) {
			t.Error("too few faults struck for the histories to prove anything")
		}
	})
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			newHistory(t, seed, server, admin, hand, &tally).run()
		})
	}
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	if os.Getenv(name) == "" {
		return fallback
	}
	value, err := strconv.ParseUint(os.Getenv(name), 10, 64)
	must(t, err)
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type faultTally struct {
	kills, others atomic.Int64
}

type history struct {
	*driver
	model
	t      *testing.T
	random *rand.Rand
	proxy  *sandbox.Proxy
	admin  *cluster.Client
	// hand writes as somebody else.
	hand  dynamic.Interface
	tally *faultTally

	counter int
	// uids has the objects that must keep their UIDs, and foreign the
	// resourceVersion of those that nothing may touch.
	uids, foreign map[object.Key]string
}

func newHistory(t *testing.T, seed uint64, server *sandbox.Cluster, admin *cluster.Client, hand dynamic.Interface, tally *faultTally) *history {
	t.Helper()
	name, random, proxy := fmt.Sprint("history-", seed), rand.New(rand.NewPCG(seed, 0)), sandbox.ProxyForTest(t, server)
	return &history{
		t: t, random: random, proxy: proxy, admin: admin, hand: hand, tally: tally, uids: map[object.Key]string{}, foreign: map[object.Key]string{},
		model: model{namespace: name, things: map[string]*thing{}, selected: map[string]bool{"one": true, "two": true}, layered: random.IntN(2) == 0},
		driver: &driver{
			options: engine.Options{Connection: &engine.Connection{ConfigContent: proxy.Kubeconfig()}, CacheDir: t.TempDir()},
			stack: &engine.Stack{
				Place: engine.Place{Name: name, StateNamespace: name + "-state"}, Tests: engine.AllTests,
				Source: engine.Source{Path: t.TempDir(), Tags: []string{"live"}}, Policy: engine.Policy{AllowRestart: []string{"*"}},
			},
		},
	}
}

func (h *history) run() {
	ctx := h.t.Context()
	for range 3 {
		h.add()
	}
	for step := range stepsPerHistory {
		for range step * 2 {
			h.mutate()
		}
		h.writeSource()
		prior, plan, err := h.plan(ctx)
		must(h.t, err)
		if plan != nil {
			killed := h.breaking(45, func() (err error) {
				h.state, err = h.apply(ctx, prior, plan)
				return err
			})
			if killed {
				h.state = prior
			}
		}
		// The source may move on before anyone repairs the run.
		for range h.random.IntN(3) {
			h.mutate()
		}
		h.writeSource()
		must(h.t, h.converge(ctx))
		h.check()
		if step == 0 {
			h.plant(&thing{shape: shapes()[0], name: "bystander", version: "v1"})
		}
	}
	h.breaking(25, func() error { return h.destroy(ctx) })
	must(h.t, h.destroy(ctx))
	h.things, h.state.View.Objects = nil, nil
	h.forgetUIDs(func(key object.Key) bool { return key.Type != object.Claim })
	h.check()
	h.sweep()
}

func (h *history) writeSource() { testenv.WriteFiles(h.t, h.stack.Source.Path, h.files()) }

// breaking strikes one of the first requests of run. After a kill, nothing more of that run reaches
// the server, and its Lease lapses. The run may fail only for the fault, and never as inconsistent.
func (h *history) breaking(requests int, run func() error) (killed bool) {
	at, kill, after := 1+h.random.IntN(requests), h.random.IntN(2) == 0, h.random.IntN(2) == 0
	fault := []sandbox.Fault{{Status: 403}, {Status: 403}, {Status: 500}, {Status: 503}, {Reset: true}}[h.random.IntN(5)]
	if kill {
		fault = sandbox.Fault{Status: http.StatusForbidden}
	}
	fault.AfterServer = after
	var struck atomic.Bool
	h.proxy.Clear()
	h.proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		switch {
		case request.Number == at:
			struck.Store(true)
			h.t.Logf("kill=%t after=%t status=%d at %s", kill, after, fault.Status, request)
			return fault
		case request.Number > at && kill:
			return sandbox.Fault{Status: http.StatusForbidden}
		}
		return sandbox.Fault{}
	})
	err := run()
	h.proxy.SetHook(nil)
	h.t.Logf("the run ended with: %v", err)
	switch {
	case err != nil && !struck.Load():
		h.t.Fatalf("the run failed, and no fault had struck: %v", err)
	case errors.Is(err, errInconsistent), errors.Is(err, errUnplanned):
		h.t.Fatal(err)
	case struck.Load() && kill:
		h.tally.kills.Add(1)
	case struck.Load():
		h.tally.others.Add(1)
	}
	lease := object.Key{Type: object.Type{Group: "coordination.k8s.io", Kind: "Lease"}, Namespace: h.stack.Place.StateNamespace, Name: "tazuna-lock-" + h.stack.Place.Name}
	must(h.t, h.admin.Delete(h.t.Context(), object.Ref{Key: lease}, cluster.Removal{}))
	return struck.Load() && kill
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (h *history) add() {
	h.counter++
	kind := pick(h.random, shapes())
	t := &thing{shape: kind, name: fmt.Sprint("thing-", h.counter), manifest: pick(h.random, []string{"one", "two"}), version: pick(h.random, kind.versions)}
	h.things[t.name] = t
	h.t.Logf("add %s to %s", t.ref(h.namespace), t.manifest)
}

func (h *history) mutate() {
	action := pick(h.random, []string{"add", "edit", "move", "re-version", "remove", "remove", "retag", "edit by hand", "delete by hand", "usurp"})
	if action == "add" || len(h.things) == 0 {
		h.add()
		return
	}
	t := pick(h.random, h.sorted())
	ref, exists := t.ref(h.namespace), h.live(t) != nil
	h.counter++
	h.t.Logf("%s %s", action, ref)
	switch action {
	case "edit":
		t.value = h.counter
	case "move":
		t.manifest = map[string]string{"one": "two", "two": "one"}[t.manifest]
	case "re-version":
		t.version = t.versions[(slices.Index(t.versions, t.version)+1)%len(t.versions)]
	case "retag":
		h.selected[t.manifest] = !h.selected[t.manifest]
	case "remove":
		delete(h.things, t.name)
		if t.Type != object.Claim {
			delete(h.uids, ref.Key)
		}
	case "edit by hand":
		if live := h.live(t); exists && t.valueAt != "" {
			live.Set(t.valueAt, (&thing{shape: t.shape, value: h.counter}).text())
			_, err := h.resource(t).Update(h.t.Context(), &unstructured.Unstructured{Object: live}, metav1.UpdateOptions{FieldManager: "a-person"})
			must(h.t, err)
		}
	default:
		if !exists || t.Type == object.Claim {
			return
		}
		must(h.t, h.admin.Delete(h.t.Context(), ref, cluster.Removal{}))
		delete(h.uids, ref.Key)
		// Somebody else's object takes the name, just as ours leaves the source.
		if action == "usurp" {
			delete(h.things, t.name)
			h.plant(t)
		}
	}
}

func (h *history) resource(t *thing) dynamic.ResourceInterface {
	return h.hand.Resource(schema.GroupVersionResource{Group: t.Group, Version: t.version, Resource: strings.ToLower(t.Kind) + "s"}).Namespace(h.namespace)
}

func (h *history) live(t *thing) object.Object {
	live, err := h.admin.Get(h.t.Context(), t.ref(h.namespace))
	must(h.t, err)
	return live
}

// plant creates a foreign object.
func (h *history) plant(t *thing) {
	body, err := object.Parse(strings.Join(strings.Fields(t.document(h.namespace)), " "))
	must(h.t, err)
	made, err := h.resource(t).Create(h.t.Context(), &unstructured.Unstructured{Object: body}, metav1.CreateOptions{FieldManager: "a-person"})
	must(h.t, err)
	h.foreign[t.ref(h.namespace).Key] = made.GetResourceVersion()
}

func (h *history) forgetUIDs(which func(object.Key) bool) {
	for key := range h.uids {
		if which(key) {
			delete(h.uids, key)
		}
	}
}

func (h *history) everything() map[object.Key]object.Object {
	all := map[object.Key]object.Object{}
	for _, kind := range shapes() {
		page, err := h.admin.List(h.t.Context(), cluster.Query{Type: kind.Type, Namespace: h.namespace})
		must(h.t, err)
		for key, live := range page.Items {
			all[key] = live
		}
	}
	return all
}

// check holds the cluster to the four promises.
func (h *history) check() {
	all := h.everything()
	for key, uid := range h.uids {
		if all[key].UID() != uid || all[key].Terminating() {
			h.t.Fatalf("%s stayed in the source, and was deleted", key)
		}
	}
	for key, version := range h.foreign {
		if all[key].ResourceVersion() != version {
			h.t.Fatalf("the foreign %s was touched", key)
		}
	}
	for _, t := range h.sorted() {
		key := t.ref(h.namespace).Key
		if !h.selected[t.manifest] {
			continue
		}
		if value, _ := all[key].At(t.valueAt); all[key] == nil || t.valueAt != "" && value != t.text() {
			h.t.Fatalf("%s has %v, and the source has %s", key, value, t.text())
		}
		h.uids[key] = all[key].UID()
	}
	for key := range all {
		_, foreign := h.foreign[key]
		recorded := slices.ContainsFunc([]string{"one", "two"}, func(manifest string) bool { return h.state.View.Objects[manifest][key.String()] != "" })
		told := h.warnings.String()
		if released := strings.Contains(told, "release "+key.String()+":") || strings.Contains(told, key.String()+" was released"); !foreign && !recorded && !released {
			h.t.Fatalf("%s is unrecorded, and no warning released it", key)
		}
		if t := h.things[key.Name]; recorded && strings.HasPrefix(key.Name, "thing-") && (t == nil || !h.selected[t.manifest]) {
			h.t.Fatalf("%s is not rendered, and is still recorded", key)
		}
	}
}

// sweep keeps a long run's cluster small.
func (h *history) sweep() {
	for key := range h.everything() {
		must(h.t, h.admin.Delete(h.t.Context(), object.Ref{Key: key}, cluster.Removal{}))
	}
}
