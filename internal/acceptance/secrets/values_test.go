package secrets_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const passwordSecret = `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ quote .Values.password }} }}`

func TestAWriteOnlyPasswordSurvivesAnUpgrade(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := scenario.With(t, scenario.Options{Tool: tool})
			const first, second = "first-correct-horse", "second-battery-staple"
			w := newWatch(c, first, second)
			release(c, passwordSecret, scenario.Deployment("web", "web:1"))
			c.Manifests(appManifest)
			c.Stack(writeOnly)
			setPassword(c, first)
			w.after(c.Apply())

			c.Edit("chart/Chart.yaml", "1.0.0", "2.0.0")
			c.Edit("chart/templates/all.yaml", "web:1", "web:2")
			w.after(c.Plan()).NotSaying("(sensitive #2)")
			w.after(c.Apply(scenario.PlanFile))
			wantSecret(c, "db", "password", first)
			c.PlanEmpty()

			setPassword(c, second)
			w.after(c.Apply()).Saying(`password = "(sensitive #1)" -> "(sensitive #2)"`)
			wantSecret(c, "db", "password", second)
		})
	}
}

func TestARotatedValueIsPlannedByItsKey(t *testing.T) {
	c := scenario.New(t)
	op := withOp(c)
	op.Set(t, "shop", "db", map[string]string{"password": "first-value", "user": "shop"})
	c.Kustomization("base", scenario.Namespace)
	c.Manifests("base", genesis(c, "db", opItem), genesis(c, "again", opItem))
	c.Stack()
	c.Apply()

	op.Set(t, "shop", "db", map[string]string{"password": "second-value", "user": "shop"})
	before := len(op.Calls(t))
	c.Plan().Saying(`password = "(sensitive #1)" -> "(sensitive #2)"`).NotSaying(`user = "(sensitive #1)" ->`)
	if calls := op.Calls(t)[before:]; len(calls) != 1 {
		t.Errorf("the plan called op for %v, want one call", calls)
	}
	// The value is read at apply, so a saved plan never writes an old one.
	op.Set(t, "shop", "db", map[string]string{"password": "third-value", "user": "shop"})
	c.Converge(scenario.PlanFile)
	wantSecret(c, "db", "password", "third-value")

	setPassword(c, "fourth-value")
	c.Stack("sensitive_vars_wo = { db = { password = var.password } }")
	c.Apply().Saying(`password = "(sensitive #2)" -> "(sensitive #3)"`)
	wantSecret(c, "db", "password", "fourth-value")
	wantSecret(c, "again", "password", "third-value")
}

func TestShortAndCommonSecretsLeaveMessagesReadable(t *testing.T) {
	c := scenario.New(t)
	release(c,
		`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {{ toJson .Values }} }`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: uses}, data: {pin: "pin {{ .Values.digit }}", plain: "1 e app"}}`,
		scenario.ConfigMap("postgres", "old"), scenario.Deployment("web", "web:1"))
	c.Manifests(appManifest)
	c.Stack(`sensitive_vars_wo = { app = { empty = "", digit = "1", letter = "e", manifest = "app", user = "postgres", release = "web" } }`)
	c.Apply().Saying(`plain = "1 e app"`, `image = "web:1"`, `pin = "(sensitive #1)"`, `empty = "(sensitive #1)"`)
	c.PlanEmpty()

	c.Edit("chart/templates/all.yaml", scenario.ConfigMap("postgres", "old"), "")
	c.Plan().Saying("delete ConfigMap/NS_/postgres")
	c.Edit("chart/templates/all.yaml", "replicas: 1", "replicas: -2")
	c.PlanFails().Saying(`manifest "app" (web/templates/all.yaml)`, "Deployment.apps/NS_/web", "must be greater than or equal to 0")
}

func TestASecretThatIsNotKnownYetIsAppliedInOneRun(t *testing.T) {
	c := scenario.New(t)
	release(c, passwordSecret)
	c.Manifests(appManifest, genesis(c, "static", "static: {user: shop}"))
	c.Write("late.tf", `resource "terraform_data" "late" {}`)
	c.Stack("sensitive_vars_wo = { app = { password = terraform_data.late.id }, static = { password = terraform_data.late.id } }")
	c.Converge()
	if c.Get("Secret/NS_/db").Text("data", "password") != c.Get("Secret/NS_/static").Text("data", "password") {
		t.Error("the two Secrets have different passwords")
	}
}

func TestTheEphemeralSecretFeedsAWriteOnlyArgument(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := scenario.With(t, scenario.Options{Tool: tool})
			const password = "ephemeral-correct-horse"
			w := newWatch(c, password)
			withOp(c).Set(t, "shop", "db", map[string]string{"password": password, "user": "shop"})
			release(c, passwordSecret)
			c.Manifests(appManifest, genesis(c, "printed", opItem))
			c.Edit("printed.yaml", "{kubernetesSecret: {name: printed, namespace: NS_}}", "{stdout: {}}")
			c.Write("secret.tf", "ephemeral \"tazuna_secret\" \"db\" {\npath = \"tazuna.yaml\"\nmanifest = \"printed\"\n}\n")
			c.Stack(strings.Replace(writeOnly, "var.password", "ephemeral.tazuna_secret.db.values.password", 1))
			w.after(c.Plan()).Saying("a stdout output prints nothing", "tazuna_secret")
			w.after(c.Apply(scenario.PlanFile))
			wantSecret(c, "db", "password", password)

			c.Edit("secret.tf", `"printed"`, `"app"`)
			c.PlanFails().Saying("name a genesissecret manifest")
		})
	}
}
