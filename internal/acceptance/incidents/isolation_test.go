package incidents_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// broken is a Job whose failure ends a wait at once.
func broken(name string) string { return failing(scenario.Job(name, "broken:1")) }

// wantOrder fails unless the first writes of objects with these names came in this order.
func wantOrder(c *scenario.Case, names ...string) {
	c.T.Helper()
	writes, last := c.ObjectWrites(), -1
	for _, name := range names {
		at := slices.IndexFunc(writes, func(write string) bool { return strings.HasSuffix(write, "/"+name) })
		if at <= last {
			c.T.Fatalf("the writes are not in the order %q: %q", names, writes)
		}
		last = at
	}
}

func TestAHotfixDoesNotWaitForAnOldFailure(t *testing.T) {
	c := scenario.New(t)
	c.Kustomization("base", scenario.Namespace)
	for _, name := range []string{"logging", "db", "shop", "dashboards"} {
		c.Kustomization(name, scenario.ConfigMap(name, "1"))
	}
	entries := []string{manifest("base"), manifest("logging", "base"), manifest("db", "base"), manifest("shop", "db"), manifest("dashboards", "logging")}
	c.Manifests(entries...)
	c.Stack("wait = true")
	c.Apply()

	// New work keeps its layers.
	c.Kustomization("logging", scenario.ConfigMap("logging", "1"), broken("agent"))
	c.Kustomization("db", scenario.ConfigMap("db", "2"))
	c.Kustomization("shop", scenario.ConfigMap("shop", "2"))
	c.ApplyFails().Saying(`manifest "base" unchanged`, `manifest "logging" failed: not ready: Job.batch/NS_/agent`, `manifest "db" done`,
		`manifest "shop" skipped: it waits for manifest "logging"`)
	wantValue(c, "shop", "1")

	// The agent hangs this time, so the hotfix is in before the apply ends, or never.
	c.Kustomization("logging", scenario.ConfigMap("logging", "1"), stuck(scenario.Deployment("agent", "agent:1")))
	c.Kustomization("shop", scenario.ConfigMap("shop", "hotfix"))
	c.Kustomization("dashboards", scenario.ConfigMap("dashboards", "2"))
	c.Kustomization("extra", scenario.ConfigMap("extra", "1"))
	c.Manifests(append(entries, manifest("extra", "db"))...)
	c.Stack("wait = true", `timeouts = { update = "10s" }`)
	c.ApplyFails().Saying(`manifest "shop" done`, `manifest "dashboards" skipped: it waits for manifest "logging"`,
		`manifest "extra" skipped: it waits for manifest "logging"`)
	wantValue(c, "shop", "hotfix")
	wantValue(c, "dashboards", "1")
	c.Absent("ConfigMap/NS_/extra")
}

func TestWorkThatWasSkippedKeepsItsOrder(t *testing.T) {
	c := scenario.New(t)
	c.Kustomization("first", scenario.Namespace, scenario.ConfigMap("first", "1"))
	c.Kustomization("logging", scenario.ConfigMap("logging", "1"))
	c.Kustomization("migrate", scenario.ConfigMap("migrate", "1"))
	c.Kustomization("shop", scenario.ConfigMap("shop", "1"))
	c.Manifests("first", "logging", "migrate", "shop")
	c.Stack("wait = true")
	c.Apply()

	c.Kustomization("logging", broken("agent"))
	c.Kustomization("migrate", broken("migration"))
	c.Kustomization("shop", scenario.ConfigMap("shop", "2"))
	c.ApplyFails().Saying(`manifest "migrate" skipped`)
	c.ApplyFails().Saying(`manifest "migrate" failed`, `manifest "shop" skipped: it waits for manifest "migrate"`)
	wantValue(c, "shop", "1")
}

func TestInAGraphAFailureStopsOnlyThoseThatNeedIt(t *testing.T) {
	c := scenario.New(t)
	inOther := "{apiVersion: v1, kind: ConfigMap, metadata: {name: tenant, namespace: NS_-other}}"
	operator := []string{"{apiVersion: v1, kind: Namespace, metadata: {name: NS_-other}}", scenario.WidgetCRD(""), scenario.ConfigMap("address", "1")}
	c.Kustomization("base", scenario.Namespace)
	c.Kustomization("operator", append(operator, broken("setup"))...)
	c.Kustomization("widgets", scenario.Widget("widget", "{colour: red}"))
	c.Kustomization("tenant", inOther)
	release(c, "reader", "", `{apiVersion: v1, kind: ConfigMap, metadata: {name: reader}, `+
		`data: {value: {{ (lookup "v1" "ConfigMap" "NS_" "address").data.value | quote }} }}`)
	c.Kustomization("declared", scenario.ConfigMap("declared", "1"))
	c.Kustomization("db", scenario.ConfigMap("db", "1"))
	c.Kustomization("shop", scenario.ConfigMap("shop", "1"))
	c.Manifests(manifest("base"), manifest("operator", "base"), manifest("db", "base"), manifest("widgets"), manifest("tenant"),
		helmfile("reader", "db"), manifest("declared", "widgets"), manifest("shop", "db"))
	c.Stack("wait = true", `ordering = "graph"`)
	failure := c.ApplyFails().Saying(`manifest "shop" done`, `manifest "operator" failed`)
	for _, name := range []string{"widgets", "tenant", "reader", "declared"} {
		failure.Saying(`manifest "` + name + `" skipped: it waits for manifest "operator"`)
	}
	wantOrder(c, "db", "shop")

	c.Kustomization("operator", append(operator, scenario.Job("setup", "fixed:1"))...)
	c.Proxy.Clear()
	c.Apply()
	wantOrder(c, "setup", "widget", "declared")
	c.PlanEmpty()
}
