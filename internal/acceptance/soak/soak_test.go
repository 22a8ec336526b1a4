// Package soak_test drives real Terraform and the built provider through random histories
// of edits, losses and mishaps, and checks after each command that nothing is lost or given away.
package soak_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const (
	defaultHistories = 2
	// stepsPerHistory counts the steps after the create.
	stepsPerHistory = 3
)

// contexts name the two clusters. Each has both stacks, so the wrong kubeconfig finds stacks of the same names.
var contexts = []string{"east", "west"}

// TAZUNA_SOAK_RUNS says how many histories to run, and TAZUNA_SOAK_SEED the first seed: with a count of 1, that
// replays a failure. TAZUNA_SOAK_PROVIDER is a provider binary to use in place of this checkout's.
func TestRandomPipelines(t *testing.T) {
	count, first := setting(t, "TAZUNA_SOAK_RUNS", defaultHistories), setting(t, "TAZUNA_SOAK_SEED", 1)
	testenv.Tool(t, "terraform")
	// With no controllers a history is cheap. A restart shows as a changed pod template.
	clusters := map[string]*sandbox.Cluster{}
	for _, name := range contexts {
		clusters[name] = sandbox.StartForTest(t, sandbox.Options{})
	}
	// This runs before the clusters stop, so the children that it counts are Terraform and the provider.
	t.Cleanup(func() {
		t.Logf("processor time for each history: %s in Terraform and the provider, %s in the test",
			processorTime(syscall.RUSAGE_CHILDREN)/time.Duration(count), processorTime(syscall.RUSAGE_SELF)/time.Duration(count))
	})
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed, clusters)
			h.step(creation, noLoss, pick(h.random, mishapsOfACreate))
			for range stepsPerHistory {
				h.step(pick(h.random, edits), pick(h.random, losses), pick(h.random, mishaps))
			}
			h.destroy()
		})
	}
}

func processorTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // It fails only for an unknown who.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func setting(t *testing.T, name string, fallback int) int {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// site is one cluster as a history reaches it: Terraform through the proxy, and the checks directly.
type site struct {
	proxy  *sandbox.Proxy
	client *cluster.Client
}

// history is one Terraform directory, and all that has happened to it.
type history struct {
	t      *testing.T
	random *rand.Rand
	tf     *sandbox.Terraform
	sites  map[string]site
	source source

	// before is the source as it was before this step's edit.
	before source
	// states are the state files that earlier steps ended with.
	states []string
	// stateIsCurrent means that Terraform's state knows every object, and which of them the stack created.
	stateIsCurrent bool
	// mayLinger means that a receipt was lost when the state could not stand in for it.
	mayLinger bool
	// receiptIsLost means that one was lost in this step.
	receiptIsLost bool
	// mayBeAdopted means that a run died before it had written a lost receipt again, and took the private state with it.
	// Nothing then says which objects the stack created, and an adopted one in a built-in namespace is never deleted.
	mayBeAdopted bool

	// plans are the files of this step's plans, and planCount counts those of the whole history.
	plans     []string
	planCount int
	// live is the clusters as they were last checked.
	live map[located]object.Object
	// secrets are the canary and every password that has been generated.
	secrets map[string]bool
	homes   []string
}

func newHistory(t *testing.T, seed int, clusters map[string]*sandbox.Cluster) *history {
	h := &history{
		t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), source: newSource(fmt.Sprintf("soak%dx", seed)),
		sites: map[string]site{}, secrets: map[string]bool{},
	}
	var providers map[string]string
	if binary := os.Getenv("TAZUNA_SOAK_PROVIDER"); binary != "" {
		providers = map[string]string{sandbox.ProviderSource: binary}
	}
	var err error
	h.tf, err = sandbox.NewTerraform("terraform", t.TempDir(), providers)
	h.check(err)
	t.Cleanup(h.tf.Close)
	h.homes = []string{h.tf.Home}
	// Most of a command's time goes on starting processes, which end before their garbage is worth collecting.
	h.tf.Env = []string{"GOGC=off", "GOMEMLIMIT=400MiB"}
	for name, server := range clusters {
		client, err := cluster.New(cluster.Connection{ConfigContent: server.Kubeconfig()}, 0)
		h.check(err)
		h.sites[name] = site{proxy: sandbox.ProxyForTest(t, server), client: client}
	}
	h.connect(contexts[0], contexts[1])
	h.rotateCanary()
	return h
}

func (h *history) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// connect writes a kubeconfig in which the two contexts lead to these clusters.
func (h *history) connect(east, west string) {
	endpoints := map[string]sandbox.Endpoint{contexts[0]: h.sites[east].proxy.Endpoint, contexts[1]: h.sites[west].proxy.Endpoint}
	testenv.WriteFiles(h.t, h.tf.Dir, map[string]string{"kubeconfig": sandbox.Kubeconfig(contexts[0], endpoints)})
}

func (h *history) write(s source) { testenv.WriteFiles(h.t, h.tf.Dir, s.files()) }

func (h *history) rotateCanary() {
	value := fmt.Sprintf("canary-%016x", h.random.Uint64())
	h.secrets[value] = true
	h.tf.Env = append(h.tf.Env, "TF_VAR_canary="+value)
}

// step makes an edit after a loss, lets a mishap strike its apply, and then does as the errors say until the plan is empty.
func (h *history) step(edit, loss event, mishap mishap) {
	h.t.Logf("STEP %s; lost: %s; mishap: %s", edit.name, loss.name, mishap.name)
	h.before, h.plans, h.receiptIsLost = h.source.clone(), nil, false
	h.source.beginStep()
	loss.do(h)
	edit.do(h)
	if mishap.losesCache || h.random.IntN(2) == 0 {
		h.source.keepWhatMoves(h.before)
	}
	if len(h.source.takeOver) > 0 {
		h.t.Logf("  take_over: %v; keep: %v; last: %q", h.source.takeOver, h.source.keep, h.source.last)
	}
	h.write(h.source)
	if result := h.plan(); result.ExitCode == 2 {
		mishap.apply(h, h.lastPlan())
	}
	h.settle()
	h.checkConverged()
	state, err := h.tf.State()
	h.check(err)
	h.states = append(h.states, state)
}

func (h *history) destroy() {
	h.t.Log("STEP destroy")
	// A destroy obeys the keep that was last applied.
	h.mayLinger = h.mayLinger || h.source.keepsAnything()
	// An old state may have the opposite depends_on, and the two together would be a cycle.
	h.source.beginStep()
	h.write(h.source)
	result := h.tf.Destroy(h.t.Context(), "-refresh=false")
	h.checkSecrecy(result)
	h.check(result.Err())
	var left []located
	for at := range h.observe() {
		if !h.mayStay(at.key) {
			left = append(left, at)
		}
	}
	if len(left) > 0 {
		h.t.Errorf("%s are left after the destroy:\n%s", left, result.Output)
	}
}
