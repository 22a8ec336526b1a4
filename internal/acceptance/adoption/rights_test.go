package adoption_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// kubeconfigOf returns the kubeconfig of a new user with these rules, in one namespace or in all.
func kubeconfigOf(c *scenario.Case, namespace string, rules ...rbacv1.PolicyRule) string {
	c.T.Helper()
	user, err := c.Cluster.NewUser()
	if err == nil {
		err = c.Cluster.Grant(c.T.Context(), user, namespace, rules...)
	}
	if err != nil {
		c.T.Fatal(err)
	}
	return c.Proxy.As(user).Kubeconfig()
}

func reads(group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"get", "list"}, APIGroups: []string{group}, Resources: resources}
}

func TestAReaderPlansWhatAnAdministratorApplies(t *testing.T) {
	for name, one := range map[string]struct {
		rules []rbacv1.PolicyRule
		says  []string
	}{
		"everything": {[]rbacv1.PolicyRule{reads("*", "*")}, []string{"may not write", "(sensitive #2)"}},
		"no Secrets": {
			[]rbacv1.PolicyRule{reads("", "namespaces", "configmaps"), reads("apps", "*")},
			[]string{"may not write", "Secrets may not be read"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			reader := kubeconfigOf(c, "", one.rules...)
			planAndApply := func(says ...string) {
				t.Helper()
				c.Write("kubeconfig", reader)
				c.Plan().Saying(says...)
				c.Write("kubeconfig", c.Proxy.Kubeconfig())
				c.Apply(scenario.PlanFile)
			}
			c.App(web(oneVar), scenario.Secret("db", "one"), scenario.ConfigMap("old", "x"))
			c.Stack()
			planAndApply()

			c.App(web(bothVars), scenario.Secret("db", "two"), scenario.Secret("added", "three"))
			planAndApply(append(one.says, "delete ConfigMap/NS_/old")...)
			c.Absent("ConfigMap/NS_/old")
			if password := c.Get("Secret/NS_/db").Text("data", "password"); password != "dHdv" || envNames(c) != "A B" {
				t.Fatalf("the password is %q and the variables are %q", password, envNames(c))
			}
			c.PlanEmpty()
			c.Write("kubeconfig", reader)
			c.PlanEmpty()

			c.Edit("app/objects.yaml", "web:1", "web:2")
			c.ApplyFails().Saying("forbidden")
		})
	}
}

func TestAUserConfinedToOneNamespaceAppliesAndDestroys(t *testing.T) {
	c := scenario.New(t)
	c.Kubectl("create", "namespace", "NS_")
	c.Write("kubeconfig", kubeconfigOf(c, c.Name, rbacv1.PolicyRule{
		Verbs: []string{"get", "list", "create", "update", "patch", "delete"}, APIGroups: []string{"", "apps", "coordination.k8s.io"},
		Resources: []string{"configmaps", "secrets", "deployments", "leases"},
	}))
	c.Manifests("app")
	c.Kustomization("app", web(oneVar), scenario.Secret("db", "one"), scenario.ConfigMap("old", "x"))
	c.Stack("wait = true")
	c.Edit("main.tf", `state_namespace = "NS_-state"`, "")
	c.PlanFails().Saying(`namespace "tazuna"`, "set state_namespace")

	c.Edit("main.tf", "wait = true", "wait = true\nstate_namespace = \"NS_\"")
	c.Converge().Saying("Some checks could not be made", "environment markers outside", `stacks recorded outside namespace "NS_"`)
	c.Kustomization("app", web(bothVars), scenario.Secret("db", "two"))
	c.Converge()
	c.Absent("ConfigMap/NS_/old")
	c.Destroy()
	c.Absent("Deployment.apps/NS_/web", "Secret/NS_/db", "Secret/NS_/tazuna-vault-NS_", "ConfigMap/NS_/tazuna-receipt-NS_")
}
