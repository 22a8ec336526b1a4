package secrets_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// The keys are age keys, so no key service takes part.
func TestSecretsOfAHelmfileReachOnlyTheCluster(t *testing.T) {
	c := scenario.New(t)
	w, keys := newWatch(c), fixture.NewSOPS(t)
	c.TF.Env = append(c.TF.Env, "SOPS_AGE_KEY_FILE="+keys.KeyFile)
	release(c, canaryChart)
	c.Write("helmfile.yaml", `environments: {default: {secrets: [environment.yaml]}}
---
releases:
  - name: web
    namespace: NS_
    chart: ./chart
    secrets: [release.yaml]
    values: [{variable: {{ requiredEnv "PASSWORD" }}, environment: {{ .Values.password }} }]
`)
	c.Manifests(appManifest)
	c.Stack("sensitive_env_wo = { PASSWORD = var.password }")
	for range 2 {
		values := map[string]string{}
		for _, source := range []string{"variable", "environment", "release"} {
			values[source] = "canary" + rand.Text()
			w.values = append(w.values, values[source])
		}
		setPassword(c, values["variable"])
		c.Write("environment.yaml", keys.Encrypt("environment.yaml", "password: "+values["environment"]))
		c.Write("release.yaml", keys.Encrypt("release.yaml", "release: "+values["release"]))
		w.after(c.Plan("-out=saved.tfplan")).Saying("(sensitive #")
		w.after(c.Apply("saved.tfplan"))
		for source, value := range values {
			wantSecret(c, "chart", source, value)
		}
	}
	w.after(c.PlanEmpty())

	c.Write("chart/templates/broken.yaml", `{{ fail (toJson .Values) }}`)
	w.after(c.PlanFails()).Saying("broken.yaml")
	c.Remove("chart/templates/broken.yaml")
	_, withoutValue, _ := strings.Cut(c.Read("release.yaml"), "\n")
	c.Write("release.yaml", withoutValue)
	w.after(c.PlanFails()).Saying("release.yaml", "MAC does not match")
}
