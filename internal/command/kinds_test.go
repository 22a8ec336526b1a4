package command

import (
	"bytes"
	"encoding/json"
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

var update = flag.Bool("update", false, "write docs/schemas again")

const publishedDir = "../../docs/schemas"

func TestPublishedSchemasAreCurrent(t *testing.T) {
	if *update {
		execute(t, "schemas", "export", publishedDir)
	}
	execute(t, "schemas", "export", publishedDir, "--check").expect(t, 0, "")
}

func compiled(t *testing.T, file string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(publishedDir, file))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestEverySchemaIsListedClosedAndDescribed(t *testing.T) {
	list := execute(t, "schemas", "list").stdout
	for _, k := range kinds() {
		if schema := compiled(t, k.file()); schema.DraftVersion != 2020 || !strings.Contains(list, k.file()) {
			t.Errorf("%s: draft %d, list %s", k.name, schema.DraftVersion, list)
		}
		type definition struct {
			Properties           map[string]struct{ Description string }
			AdditionalProperties any
		}
		var root struct {
			definition
			Defs map[string]definition `json:"$defs"`
		}
		root.Defs = map[string]definition{}
		if err := json.Unmarshal([]byte(execute(t, "schemas", "show", k.name).stdout), &root); err != nil {
			t.Fatal(err)
		}
		root.Defs[k.name] = root.definition
		for name, d := range root.Defs {
			if len(d.Properties) > 0 && d.AdditionalProperties != false {
				t.Errorf("%s: %s is open", k.name, name)
			}
			for key, property := range d.Properties {
				if property.Description == "" {
					t.Errorf("%s: %s.%s has no description", k.name, name, key)
				}
			}
		}
	}
}

func validate(t *testing.T, file string, text []byte) error {
	t.Helper()
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return compiled(t, file).Validate(instance)
}

func TestAReceiptValidates(t *testing.T) {
	key := object.Key{Type: object.Job, Namespace: "shop", Name: "migrate"}
	receipt := state.NewReceipt("shop")
	receipt.Manifests["web"] = &state.Manifest{Layer: 1}
	receipt.Objects[key] = &state.Entry{Manifest: "web", Shown: "{}", Masked: []object.Pointer{"/data/a"}}
	receipt.Releases = []*state.Release{{Manifest: "web", ID: "shop/web", DeleteHooks: []object.Key{key}}}
	text, err := json.Marshal(receipt)
	if err != nil {
		t.Fatal(err)
	}
	if err := validate(t, "receipt.schema.json", text); err != nil {
		t.Error(err)
	}
	if validate(t, "receipt.schema.json", bytes.Replace(text, []byte(`"masked"`), []byte(`"other"`), 1)) == nil {
		t.Error("an unknown key validates")
	}
}

func TestARealBuildValidates(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"tazuna.yaml":        "spec: {manifests: [{name: app, type: kustomize, path: .}]}",
		"kustomization.yaml": "secretGenerator: [{name: db, namespace: shop, literals: [a=b]}]",
	})
	build, err := engine.New(engine.Options{Offline: true}).Build(t.Context(), engine.Source{Path: dir}, &engine.Report{})
	if err != nil || len(build.Manifests[0].Objects) != 1 {
		t.Fatal(build, err)
	}
	text, err := json.Marshal(build)
	if err != nil {
		t.Fatal(err)
	}
	if err := validate(t, "build.schema.json", text); err != nil {
		t.Error(err)
	}
}
