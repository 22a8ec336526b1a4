package helm_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAdoptionFromHelmKeepsEverythingRunning(t *testing.T) {
	c := scenario.New(t)
	generating(c, hook("install", "pre-install,post-install"), hook("upgrade", "pre-upgrade"))
	helm(c, "install web ./chart --namespace NS_ --create-namespace --values values.yaml")
	before, template := generated(c), podTemplate(c)
	unchanged := c.Pin("Secret/NS_/drawn", "Secret/NS_/looked-up", "Secret/NS_/tls", "Deployment.apps/NS_/web", "Job.batch/NS_/hook-install")

	c.Stack(`allow_restart = []`)
	c.Plan().Saying("adopt Deployment.apps/NS_/web", `adopt release "NS_/web": its objects exist`, "-n NS_ -l owner=helm,name=web").
		NotSaying("renders differently")
	wantDisruptions(c)
	c.Apply(scenario.PlanFile)
	wantHooks(c)
	c.PlanEmpty()
	wantKept(c, before)
	if !object.Equal(template, podTemplate(c)) {
		t.Fatalf("the pod template went from %s to %s", template.JSON(), podTemplate(c).JSON())
	}

	c.Stack()
	c.Edit("chart/templates/all.yaml", "- {name: GOES, value: soon}", "")
	c.Apply()
	wantHooks(c, "upgrade")
	c.PlanEmpty()
	if now := podTemplate(c).JSON(); strings.Contains(now, "GOES") || !strings.Contains(now, "STAYS") {
		t.Errorf("the pod template is %s", now)
	}
	wantKept(c, before)
	unchanged()

	c.Stack(`regenerate = { "app/web" = "1" }`)
	c.Converge()
	wantRenewed(c, before)
}

func TestAdoptionGoesOnFromHelmsRevision(t *testing.T) {
	c := scenario.New(t)
	release(c, settings, hook("install", "pre-install"),
		scenario.Deployment("web", "web:1")+"\n          args: [{{ .Release.Revision | quote }}]",
		"{{- if .Release.IsInstall }}\n"+scenario.Job("seed", "seed:1")+"\n{{- end }}")
	helm(c, "install web ./chart --namespace NS_ --create-namespace")
	helm(c, "upgrade web ./chart --namespace NS_ --values values.yaml")
	template := podTemplate(c)

	c.Plan()
	wantDisruptions(c)
	c.Converge(scenario.PlanFile)
	c.Absent("Job.batch/NS_/seed")
	if !object.Equal(template, podTemplate(c)) {
		t.Fatalf("the pod template went from %s to %s", template.JSON(), podTemplate(c).JSON())
	}

	// Helm's record outlives the objects, and then says nothing of a new install.
	c.Destroy()
	c.Proxy.Clear()
	c.Apply()
	wantHooks(c, "install")
	c.Get("Job.batch/NS_/seed")
}
