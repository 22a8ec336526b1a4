package examples_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestChartPasswordRotatesUnseenAndTheGeneratedKeyStays(t *testing.T) {
	const first, second = "first-horse-battery", "second-horse-battery"
	c := example(t, "chart-secrets", sandbox.Options{})
	live := func(key string) string {
		t.Helper()
		plain, err := base64.StdEncoding.DecodeString(c.Get("Secret/blog/blog").Text("data", key))
		if err != nil || len(plain) == 0 {
			t.Fatalf("the Secret has no %s: %v", key, err)
		}
		return string(plain)
	}
	setVariable(c, "database_password", first)
	c.Converge()
	session := live("SESSION_KEY")

	setVariable(c, "database_password", second)
	plan := c.Plan().Saying(`DATABASE_PASSWORD = "(sensitive #1)" -> "(sensitive #2)"`, `"Deployment.apps/blog/blog" = "restart"`)
	c.Apply(scenario.PlanFile)
	if live("DATABASE_PASSWORD") != second || live("SESSION_KEY") != session {
		t.Fatal("the password must change, and the generated key must not")
	}

	seen := plan.Output + c.Read("terraform.tfstate")
	for _, secret := range []string{first, second, session} {
		if strings.Contains(seen, secret) || strings.Contains(seen, base64.StdEncoding.EncodeToString([]byte(secret))) {
			t.Fatalf("the plan or the state holds %q", secret)
		}
	}
}
