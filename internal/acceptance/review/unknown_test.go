package review_test

import (
	"fmt"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAnUnknownVarHidesOnlyItsOwnManifest(t *testing.T) {
	c := scenario.New(t)
	late := func(revision int) {
		c.Write("late.tf", fmt.Sprintf("resource \"terraform_data\" \"late\" {\ninput = \"v%d\"\ntriggers_replace = %[1]d\n}\n", revision))
	}
	late(1)
	c.Stack(review, "vars = { first = { colour = terraform_data.late.output } }")
	c.Manifests(
		chart(c, "first", "namespace: NS_\nvalues: [{colour: '{{ .StateValues.colour }}'}]", scenario.ConfigMap("first", "{{ .Values.colour }}")),
		chart(c, "apart", "namespace: NS_-apart", scenario.ConfigMap("apart", "1")),
		chart(c, "beside", "namespace: NS_", scenario.ConfigMap("beside", "1")))
	c.Plan().Saying(`manifest "first": one of its vars`, "ConfigMap/NS_-apart/apart", "ConfigMap/NS_/beside").NotSaying("unless manifest")
	c.Converge(scenario.PlanFile)

	late(2)
	c.Plan().Saying("Nothing of it is deleted").NotSaying("ConfigMap/NS_/first")
	c.Converge(scenario.PlanFile)
}
