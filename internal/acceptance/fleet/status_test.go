package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

type status struct {
	Ready, Drifted, Complete bool
	Objects                  map[string]struct {
		Manifest, Reason, Status string
		Ready, Drifted, Missing  bool
	}
}

// ask reads tazuna_status from a configuration of its own, which must write nothing.
func ask(of *scenario.Case, arguments string) status {
	of.T.Helper()
	c := scenario.With(of.T, scenario.Options{})
	c.Write("main.tf", of.Expand("data \"tazuna_status\" \"s\" {\nstate_namespace = \"NS_-state\"\n"+arguments+"\n}\n")+
		`output "result" { value = data.tazuna_status.s }`)
	c.Apply()
	noWrites(of.T, c.Proxy)
	return outputs[status](c)
}

func TestStatusServesPostconditionsAndOutputs(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.Deployment("web", "web:1"), scenario.ConfigMap("flags", "on"), scenario.Secret("db", "one"), scenario.Job("migrate", "migrate:1"))
	c.Stack("wait = true")
	c.Write("status.tf", `data "tazuna_status" "s" {
  name            = tazuna_stack.s.name
  state_namespace = tazuna_stack.s.state_namespace
  lifecycle {
    postcondition {
      condition     = self.ready && self.complete && !self.drifted
      error_message = "Unwell: ${join(", ", [for key, o in self.objects : key if !o.ready])}"
    }
  }
}`)
	c.Converge()

	c.Remove("status.tf")
	c.Write("app/objects.yaml", c.Read("app/objects.yaml")+"---\n"+strings.Replace(scenario.Service("web"), "spec: {", "spec: {type: LoadBalancer, ", 1))
	c.Stack()
	c.Apply()
	c.Kubectl("patch", "service", "web", "-n", "NS_", "--subresource=status", "--type=merge", "-p", `{"status":{"loadBalancer":{"ingress":[{"hostname":"lb.example.org"}]}}}`)
	c.Kubectl("delete", "configmap", "flags", "-n", "NS_")
	c.Kubectl("patch", "secret", "db", "-n", "NS_", "-p", `{"stringData":{"password":"two"}}`)
	got := ask(c, `name = "NS_"`)
	service, flags, db := got.Objects[c.Expand("Service/NS_/web")], got.Objects[c.Expand("ConfigMap/NS_/flags")], got.Objects[c.Expand("Secret/NS_/db")]
	if !service.Ready || service.Drifted || !strings.Contains(service.Status, `"hostname":"lb.example.org"`) || service.Manifest != "app" {
		t.Errorf("the Service: %+v", service)
	}
	if flags.Ready || !flags.Missing || !flags.Drifted || !db.Ready || !db.Drifted || db.Missing {
		t.Errorf("the deleted ConfigMap: %+v; the edited Secret: %+v", flags, db)
	}
	if got.Ready || !got.Drifted || !got.Complete || len(got.Objects) != 6 {
		t.Errorf("the stack: %+v", got)
	}

	c.Write("status.tf", `data "tazuna_status" "typo" {
  name            = "NS_"
  manifests       = ["ap"]
  state_namespace = "NS_-state"
}
data "tazuna_status" "absent" { name = "NS_" }`)
	c.PlanFails().Saying(`has no manifest "ap"`, `has no stack "NS_" in namespace "tazuna"`)
}

func TestStatusReadsManifestsThatOnlyTheCLIApplied(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.ConfigMap("flags", "on"))
	c.Stack()
	c.Apply()
	stuck := strings.Replace(scenario.Deployment("web", "web:1"), "metadata: {labels:",
		fmt.Sprintf("metadata: {annotations: {%s: %s}, labels:", sandbox.PodAnnotation, sandbox.PodStuck), 1)
	c.KubectlWith(stuck, "apply", "--server-side", "--field-manager=tazuna", "-n", "NS_", "-f", "-")
	entry := `={"contentHash":"` + strings.Repeat("0", 64) + `"}`
	c.Kubectl("create", "configmap", "tazuna-state-legacy", "-n", "NS_-state",
		"--from-literal=legacy__apps__v1__Deployment__NS___web"+entry,
		"--from-literal=legacy____v1__ConfigMap__NS___gone"+entry,
		"--from-literal=legacy____v1__Namespace__NS___default"+entry)

	got := ask(c, `manifests = ["app", "legacy"]`)
	web, gone := got.Objects[c.Expand("Deployment.apps/NS_/web")], got.Objects[c.Expand("ConfigMap/NS_/gone")]
	if web.Ready || web.Drifted || web.Reason == "" || web.Manifest != "legacy" || !gone.Missing {
		t.Errorf("the Deployment: %+v; the missing ConfigMap: %+v", web, gone)
	}
	if !got.Objects["Namespace/default"].Ready || !got.Objects[c.Expand("ConfigMap/NS_/flags")].Ready || got.Ready || len(got.Objects) != 5 {
		t.Errorf("the manifests: %+v", got)
	}
}
