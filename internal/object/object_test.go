package object

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"
)

func fromYAML(t testing.TB, text string) Object {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, err := Parse(string(converted))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// forRandomObjects runs a property on objects with awkward names and values, each from its own seed.
func forRandomObjects(t *testing.T, property func(random *rand.Rand, o Object)) {
	t.Helper()
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		property(random, Object{
			"apiVersion": "example.org/v1", "kind": "Widget", "metadata": map[string]any{"name": "w"},
			"spec": map[string]any{"always": "there", "more": randomValue(random, 4)},
		})
		if t.Failed() {
			t.Fatalf("the seed was %d", seed)
		}
	}
}

func randomValue(random *rand.Rand, depth int) any {
	words := []string{"a", "b", "", "a/b", "~", "~1", "0", "a.b", "<é&>", "---\n"}
	word := func() string { return words[random.IntN(len(words))] }
	switch kind := random.IntN(8); {
	case depth > 0 && kind < 3:
		fields := map[string]any{}
		for range random.IntN(5) {
			fields[word()] = randomValue(random, depth-1)
		}
		return fields
	case depth > 0 && kind < 5:
		items := make([]any, random.IntN(4))
		for i := range items {
			items[i] = randomValue(random, depth-1)
		}
		return items
	}
	return []any{word(), word(), word(), true, false, int64(1<<53 + 1), int64(0), 0.5}[random.IntN(8)]
}

// randomString picks the pointer of one string in an object's spec.
func randomString(random *rand.Rand, o Object) Pointer {
	all := Object{"spec": o["spec"]}.Strings(func(string) bool { return true })
	return all[random.IntN(len(all))]
}

func TestJSONRoundTripsAndClonesShareNothing(t *testing.T) {
	forRandomObjects(t, func(random *rand.Rand, o Object) {
		text := o.JSON()
		o.Clone().Set(randomString(random, o), "edited")
		again, err := Parse(text)
		if err != nil || !Equal(again, o) {
			t.Errorf("%s came back as %v (%v), and is now %v", text, again, err, o)
		}
	})
}

func TestJSONIsCompactSortedAndReadable(t *testing.T) {
	same(t, "JSON", fromYAML(t, "{b: a<b & é, a: 9007199254740993}").JSON(), `{"a":9007199254740993,"b":"a<b & é"}`)
}

func TestContentHashMatchesTheCLIsVectors(t *testing.T) {
	const role = `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}], apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole`
	for want, text := range map[string]string{
		"a4a31722a75aec005eee63f624e2323491b4d2d6b57e7c6f663ed8aedc80cf1c": `{apiVersion: v1, kind: ConfigMap,
			metadata: {name: flags, namespace: store, creationTimestamp: null}, data: {mode: "on"}}`,
		"1892808005aa3260d42bec30f62164b92bea103e764f2e28649392478eaa24bb": `{apiVersion: demo.example.org/v1, kind: Banner,
			metadata: {name: top, namespace: store}, spec: {text: a<b & café 日本, width: 1200000}, status: {shown: true}}`,
		"e9ea45a7be1ff5e15ebbede4c8b25a7992611d806423c2902df7b302ffd998db": `{` + role + `, metadata: {name: "system:shop_reader"}}`,
		"57a20048146427cc53074b26c333e6243560cf264c73fe445e1ea78d032ad2e5": `{` + role + `, metadata: {name: "system:shop_reader", namespace: store}}`,
		"e904a6db7902294dc7739bb61dded4826baea3841319439a904e13d64cf53052": `{apiVersion: v1, kind: Secret,
			metadata: {name: db, namespace: store}, type: Opaque, stringData: {USER: demo}}`,
	} {
		o := fromYAML(t, text)
		same(t, "the hash of "+o.Key().String(), o.ContentHash(), want)
		same(t, "the object after hashing", o, fromYAML(t, text))
	}
}

func TestStringsAreFoundInTheOrderOfTheirFields(t *testing.T) {
	o := Object{
		"c":   "wanted",
		"a/b": []any{"other", map[string]any{"z": "wanted", "y": []any{"wanted"}, "x": 1}},
		"b":   map[string]any{"k": "other"},
	}
	found := o.Strings(func(text string) bool { return text == "wanted" })
	same(t, "the pointers", found, []Pointer{"/a~1b/1/y/0", "/a~1b/1/z", "/c"})
}

func BenchmarkStringsOfALargeSchema(b *testing.B) {
	schema := map[string]any{"type": "string"}
	for range 5 {
		properties := map[string]any{}
		for _, name := range []string{"affinity", "containers", "resources", "selector", "template", "volumes"} {
			properties[name] = schema
		}
		schema = map[string]any{"type": "object", "description": "Some fields.", "properties": properties}
	}
	for b.Loop() {
		Object(schema).Strings(func(text string) bool { return len(text) > FoldBytes })
	}
}
