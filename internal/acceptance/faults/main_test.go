// Package faults_test holds the provider to its promises that nothing is lost
// and that disruption is declared, with faults injected before a real API server.
package faults_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m) }

const (
	allowAll = `allow_delete = ["*"]`
	keep     = "helm.sh/resource-policy"

	namespace = "Namespace/NS_"
	web       = "Deployment.apps/NS_/web"
	claim     = "PersistentVolumeClaim/NS_/data"
	widgets   = "CustomResourceDefinition.apiextensions.k8s.io/widgets.NS_.example.org"
	lease     = "Lease.coordination.k8s.io/NS_-state/tazuna-lock-NS_"
	receipt   = "ConfigMap/NS_-state/tazuna-receipt-NS_"
)

func configMap(name string) string { return "ConfigMap/NS_/" + name }

// configMaps returns a document for each name.
func configMaps(names ...string) (documents []string) {
	for _, name := range names {
		documents = append(documents, scenario.ConfigMap(name, "1"))
	}
	return documents
}

// edited returns a document with each old text replaced by the one after it.
func edited(document string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(document, pair[0]) {
			panic(fmt.Sprintf("%q does not hold %q", document, pair[0]))
		}
		document = strings.Replace(document, pair[0], pair[1], 1)
	}
	return document
}

// withMeta adds fields to a document's metadata.
func withMeta(document, fields string) string {
	return edited(document, "metadata: {", "metadata: {"+fields+", ")
}

func kept(document string) string { return withMeta(document, "annotations: {"+keep+": keep}") }

// stuck is a Deployment whose Pods never start.
func stuck(deployment string) string {
	return edited(deployment, "metadata: {labels:", "metadata: {annotations: {"+sandbox.PodAnnotation+": "+sandbox.PodStuck+"}, labels:")
}

// stack writes the resource tazuna_stack.NAME, with one manifest of that name which renders the documents.
func stack(c *scenario.Case, name, arguments string, documents ...string) {
	c.T.Helper()
	c.Write(name+".tf", fmt.Sprintf("resource \"tazuna_stack\" %q {\nname = \"NS_-%[1]s\"\npath = \"%[1]s.yaml\"\nstate_namespace = \"NS_-state\"\n%s\n}\n", name, arguments))
	c.Write(name+".yaml", fmt.Sprintf("spec: {manifests: [{name: %s, type: kustomize, path: %[1]s, kustomize: {defaultNamespace: NS_}}]}\n", name))
	c.Kustomization(name, documents...)
}

// twin is another Terraform directory, with its own state and proxy, for the same names.
func twin(c *scenario.Case) *scenario.Case {
	other := scenario.With(c.T, scenario.Options{Cluster: c.Cluster})
	other.Name = c.Name
	return other
}

// match selects requests.
type match func(sandbox.Request) bool

// sent matches the real requests of a method whose path ends in a text.
func sent(c *scenario.Case, method, suffix string) match {
	return func(r sandbox.Request) bool {
		return r.Method == method && !r.DryRun && strings.HasSuffix(r.Path, c.Expand(suffix))
	}
}

// inject gives every matching request the fault, until the function that it returns is called.
func inject(c *scenario.Case, at match, fault sandbox.Fault) (mend func()) {
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if at(r) {
			return fault
		}
		return sandbox.Fault{}
	})
	return func() { c.Proxy.SetHook(nil) }
}

func start(c *scenario.Case, command string) *sandbox.Run {
	c.T.Helper()
	run, err := c.TF.Start(c.T.Context(), command, "-auto-approve", "-input=false")
	if err != nil {
		c.T.Fatal(err)
	}
	return run
}

// await fails if the run ends before the channel is closed.
func await(c *scenario.Case, run *sandbox.Run, reached <-chan struct{}) {
	c.T.Helper()
	select {
	case <-reached:
	case <-run.Done():
		c.T.Fatalf("the run ended before the request that it was to be stopped at:\n%s", run.Wait().Output)
	}
}

// pause starts a command, and returns when it has sent a matching request. That is held back until resume.
func pause(c *scenario.Case, command string, at match) (run *sandbox.Run, resume func()) {
	c.T.Helper()
	reached, resumed := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	resume = sync.OnceFunc(func() { close(resumed) })
	c.T.Cleanup(resume)
	c.Proxy.SetHook(func(r sandbox.Request) sandbox.Fault {
		if at(r) {
			reach()
			<-resumed
		}
		return sandbox.Fault{}
	})
	run = start(c, command)
	await(c, run, reached)
	return run, resume
}

// killAfter kills a command once the server has carried out a matching request, before its answer arrives.
func killAfter(c *scenario.Case, command string, at match) {
	c.T.Helper()
	reached := make(chan struct{})
	defer inject(c, at, sandbox.Fault{AfterServer: true, Hang: true, Do: sync.OnceFunc(func() { close(reached) })})()
	run := start(c, command)
	await(c, run, reached)
	run.Kill()
	run.Wait()
}

// breakLocks spares a test the wait for a killed run's locks to lapse.
func breakLocks(c *scenario.Case, namespaces ...string) {
	c.T.Helper()
	for _, name := range namespaces {
		c.Kubectl("delete", "leases", "--all", "-n", name)
	}
}

// deletes returns the paths that were deleted since the last plan, apart from locks and records.
func deletes(c *scenario.Case) (paths []string) {
	for _, r := range c.Proxy.Writes() {
		if r.Method == http.MethodDelete && !strings.Contains(r.Path, c.Name+"-state/") {
			paths = append(paths, r.Path)
		}
	}
	return paths
}

func nothingDeleted(c *scenario.Case) {
	c.T.Helper()
	if paths := deletes(c); len(paths) > 0 {
		c.T.Fatalf("deleted: %v", paths)
	}
}

// disrupts fails unless the saved plan has exactly these disruptions.
func disrupts(c *scenario.Case, want map[string]string) {
	c.T.Helper()
	expanded := map[string]string{}
	for key, disruption := range want {
		expanded[c.Expand(key)] = disruption
	}
	if got := c.Planned().Disruptions; !maps.Equal(got, expanded) {
		c.T.Fatalf("disruptions are %v, want %v", got, expanded)
	}
}

// holds fails unless a live object has a value at a pointer. Nil is no value.
func holds(c *scenario.Case, key string, at object.Pointer, want any) {
	c.T.Helper()
	if got, _ := c.Get(key).At(at); !object.Equal(got, want) {
		c.T.Fatalf("%s has %v at %s, want %v", c.Expand(key), got, at, want)
	}
}
