package adoption_test

import (
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestAReceiptInTheClusterFitsThePublishedSchema(t *testing.T) {
	c := scenario.New(t)
	c.App(web(oneVar), scenario.Secret("db", "one"))
	c.Manifests("app", "{name: chart, type: helmfile, path: helmfile.yaml}")
	c.Edit("tazuna.yaml", "spec:\n", "spec:\n  context_matches: [sandbox]\n")
	c.Write("helmfile.yaml", "releases: [{name: shop, namespace: NS_, chart: ./chart}]\n")
	c.Write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}\n")
	c.Write("chart/templates/flags.yaml", scenario.ConfigMap("flags", "on"))
	c.Write("chart/templates/hook.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: 'pre-install,pre-delete'}}}")
	c.Stack(`ignore_fields = [{ target = "Deployment.apps/*", paths = ["/spec/replicas"] }]`, `triggers = { app = "1" }`)
	c.Apply()

	packed := c.Get("ConfigMap/NS_-state/tazuna-receipt-NS_").Text("binaryData", "content.json.gz")
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		t.Fatal(err)
	}
	receipt, err := jsonschema.UnmarshalJSON(text)
	if err != nil {
		t.Fatal(err)
	}
	schema, err := jsonschema.NewCompiler().Compile("../../../docs/schemas/receipt.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := schema.Validate(receipt); err != nil {
		t.Fatal(err)
	}
	fields, _ := receipt.(map[string]any)
	if o := object.Object(fields); len(o.Items("releases")) != 1 || len(o.Map("objects")) != 4 {
		t.Fatalf("the receipt is %s", o.JSON())
	}
}
