// Package review_test checks what a plan tells its reviewer, and what an apply tells whoever waits for it.
package review_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m) }

const (
	review = `plan_detail = "review"`
	// reportBase is the path of a Case's reports, without the extension.
	reportBase = "reports/NS_-state_NS_"
)

func withReports(c *scenario.Case) {
	c.Provider("config_path = \"kubeconfig\"\nreport_dir = \"reports\"")
}

func jsonReport(c *scenario.Case) (account engine.Account) {
	c.T.Helper()
	if err := json.Unmarshal([]byte(c.Read(c.Expand(reportBase+".json"))), &account); err != nil {
		c.T.Fatal(err)
	}
	return account
}

func fileSays(c *scenario.Case, name string, texts ...string) {
	c.T.Helper()
	content := c.Read(c.Expand(name))
	for _, text := range texts {
		if !strings.Contains(content, c.Expand(text)) {
			c.T.Fatalf("%s does not say %q:\n%s", name, c.Expand(text), content)
		}
	}
}

// rules is a ConfigMap whose value is folded, with a line in its middle.
func rules(middle string) string {
	filler := strings.Repeat("# a comment that makes the file long\n", 80)
	return scenario.ConfigMap("rules", filler+"location /admin\n"+middle+"\n"+filler)
}

// chart writes a helmfile in a directory, with one release of that name and a chart of these templates.
func chart(c *scenario.Case, dir, settings string, templates ...string) (manifest string) {
	c.Write(dir+"/helmfile.yaml.gotmpl", fmt.Sprintf("releases:\n  - name: %s\n    chart: ./chart\n    %s\n", dir, strings.ReplaceAll(settings, "\n", "\n    ")))
	c.Write(dir+"/chart/Chart.yaml", "{apiVersion: v2, name: "+dir+", version: 1.0.0}")
	c.Write(dir+"/chart/templates/all.yaml", strings.Join(templates, "\n---\n"))
	return fmt.Sprintf("{name: %s, type: helmfile, path: %[1]s}", dir)
}

func hook(name, phases string) string {
	return strings.Replace(scenario.Job(name, name+":1"), "{name: "+name+"}", fmt.Sprintf("{name: %s, annotations: {helm.sh/hook: %q}}", name, phases), 1)
}
