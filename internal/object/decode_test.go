package object

import (
	"strings"
	"testing"
)

const flags = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: flags\n"

func TestDecodeFindsEveryObject(t *testing.T) {
	const asJSON = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"flags"}}`
	for name, text := range map[string]string{
		"empty documents":     "---\n# comment\n---\n\n---\n" + flags + "--- # comment\nnull\n---\n{}",
		"a BOM and CRLF":      "\ufeff---\r\n" + strings.ReplaceAll(flags, "\n", "\r\n") + "---\r\n",
		"JSON":                asJSON,
		"flow style":          "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}",
		"nested lists":        "{kind: List, items: [{kind: List, items: [" + asJSON + "]}, {kind: List}, {kind: RoleList, items: null}]}",
		"items with no kinds": "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: flags}}]}",
	} {
		objects, kindless, err := Decode([]byte(text))
		if err != nil || kindless != 0 {
			t.Errorf("%s: %d with no kind (%v)", name, kindless, err)
		}
		same(t, name, objects, []Object{fromYAML(t, flags)})
	}
}

func TestDecodeKeepsValues(t *testing.T) {
	objects, kindless, err := Decode([]byte("notes: only\n---\nkind: AccessList\nmetadata: {name: a}\nmode: 0644\nbig: 9007199254740993\nrun: |\n  a\n  ---\n  b\n"))
	if err != nil || kindless != 1 {
		t.Fatalf("%d with no kind (%v)", kindless, err)
	}
	same(t, "objects", objects, []Object{{
		"kind": "AccessList", "metadata": map[string]any{"name": "a"}, "mode": int64(0o644), "big": int64(1<<53 + 1), "run": "a\n---\nb\n",
	}})
}

func TestDecodeSaysWhichDocumentIsWrong(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := '1'; i <= '9'; i++ {
		bomb += "a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 9) + "]\n"
	}
	for want, text := range map[string]string{
		"not a Kubernetes object": "just text",
		"is not a map":            "{kind: Pod, metadata: name}",
		"item 1 of a List":        "{kind: List, items: [text]}",
		"line":                    "a: [",
		"excessive aliasing":      bomb,
		"limit of 200 levels":     "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300),
	} {
		if _, _, err := Decode([]byte(flags + "---\n" + text)); err == nil || !strings.Contains(err.Error(), "document 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestUnknownFieldsFollowTheSchema(t *testing.T) {
	crd := fromYAML(t, `{spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {
		parts: {items: {properties: {name: {}}}}, byName: {additionalProperties: {properties: {size: {}}}},
		free: {x-kubernetes-preserve-unknown-fields: true}, freeList: {x-kubernetes-preserve-unknown-fields: true, items: {type: object}},
		inner: {x-kubernetes-embedded-resource: true}}}}}}}]}}`)
	o := fromYAML(t, `{apiVersion: a.org/v1, kind: Widget, metadata: {name: a}, spce: {}, spec: {
		parts: [{name: a}, {nmae: b}], byName: {a: {size: 1, sise: 2}}, free: {a: {b: c}}, freeList: [{a: b}], inner: {kind: Pod, other: 1}}}`)
	same(t, "unknown fields", o.UnknownFields(crd), []string{".spce", ".spec.byName.a.sise", ".spec.inner.other", ".spec.parts[1].nmae"})
}
