package adoption_test

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAStaleEntryOfTheCLIIsNotOursToPrune(t *testing.T) {
	c := scenario.New(t)
	moved, remade := scenario.ConfigMap("moved", "x"), scenario.ConfigMap("remade", "x")
	cliApply(c, currentKeys, "app", scenario.Namespace, moved, remade)
	cliApply(c, currentKeys, "other", moved)
	c.Kubectl("delete", "configmap", "remade", "-n", "NS_")
	c.KubectlWith(remade, "apply", "-n", "NS_", "-f", "-")
	foreign := c.Pin("ConfigMap/NS_/moved", "ConfigMap/NS_/remade")

	c.App()
	c.Stack()
	c.Converge()
	c.Destroy()
	foreign()
}
