package fleet_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const marker = `resource "tazuna_environment" "e" { name = "staging" }`

// staging is a stack of an environment that the same configuration marks.
func staging(c *scenario.Case, documents ...string) {
	c.T.Helper()
	c.App(documents...)
	addToSpec(c, "environments: {staging: {}, prod: {}}")
	c.Stack("environment = tazuna_environment.e.name")
	c.Write("environment.tf", marker)
}

func TestAClusterRebuiltAtTheSameURLIsAppliedAfresh(t *testing.T) {
	c := alone(t)
	staging(c, scenario.ConfigMap("flags", "on"), scenario.Secret("db", "one"), scenario.ConfigMap("old", "x"))
	c.Apply()

	rebuild(c)
	// What has the name of an object that leaves the stack is not the stack's here.
	c.Kubectl("create", "namespace", "NS_")
	c.Kubectl("create", "configmap", "old", "-n", "NS_")
	foreign := c.Pin("ConfigMap/NS_/old")
	c.Kustomization("app", scenario.Namespace, scenario.ConfigMap("flags", "on"), scenario.Secret("db", "one"))
	c.Plan().Saying("The cluster was rebuilt", "tazuna_environment.e will be created")
	c.Converge(scenario.PlanFile)
	c.Pin("ConfigMap/NS_/flags", "Secret/NS_/db", "ConfigMap/tazuna/tazuna-environment-staging")
	foreign()
	if !stateHolds(c, c.Get("Namespace/kube-system").UID()) {
		t.Fatal("the new identity is not recorded")
	}

	rebuild(c)
	c.Kubectl("create", "namespace", "NS_")
	c.Kubectl("create", "configmap", "flags", "-n", "NS_")
	c.Destroy().Saying("nothing is deleted")
	noWrites(t, c.Proxy)
}

func TestAClusterReplacedInTheSameApplyGetsItsEnvironmentAndStack(t *testing.T) {
	c := alone(t)
	next := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
	use := func(e sandbox.Endpoint) {
		c.Write("cluster.tf", fmt.Sprintf("resource \"terraform_data\" \"cluster\" {\ninput = %q\n}\n", e.Kubeconfig()))
	}
	c.Provider("config_content = terraform_data.cluster.output")
	staging(c, scenario.ConfigMap("flags", "on"), scenario.Secret("db", "one"))
	use(c.Proxy.Endpoint)
	c.Apply()

	use(next.Proxy.Endpoint)
	c.Proxy.Clear()
	c.Apply().Saying("The cluster was rebuilt")
	noWrites(t, c.Proxy)
	next.Pin("ConfigMap/"+c.Name+"/flags", "Secret/"+c.Name+"/db", "ConfigMap/tazuna/tazuna-environment-staging")
	c.PlanEmpty()
}

func TestAnotherClusterIsRefusedAndNothingIsDeletedThere(t *testing.T) {
	c := alone(t)
	staging(c, scenario.ConfigMap("flags", "on"))
	c.Apply()
	c.Kustomization("app", scenario.Namespace, scenario.ConfigMap("other", "on"))
	c.Plan()

	// The other cluster has a stack, a marker and objects of the same names.
	twin := scenario.With(t, scenario.Options{Cluster: sandbox.StartForTest(t, sandbox.Options{})})
	twin.Name = c.Name
	staging(twin, scenario.ConfigMap("flags", "on"))
	twin.Apply()
	twin.Proxy.Clear()

	c.Write("kubeconfig", twin.Proxy.Kubeconfig())
	const refusal = "this is not the cluster that it was applied to"
	c.ApplyFails(scenario.PlanFile).Saying(refusal)
	c.PlanFails().Saying(`Cannot plan environment "staging"`, refusal, "terraform state rm")
	c.DestroyFails("-refresh=false").Saying("Cannot destroy stack", refusal)
	c.Expect(0, c.TF.Run(t.Context(), "state", "rm", "tazuna_stack.s"))
	c.DestroyFails("-refresh=false").Saying("Cannot destroy environment", refusal)
	noWrites(t, twin.Proxy)
}

func TestWhereKubeSystemIsForbiddenTheRecordsIdentifyTheCluster(t *testing.T) {
	c := alone(t)
	other := scenario.With(t, scenario.Options{})
	other.Name = c.Name
	confine := func(on *scenario.Case) string {
		on.Kubectl("create", "namespace", "NS_")
		user, err := on.Cluster.NewUser()
		if err == nil {
			err = on.Cluster.Grant(t.Context(), user, c.Name, rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}})
		}
		if err != nil {
			t.Fatal(err)
		}
		return on.Proxy.As(user).Kubeconfig()
	}
	c.Write("kubeconfig", confine(c))
	c.Manifests("app")
	addToSpec(c, "environments: {staging: {}}")
	c.Kustomization("app", scenario.ConfigMap("flags", "on"))
	c.Stack(`environment = "staging"`)
	c.Edit("main.tf", "NS_-state", "NS_")
	c.Write("environment.tf", "resource \"tazuna_environment\" \"e\" {\nname = \"staging\"\nstate_namespace = \"NS_\"\n}")
	c.Apply()
	if !stateHolds(c, `"cluster_uid": "receipt:`) {
		t.Fatal("the receipt's identity is not recorded")
	}

	c.Write("kubeconfig", confine(other))
	c.PlanFails().Saying("Cannot plan stack", "Cannot plan environment", "this is not the cluster that it was applied to")
	noWrites(t, other.Proxy)

	// An administrator, who may read kube-system, sees no change.
	c.Write("kubeconfig", c.Proxy.Kubeconfig())
	c.PlanEmpty()
}

func TestALostReceiptIsRecordedAgainAndForgetsNothing(t *testing.T) {
	c := scenario.New(t)
	kept := []string{scenario.Deployment("web", "web:1"), scenario.Secret("db", "one")}
	c.App(append(kept, scenario.ConfigMap("old", "x"))...)
	c.Stack("allow_restart = []")
	c.Apply()
	unchanged := c.Pin("Deployment.apps/NS_/web", "Secret/NS_/db")

	c.Kubectl("delete", "configmaps,secrets", "--all", "-n", "NS_-state")
	c.App(kept...)
	c.Plan().Saying("receipt of stack", "is missing", "delete ConfigMap/NS_/old").NotSaying("rebuilt")
	c.Converge(scenario.PlanFile)
	unchanged()
	c.Absent("ConfigMap/NS_/old")
	c.Get("ConfigMap/NS_-state/tazuna-state-app")

	c.Kubectl("delete", "configmap", "tazuna-receipt-NS_", "-n", "NS_-state")
	c.Destroy()
	c.Absent("Deployment.apps/NS_/web", "Secret/NS_/db", "Secret/NS_-state/tazuna-vault-NS_", "ConfigMap/NS_-state/tazuna-state-app")
}

func TestDestroyWithTheClusterGoneSaysHowToForgetTheStack(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"))
	// The stack's own deadline is far beyond the test's, so it is not what ends these runs.
	c.Stack(`timeouts = { read = "24h", delete = "24h" }`)
	c.Apply()
	c.Proxy.Close()
	c.DestroyFails().Saying(`cannot reach context "sandbox"`, "terraform state rm")
	c.DestroyFails("-refresh=false").Saying(`cannot reach context "sandbox"`, "terraform state rm")
	if !stateHolds(c, "ConfigMap/"+c.Name+"/flags") {
		t.Fatal("the state forgot a stack whose cluster only gave no answer")
	}
}

func TestAReleasingStackIsDestroyedWithTheClusterGone(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"))
	c.Stack(`on_destroy = "release"`)
	c.Apply()
	c.Proxy.Close()
	c.Destroy().Saying("is forgotten")
	if stateHolds(c, "tazuna_stack") {
		t.Fatal("the stack is still in the state")
	}
	c.Get("ConfigMap/NS_/flags")
}
