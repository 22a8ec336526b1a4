package plan_test

import (
	"testing"

	"github.com/Masterminds/semver/v3"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// toolVersion is that of the Terraform or OpenTofu that a case runs.
func toolVersion(c *scenario.Case) *semver.Version {
	var printed struct {
		Version string `json:"terraform_version"`
	}
	if err := c.TF.Run(c.T.Context(), "version", "-json").Decode(&printed); err != nil {
		c.T.Fatal(err)
	}
	return semver.MustParse(printed.Version)
}

// roundsNumbersInJSON reports whether the tool prints the numbers of a JSON string as floats.
func roundsNumbersInJSON(c *scenario.Case) bool {
	return toolVersion(c).LessThan(semver.MustParse("1.6.0"))
}

// An older tool would save the value in its state. `make matrix` runs this on both sides of 1.11.
func TestAWriteOnlyArgumentIsAppliedOrNamesTheVersionThatItNeeds(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.Secret("db", "${PASSWORD}"))
	c.Stack(`sensitive_vars_wo = { app = { PASSWORD = "correct-horse" } }`)
	if toolVersion(c).LessThan(semver.MustParse("1.11.0")) {
		c.PlanFails().Saying("sensitive_vars_wo", "1.11")
		return
	}
	c.Converge()
	holds(c, "Secret/NS_/db", "/data/password", "Y29ycmVjdC1ob3JzZQ==")
}
