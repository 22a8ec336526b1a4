package incidents_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func password(c *scenario.Case, secret string) string {
	c.T.Helper()
	plain, err := base64.StdEncoding.DecodeString(c.Get("Secret/NS_/"+secret).Text("data", "password"))
	if err != nil {
		c.T.Fatal(err)
	}
	return string(plain)
}

func binding(role string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: " + role + "}}"
}

func TestAFailedUpdateIsPutBackAsItWas(t *testing.T) {
	const oldSecret, newSecret = "old-horse-battery-staple", "new-horse-battery-staple"
	c := scenario.New(t)
	withEnv := scenario.Deployment("web", "web:1") + "\n          env: [{name: MODE, value: old}]"
	good := []string{withEnv, scenario.Secret("login", oldSecret), scenario.ConfigMap("tuned", "1"), scenario.WidgetCRD(""),
		scenario.Widget("w", "{colour: red}"), binding("view"), scenario.ConfigMap("dropped", "1"), scenario.ConfigMap("lost", "1")}
	c.App(good...)
	c.Stack("wait = true", `on_failure = "rollback"`, `allow_recreate = ["RoleBinding*"]`, `keep = ["*/kept"]`)
	c.Apply()
	c.Kubectl("-n", "NS_", "patch", "configmap", "tuned", "-p", `{"data": {"value": "by hand", "theirs": "stays"}}`)
	c.Kubectl("-n", "NS_", "delete", "configmap", "lost")
	stays, spec := c.Pin("Deployment.apps/NS_/web", "Secret/NS_/login"), c.Get("Deployment.apps/NS_/web")["spec"]

	c.App(stuck(scenario.Deployment("web", "web:2")), scenario.Secret("login", newSecret), scenario.ConfigMap("tuned", "2"),
		scenario.WidgetCRD("size: {type: integer}"), scenario.Widget("w", "{colour: blue, size: 2}"), binding("edit"),
		scenario.Service("added"), scenario.ConfigMap("kept", "1"), scenario.ConfigMap("lost", "2"), scenario.Claim("data"), broken("check"))
	c.ApplyFails().Saying(`manifest "app" failed, rolled back: not ready`, "restored Deployment.apps/NS_/web", "restored Secret/NS_/login",
		"removed Service/NS_/added", "not removed: ConfigMap/NS_/kept", "not restored: PersistentVolumeClaim/NS_/data", "not restored: "+crdKey,
		"not restored: ConfigMap/NS_/lost: it was missing",
	).NotSaying(oldSecret, newSecret, "Nothing is tainted or rolled back")
	stays()
	if live := c.Get("Deployment.apps/NS_/web"); !object.Equal(live["spec"], spec) || live.Int("status", "replicas") != 1 {
		t.Fatalf("the old version is not back and ready: %s", live.JSON())
	}
	if got := password(c, "login"); got != oldSecret {
		t.Fatalf("the password is %q", got)
	}
	wantValue(c, "tuned", "by hand")
	widget, role := c.Get("Widget.NS_.example.org/NS_/w")["spec"], c.Get("RoleBinding.rbac.authorization.k8s.io/NS_/web").Text("roleRef", "name")
	if !object.Equal(widget, map[string]any{"colour": "red"}) || role != "view" || c.Get("ConfigMap/NS_/tuned").Text("data", "theirs") != "stays" {
		t.Fatalf("the Widget has %v and the binding %s, or another's key is gone", widget, role)
	}
	c.Absent("Service/NS_/added", "Job.batch/NS_/check")
	c.Get("PersistentVolumeClaim/NS_/data")
	c.Get("ConfigMap/NS_/dropped")
	c.Plan().Saying(`"web:1" -> "web:2"`, `"(sensitive #1)" -> "(sensitive #2)"`, `"by hand" -> "2"`).NotSaying("adopt ConfigMap", "adopt RoleBinding")

	// The records are the old ones too, so going back to the old source restarts nothing.
	c.App(good...)
	c.Plan().NotSaying("(sensitive #2)", "(changed)")
	for key, disruption := range c.Planned().Disruptions {
		if disruption != "release" {
			t.Fatalf("%s is planned as a %s", key, disruption)
		}
	}
	c.Converge(scenario.PlanFile)
}

func TestARollbackFitsInsideTheTimeoutAndSparesAFirstInstall(t *testing.T) {
	c := scenario.New(t)
	c.App(scenario.Deployment("web", "web:1"), broken("check"))
	c.Stack("wait = true", `on_failure = "rollback"`, `timeouts = { update = "21s" }`)
	c.ApplyFails().NotSaying("was rolled back")
	c.Get("Job.batch/NS_/check")
	c.App(scenario.Deployment("web", "web:1"), scenario.Job("check", "fixed:1"))
	c.Apply()

	c.App(stuck(scenario.Deployment("web", "web:2")), scenario.Job("check", "fixed:1"))
	c.ApplyFails().Saying("are kept for the rollback", "restored Deployment.apps/NS_/web")
	wantImage(c, "web", "web:1")
}

func TestAnAtomicReleaseAloneIsRolledBackWithItsOldHooks(t *testing.T) {
	c := scenario.New(t)
	const login = `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: {{ randAlphaNum 24 | quote }} }}`
	upgrade, verify := hook("upgrade", "pre-upgrade"), hook("verify", "post-upgrade")
	first := []string{scenario.ConfigMap("web", "1"), upgrade, verify, hook("undo", "pre-rollback"), hook("undone", "post-rollback")}
	second := []string{scenario.ConfigMap("web", "2"), login, upgrade, hook("newer", "pre-rollback")}
	c.Write("app/helmfile.yaml", `releases:
  - {name: db, namespace: NS_, createNamespace: true, chart: ./db}
  - {name: web, namespace: NS_, chart: ./web, atomic: true}
`)
	chart(c, "app/db", scenario.ConfigMap("db", "1"))
	chart(c, "app/web", first...)
	c.Manifests(helmfile("app"))
	c.Stack()
	c.Apply().NotSaying("hook-undo")
	wantHooks(c)

	chart(c, "app/db", scenario.ConfigMap("db", "2"))
	chart(c, "app/web", append(second, failing(verify))...)
	c.ApplyFails().Saying(`release "NS_/web" was rolled back`, "restored ConfigMap/NS_/web", "removed Secret/NS_/login")
	var generated string
	for _, request := range c.Proxy.Writes() {
		if body, _ := object.Parse(string(request.Body)); strings.HasSuffix(request.Path, "/secrets/login") && body.Map("data") != nil {
			generated = body.Text("data", "password")
		}
	}
	wantHooks(c, "upgrade", "verify", "undo", "undone")
	wantValue(c, "web", "1")
	wantValue(c, "db", "2")

	// The release is recorded as it was: its old source is no upgrade, and the new one is a whole upgrade.
	chart(c, "app/web", first...)
	c.Apply()
	wantHooks(c)
	chart(c, "app/web", append(second, verify)...)
	c.Apply()
	wantHooks(c, "upgrade", "verify")
	if got := c.Get("Secret/NS_/login").Text("data", "password"); got != generated {
		t.Fatal("the password that the failed upgrade generated was not kept")
	}
}

func TestAFailedPreRollbackHookLeavesTheNewVersion(t *testing.T) {
	c := scenario.New(t)
	undo := failing(hook("undo", "pre-rollback"))
	release(c, "web", "createNamespace: true, rollbackOnFailure: true", scenario.ConfigMap("web", "1"), undo)
	c.Manifests(helmfile("web"))
	c.Stack()
	c.Apply()

	chart(c, "web/chart", scenario.ConfigMap("web", "2"), undo, broken("check"))
	c.ApplyFails().Saying(`manifest "web" failed, not rolled back`, "pre-rollback hook: not ready")
	wantValue(c, "web", "2")
}
