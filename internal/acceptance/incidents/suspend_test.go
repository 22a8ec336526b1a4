package incidents_test

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestResumingASuspendedManifestIsAnOrdinaryUpgrade(t *testing.T) {
	c := scenario.New(t)
	hooks := []string{hook("install", "pre-install"), hook("upgrade", "pre-upgrade")}
	release(c, "web", "", append(hooks, scenario.Deployment("web", "web:1"), scenario.ConfigMap("old", "1"))...)
	c.Kustomization("base", scenario.Namespace)
	c.Kustomization("shop", scenario.ConfigMap("shop", "1"), scenario.ConfigMap("sale", "1"))
	c.Manifests(manifest("base"), helmfile("web", "base"), manifest("shop", "web"))
	aimedAtWeb := `vars = { web = { size = 1 } }
patches = [
  { manifest = "web", target = "Deployment.apps/*", patch = "metadata: {labels: {a: b}}" },
  { target = "Deployment.apps/*", patch = "metadata: {labels: {c: d}}" },
]`
	c.Stack(aimedAtWeb)
	c.Apply()
	wantHooks(c, "install")
	stays := c.Pin("Deployment.apps/NS_/web")

	// Its source is gone, it drifts, and its dependent changes.
	c.Remove("web")
	c.Kubectl("-n", "NS_", "scale", "deployment/web", "--replicas=3")
	c.Kustomization("shop", scenario.ConfigMap("shop", "2"))
	c.Stack(aimedAtWeb, `suspend = ["web"]`)
	c.Apply().NotSaying("no template reads it")
	wantHooks(c)
	wantValue(c, "shop", "2")
	c.Absent("ConfigMap/NS_/sale")
	c.Kubectl("-n", "NS_", "scale", "deployment/web", "--replicas=4")
	c.PlanEmpty().Saying(`manifest "web" is suspended`)

	release(c, "web", "", append(hooks, scenario.Deployment("web", "web:2"))...)
	c.Stack(aimedAtWeb)
	c.Plan().Saying("4 -> 1", `"web:1" -> "web:2"`, "delete ConfigMap/NS_/old").NotSaying("adopt Deployment", "is suspended")
	c.Apply(scenario.PlanFile)
	wantHooks(c, "upgrade")
	c.Absent("ConfigMap/NS_/old")
	stays()

	c.Stack(aimedAtWeb, `suspend = ["web"]`)
	c.Apply()
	c.Destroy()
	c.Absent("Deployment.apps/NS_/web")
}

func TestSuspendingAFailedManifestCompletesTheStack(t *testing.T) {
	c := scenario.New(t)
	labelled := "{apiVersion: v1, kind: Namespace, metadata: {name: NS_, labels: {team: logs}}}"
	c.Kustomization("logging", labelled, scenario.ConfigMap("dropped", "1"))
	release(c, "shop", "createNamespace: true", scenario.ConfigMap("shop", "1"), scenario.ConfigMap("moving", "1"))
	c.Manifests(manifest("logging"), helmfile("shop"))
	c.Stack("wait = true")
	c.Apply()

	// The failure leaves a prune undone.
	c.Kustomization("logging", labelled, failing(scenario.Job("setup", "setup:1")))
	c.ApplyFails()

	c.Stack("wait = true", `suspend = ["loging"]`)
	c.PlanFails().Saying(`suspend: tazuna.yaml has no manifest "loging"; did you mean "logging"?`)

	c.Stack("wait = true", `suspend = ["logging"]`)
	c.Kustomization("logging", labelled, scenario.ConfigMap("moving", "1"))
	release(c, "shop", "createNamespace: true", scenario.ConfigMap("shop", "2"))
	c.Converge().Saying(`it has moved to manifest "logging", which is suspended`)
	c.Get("ConfigMap/NS_/dropped")
	c.Get("ConfigMap/NS_/moving")
	if c.Get("Namespace/NS_").Text("metadata", "labels", "team") != "logs" {
		t.Fatal("a release's createNamespace took the suspended manifest's Namespace")
	}
}
