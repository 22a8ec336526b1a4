package helm_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const hookSecret = `apiVersion: v1
kind: Secret
metadata: {name: hook-secret, annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: "-10"}}
stringData: {password: {{ randAlphaNum 24 | quote }} }`

// wantOrder fails unless the recorded writes include these, each "METHOD name", in this order.
func wantOrder(c *scenario.Case, want ...string) {
	c.T.Helper()
	writes := c.ObjectWrites()
	rest := writes
	for _, one := range want {
		method, name, _ := strings.Cut(one, " ")
		i := slices.IndexFunc(rest, func(write string) bool { return strings.HasPrefix(write, method) && strings.HasSuffix(write, "/"+name) })
		if i < 0 {
			c.T.Fatalf("the writes are not in the order %q: %q", want, writes)
		}
		rest = rest[i+1:]
	}
}

func TestEachHookRunsInItsPhaseAlone(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, hookSecret,
		hook("a-heavy", "pre-install", `helm.sh/hook-weight: "10"`, "helm.sh/hook-delete-policy: hook-succeeded"),
		hook("z-light", "pre-install", `helm.sh/hook-weight: "9"`),
		hook("post-install", "post-install"), hook("pre-upgrade", "pre-upgrade"), hook("post-upgrade", "post-upgrade"),
		hook("pre-delete", "pre-delete"), hook("post-delete", "post-delete"),
		hook("test", "test"), hook("rollback", "pre-rollback,post-rollback"))
	c.Plan()
	wantDisruptions(c, "Secret/NS_/hook-secret hook", "Job.batch/NS_/hook-a-heavy hook", "Job.batch/NS_/hook-z-light hook", "Job.batch/NS_/hook-post-install hook")
	c.Apply(scenario.PlanFile)
	wantOrder(c, "PATCH hook-a-heavy", "PATCH settings", "PATCH hook-post-install")
	wantHooks(c, "secret", "z-light", "a-heavy", "post-install")
	c.Absent("Job.batch/NS_/hook-a-heavy")
	stays := c.Pin("Secret/NS_/hook-secret", "Job.batch/NS_/hook-z-light")
	c.PlanEmpty()

	// Neither a repair nor a change of the stack's own settings is an upgrade.
	c.Kubectl("-n", "NS_", "delete", "configmap", "settings")
	c.Stack("wait = true")
	c.Apply()
	wantHooks(c)

	c.Write("values.yaml", "value: two\n")
	c.Plan()
	wantDisruptions(c, "Job.batch/NS_/hook-pre-upgrade hook", "Job.batch/NS_/hook-post-upgrade hook")
	c.Apply(scenario.PlanFile)
	wantOrder(c, "PATCH hook-pre-upgrade", "PATCH settings", "PATCH hook-post-upgrade")
	wantHooks(c, "pre-upgrade", "post-upgrade")

	c.Stack(`triggers = { app = "again" }`)
	c.Apply()
	wantOrder(c, "DELETE hook-pre-upgrade", "PATCH hook-pre-upgrade")
	wantHooks(c, "pre-upgrade", "post-upgrade")
	c.PlanEmpty()
	stays()

	c.Remove("chart", "helmfile.yaml", "values.yaml", "tazuna.yaml")
	c.Destroy("-refresh=false")
	wantOrder(c, "PATCH hook-pre-delete", "DELETE settings", "PATCH hook-post-delete")
	wantHooks(c, "pre-delete", "post-delete")
	c.Absent("ConfigMap/NS_/settings", "Secret/NS_/hook-secret")
}

func TestDeleteHooksRunWhenAReleaseLeavesTheSource(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, hook("pre-delete", "pre-delete"), hook("post-delete", "post-delete"))
	c.Kustomization("base", scenario.Namespace)
	c.Manifests("base", appManifest)
	c.Apply()
	wantHooks(c)

	c.Manifests("base")
	c.Remove("chart", "helmfile.yaml")
	c.Plan()
	wantDisruptions(c, "ConfigMap/NS_/settings delete", "Job.batch/NS_/hook-pre-delete hook", "Job.batch/NS_/hook-post-delete hook")
	c.Apply(scenario.PlanFile)
	wantHooks(c, "pre-delete", "post-delete")
	c.Absent("ConfigMap/NS_/settings")
	c.PlanEmpty()
}

func TestAFailedPostHookIsTriedAgainWithNothingEdited(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, hook("pre", "pre-upgrade"), hook("post", "post-upgrade"))
	c.Apply()
	c.Write("values.yaml", "value: two\n")
	c.Proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		if request.Write() && strings.HasSuffix(request.Path, "/hook-post") {
			return sandbox.Fault{Status: http.StatusForbidden, Message: "not today"}
		}
		return sandbox.Fault{}
	})
	c.ApplyFails().Saying("post-upgrade hook", "not today")
	wantHooks(c, "pre", "post")

	c.Proxy.SetHook(nil)
	c.Plan().Saying(`"incomplete" -> "applied"`)
	wantDisruptions(c, "Job.batch/NS_/hook-post hook")
	c.Apply(scenario.PlanFile)
	wantHooks(c, "post")
	c.PlanEmpty()
}

func TestAFailedInstallResumesAtItsHook(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, drawnSecret, hook("pre", "pre-install"), hook("upgrade", "pre-upgrade"),
		failing(hook("post", "post-install", "helm.sh/hook-delete-policy: hook-failed")))
	c.ApplyFails().Saying(`release "NS_/web": post-install hook`, "Job.batch/NS_/hook-post")
	wantHooks(c, "pre", "post")
	c.Absent("Job.batch/NS_/hook-post")
	password := secretData(c, "drawn", "password")
	c.ApplyFails()
	wantHooks(c, "post")

	c.Edit("chart/templates/all.yaml", sandbox.PodAnnotation+": "+sandbox.PodFail, "about: hook")
	c.Apply()
	wantHooks(c, "post")
	c.PlanEmpty()
	if secretData(c, "drawn", "password") != password {
		t.Error("the password changed between the tries")
	}
}

func TestAFailedPreHookStopsItsRelease(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, failing(hook("pre", "pre-upgrade")), failing(hook("delete", "pre-delete")))
	c.Apply()
	c.Write("values.yaml", "value: two\n")
	c.ApplyFails().Saying("pre-upgrade hook")
	wantData(c, "settings", "value", "one")
	c.DestroyFails().Saying("pre-delete hook", "helm_hooks = false")
	wantHooks(c, "pre", "delete")

	c.Stack("helm_hooks = false")
	c.Plan()
	wantDisruptions(c)
	c.Apply(scenario.PlanFile)
	wantData(c, "settings", "value", "two")
	c.Destroy()
	wantHooks(c)
	c.Absent("ConfigMap/NS_/settings")
}

func TestWithNoHooksTheirObjectsAreLeftOut(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, hookSecret, hook("job", "post-install"))
	c.Stack("helm_hooks = false")
	c.Apply().NotSaying("hook-job", "hook-secret")
	wantHooks(c)
	wantData(c, "settings", "value", "one")
}

func TestHooksThatCleanUpAfterThemselves(t *testing.T) {
	c := scenario.New(t)
	const policy = "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'"
	release(c, settings, hook("delete", "pre-delete"),
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: hook-account, annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1', "+policy+"}}}",
		strings.Replace(hook("expiring", "pre-install", policy), "backoffLimit: 0", "ttlSecondsAfterFinished: 0", 1),
		"{apiVersion: v1, kind: Pod, metadata: {name: hook-pod, annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '1', "+policy+"}}, "+
			"spec: {serviceAccountName: hook-account, restartPolicy: Never, containers: [{name: main, image: 'hook:1'}]}}")
	c.Apply()
	wantHooks(c, "account", "expiring", "pod")
	c.Absent("ServiceAccount/NS_/hook-account", "Job.batch/NS_/hook-expiring", "Pod/NS_/hook-pod")

	c.Apply("-replace=tazuna_stack.s")
	wantHooks(c, "delete", "account", "expiring", "pod")
	c.PlanEmpty()
}
