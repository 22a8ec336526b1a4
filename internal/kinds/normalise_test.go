package kinds

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func fromYAML(t testing.TB, text string) object.Object {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, err := object.Parse(string(converted))
	if err != nil {
		t.Fatal(err)
	}
	return o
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
		notes, err := Normalise(o)
		if err != nil || (len(notes) > 0) != (test.note != "") || !strings.Contains(strings.Join(notes, ""), test.note) {
			t.Errorf("%s: notes %q (%v)", test.name, notes, err)
		}
		if want := fromYAML(t, test.want).JSON(); o.JSON() != want {
			t.Errorf("%s: got %s, want %s", test.name, o.JSON(), want)
		}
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
		if _, err := Normalise(fromYAML(t, given)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzDecodeAndNormalise(f *testing.F) {
	for _, seed := range []string{
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: flags}\ndata: {mode: 'on'}\n",
		"{kind: List, items: [{kind: Secret, stringData: {a: b}}]}", withContainer("env: [{name: A}, null, {name: A}, 1]"), "kind: A\nb: 1e30\n---\n[",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		objects, _, _ := object.Decode(text)
		for _, o := range objects {
			if _, err := Normalise(o); err != nil {
				continue
			}
			once := o.JSON()
			if _, err := Normalise(o); err != nil || o.JSON() != once {
				t.Fatalf("normalising %s again gave %s (%v)", once, o.JSON(), err)
			}
			shown := o.Masked(o.SecretData())
			shown = shown.Folded()
			if _, err := object.Parse(shown.JSON()); err != nil {
				t.Fatal(err)
			}
		}
	})
}
