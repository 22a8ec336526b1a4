package corpus_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestMain(m *testing.M) { scenario.Main(m) }

func TestEachCaseGoesInWithOneApplyAndOutWithOneDestroy(t *testing.T) {
	// The corpus' own counts, with the case's Namespace and without hooks.
	for name, objects := range map[string]int{
		"generated-certs": 16, "lifecycle-hooks": 6, "values-schema": 24, "subcharts": 31, "kustomize-components": 47,
	} {
		t.Run(name, func(t *testing.T) {
			path := testenv.Corpus(t, "cases", name)
			c := scenario.With(t, scenario.Options{})
			c.Write("main.tf", stack(path))
			roundTrip(t, c, objects, func(string) bool { return false })
		})
	}
}

func TestValuesThatBreakAChartsSchemaAreRefusedAtPlan(t *testing.T) {
	path := testenv.Corpus(t, "cases", "values-schema")
	c := scenario.With(t, scenario.Options{})
	c.Write("main.tf", stack(path, `vars = { values-schema = { values = "invalid" } }`))
	c.PlanFails().Saying("/master/replicaCount")
}

func TestACaseThatNeedsAnothersCRDsWaitsForThem(t *testing.T) {
	path := testenv.Corpus(t, "cases", "kustomize-replacements")
	c := emptyCluster(t, "terraform")
	c.Write("main.tf", stack(path))
	c.ApplyFails().Saying("does not serve", "cert-manager.io")
	c.Absent("Namespace/kubeflow")

	for _, kind := range []string{"Issuer", "Certificate"} {
		c.KubectlWith(strings.NewReplacer(
			"NS_.example.org", "cert-manager.io", "Widget", kind, "widgets", strings.ToLower(kind)+"s",
			"spec: {type: object,", "spec: {type: object, x-kubernetes-preserve-unknown-fields: true,",
		).Replace(scenario.WidgetCRD("")), "apply", "-f", "-")
	}
	c.Kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=2m")
	roundTrip(t, c, 25, func(string) bool { return false })
}
