package helm_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// passwords has one that can be read back from its live form, and one that cannot, from the helmfile and from the chart.
const passwords = `apiVersion: v1
kind: Secret
metadata: {name: passwords}
stringData:
  helmfile: {{ quote .Values.plain }}
  helmfile-hashed: {{ quote .Values.hashed }}
  chart: {{ randAlphaNum 20 | lower | quote }}
  chart-hashed: "{{ .Values.value }} {{ randAlphaNum 20 | sha256sum }}"`

// generatingInHelmfile applies the passwords from a helmfile in a directory. It returns a check that none has changed.
func generatingInHelmfile(c *scenario.Case) (unchanged func()) {
	chart(c, passwords, settings)
	c.Write("apps/helmfile.yaml", `releases:
  - name: web
    namespace: NS_
    chart: ../chart
    values:
      - value: one
        plain: x{{ randAlphaNum 20 }}
        hashed: x{{ randAlphaNum 20 | sha256sum }}
`)
	c.Manifests("{name: app, type: helmfile, path: apps, tags: [apps]}", "{name: base, type: kustomize, path: base, tags: [base]}")
	c.Kustomization("base", scenario.ConfigMap("base", "on"))
	c.Edit("base/kustomization.yaml", "resources", "namespace: NS_\nresources")
	c.Stack()
	c.Apply()
	first := c.Get("Secret/NS_/passwords").Map("data")
	return func() {
		c.T.Helper()
		if now := c.Get("Secret/NS_/passwords").Map("data"); !maps.Equal(first, now) {
			c.T.Fatalf("the passwords were %v, and are %v", first, now)
		}
	}
}

// restoresPasswords shows that the provider has the values themselves, and does not merely leave the live ones alone.
func restoresPasswords(c *scenario.Case, unchanged func()) {
	c.T.Helper()
	c.Kubectl("-n", "NS_", "delete", "secret", "passwords")
	c.Apply()
	unchanged()
}

const generatedTopic = "Generated values are kept or replaced"

func TestAHelmfilesPasswordsOutlastARenameATagAndALostReceipt(t *testing.T) {
	c := scenario.New(t)
	unchanged := generatingInHelmfile(c)
	if err := os.Rename(filepath.Join(c.TF.Dir, "apps"), filepath.Join(c.TF.Dir, "services")); err != nil {
		t.Fatal(err)
	}
	c.Edit("tazuna.yaml", "path: apps", "path: services")
	c.Apply().NotSaying("(sensitive #2)", generatedTopic)

	c.Stack(`tags = ["base"]`)
	c.Apply()
	c.Stack()
	c.Apply().NotSaying(generatedTopic)

	c.Kubectl("-n", "NS_-state", "delete", "configmaps", "-l", "tazuna/record")
	c.Converge().NotSaying(generatedTopic)
	unchanged()
	restoresPasswords(c, unchanged)
}

func TestATakeoverCarriesGeneratedValues(t *testing.T) {
	c := scenario.New(t)
	unchanged := generatingInHelmfile(c)
	taker := scenario.With(t, scenario.Options{Cluster: c.Cluster})
	taker.Name = c.Name
	chart(taker, passwords, settings)
	taker.Write("other/helmfile.yaml", c.Read("apps/helmfile.yaml"))
	taker.Manifests("{name: taken, type: helmfile, path: other}")
	taker.Stack(`take_over = ["*"]`)
	taker.Edit("main.tf", `"NS_"`, `"NS_-taker"`)
	taker.Plan().NotSaying(generatedTopic)
	taker.Converge(scenario.PlanFile)
	unchanged()
	restoresPasswords(taker, unchanged)
}

func TestAValueThatCannotBeReadBackStaysUntilRegenerate(t *testing.T) {
	for name, lost := range map[string]string{"vault": "secrets", "all records": "secrets,configmaps"} {
		t.Run(name, func(t *testing.T) {
			c := scenario.New(t)
			unchanged := generatingInHelmfile(c)
			c.Kubectl("-n", "NS_-state", "delete", lost, "-l", "tazuna/record")
			c.Plan().Saying("Secret/NS_/passwords /data/chart-hashed, /data/helmfile-hashed: the live value stays")

			// The run that saves a new vault is cut short before it writes the Secret.
			c.Proxy.SetHook(func(r sandbox.Request) (fault sandbox.Fault) {
				if r.Write() && strings.HasSuffix(r.Path, "/secrets/passwords") {
					fault.Status = http.StatusForbidden
				}
				return fault
			})
			c.ApplyFails()
			c.Proxy.SetHook(nil)
			c.Converge()
			unchanged()

			c.Edit("apps/helmfile.yaml", "value: one", "value: two")
			c.PlanFails().Saying("Secret/NS_/passwords: /data/chart-hashed holds a generated value", `regenerate = { "app/web"`)
			c.Stack(`regenerate = { "app/web" = "1" }`)
			before := secretData(c, "passwords", "helmfile-hashed")
			c.Plan().Saying(`/data/helmfile-hashed: gets a new generated value, as regenerate has changed for "app/web"`)
			c.Converge(scenario.PlanFile)
			if secretData(c, "passwords", "helmfile-hashed") == before {
				t.Error("regenerate kept the value")
			}

			c.Edit("apps/helmfile.yaml", "plain: x{{ randAlphaNum 20", "plain: x{{ randAlphaNum 30")
			c.Plan().Saying("Secret/NS_/passwords /data/helmfile: gets a new generated value")
		})
	}
}
