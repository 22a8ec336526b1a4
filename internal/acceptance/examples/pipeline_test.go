package examples_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// asPlanner returns a function that runs a step with only the rights of plan-role.yaml.
func asPlanner(c *scenario.Case) func(step func()) {
	c.T.Helper()
	user, err := c.Cluster.NewUser()
	if err != nil {
		c.T.Fatal(err)
	}
	c.KubectlWith(strings.Replace(c.Read("../pipeline/plan-role.yaml"), "terraform-plan", user.Name, 1), "apply", "-f", "-")
	c.Eventually("the role took effect", func() bool {
		_, err := c.Cluster.As(user).Kubectl(c.T.Context(), "", "get", "namespaces")
		return err == nil
	})
	return func(step func()) {
		c.T.Helper()
		c.Write("../kubeconfig", c.Proxy.As(user).Kubeconfig())
		step()
		c.Write("../kubeconfig", c.Proxy.Kubeconfig())
	}
}

// policy holds the saved plan to disruptions.jq, which must refuse it for these reasons, if any.
func policy(c *scenario.Case, reasons ...string) {
	c.T.Helper()
	cmd := exec.CommandContext(c.T.Context(), testenv.Tool(c.T, "jq"), "-f", "../pipeline/disruptions.jq")
	cmd.Dir, cmd.Stdin = c.TF.Dir, strings.NewReader(c.Expect(0, c.TF.Run(c.T.Context(), "show", "-json", scenario.PlanFile)).Stdout)
	output, err := cmd.CombinedOutput()
	if got := strings.TrimSpace(string(output)); got != strings.Join(reasons, "\n") || (err != nil) != (len(reasons) > 0) {
		c.T.Fatalf("the policy said %q (%v), want %q", got, err, reasons)
	}
}

func TestPlanRolePlansAndThePolicyStopsDeletions(t *testing.T) {
	c := example(t, "quickstart", sandbox.Options{})
	c.Edit("main.tf", "wait = true", "") // This cluster has no controllers.
	planner := asPlanner(c)

	planner(func() {
		c.Plan()
		c.ApplyFails(scenario.PlanFile).Saying("forbidden")
	})
	c.Apply()

	c.Kubectl("set", "image", "deployment/web", "web=web:0", "--namespace=shop")
	planner(func() { c.Plan().Saying(`"web:0" -> "web:1"`, `"restart"`) })
	policy(c)

	c.Edit("shop/kustomization.yaml", "  - service.yaml\n", "")
	planner(func() { c.Plan() })
	policy(c, "tazuna_stack.shop: delete Service/shop/web")
	c.Apply(scenario.PlanFile)
	c.Absent("Service/shop/web")

	planner(func() { c.PlanEmpty() })
	policy(c)

	c.Plan("-destroy")
	policy(c, "tazuna_stack.shop: the stack is destroyed")
}

func TestPolicyStopsAPlanThatCannotTell(t *testing.T) {
	t.Parallel()
	c := &scenario.Case{T: t, TF: sandbox.TerraformForTest(t, "terraform", published(t))}
	c.TF.Dir += "/new-cluster"
	for _, name := range []string{"endpoint", "ca_certificate", "token"} {
		setVariable(c, name, "unused")
	}
	c.Expect(2, c.TF.Plan(t.Context(), scenario.PlanFile))
	policy(c, "tazuna_stack.shop: its disruptions are not known until apply")
}

func TestPlanRoleSavesAChartPlanThatApplies(t *testing.T) {
	c := example(t, "chart-secrets", sandbox.Options{})
	planner := asPlanner(c)
	setVariable(c, "database_password", "first-horse-battery")
	c.Apply()

	setVariable(c, "database_password", "second-horse-battery")
	planner(func() { c.Plan().Saying("(sensitive #2)").NotSaying("Secrets may not be read") })
	c.Converge(scenario.PlanFile)
}
