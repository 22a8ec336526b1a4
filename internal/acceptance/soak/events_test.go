package soak_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

// event is an edit of the source, or a loss.
type event struct {
	name string
	do   func(*history)
}

var (
	creation = event{"create", func(*history) {}}
	move     = event{"move between stacks", (*history).move}
	edits    = []event{
		move, move,
		{"rename", func(h *history) { h.source.renames[pick(h.random, stacks)]++ }},
		{"add or remove", (*history).addOrRemove},
		{"remove", func(h *history) {
			h.source.edit(pick(h.random, removable), func(one *item) { one.stack = "" })
			h.upgrade()
		}},
		{"upgrade", (*history).upgrade},
		{"rotate the canary", (*history).rotateCanary},
		{"regenerate", func(h *history) {
			h.source.edit("base-"+pick(h.random, stacks), func(one *item) { one.regenerations++ })
		}},
	}

	noLoss = event{"nothing", func(*history) {}}
	losses = []event{
		noLoss, noLoss,
		{"a receipt", func(h *history) { h.loseRecords(receipt) }},
		{"a vault", func(h *history) { h.loseRecords(vault) }},
		{"a receipt and its vault", func(h *history) { h.loseRecords(receipt, vault) }},
		{"the private state", (*history).losePrivateState},
		{"the newest state", func(h *history) {
			h.check(h.tf.SetState(pick(h.random, h.states)))
			h.stateIsCurrent = false
		}},
	}
)

func (h *history) upgrade() {
	for _, name := range []string{"base-" + pick(h.random, stacks), pick(h.random, removable)} {
		h.source.edit(name, func(one *item) { one.version++ })
	}
}

func (h *history) addOrRemove() {
	name := pick(h.random, removable)
	h.source.edit(name, func(one *item) {
		if one.stack == "" {
			one.stack = pick(h.random, stacks)
		} else {
			one.stack = ""
		}
	})
}

func (h *history) move() {
	// The release is the most telling, so it is the likeliest.
	name := pick(h.random, append([]string{"web"}, movable...))
	h.source.edit(name, func(one *item) {
		one.stack = otherStack(one.stack)
		h.source.takeOver[one.stack] = h.source.patterns(name)
	})
	h.source.last = pick(h.random, append([]string{""}, stacks...))
}

// record is a kind of a stack's records.
type record struct {
	object.Type
	prefix string
}

var (
	receipt = record{object.ConfigMap, "tazuna-receipt-"}
	vault   = record{object.Secret, "tazuna-vault-"}
)

func (h *history) loseRecords(records ...record) {
	stack, on := h.source.stackName(pick(h.random, stacks)), pick(h.random, contexts)
	h.t.Logf("  of stack %s on %s", stack, on)
	for _, one := range records {
		key := object.Key{Type: one.Type, Namespace: h.source.stateNamespace(), Name: one.prefix + stack}
		h.check(h.sites[on].client.Delete(h.t.Context(), object.Ref{Key: key}, cluster.Removal{}))
	}
	h.receiptIsLost = slices.Contains(records, receipt)
	h.mayLinger = h.mayLinger || h.receiptIsLost && !h.stateIsCurrent
}

func (h *history) losePrivateState() {
	h.check(h.tf.DropPrivateState())
	h.stateIsCurrent = false
}

// mishap is a way to apply a saved plan.
type mishap struct {
	name  string
	apply func(h *history, plan string)
	// losesCache means that a move has to use keep.
	losesCache bool
}

var (
	mishapsOfACreate = []mishap{
		{name: "none", apply: (*history).applyCleanly},
		{name: "another machine", apply: (*history).applyElsewhere, losesCache: true},
		{name: "the provider is killed", apply: func(h *history, plan string) { h.kill(plan, (*sandbox.Run).KillProviders) }},
		{name: "both are killed", apply: func(h *history, plan string) {
			h.kill(plan, func(run *sandbox.Run) error { run.Kill(); return nil })
		}},
		{name: "an outage", apply: (*history).applyThroughOutage},
	}
	mishaps = append([]mishap{
		{name: "another plan in between", apply: (*history).applyAfterAnotherPlan},
		{name: "the wrong kubeconfig", apply: (*history).applyAfterWrongKubeconfig},
		{name: "rights are withdrawn", apply: (*history).applyUntilForbidden},
	}, mishapsOfACreate...)
)

func (h *history) applyElsewhere(plan string) {
	own, home := h.tf.Env, h.t.TempDir()
	h.homes = append(h.homes, home)
	h.tf.Env = append(slices.Clip(own), "HOME="+home, "XDG_CACHE_HOME="+home)
	h.applyCleanly(plan)
	h.tf.Env = own
}

// applyAfterAnotherPlan first plans the source as it was before the edit, as the pipeline of another branch would.
func (h *history) applyAfterAnotherPlan(plan string) {
	h.write(h.before)
	h.run("plan")
	h.write(h.source)
	h.applyCleanly(plan)
}

// applyAfterWrongKubeconfig swaps the two clusters for one command, which must write to neither.
func (h *history) applyAfterWrongKubeconfig(plan string) {
	state, err := h.tf.State()
	h.check(err)
	command := pick(h.random, [][]string{{"apply", plan}, {"apply", "-auto-approve"}, {"destroy", "-auto-approve", "-refresh=false"}, {"destroy", "-auto-approve"}})
	if !slices.Contains(command, plan) && h.random.IntN(2) == 0 {
		h.check(h.tf.DropPrivateState())
	}
	h.connect(contexts[1], contexts[0])
	for _, site := range h.sites {
		site.proxy.Clear()
	}
	result := h.run(command...)
	for name, site := range h.sites {
		if writes := site.proxy.Writes(); len(writes) > 0 {
			h.t.Fatalf("%s wrote to the wrong cluster, %s: %v", result.Command, name, writes)
		}
	}
	if !result.Says("Correct the connection") {
		h.t.Fatalf("%s does not refuse the wrong cluster:\n%s", result.Command, result.Output)
	}
	h.connect(contexts[0], contexts[1])
	h.check(h.tf.SetState(state))
	h.applyCleanly(plan)
}

// fromSomeWrite gives a fault to a random write, and to every request after it. reached is closed when that begins.
func (h *history) fromSomeWrite(fault func() sandbox.Fault) (reached <-chan struct{}, mend func()) {
	// These are about as many writes as an update and a create send.
	bound := 14
	if len(h.states) == 0 {
		bound = 70
	}
	first, begun := int64(1+h.random.IntN(bound)), make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	var writes atomic.Int64
	h.setHook(func(r sandbox.Request) sandbox.Fault {
		if r.Write() {
			writes.Add(1)
		}
		if writes.Load() < first {
			return sandbox.Fault{}
		}
		struck := fault()
		struck.Do = begin
		return struck
	})
	return begun, func() { h.setHook(nil) }
}

func (h *history) setHook(hook func(sandbox.Request) sandbox.Fault) {
	for _, site := range h.sites {
		site.proxy.SetHook(hook)
	}
}

func (h *history) kill(plan string, kill func(*sandbox.Run) error) {
	state, err := h.tf.State()
	h.check(err)
	hang := sandbox.Fault{Hang: true, AfterServer: h.random.IntN(2) == 0}
	reached, mend := h.fromSomeWrite(func() sandbox.Fault { return hang })
	defer mend()
	run, err := h.tf.Start(h.t.Context(), "apply", plan)
	h.check(err)
	select {
	case <-reached:
		h.t.Log("  the kill struck")
		h.check(kill(run))
	case <-run.Done():
	}
	h.checkCommand(run.Wait())
	// Terraform rewrites a local state file in place, so its own death can tear it. A remote backend keeps the last one.
	if now, _ := h.tf.State(); !json.Valid([]byte(now)) {
		h.check(h.tf.SetState(state))
	}
	h.stateIsCurrent, h.mayBeAdopted = false, h.mayBeAdopted || h.receiptIsLost
	h.breakLocks()
}

func (h *history) applyThroughOutage(plan string) {
	const length = time.Second
	fault := pick(h.random, []sandbox.Fault{{Status: http.StatusServiceUnavailable}, {Reset: true}, {Reset: true, AfterServer: true}})
	began := sync.OnceValue(time.Now)
	_, mend := h.fromSomeWrite(func() sandbox.Fault {
		if time.Since(began()) > length {
			return sandbox.Fault{}
		}
		return fault
	})
	defer mend()
	h.applyCleanly(plan)
}

func (h *history) applyUntilForbidden(plan string) {
	_, mend := h.fromSomeWrite(func() sandbox.Fault { return sandbox.Fault{Status: http.StatusForbidden} })
	defer mend()
	h.run("apply", plan)
	h.stateIsCurrent = false
	h.breakLocks()
}

// breakLocks spares the history the wait for a dead run's locks to lapse.
func (h *history) breakLocks() {
	query := cluster.Query{Type: object.Type{Group: "coordination.k8s.io", Kind: "Lease"}, Namespace: h.source.stateNamespace()}
	for _, site := range h.sites {
		leases, err := site.client.ListMeta(h.t.Context(), query)
		h.check(err)
		for key := range leases.Items {
			h.check(site.client.Delete(h.t.Context(), object.Ref{Key: key}, cluster.Removal{}))
		}
	}
}
