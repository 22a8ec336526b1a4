package helm_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestPasswordsOutliveTheLossOfTheirRecords(t *testing.T) {
	c := scenario.New(t)
	generating(c, hook("install", "pre-install"))
	c.Apply()
	before := generated(c)
	for _, lost := range []string{"secrets", "secrets,configmaps"} {
		c.Kubectl("-n", "NS_-state", "delete", lost, "-l", "tazuna/record")
		c.Proxy.Clear()
		c.Apply()
		wantHooks(c)
		c.PlanEmpty()
		// A clock reading cannot be told from its live form, so it alone is taken anew.
		before["issued"] = generated(c)["issued"]
		wantKept(c, before)
	}
}

func TestAUserWhoMayNotReadSecretsPlansAChartForAnother(t *testing.T) {
	c := scenario.New(t)
	generating(c, hook("upgrade", "pre-upgrade"))
	c.Apply()
	before := generated(c)
	user, err := c.Cluster.NewUser()
	if err != nil {
		t.Fatal(err)
	}
	read := []string{"get", "list"}
	if err := c.Cluster.Grant(t.Context(), user, "",
		rbacv1.PolicyRule{Verbs: read, APIGroups: []string{""}, Resources: []string{"namespaces", "configmaps"}},
		rbacv1.PolicyRule{Verbs: read, APIGroups: []string{"apps", "batch", "admissionregistration.k8s.io"}, Resources: []string{"*"}},
	); err != nil {
		t.Fatal(err)
	}
	c.Write("kubeconfig", c.Proxy.As(user).Kubeconfig())
	c.PlanEmpty().Saying("Secrets may not be read")
	c.Write("values.yaml", "value: two\n")
	c.Plan()
	wantDisruptions(c, "Job.batch/NS_/hook-upgrade hook")

	c.Write("kubeconfig", c.Proxy.Kubeconfig())
	c.Apply(scenario.PlanFile)
	wantHooks(c, "upgrade")
	wantKept(c, before)
	c.PlanEmpty()

	c.Write("chart/templates/check.yaml", `{{ if not (lookup "v1" "Secret" .Release.Namespace "drawn") }}{{ fail "give the old password" }}{{ end }}`)
	c.Write("values.yaml", "value: three\n")
	c.Write("kubeconfig", c.Proxy.As(user).Kubeconfig())
	c.Plan().Saying("looks up a Secret that this user may not read", "give the old password")
	c.Write("kubeconfig", c.Proxy.Kubeconfig())
	c.Apply(scenario.PlanFile)
	wantData(c, "settings", "value", "three")
	wantKept(c, before)
}
