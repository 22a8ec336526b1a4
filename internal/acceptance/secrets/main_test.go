package secrets_test

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m) }

const (
	appManifest = "{name: app, type: helmfile, path: helmfile.yaml}"
	// writeOnly gives the manifest "app" the var "password", from setPassword.
	writeOnly = "sensitive_vars_wo = { app = { password = var.password } }"
)

// release writes a helmfile with one release of the documents, whose values are the manifest's vars.
func release(c *scenario.Case, documents ...string) {
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}\n")
	c.Write("chart/templates/all.yaml", strings.Join(documents, "\n---\n")+"\n")
	c.Write("helmfile.yaml", "releases:\n  - {name: web, namespace: NS_, createNamespace: true, chart: ./chart, values: [{{ toJson .StateValues }}]}\n")
}

// setPassword sets the ephemeral variable "password". Terraform logs its arguments, so it goes by the environment.
func setPassword(c *scenario.Case, value string) {
	c.Write("variables.tf", "variable \"password\" {\ntype = string\nephemeral = true\n}\n")
	c.TF.Env = append(c.TF.Env, "TF_VAR_password="+value)
}

func withOp(c *scenario.Case) *fixture.Op {
	op := fixture.NewOp(c.T)
	c.TF.Env = append(c.TF.Env, "PATH="+op.Dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return op
}

// genesis writes NAME.yaml, a GenesisSecret of the Secret NAME with these further keys of its spec.
func genesis(c *scenario.Case, name, spec string) (manifest string) {
	c.Write(name+".yaml", "apiVersion: tazuna.pepabo.com/v1\nkind: GenesisSecret\n"+
		"spec: {"+spec+", outputs: [{kubernetesSecret: {name: "+name+", namespace: NS_}}]}\n")
	return "{name: " + name + ", type: genesissecret, path: " + name + ".yaml}"
}

// opItem is the spec of a GenesisSecret that reads the fields "password" and "user" of shop/db.
const opItem = "secrets: [{uri: 'op://example.org/shop/db', items: {password: {mapTo: password}, user: {mapTo: user}}}]"

func wantSecret(c *scenario.Case, name, key, want string) {
	c.T.Helper()
	got, _ := base64.StdEncoding.DecodeString(c.Get("Secret/NS_/"+name).Text("data", key))
	if string(got) != want {
		c.T.Fatalf("%s of %s is %q, want %q", key, name, got, want)
	}
}
