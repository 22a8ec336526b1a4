package fleet_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const markerKey = "ConfigMap/tazuna/tazuna-environment-staging"

func TestAMarkedClusterRefusesStacksOfOtherEnvironments(t *testing.T) {
	c := alone(t)
	c.App(scenario.ConfigMap("flags", "on"))
	addToSpec(c, "environments: {staging: {}, prod: {}}")
	c.Stack(`environment = "prod"`)
	c.Plan()

	// Another configuration marks the cluster between plan and apply, in a namespace of its own.
	platform := scenario.With(t, scenario.Options{Cluster: c.Cluster})
	platform.Write("main.tf", "resource \"tazuna_environment\" \"e\" {\nname = \"staging\"\nstate_namespace = \"platform\"\n}")
	platform.Apply()
	c.ApplyFails(scenario.PlanFile).Saying(`hosts the environments ["staging"]`, `is of environment "prod"`)
	noWrites(t, c.Proxy)

	c.Write("kubeconfig", c.Proxy.Kubeconfig("prod"))
	c.PlanFails().Saying(`context "prod"`, `hosts the environments ["staging"]`)
	c.Stack()
	c.PlanFails().Saying(`is of environment ""`)

	// A second environment and its stack arrive together, though the two name the cluster differently.
	c.Write("environment.tf", "resource \"tazuna_environment\" \"e\" {\nname = \"prod\"\ncontext = \"prod\"\n}")
	c.Stack("environment = tazuna_environment.e.name")
	c.Converge()
}

func TestAnEnvironmentOutlivesItsStacks(t *testing.T) {
	c := alone(t)
	staging(c, scenario.ConfigMap("flags", "on"))
	c.Write("environment.tf", `resource "tazuna_environment" "e" {
  name         = "staging"
  display_name = "Staging"
  owner        = "platform"
  values       = { domain = "staging.example.org" }
}`)
	c.Write("data.tf", `data "tazuna_environments" "all" { depends_on = [tazuna_stack.s] }
output "result" { value = data.tazuna_environments.all.environments }`)
	c.Apply()
	want := map[string]any{"staging": map[string]any{
		"name": "staging", "display_name": "Staging", "owner": "platform", "state_namespace": "tazuna",
		"values": map[string]any{"domain": "staging.example.org"}, "stacks": []any{c.Expand("NS_-state/NS_")},
	}}
	if diff := cmp.Diff(want, outputs[map[string]any](c)); diff != "" {
		t.Fatal(diff)
	}

	c.Remove("environment.tf", "data.tf")
	c.Stack(`environment = "staging"`)
	c.ApplyFails().Saying(`environment "staging" is still used by these stacks: NS_-state/NS_`, "force_destroy")
	c.Get(markerKey)

	// With no dependency between the two, one destroy still removes both.
	c.Write("environment.tf", marker)
	c.Apply()
	c.Destroy()
	c.Absent(markerKey, "ConfigMap/NS_/flags")
}

func TestAnEnvironmentIsImportedProtectedRenamedAndForced(t *testing.T) {
	c := alone(t)
	staging(c, scenario.ConfigMap("flags", "on"))
	c.Apply()

	second := scenario.With(t, scenario.Options{Cluster: c.Cluster})
	second.Write("main.tf", marker)
	second.PlanFails().Saying(`already hosts environment "staging"`, "import")
	second.Write("main.tf", "import {\nto = tazuna_environment.e\nid = \"staging\"\n}\n"+
		"resource \"tazuna_environment\" \"e\" {\nname = \"staging\"\ndeletion_protection = true\n}")
	second.Apply().Saying("1 imported")
	second.DestroyFails().Saying("deletion_protection")
	second.Edit("main.tf", `name = "staging"`, `name = "prod"`)
	second.PlanFails().Saying("deletion_protection")

	c.Write("environment.tf", "resource \"tazuna_environment\" \"e\" {\nname = \"prod\"\nforce_destroy = true\nlifecycle { create_before_destroy = true }\n}")
	c.Apply()
	c.Absent(markerKey)

	c.Remove("environment.tf")
	c.Stack(`environment = "prod"`)
	c.Apply()
	c.Absent("ConfigMap/tazuna/tazuna-environment-prod")
	c.Get("ConfigMap/NS_/flags")
}

func TestAConfinedUserIsHeldToTheMarkersThatCanBeRead(t *testing.T) {
	c := alone(t)
	c.Write("main.tf", marker)
	c.Apply()

	team := scenario.With(t, scenario.Options{Cluster: c.Cluster})
	user, err := c.Cluster.NewUser()
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Cluster.Grant(t.Context(), user, "tazuna",
		rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: []string{"configmaps"}}); err != nil {
		t.Fatal(err)
	}
	team.Kubectl("create", "namespace", "NS_-state")
	if err := c.Cluster.Grant(t.Context(), user, team.Name+"-state",
		rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}); err != nil {
		t.Fatal(err)
	}
	team.Write("kubeconfig", team.Proxy.As(user).Kubeconfig())
	team.App()
	team.Stack()
	team.PlanFails().Saying(`hosts the environments ["staging"]`)
}
