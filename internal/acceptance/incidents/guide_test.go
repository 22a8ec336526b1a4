package incidents_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// guide hands out the code blocks of the guide for someone on call, in their order.
type guide struct {
	c      *scenario.Case
	blocks [][]string
}

func openGuide(c *scenario.Case) *guide {
	root, err := testenv.ModuleRoot()
	if err != nil {
		c.T.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(root, "templates/guides/incidents.md.tmpl"))
	if err != nil {
		c.T.Fatal(err)
	}
	inOwnNamespace := strings.NewReplacer("=shop", "=NS_", "/shop/", "/NS_/").Replace(string(text))
	return &guide{c: c, blocks: regexp.MustCompile("(?s)```(\\w+)\n(.*?)\n```").FindAllStringSubmatch(inOwnNamespace, -1)}
}

func (g *guide) next(language string) []string {
	g.c.T.Helper()
	if len(g.blocks) == 0 || g.blocks[0][1] != language {
		g.c.T.Fatalf("the guide's next block is not %s: %q", language, g.blocks)
	}
	lines := strings.Split(g.blocks[0][2], "\n")
	g.blocks = g.blocks[1:]
	return lines
}

// run runs the next block's commands, of which terraform must end with the exit code. It returns terraform's last outcome.
func (g *guide) run(code int) (last scenario.Outcome) {
	g.c.T.Helper()
	for _, line := range g.next("shell") {
		switch words := strings.Fields(line); {
		case words[0] == "kubectl":
			g.c.Kubectl(words[1:]...)
		case words[1] == "apply":
			last = g.c.Expect(code, g.c.TF.Apply(g.c.T.Context(), words[2:]...))
		default:
			last = g.c.Expect(code, g.c.TF.Run(g.c.T.Context(), words[1:]...))
		}
	}
	return last
}

func TestTheGuideForSomeoneOnCallWorksAsWritten(t *testing.T) {
	c := scenario.New(t)
	g := openGuide(c)
	c.Kustomization("db", scenario.Namespace)
	c.Kustomization("logging", scenario.Deployment("logging", "logging:1"))
	c.Kustomization("shop", scenario.ConfigMap("shop", "1"))
	c.Manifests("db", "logging", "shop")
	c.Stack("wait = true")
	c.Apply()
	breakLogging := func() { c.Kustomization("logging", scenario.Deployment("logging", "logging:2"), broken("setup")) }

	breakLogging()
	c.Kustomization("shop", scenario.ConfigMap("shop", "hotfix"))
	c.ApplyFails().Saying(g.next("text")...)
	g.run(0).Saying(`"1" -> "hotfix"`)

	g.run(1).Saying(`manifest "shop" done`)
	wantValue(c, "shop", "hotfix")

	c.Stack(append(g.next("terraform"), "wait = true")...)
	g.run(0).Saying(`manifest "logging" is suspended`)

	c.Stack("wait = true")
	c.Kustomization("logging", scenario.Deployment("logging", "logging:1"))
	g.run(0).Saying("0 -> 1")
	wantImage(c, "logging", "logging:1")

	c.Stack(append(g.next("terraform"), "wait = true")...)
	breakLogging()
	c.ApplyFails().Saying(`manifest "logging" failed, rolled back`)
	wantImage(c, "logging", "logging:1")
	if len(g.blocks) > 0 {
		t.Fatalf("no test runs these blocks of the guide: %q", g.blocks)
	}
}
