package corpus_test

import (
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// writeUpgrade writes the stack of the upgrade corpus in one of its environments, "before" or "after".
func writeUpgrade(c *scenario.Case, environment string, arguments ...string) {
	c.T.Helper()
	c.Write("main.tf", stack(testenv.Corpus(c.T, "upgrade"), append([]string{
		fmt.Sprintf("environment = %q", environment),
		`allow_recreate = ["*"]`,
		// keda's APIService has no backend in the sandbox.
		`patches = [{ target = "APIService*", patch = jsonencode({ spec = { service = null } }) }]`,
	}, arguments...)...))
}

// Applying the older versions takes about a minute, so the checks of the upgrade share one cluster.
// Each is a function that starts from "before", and one that changes the cluster comes last.
func TestThePlatformIsUpgraded(t *testing.T) {
	testenv.Corpus(t, "upgrade")
	c := emptyCluster(t, "terraform")
	writeUpgrade(c, "before", underReview)
	c.Converge()
	checkTheUpgradeCanBeReviewed(c)
	upgradeAndRevert(c)
}
