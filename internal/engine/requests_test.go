package engine_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/bench/workload"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

func TestRequestsFollowTheChangeAndNotTheSize(t *testing.T) {
	ctx, server := t.Context(), sandbox.StartForTest(t, sandbox.Options{})
	proxy, work := sandbox.ProxyForTest(t, server), workload.OfSize(1000)
	path, err := work.Write(t.TempDir())
	must(t, err)
	d := &driver{
		options: engine.Options{Connection: &engine.Connection{ConfigContent: proxy.Kubeconfig()}, CacheDir: t.TempDir()},
		stack: &engine.Stack{
			Place:  engine.Place{Name: "large", StateNamespace: engine.DefaultStateNamespace},
			Source: engine.Source{Path: path}, Policy: engine.Policy{AllowRestart: []string{"*"}},
		},
	}
	// objectWrites leaves out the stack's own records.
	objectWrites := func() (paths []string) {
		for _, request := range proxy.Writes() {
			if !strings.Contains(request.Path, "/namespaces/tazuna/") && request.Path != "/api/v1/namespaces" {
				paths = append(paths, request.Path)
			}
		}
		return paths
	}

	must(t, d.converge(ctx))
	if writes, all := len(objectWrites()), len(proxy.Requests()); writes != work.Objects() || all > work.Objects()+200 {
		t.Errorf("a create made %d object writes in %d requests; want one write for each of %d objects, and few besides", writes, all, work.Objects())
	}

	// Controllers move resourceVersions without touching what was applied.
	for _, kind := range []string{"deployments", "services"} {
		_, err = server.Kubectl(ctx, "", "annotate", kind, "--all", "-n", workload.Name(0), "seen=yes")
		must(t, err)
	}
	proxy.Clear()
	_, plan, err := d.plan(ctx)
	must(t, err)
	if requests := proxy.Requests(); plan != nil || len(requests) > 60 || slices.ContainsFunc(requests, func(r sandbox.Request) bool { return r.Method != http.MethodGet }) {
		t.Errorf("a plan with no change must be empty, in at most 60 reads; it made %d requests: %v", len(requests), requests)
	}
	t.Logf("a plan with no change made %d requests", len(proxy.Requests()))

	work.Revision++
	_, err = work.Write(strings.TrimSuffix(path, "tazuna.yaml"))
	must(t, err)
	proxy.Clear()
	must(t, d.converge(ctx))
	if writes := objectWrites(); len(writes) != 1 || !strings.Contains(writes[0], "/deployments/") {
		t.Errorf("an apply of one change wrote %v", writes)
	}
}
