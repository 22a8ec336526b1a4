package engine_test

import (
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestAnUnknownManifestHidesALaterOneOnlyIfItMayHaveItsNamespace(t *testing.T) {
	const unknown = -1
	// The later manifest has a ConfigMap in the namespace "team-a", which it creates unless the first one does.
	for namespace, objects := range map[string]int{"other": 2, "other-{{ .StateValues.x }}": 2, "team-a": 1, "team-{{ .StateValues.x }}": unknown} {
		dir := t.TempDir()
		release := "releases:\n  - {name: %s, chart: ./chart, namespace: '%s'}\n"
		testenv.WriteFiles(t, dir, map[string]string{
			"tazuna.yaml":       "spec:\n  manifests: [{name: first, type: helmfile, path: first.yaml.gotmpl}, {name: later, type: helmfile, path: later.yaml}]\n",
			"first.yaml.gotmpl": fmt.Sprintf(release, "first", namespace), "later.yaml": fmt.Sprintf(release, "later", "team-a"),
			"chart/Chart.yaml":       "{apiVersion: v2, name: chart, version: 1.0.0}",
			"chart/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}",
		})
		stack := &engine.Stack{Place: engine.Place{Name: "s", StateNamespace: engine.DefaultStateNamespace}, Source: engine.Source{
			Path: dir, KubeVersion: "1.33.0", APIVersions: []string{}, Vars: map[string]map[string]any{"first": {"x": engine.Unknown{}}},
		}}
		plan, err := engine.New(engine.Options{CacheDir: t.TempDir()}).Plan(t.Context(), stack, nil, engine.Converge, &engine.Report{})
		if err != nil {
			t.Fatal(err)
		}
		if later := plan.View.Objects["later"]; (later == nil) != (objects == unknown) || later != nil && len(later) != objects {
			t.Errorf("after a release in %q, the later manifest has %v", namespace, later)
		}
	}
}
