package faults_test

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const takeAll = `take_over = ["ConfigMap/NS_/*"]`

func TestAnotherStacksObjectIsRefusedUnlessTakenOver(t *testing.T) {
	c := scenario.New(t)
	stack(c, "a", allowAll, append(configMaps("dropped", "destroyed"), scenario.Namespace)...)
	c.Apply()
	same := c.Pin(namespace, configMap("dropped"), configMap("destroyed"))

	stack(c, "b", "", configMaps("dropped", "destroyed")...)
	c.Edit("b.yaml", "name: b", "name: a")
	c.PlanFails().Saying(configMap("dropped")+` belongs to stack "NS_-state/NS_-a"`, "take_over", `the manifest name "a" belongs to stack`)

	stack(c, "b", takeAll, configMaps("dropped", "destroyed")...)
	c.Apply().Saying(`adopt ` + configMap("dropped") + ` from stack "NS_-state/NS_-a"`)
	c.PlanFails().Saying(configMap("dropped") + ` belongs to stack "NS_-state/NS_-b"`)

	c.Remove("a.tf")
	c.Converge().Saying(namespace + ` was released, not deleted: stack "NS_-state/NS_-b" holds`)
	same()
	c.Destroy()
	c.Absent(configMap("dropped"), configMap("destroyed"))
}

func TestAnObjectSurvivesAMoveBetweenStacksInOneApply(t *testing.T) {
	c := scenario.New(t)
	stack(c, "a", "", append(configMaps("taker-first", "giver-first", "giver-destroyed", "never-taken"), scenario.Namespace)...)
	c.Apply()
	same := c.Pin(configMap("taker-first"), configMap("giver-first"), configMap("giver-destroyed"))

	stack(c, "a", "depends_on = [tazuna_stack.b]", append(configMaps("giver-first", "giver-destroyed", "never-taken"), scenario.Namespace)...)
	stack(c, "b", takeAll, configMaps("taker-first")...)
	c.Apply()
	same()

	// A takeover that was only planned holds nothing back later.
	stack(c, "b", takeAll, configMaps("taker-first", "never-taken")...)
	c.Plan()

	stack(c, "a", "", append(configMaps("giver-destroyed"), scenario.Namespace)...)
	stack(c, "b", takeAll+"\ndepends_on = [tazuna_stack.a]", configMaps("taker-first", "giver-first")...)
	c.Apply()
	same()
	c.Absent(configMap("never-taken"))

	// With no order between them, the destroy is made to win.
	c.Remove("a.tf")
	stack(c, "b", takeAll, configMaps("taker-first", "giver-first", "giver-destroyed")...)
	run, resume := pause(c, "apply", func(r sandbox.Request) bool {
		return r.Write() && strings.Contains(string(r.Body), c.Expand("tazuna-lock-NS_-b"))
	})
	c.Eventually("stack a is destroyed", func() bool { return c.Find(receipt+"-a") == nil })
	resume()
	c.Expect(0, run.Wait())
	same()
	c.PlanEmpty()
}

func TestAReleaseThatMovesToAnotherStackRunsNoDeleteHook(t *testing.T) {
	c := scenario.New(t)
	c.Write("helmfile.yaml", "releases: [{name: app, namespace: NS_, chart: ./chart}]")
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	c.Write("chart/templates/a.yaml", scenario.ConfigMap("a", "1"))
	c.Write("chart/templates/hook.yaml", withMeta(scenario.ConfigMap("uninstalled", "1"), "annotations: {helm.sh/hook: pre-delete}"))
	addChart := func(name string) {
		c.Edit(name+".yaml", "}}]}", "}}, {name: chart-"+name+", type: helmfile, path: helmfile.yaml}]}")
	}
	stack(c, "a", "", scenario.Namespace)
	addChart("a")
	c.Apply()
	same := c.Pin(configMap("a"))

	stack(c, "a", "", scenario.Namespace)
	stack(c, "b", takeAll+"\ndepends_on = [tazuna_stack.a]", scenario.Namespace)
	addChart("b")
	c.Converge()
	same()
	c.Absent(configMap("uninstalled"))
	c.Destroy()
	c.Get(configMap("uninstalled"))
}

// rendezvous holds each of the requests back until all have been sent.
func rendezvous(c *scenario.Case, requests ...match) {
	arrived, once := make([]chan struct{}, len(requests)), make([]sync.Once, len(requests))
	for i := range arrived {
		arrived[i] = make(chan struct{})
	}
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if i := slices.IndexFunc(requests, func(at match) bool { return at(r) }); i >= 0 {
			once[i].Do(func() { close(arrived[i]) })
			for _, other := range arrived {
				select {
				case <-other:
				case <-c.T.Context().Done():
				}
			}
		}
		return sandbox.Fault{}
	})
}

func savesReceipt(c *scenario.Case, name string) match {
	return func(r sandbox.Request) bool {
		return r.Write() && strings.Contains(string(r.Body), c.Expand("tazuna-receipt-NS_-"+name))
	}
}

// lookLate has one stack save its claim first, and hear the answer only after the other has withdrawn its own.
func lookLate(c *scenario.Case, late, other string) {
	saved, withdrawn := make(chan struct{}), make(chan struct{})
	save, withdraw := sync.OnceFunc(func() { close(saved) }), sync.OnceFunc(func() { close(withdrawn) })
	c.T.Cleanup(func() { save(); withdraw() })
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		switch {
		case savesReceipt(c, late)(r):
			return sandbox.Fault{AfterServer: true, Do: func() { save(); <-withdrawn }}
		case savesReceipt(c, other)(r):
			<-saved
		case sent(c, http.MethodDelete, "/tazuna-lock-NS_-"+other)(r):
			withdraw()
		}
		return sandbox.Fault{}
	})
}

func TestTwoStacksCannotClaimOneObjectInOneApply(t *testing.T) {
	t.Parallel()
	rival := map[string]string{"a": "b", "b": "a"}
	for name, late := range map[string]string{"at once": "", "a looks late": "a", "b looks late": "b"} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			stack(c, "a", "", scenario.Namespace, scenario.ConfigMap("wanted", "a"))
			stack(c, "b", "", scenario.Namespace, scenario.ConfigMap("wanted", "b"))
			if late == "" {
				rendezvous(c, savesReceipt(c, "a"), savesReceipt(c, "b"))
			} else {
				lookLate(c, late, rival[late])
			}
			c.ApplyFails().Saying(configMap("wanted") + " belongs to stack")
			// Both give way, unless one has done so before the other looks. That can be either.
			keeper := cmp.Or(late, "a")
			if late == "" && c.Find(receipt+"-b") != nil {
				keeper = "b"
			}
			other := rival[keeper]
			c.Absent(receipt + "-" + other)
			stack(c, other, "", scenario.Namespace, scenario.ConfigMap("other", other))
			c.Converge()
			holds(c, configMap("wanted"), "/data/value", keeper)
		})
	}
}

func TestStacksThatSwapObjectsDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{{"a", "b"}, {"a", "b", "c"}} {
		t.Run(strings.Join(names, ""), func(t *testing.T) {
			c := scenario.New(t)
			var keys []string
			var saves []match
			for _, name := range names {
				stack(c, name, takeAll, scenario.Namespace, scenario.ConfigMap(name, "1"))
				keys, saves = append(keys, configMap(name)), append(saves, savesReceipt(c, name))
			}
			c.Apply()
			same := c.Pin(keys...)
			for i, name := range names {
				stack(c, name, takeAll, scenario.Namespace, scenario.ConfigMap(names[(i+1)%len(names)], "1"))
			}
			rendezvous(c, saves...)
			c.ApplyFails().Saying("are taking objects from each other")
			c.Converge()
			same()
		})
	}
}

func TestStacksThatAreDestroyedTogetherDeleteTheirSharedNamespace(t *testing.T) {
	c := scenario.New(t)
	stack(c, "a", allowAll, append(configMaps("a", "gone-by-hand"), scenario.Namespace)...)
	stack(c, "b", allowAll, append(configMaps("b", "also-gone"), scenario.Namespace)...)
	c.Apply()
	c.Kubectl("delete", "configmap", "gone-by-hand", "also-gone", "-n", "NS_")
	// Each has decided while the other's receipt is still there.
	rendezvous(c, sent(c, http.MethodDelete, "/tazuna-receipt-NS_-a"), sent(c, http.MethodDelete, "/tazuna-receipt-NS_-b"))
	c.Destroy()
	c.Absent(namespace)
}

func TestAStackThatResumesAfterAFailedDestroyHoldsItsNamespaceAgain(t *testing.T) {
	c := scenario.New(t)
	stack(c, "a", allowAll, scenario.Namespace)
	stack(c, "b", allowAll, scenario.Namespace)
	c.Apply()
	same := c.Pin(namespace)
	mend := inject(c, sent(c, http.MethodDelete, "/tazuna-state-a"), sandbox.Fault{Status: http.StatusForbidden})
	c.DestroyFails("-target=tazuna_stack.a")
	mend()
	c.Converge()
	c.Destroy("-target=tazuna_stack.b").Saying(`stack "NS_-state/NS_-a" holds`)
	same()
}

func TestStacksShareANamespaceWithTheirOwnLabels(t *testing.T) {
	c := scenario.New(t)
	labelled := func(labels string) string { return withMeta(scenario.Namespace, "labels: {"+labels+"}") }
	stack(c, "a", allowAll, labelled("a: one, dropped: one, both: one"))
	stack(c, "b", allowAll, labelled("b: one, both: one"))
	// Stack a has looked for others, and found none, before b begins. It writes last.
	looked, written := make(chan struct{}), make(chan struct{})
	look, write := sync.OnceFunc(func() { close(looked) }), sync.OnceFunc(func() { close(written) })
	t.Cleanup(func() { look(); write() })
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		switch {
		case savesReceipt(c, "b")(r):
			<-looked
		case sent(c, http.MethodDelete, "/tazuna-lock-NS_-b")(r):
			write()
		case sent(c, http.MethodPatch, "/namespaces/NS_")(r) && strings.Contains(string(r.Body), "dropped"):
			look()
			if !strings.Contains(string(r.Body), `"b"`) {
				<-written
			}
		}
		return sandbox.Fault{}
	})
	c.Converge()

	stack(c, "a", allowAll, labelled("a: two"))
	stack(c, "b", allowAll, labelled("b: two, both: one"))
	rendezvous(c, savesReceipt(c, "a"), savesReceipt(c, "b"))
	c.Converge()
	holds(c, namespace, "/metadata/labels", map[string]any{"a": "two", "b": "two", "both": "one", "kubernetes.io/metadata.name": c.Name})

	stack(c, "a", allowAll, labelled("a: two, b: mine"))
	c.Plan().Saying(`stack "NS_-state/NS_-b" gives /metadata/labels/b another value`)

	same := c.Pin(namespace)
	c.Remove("a.tf")
	c.Apply().Saying(`stack "NS_-state/NS_-b" holds`)
	same()
	c.Destroy()
	c.Absent(namespace)
}
