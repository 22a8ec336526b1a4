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

func withContainer(fields string) string {
	return "{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {containers: [{" + fields + "}]}}}}}}"
}

func TestNormalise(t *testing.T) {
	const role = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole"
	for _, test := range []struct{ name, given, want, note string }{
		{name: "server fields", given: "{metadata: {name: a, uid: b, resourceVersion: '1', labels: null}, status: {}}", want: "{metadata: {name: a}}"},
		{name: "empty values", given: "{spec: {emptyDir: {}, env: [], values: {a: null}}}", want: "{spec: {emptyDir: {}, env: [], values: {a: null}}}"},
		{name: "stringData wins", given: `{kind: Secret, data: {a: b2xk, b: "Yg\n=="}, stringData: {a: new, c: null}}`, want: `{kind: Secret, data: {a: bmV3, b: Yg==, c: ""}}`},
		{name: "an empty Secret", given: "{kind: Secret, data: null, stringData: {}}", want: "{kind: Secret}"},
		{name: "another group's Secret", given: "{apiVersion: a.org/v1, kind: Secret, stringData: {a: b}}", want: "{apiVersion: a.org/v1, kind: Secret, stringData: {a: b}}"},
		{name: "aggregated rules", given: "{" + role + ", aggregationRule: {}, rules: []}", want: "{" + role + ", aggregationRule: {}}"},
		{
			name: "a repeated env name", note: "repeats A",
			given: withContainer("env: [{name: A, value: a}, {name: B}, {name: A, value: $(B)}]"), want: withContainer("env: [{name: B}, {name: A, value: $(B)}]"),
		},
		{
			name: "a repeated port", note: "repeats 53",
			given: withContainer("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53}]"),
			want:  withContainer("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"),
		},
	} {
		o := fromYAML(t, test.given)
		notes, err := o.Normalise()
		if err != nil || (len(notes) > 0) != (test.note != "") || !strings.Contains(strings.Join(notes, ""), test.note) {
			t.Errorf("%s: notes %q (%v)", test.name, notes, err)
		}
		same(t, test.name, o.JSON(), fromYAML(t, test.want).JSON())
	}
}

func TestNormaliseRefusesWithoutQuotingAValue(t *testing.T) {
	for given, want := range map[string]string{
		"{kind: Secret, data: {a: hunter2!}}":                                              "data.a is not base64",
		"{kind: Secret, stringData: {a: [hunter2]}}":                                       "stringData.a is not a string",
		"{kind: Secret, stringData: hunter2}":                                              "stringData is not a map",
		withContainer("env: [{name: A, value: hunter2}, {name: A, value: $(A)!}]"):         "A is listed twice",
		withContainer("ports: [{containerPort: 1, name: a}, {containerPort: 1, name: b}]"): "1 is listed twice",
	} {
		if _, err := fromYAML(t, given).Normalise(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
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

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		flags, "{kind: List, items: [{kind: Secret, stringData: {a: b}}]}", withContainer("env: [{name: A}, null, {name: A}, 1]"), "kind: A\nb: 1e30\n---\n[",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		objects, _, _ := Decode(text)
		for _, o := range objects {
			if _, err := o.Normalise(); err != nil {
				continue
			}
			once := o.JSON()
			if _, err := o.Normalise(); err != nil || o.JSON() != once {
				t.Fatalf("normalising %s again gave %s (%v)", once, o.JSON(), err)
			}
			shown := o.Masked(o.SecretData())
			shown.Fold()
			if _, err := Parse(shown.JSON()); err != nil {
				t.Fatal(err)
			}
		}
	})
}
