package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestTheDefaultPlanAddsWhatItsDigestsHide(t *testing.T) {
	c := scenario.New(t)
	withReports(c)
	c.Stack()
	c.App(rules("deny all"), scenario.WidgetCRD("size: {type: integer}"), scenario.Deployment("web", "web:1"))
	c.Apply().NotSaying("hide or bury")
	c.KubectlWith(scenario.Widget("big", "{size: 9}")+"\n---\n"+scenario.Widget("plain", "{colour: red}"), "-n", "NS_", "apply", "-f", "-")
	c.Kubectl("-n", "NS_", "set", "image", "deployment/web", "main=web:hotfix")

	c.App(rules("allow all"), scenario.WidgetCRD(""), scenario.Deployment("web", "web:1"))
	hidden := []string{
		"|  location /admin | -deny all | +allow all", "v1 spec.size: removed", "Deployment/NS_/web, changed by kubectl-set",
	}
	c.Plan().Saying(hidden...).Saying("(folded, sha256:", "affects Widget.NS_.example.org/NS_/big").NotSaying("NS_/plain")
	fileSays(c, reportBase+".md", "-     deny all\n+     allow all\n", "affects Widget.NS_.example.org/NS_/big")
	if account := jsonReport(c); !account.Complete || account.Counts.Update != 3 || len(account.Schemas[0].UsedBy) != 1 {
		t.Errorf("the report is %+v", account)
	}

	// A user who may only read, and not the custom resources, is told the same and what is missing.
	user, err := c.Cluster.NewUser()
	if err == nil {
		reads := rbacv1.PolicyRule{Verbs: []string{"get", "list"}, APIGroups: []string{"", "apps", "apiextensions.k8s.io"}, Resources: []string{"*"}}
		err = c.Cluster.Grant(t.Context(), user, "", reads)
	}
	if err != nil {
		t.Fatal(err)
	}
	c.Write("kubeconfig", c.Proxy.As(user).Kubeconfig())
	c.Plan().Saying(hidden...).Saying("Not every Widget.NS_.example.org was checked", "may not read").NotSaying("no live resource")
	if jsonReport(c).Complete {
		t.Error("the report says that it is complete")
	}
}

func TestAStackUnderReviewHasShortPlansAndTheSameGuards(t *testing.T) {
	c := scenario.New(t)
	withReports(c)
	documents := []string{scenario.Deployment("web", "web:1"), scenario.ConfigMap("old", "1")}
	for i := range 100 {
		documents = append(documents, scenario.ConfigMap(fmt.Sprint("filler", i), "1"))
	}
	isShort := func(outcome scenario.Outcome) scenario.Outcome {
		t.Helper()
		if lines := strings.Count(outcome.Output, "\n"); lines > 100 {
			t.Errorf("%s prints %d lines:\n%s", outcome.Command, lines, outcome.Output)
		}
		return outcome
	}
	c.Stack(review)
	c.App(documents...)
	isShort(c.Plan()).Saying("103 to create", "image web:1", "101 ConfigMap")
	c.Apply(scenario.PlanFile)
	c.PlanEmpty().NotSaying("Review this change")
	fileSays(c, reportBase+".md", "No object changes.")

	// A saved plan still applies what it showed, or nothing.
	c.App(append([]string{scenario.Deployment("web", "web:2")}, documents[2:]...)...)
	isShort(c.Plan()).Saying("1 to delete, 1 to update", "delete ConfigMap/NS_/old", "image web:1 -> web:2", "restart Deployment/NS_/web")
	c.Edit("app/objects.yaml", "web:2", "web:3")
	c.ApplyFails(scenario.PlanFile).Saying("inconsistent final plan")
	c.Get("ConfigMap/NS_/old")
	c.Apply()
	c.Absent("ConfigMap/NS_/old")

	c.Kubectl("-n", "NS_", "delete", "configmap/filler7")
	c.Converge().Saying("ConfigMap/NS_/filler7 was deleted, and is created again")

	for _, detail := range []string{"", review} {
		c.Stack(detail)
		c.Proxy.Clear()
		c.Apply()
		if writes := c.ObjectWrites(); len(writes) > 0 {
			t.Errorf("a change of plan_detail wrote %v", writes)
		}
	}
	isShort(c.Destroy()).Saying("delete 101 objects: 100 ConfigMap, 1 Deployment", "release Namespace/NS_")
	fileSays(c, reportBase+".md", "delete ConfigMap/NS_/filler99")
	c.Absent("ConfigMap/NS_/filler7")
}

func TestADestroyAnnouncesItsDeleteHooks(t *testing.T) {
	c := scenario.New(t)
	c.Stack()
	c.Manifests(chart(c, "store", "namespace: NS_", scenario.ConfigMap("flags", "1"), hook("uninstall", "pre-delete"), hook("migrate", "pre-upgrade")))
	c.Apply()
	const announced = "release NS_/store, pre-delete: Job/NS_/uninstall"
	c.Plan("-destroy").Saying(announced).NotSaying("Job/NS_/migrate")
	c.Plan("-destroy", "-refresh=false").Saying(announced)

	c.Manifests("other")
	c.Kustomization("other", scenario.ConfigMap("other", "1"))
	c.Plan().Saying(announced)
}

func TestAReportThatCannotBeWrittenIsAWarningAndAFailedPlanLeavesNone(t *testing.T) {
	c := scenario.New(t)
	c.TF.Env = []string{"TAZUNA_REPORT_DIR=reports", "TAZUNA_PROGRESS_FILE=reports/progress"}
	c.Stack()
	c.App(scenario.ConfigMap("flags", "1"))
	c.Write("reports", "a file, where a directory is wanted")
	c.Apply().Saying("A report could not be written", "report_dir:", "progress_file:")

	c.Remove("reports")
	c.PlanEmpty()
	fileSays(c, reportBase+".json", `"action": "none"`)
	c.Write("app/objects.yaml", "{")
	c.PlanFails()
	if left, _ := os.ReadDir(filepath.Join(c.TF.Dir, "reports")); len(left) > 0 {
		t.Errorf("the failed plan left %v", left)
	}
}

func TestEachWarningOfAnApplyIsSeenOnce(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := scenario.With(t, scenario.Options{Tool: tool})
			c.Stack(review, `ignore_fields = [{ target = "Service/*", paths = ["/spec"] }]`)
			for _, image := range []string{"web:1", "web:2"} {
				c.App(scenario.Deployment("web", image))
				output := c.Apply().NotSaying("similar warning").Output
				for _, text := range []string{"matches no object", "Warning: Review this change"} {
					if count := strings.Count(output, text); count != 1 {
						t.Fatalf("%q is printed %d times:\n%s", text, count, output)
					}
				}
			}
			c.PlanEmpty().Saying("matches no object")
		})
	}
}

func TestStacksOfOneNameOnTwoClustersEachHaveTheirAccountAndTheirReport(t *testing.T) {
	c := scenario.New(t)
	withReports(c)
	// A plan needs no second cluster: a second address of the first one will do.
	c.Write("second", scenario.With(t, scenario.Options{}).Proxy.Kubeconfig())
	c.Stack(review)
	c.Write("second.tf", "provider \"tazuna\" {\nalias = \"second\"\nconfig_path = \"second\"\nreport_dir = \"reports\"\n}\n"+
		strings.Replace(c.Read("main.tf"), `"s" {`, "\"t\" {\nprovider = tazuna.second", 1))
	c.App()
	output := c.Plan().NotSaying("similar warning").Output
	reports, _ := filepath.Glob(filepath.Join(c.TF.Dir, "reports", "*.json"))
	if accounts := strings.Count(output, "1 to create"); accounts != 2 || len(reports) != 2 {
		t.Errorf("%d accounts, and the reports %v:\n%s", accounts, reports, output)
	}
}
