package chart

import (
	"net/http"
	"strings"
	"testing"
)

func TestASchemaUsesTheChartsOwnFilesUnderAnyID(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }) + "/charts"
	const definitions = `"definitions": {"v": {"type": "string"}}`
	refersTo := func(reference string) string { return `"properties": {"v": {"$ref": "` + reference + `"}}` }
	for name, schema := range map[string]string{
		"no id":                  refersTo("defs.json#/definitions/v"),
		"a remote id":            `"$id": "` + url + `/values.schema.json", ` + refersTo("defs.json#/definitions/v"),
		"an id of another name":  `"$id": "` + url + `/web#", ` + refersTo("./defs.json#/definitions/v"),
		"a URN":                  `"$id": "urn:example:web", ` + refersTo("defs.json#/definitions/v"),
		"draft 4":                `"$schema": "http://json-schema.org/draft-04/schema#", "id": "` + url + `/v.json", ` + refersTo("defs.json#/definitions/v"),
		"a whole file":           `"$id": "` + url + `/v.json", ` + refersTo("schemas/a%20string.json"),
		"an address beside it":   `"$id": "` + url + `/v.json", ` + refersTo(url+"/defs.json#/definitions/v"),
		"a file with its own id": `"$id": "` + url + `/v.json", ` + refersTo("schemas/chain.json#/definitions/v"),
		"a nested id":            `"properties": {"v": {"$id": "` + url + `/v.json", "allOf": [{"$ref": "defs.json#/definitions/v"}]}}`,
		"its own id":             `"$id": "` + url + `/v.json", ` + definitions + ", " + refersTo("v.json#/definitions/v"),
		"an embedded schema":     `"$id": "` + url + `/v.json", "$defs": {"x": {"$id": "x.json", "type": "string"}}, ` + refersTo("x.json"),
	} {
		t.Run(name, func(t *testing.T) {
			c := newChart(t, files{
				"values.schema.json": "{" + schema + "}", "defs.json": "{" + definitions + "}", "schemas/a string.json": `{"type": "string"}`,
				"schemas/chain.json": `{"$id": "` + url + `/chain", "definitions": {"v": {"$ref": "../defs.json#/definitions/v"}}}`,
			})
			if out := mustRender(t, c, Input{Values: yamlValues(t, "v: text")}); len(out.Warnings) > 0 {
				t.Errorf("warnings: %q", out.Warnings)
			}
			_, err := tryRender(t, c, Input{Values: yamlValues(t, "v: 1")})
			wantError(t, err, "/v", "want string")
		})
	}
	c := newChart(t, files{"values.schema.json": `{"$id": "` + url + `/v.json", ` + refersTo("absent.json#/definitions/v") + "}"})
	if out := mustRender(t, c, Input{Values: yamlValues(t, "v: 1")}); !strings.Contains(strings.Join(out.Warnings, ""), url+"/absent.json") {
		t.Errorf("a file that the chart lacks is remote, and the warnings are %q", out.Warnings)
	}
}
