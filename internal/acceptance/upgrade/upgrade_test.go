package upgrade_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const password = "correct-horse-battery"

const sharedHCL = `variable "password" {
  type      = string
  ephemeral = true
}
resource "tazuna_environment" "e" {
  name   = "staging"
  owner  = "platform"
  values = { domain = "staging.example.org" }
}
`

// There is a stack for each thing that can happen first after an upgrade, so that each meets records that only the old release wrote.
func TestWhatTheFirstReleaseAppliedCarriesOn(t *testing.T) {
	c := scenario.New(t)
	current := c.TF
	old, err := sandbox.NewTerraform("terraform", c.TF.Dir, map[string]string{sandbox.ProviderSource: buildRelease(t, firstRelease)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(old.Close)
	old.Env = []string{"TF_VAR_password=" + password}
	current.Env = old.Env
	writeConfiguration(c)

	c.TF = old
	c.Apply()
	leaveAnUpdateUnfinished(c, "resumed")
	before := map[string]map[string]string{}
	for _, name := range []string{"updated", "resumed", "imported"} {
		before[name] = secretsAndUIDs(c, name)
	}
	addedInTheUpdate := c.Get("Secret/NS_-resumed/added").Text("data", "password")

	c.TF = current
	t.Log("The finished stacks plan no change.")
	c.PlanEmpty("-target=tazuna_stack.updated", "-target=tazuna_stack.imported", "-target=tazuna_stack.destroyed")

	t.Log("A destroy needs neither the source nor a refresh.")
	c.Remove("destroyed")
	c.Destroy("-refresh=false", "-target=tazuna_stack.destroyed")
	wantHooks(c, "destroyed/pre-delete")
	wantDestroyed(c, "destroyed")
	c.Remove("destroyed.tf")

	t.Log("The unfinished update is resumed, and no other stack is written to.")
	c.Plan()
	c.Apply(scenario.PlanFile)
	wantWritesOnlyTo(c, "resumed")
	wantHooks(c, "resumed/post-upgrade")
	wantChanged(c, "resumed")
	if c.Get("Secret/NS_-resumed/added").Text("data", "password") != addedInTheUpdate {
		t.Error("the password that the unfinished update generated was made anew")
	}

	t.Log("One stack is updated, while another and the environment are imported.")
	changeStack(c, "updated")
	c.Expect(0, c.TF.Run(t.Context(), "state", "rm", "tazuna_stack.imported", "tazuna_environment.e"))
	c.Write("import.tf", "import {\nto = tazuna_stack.imported\nid = \"NS_-imported-state/imported\"\n}\n"+
		"import {\nto = tazuna_environment.e\nid = \"staging\"\n}\n")
	c.Plan()
	c.Apply(scenario.PlanFile).Saying("2 imported")
	wantWritesOnlyTo(c, "updated")
	wantHooks(c, "updated/post-upgrade")
	wantChanged(c, "updated")
	c.PlanEmpty()

	for name, want := range before {
		if diff := cmp.Diff(want, secretsAndUIDs(c, name)); diff != "" {
			t.Errorf("stack %s: a secret was rotated, or an object was created again:\n%s", name, diff)
		}
	}
	if strings.Contains(c.Read("terraform.tfstate"), password) {
		t.Error("the write-only secret is in the state")
	}

	c.Destroy()
	wantHooks(c, "imported/pre-delete", "resumed/pre-delete", "updated/pre-delete")
	for name := range before {
		wantDestroyed(c, name)
	}
	c.Absent("ConfigMap/tazuna/tazuna-environment-staging")
}

func writeConfiguration(c *scenario.Case) {
	registry, key := fixture.NewRegistry(c.T, fixture.RegistryOptions{}), fixture.NewKey(c.T, fixture.ECDSA)
	digest := registry.PushFiles(c.T, "addon:v1", map[string]string{
		"kustomization.yaml": "resources: [addon.yaml]\n", "addon.yaml": scenario.ConfigMap("addon", "one"),
	})
	registry.Sign(c.T, "addon@"+digest, key, fixture.Bundle)
	c.Write("cosign.pub", key.Public)
	// Both providers use one cache, as they do on a user's machine.
	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"cache\"")
	c.Write("main.tf", sharedHCL)
	writeStack(c, "updated", registry.Host, "wait = true")
	writeStack(c, "resumed", registry.Host, "")
	writeStack(c, "imported", registry.Host, "")
	writeStack(c, "destroyed", registry.Host, `plan_detail = "summary"`)
}

// leaveAnUpdateUnfinished fails an update after it has generated a new password, and before its Deployment, hook and prune.
func leaveAnUpdateUnfinished(c *scenario.Case, name string) {
	changeStack(c, name)
	c.Write(name+"/chart/templates/added.yaml",
		"{apiVersion: v1, kind: Secret, metadata: {name: added}, stringData: {password: {{ randAlphaNum 24 | quote }} }}")
	c.Proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		if request.Write() && strings.HasSuffix(request.Path, "/deployments/web") {
			return sandbox.Fault{Status: http.StatusForbidden}
		}
		return sandbox.Fault{}
	})
	c.ApplyFails().Saying("Deployment.apps/NS_-" + name + "/web")
	c.Proxy.SetHook(nil)
	c.Get("ConfigMap/NS_-" + name + "/obsolete")
}

// secretsAndUIDs returns what neither an upgrade nor changeStack may change.
func secretsAndUIDs(c *scenario.Case, name string) map[string]string {
	found := map[string]string{}
	for _, key := range []string{"Secret/%/web", "Secret/%/login", "Secret/%/plain", "Deployment.apps/%/web", "Job.batch/%/migrate"} {
		live := c.Get(strings.Replace(key, "%", "NS_-"+name, 1))
		found[key] = live.UID() + " " + live.Annotation("issued") + live.Text("spec", "template", "metadata", "annotations", "checksum")
		for field := range live.Map("data") {
			found[key+" "+field] = live.Text("data", field)
		}
	}
	return found
}

func wantChanged(c *scenario.Case, name string) {
	c.T.Helper()
	pod := fmt.Sprint(c.Get("Deployment.apps/NS_-"+name+"/web").Map("spec", "template"))
	if !strings.Contains(pod, "web:2") || !strings.Contains(pod, password) || strings.Contains(pod, "DROPPED") {
		c.T.Errorf("stack %s: the pod template is %s", name, pod)
	}
	c.Absent("ConfigMap/NS_-" + name + "/obsolete")
}

func wantDestroyed(c *scenario.Case, name string) {
	c.T.Helper()
	namespace := "/NS_-" + name
	c.Absent("Deployment.apps"+namespace+"/web", "Secret"+namespace+"/web", "Secret"+namespace+"/login",
		"ConfigMap"+namespace+"/flags", "ConfigMap"+namespace+"/addon",
		"ConfigMap"+namespace+"-state/tazuna-receipt-"+name, "Secret"+namespace+"-state/tazuna-vault-"+name)
}

// stackOf returns the stack whose objects a request is for, or "" for any other request, such as one for a stack's records.
func stackOf(c *scenario.Case, request sandbox.Request) string {
	_, rest, _ := strings.Cut(request.Path, "/namespaces/"+c.Name+"-")
	name, _, _ := strings.Cut(rest, "/")
	if strings.HasSuffix(name, "-state") {
		return ""
	}
	return name
}

func wantWritesOnlyTo(c *scenario.Case, name string) {
	c.T.Helper()
	for _, request := range c.Proxy.Writes() {
		if stack := stackOf(c, request); stack != "" && stack != name {
			c.T.Errorf("an object of stack %s was written: %s", stack, request)
		}
	}
}

// wantHooks fails unless just these hooks, each "STACK/PHASE", ran since the last plan.
func wantHooks(c *scenario.Case, want ...string) {
	c.T.Helper()
	var got []string
	for _, request := range c.Proxy.Writes() {
		if phase, ok := strings.CutPrefix(path.Base(request.Path), "hook-"); ok && request.Method == http.MethodPatch {
			got = append(got, stackOf(c, request)+"/"+phase)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		c.T.Errorf("the hooks that ran are %v, want %v", got, want)
	}
}
