package adoption_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const webKey = "Deployment.apps/NS_/web"

func onHostNetwork(deployment string) string {
	return strings.Replace(deployment, "      containers:", "      hostNetwork: true\n      containers:", 1)
}

// withKubernetesProvider gives a Case's Terraform the real hashicorp/kubernetes beside this provider.
func withKubernetesProvider(c *scenario.Case) {
	c.T.Helper()
	const source = "hashicorp/kubernetes"
	found, _ := filepath.Glob(filepath.Join(testenv.ToolsDir(), "peers", "plugins", "*", source, "*", "*", "terraform-provider-*"))
	if len(found) == 0 {
		c.T.Fatalf("%s is not installed; run `make tools`", source)
	}
	ours, err := sandbox.BuildProvider()
	if err != nil {
		c.T.Fatal(err)
	}
	if c.TF, err = sandbox.NewTerraform("terraform", c.TF.Dir, map[string]string{sandbox.ProviderSource: ours, source: found[0]}); err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(c.TF.Close)
	c.Write("kubernetes.tf", `provider "kubernetes" { config_path = "kubeconfig" }`)
}

func TestWhatKubernetesManifestAppliedIsAdoptedAndThenFollowsTheSource(t *testing.T) {
	c := scenario.New(t)
	withKubernetesProvider(c)
	deployment := onHostNetwork(scenario.Deployment("web", "web:1"))
	c.Kubectl("create", "namespace", "NS_")
	c.Write("web.yaml", strings.Replace(deployment, "metadata: {name: web", "metadata: {namespace: NS_, name: web", 1))
	c.Write("old.tf", `resource "kubernetes_manifest" "web" { manifest = yamldecode(file("web.yaml")) }`)
	c.Apply()
	running := notRestarted(c)

	// As the guide has it.
	c.Write("old.tf", "removed {\n from = kubernetes_manifest.web\n lifecycle {\n destroy = false\n }\n}\n")
	c.App(deployment)
	c.Stack("allow_restart = []")
	c.Converge().Saying("adopt " + webKey).NotSaying("renders differently")
	running()
	followsTheSource(c)
}

// Each is applied as the tool does it: under its field manager, and with the mark by which it knows its objects.
func TestWhatAGitOpsControllerAppliedIsAdoptedAndThenFollowsTheSource(t *testing.T) {
	for name, tool := range map[string]struct{ mode, manager, mark string }{
		"Flux":    {"--server-side=true", "kustomize-controller", "labels: {kustomize.toolkit.fluxcd.io/name: apps}"},
		"Argo CD": {"--server-side=false", "argocd-controller", "annotations: {argocd.argoproj.io/tracking-id: 'apps:apps/Deployment:NS_/web'}"},
	} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			deployment := onHostNetwork(scenario.Deployment("web", "web:1"))
			marked := strings.Replace(deployment, "metadata: {name: web", fmt.Sprintf("metadata: {%s, name: web", tool.mark), 1)
			c.Kubectl("create", "namespace", "NS_")
			c.KubectlWith(marked, "apply", tool.mode, "--field-manager="+tool.manager, "-n", "NS_", "-f", "-")
			running := notRestarted(c)

			c.App(deployment)
			c.Stack("allow_restart = []")
			c.Apply()
			running()
			if live := c.Get(webKey).JSON(); strings.Contains(live, "fluxcd.io") || strings.Contains(live, "argoproj.io") {
				t.Errorf("it still bears the mark: %s", live)
			}
			followsTheSource(c)
		})
	}
}

func followsTheSource(c *scenario.Case) {
	c.T.Helper()
	c.App(scenario.Deployment("web", "web:1"))
	c.Stack()
	c.Apply()
	if live := c.Get(webKey); live.Value("/spec/template/spec/hostNetwork") != nil {
		c.T.Errorf("hostNetwork has left the source, and is still set: %s", live.JSON())
	}
}
