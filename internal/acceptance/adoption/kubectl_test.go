package adoption_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const (
	bothVars = "{name: A, value: '1'}, {name: B, value: '2'}"
	oneVar   = "{name: A, value: '1'}"
)

func TestWhatKubectlAppliedIsAdoptedAndThenFollowsTheSource(t *testing.T) {
	for _, mode := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(mode, func(t *testing.T) {
			c := scenario.New(t)
			twoKeys := strings.Replace(scenario.Secret("db", "canary-one"), "stringData: {", "stringData: {extra: canary-two, ", 1)
			documents := []string{web(bothVars), scenario.Service("web"), twoKeys}
			c.Kubectl("create", "namespace", "NS_")
			c.KubectlWith(strings.Join(documents, "\n---\n"), "apply", mode, "-n", "NS_", "-f", "-")
			c.Kubectl("annotate", "deployment", "web", "-n", "NS_", "team=shop")
			unchanged, running := c.Pin("Deployment.apps/NS_/web", "Service/NS_/web", "Secret/NS_/db"), notRestarted(c)

			c.App(documents...)
			c.Stack("allow_restart = []")
			c.Converge().Saying("adopt Deployment.apps/NS_/web").NotSaying("renders differently", "canary")
			running()

			c.App(web(oneVar), scenario.Service("web"), scenario.Secret("db", "canary-one"))
			c.Stack()
			c.Converge()
			unchanged()
			if names := envNames(c); names != "A" {
				t.Errorf("the variables are %q", names)
			}
			if secret := c.Get("Secret/NS_/db"); len(secret.Map("data")) != 1 || strings.Contains(secret.JSON(), "canary-two") {
				t.Errorf("the Secret keeps what left the source: %s", secret.JSON())
			}
			if c.Get("Deployment.apps/NS_/web").Annotation("team") != "shop" {
				t.Error("an annotation that someone else set is gone")
			}
		})
	}
}

func TestAnAdoptionThatWouldRestartSaysSo(t *testing.T) {
	c := scenario.New(t)
	c.Kubectl("create", "namespace", "NS_")
	c.KubectlWith(web(bothVars), "apply", "-n", "NS_", "-f", "-")
	c.App(web(oneVar))
	c.Stack("allow_restart = []")
	c.PlanFails().Saying("Deployment.apps/NS_/web would restart its Pods", "/env")
	c.Stack()
	c.Converge().Saying("adopt Deployment.apps/NS_/web: it renders differently here")
	if names := envNames(c); names != "A" {
		t.Errorf("the variables are %q", names)
	}
}
