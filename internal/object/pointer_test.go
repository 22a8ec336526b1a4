package object

import (
	"math/rand/v2"
	"testing"
)

func TestParsePointer(t *testing.T) {
	for text, valid := range map[string]bool{
		"/spec/replicas": true, "/metadata/labels/a~1b": true, "/a~0": true, "/spec/*/image": true,
		"": false, "/": false, "spec.replicas": false, "/a~b": false, "/a~": false,
	} {
		if _, err := ParsePointer(text); (err == nil) != valid {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestWithinComparesWholeSteps(t *testing.T) {
	for p, want := range map[Pointer]bool{"/spec/port": true, "/spec/port/0": true, "/spec/ports": false, "/spec": false} {
		same(t, string(p), p.Within("/spec/port"), want)
	}
	same(t, "outermost", Outermost([]Pointer{"/a/b/c", "/a-b", "/a/bc", "/a/b", "/a/b"}), []Pointer{"/a-b", "/a/b", "/a/bc"})
}

func TestPointersThatLeadNowhereChangeNothing(t *testing.T) {
	const text = "{spec: {list: [a], text: b}}"
	o := fromYAML(t, text)
	for _, p := range []Pointer{"/absent/field", "/spec/list/1", "/spec/list/-1", "/spec/list/name", "/spec/text/0"} {
		o.Set(p, "new")
		o.Remove(p)
		if _, found := o.At(p); found {
			t.Errorf("%s was found", p)
		}
	}
	same(t, "the object", o, fromYAML(t, text))
}

func TestExpandVisitsEveryFieldAndItem(t *testing.T) {
	o := fromYAML(t, "{list: [{image: a}, {}, {image: b}], map: {b/c: 1, a: 2}}")
	same(t, "items", o.Expand("/list/*/image"), []Pointer{"/list/0/image", "/list/2/image"})
	same(t, "fields", o.Expand("/map/*"), []Pointer{"/map/a", "/map/b~1c"})
	same(t, "nothing", o.Expand("/absent/*"), nil)
}

func TestListItemsArePairedByName(t *testing.T) {
	ours := fromYAML(t, "{env: [{name: A, value: a}, {name: B, value: b}], args: [p, q]}")
	theirs := fromYAML(t, "{env: [{name: C, value: c}, {name: A, value: theirs}], args: [r, s]}")
	for p, want := range map[Pointer]any{"/env/0/value": "theirs", "/env/1/value": nil, "/args/1": "s"} {
		if got, found := ours.Counterpart(p, theirs); got != want || found != (want != nil) {
			t.Errorf("%s: got %v, %t", p, got, found)
		}
	}
	same(t, "the named pointer", ours.Named("/env/0/value"), theirs.Named("/env/1/value"))
}

func TestAnEditDiffersExactlyAtItsPointer(t *testing.T) {
	forRandomObjects(t, func(random *rand.Rand, o Object) {
		p, edited := randomString(random, o), o.Clone()
		if _, err := ParsePointer(string(p)); err != nil {
			t.Error(err)
		}
		edited.Set(p, "edited")
		value, _ := edited.At(p)
		same(t, "the value", value, "edited")
		same(t, "differences", Differences(o, edited), []Pointer{p})
		same(t, "what is uncovered", Uncovered("", map[string]any(edited), map[string]any(o)), []Pointer{p})
	})
}

func TestUncoveredAllowsForWhatAServerDoes(t *testing.T) {
	want := fromYAML(t, "{requests: {cpu: 0.5, memory: 1024Mi}, env: [], hostNetwork: false, unset: null, value: 1024Mi, args: [a]}")
	have := fromYAML(t, "{requests: {cpu: 500m, memory: 1Gi}, defaulted: 1, value: 1Gi, args: [a, b]}")
	same(t, "what is uncovered", Uncovered("", map[string]any(want), map[string]any(have)), []Pointer{"/args", "/value"})
}

func FuzzPointer(f *testing.F) {
	for _, seed := range []string{"/spec/list/0", "/spec/*/*", "/spec/a~1b", "//", "/spec/list/+0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParsePointer(text)
		if err != nil {
			return
		}
		o := fromYAML(t, "{spec: {list: [{name: a}, 1], a/b: null}}")
		for _, at := range o.Expand(p) {
			o.Set(at, "edited")
			if value, _ := o.At(at); value != "edited" {
				t.Fatalf("%s expands to %s, which cannot be set", p, at)
			}
		}
		o.Remove(p)
	})
}
