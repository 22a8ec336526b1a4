package review_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestProgressSaysWhatRunsAndWhatAWaitIsWaitingFor(t *testing.T) {
	c := scenario.New(t)
	c.Provider("config_path = \"kubeconfig\"\nprogress_file = \"logs/progress\"")
	c.Stack("wait = true")
	stuck := strings.Replace(scenario.Deployment("web", "web:1"), "    metadata: {",
		"    metadata: {annotations: {"+sandbox.PodAnnotation+": "+sandbox.PodStuck+"}, ", 1)
	manifest := chart(c, "store", "namespace: NS_", stuck, hook("migrate", "pre-install"))
	c.Manifests(strings.Replace(manifest, "}", ", tests: [{type: ExistNonExist, existNonExist: "+
		"{resource: {apiVersion: v1, kind: Namespace}, name: NS_, shouldExist: true}}]}", 1))

	run, err := c.TF.Start(t.Context(), "apply", "-auto-approve")
	if err != nil {
		t.Fatal(err)
	}
	c.Eventually("the wait gave its reason", func() bool {
		progress, _ := os.ReadFile(filepath.Join(c.TF.Dir, "logs", "progress"))
		return strings.Contains(string(progress), "/web is not ready yet")
	})
	c.Kubectl("-n", "NS_", "patch", "deployment/web", "--type=json", "-p", `[{"op":"remove","path":"/spec/template/metadata/annotations"}]`)
	c.Expect(0, run.Wait())
	fileSays(c, "logs/progress",
		"stack NS_: manifest store: applying 2 of its 2 objects (manifest 1 of 1)",
		"pre-install hook Job.batch/NS_/migrate: running (hook 1 of 1)", "pre-install hook Job.batch/NS_/migrate: done in",
		"manifest store: Deployment.apps/NS_/web is not ready yet: ", `container "main"`,
		"manifest store: test 1 of 1: running", "manifest store: test 1 of 1: done in", "manifest store: done in")
}
