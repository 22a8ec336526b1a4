package secrets_test

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// copiesPassword is the part of a kustomization that copies the password of the Secret "db" into the ConfigMap "settings".
const copiesPassword = "replacements:\n- source: {name: db, fieldPath: stringData.password}\n" +
	"  targets: [{select: {name: settings}, fieldPaths: [data.value]}]\n"

func TestAnEncryptedKustomizationAppliesAndShowsNoValue(t *testing.T) {
	c := scenario.New(t)
	// The first is too short to be found by its value.
	const first, second, token = "pw-4kQ9", "second-battery-staple", "token-correct-horse"
	w, sops := newWatch(c, first, second, token), fixture.NewSOPS(t)
	encrypt := func(password string) {
		c.Write("app/db.yaml", sops.EncryptData("apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: "+password+"}\n"))
	}
	encrypt(first)
	c.Write("app/plain.yaml", scenario.Namespace+"\n---\n"+scenario.ConfigMap("settings", "none"))
	c.Write("app/api.env", sops.Encrypt("api.env", "TOKEN="+token+"\n"))
	c.Write("app/kustomization.yaml", "namespace: NS_\nresources: [plain.yaml, db.yaml]\n"+
		"secretGenerator: [{name: api, envs: [api.env], options: {disableNameSuffixHash: true}}]\n"+
		copiesPassword)
	c.Manifests("{name: app, type: kustomize, path: app}")
	c.Stack()
	c.PlanFails().Saying("app/db.yaml", "SOPS_AGE_KEY_FILE")

	c.TF.Env = append(c.TF.Env, "SOPS_AGE_KEY_FILE="+sops.KeyFile)
	w.after(c.Plan())
	w.after(c.Apply(scenario.PlanFile))
	wantSecret(c, "db", "password", first)
	wantSecret(c, "api", "TOKEN", token)
	wantSettings(c, first)
	encrypt(first)
	c.PlanEmpty()

	encrypt(second)
	w.after(c.Apply()).Saying(`password = "(sensitive #1)" -> "(sensitive #2)"`)
	wantSettings(c, second)
}

func TestACopyOfASecretIsMaskedInAKustomizationUsedAsAChart(t *testing.T) {
	c := scenario.New(t)
	const password = "copied-correct-horse"
	c.Write("k/all.yaml", scenario.Secret("db", password)+"\n---\n"+scenario.ConfigMap("settings", "none"))
	c.Write("k/kustomization.yaml", "resources: [all.yaml]\n"+copiesPassword)
	c.Write("helmfile.yaml", "releases: [{name: web, namespace: NS_, chart: ./k}]\n")
	c.Manifests(appManifest)
	c.Stack()
	c.Plan().Saying("ConfigMap/NS_/settings").NotSaying(password)
}

func TestVarsFillAKustomizationOnDiskAndInAnArtifact(t *testing.T) {
	c := scenario.New(t)
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	pushSettings(c, registry, "${colour}:${password}:${everywhere}")
	c.Kustomization("base", scenario.Namespace, scenario.ConfigMap("local", "${late}-${everywhere}"))
	c.Kustomization("idle", scenario.ConfigMap("idle", "${known-at-plan}"))
	c.Manifests("base", "idle", artifact("shop", registry.Host+"/shop:v1", "kustomize"))
	const password = "var-correct-horse"
	w := newWatch(c, password)
	setPassword(c, password)
	c.Write("late.tf", `resource "terraform_data" "late" { input = { late = "later" } }`)
	c.Stack(`vars = { "*" = { everywhere = "no" }, shop = { colour = "red", typo = "x" }, base = terraform_data.late.output }`,
		"sensitive_vars_wo = { shop = { password = var.password } }")
	w.after(c.Plan()).Saying(`vars["shop"].typo`, "known-at-plan", `manifest "base"`)
	w.after(c.Apply(scenario.PlanFile))
	c.PlanEmpty()
	wantSettings(c, "red:"+password+":${everywhere}")
	if got := c.Get("ConfigMap/NS_/local").Text("data", "value"); got != "later-${everywhere}" {
		t.Errorf("the value is %q", got)
	}

	c.Write("build.tf", `data "tazuna_build" "preview" {
  path = "."
  vars = { base = { late = "built" } }
}
output "preview" { value = data.tazuna_build.preview.yaml }`)
	c.Plan().Saying("built-${everywhere}")
}
