package corpus_test

import "github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"

// upgradeAndRevert goes to "after" and back. The upgrade adds storage versions, so some CRDs cannot follow the revert.
func upgradeAndRevert(c *scenario.Case) {
	writeUpgrade(c, "after")
	c.Converge().NotSaying("stays as it is")
	writeUpgrade(c, "before")
	c.Converge().Saying("stays as it is: its source lacks")
}
