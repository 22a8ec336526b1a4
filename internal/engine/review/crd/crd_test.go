package crd

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func fromYAML(t *testing.T, text string) object.Object {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, err := object.Parse(string(encoded))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func withSpec(t *testing.T, schema string) object.Object {
	t.Helper()
	return fromYAML(t, `{spec: {versions: [{name: v1, served: true, schema: {openAPIV3Schema: {properties: {spec: {`+schema+`}}}}}]}}`)
}

func describe(differences []Difference) string {
	var lines []string
	for _, d := range differences {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", d.Version, d.Path, d.Kind, d.Detail)), " "))
	}
	return strings.Join(lines, "; ")
}

func TestEachDifferenceOfASchemaIsFoundWithTheResourcesThatItAffects(t *testing.T) {
	const (
		a    = "properties: {a: {type: string}}"
		keep = "x-kubernetes-preserve-unknown-fields: true"
	)
	for _, c := range []struct{ before, after, want, affected, unaffected string }{
		{a, "", "v1 spec.a removed", "{a: ''}", "{b: x}"},
		{"properties: {a: {" + a + "}}", "", "v1 spec.a removed", "{a: {}}", "{}"},
		{"items: {" + a + "}", "items: {}", "v1 spec[].a removed", "[{}, {a: x}]", "[{}]"},
		{"additionalProperties: {" + a + "}", "additionalProperties: {}", "v1 spec.*.a removed", "{k: {a: x}}", "{k: {}}"},
		{a, keep, "v1 spec relaxed x-kubernetes-preserve-unknown-fields; v1 spec.a removed its value is kept, unchecked", "", ""},
		{a + ", " + keep, a, "v1 spec removed its undeclared fields are dropped", "{b: x}", "{a: x}"},
		{a, "properties: {a: {type: integer}}", "v1 spec.a retyped string -> integer", "{a: x}", "{}"},
		{a, a + ", required: [a]", "v1 spec.a required", "{}", "{a: x}"},
		{"", a + ", required: [a]", "v1 spec.a required; v1 spec.a added", "{}", "null"},
		{"", "properties: {a: {default: x}}, required: [a]", "v1 spec.a added", "", ""},
		{a + ", required: [a]", a, "v1 spec relaxed required", "", ""},
		{"enum: [a, b]", "enum: [b, c]", `v1 spec values removed ["a"]`, "a", "b"},
		{"", "enum: [b]", `v1 spec values removed all but ["b"]`, "a", "b"},
		{"enum: [a]", "enum: [a, b]", "v1 spec relaxed enum", "", ""},
		{"default: 1", "default: 2", "v1 spec default changed 1 -> 2", "", ""},
		{"maximum: 5, nullable: true", "maximum: 3, pattern: a", "v1 spec validation changed maximum, nullable, pattern", "", ""},
		{"description: a", "description: b", "v1 spec description changed", "", ""},
		// The server leaves empty values out.
		{"", "nullable: false, format: '', required: [], x-kubernetes-validations: []", "", "", ""},
	} {
		found := Compare(withSpec(t, c.before), withSpec(t, c.after))
		if got := describe(found); got != c.want {
			t.Errorf("{%s} to {%s} gives %q, want %q", c.before, c.after, got, c.want)
			continue
		}
		if c.affected == "" {
			continue
		}
		affects := func(spec string) bool { return found[0].Affects(fromYAML(t, "{spec: "+spec+"}")) }
		if !found[0].Kind.Breaks() || !affects(c.affected) || affects(c.unaffected) {
			t.Errorf("%s must affect %s and not %s", c.want, c.affected, c.unaffected)
		}
	}
}

func TestAVersionThatGoesAffectsWhatIsStoredOrWrittenAtIt(t *testing.T) {
	const versions = "spec: {group: g, versions: [{name: v1, served: true, storage: true}, {name: v2, served: true}]}"
	after := fromYAML(t, "spec: {versions: [{name: v1, served: false}, {name: v3, served: true, storage: true}]}")
	found := Compare(fromYAML(t, "{"+versions+", status: {storedVersions: [v1]}}"), after)
	want := "v1 version removed resources may still be stored at it; v2 version removed; v3 version added; v3 storage version it was v1"
	if got := describe(found); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	writtenAt := func(version string) object.Object {
		return fromYAML(t, "metadata: {managedFields: [{apiVersion: g/"+version+"}]}")
	}
	if !found[0].Affects(writtenAt("v2")) || !found[1].Affects(writtenAt("v2")) || found[1].Affects(writtenAt("v1")) {
		t.Error("the wrong resources are affected")
	}
}
