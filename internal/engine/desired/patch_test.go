package desired

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func decodeOne(t testing.TB, text string) object.Object {
	t.Helper()
	objects, _, err := object.Decode([]byte(text))
	if err != nil || len(objects) != 1 {
		t.Fatalf("%s holds %d objects (%v)", text, len(objects), err)
	}
	return objects[0]
}

// wantRefusal checks that err holds a text, or is nil if the text is empty.
func wantRefusal(t *testing.T, given string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%q: got %v, want %q", given, err, text)
	}
}

const (
	podHead    = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: "
	widgetHead = "{apiVersion: example.org/v1, kind: Widget, metadata: {name: a}, spec: "
	twoItems   = "{big: 9007199254740993, containers: [{name: a, image: a}, {name: b}]}}"
)

func TestPatchesMergeByTheKindsOwnRules(t *testing.T) {
	const newImage = "spec: {containers: [{name: a, image: new}]}"
	for _, test := range []struct{ head, patch, want, refusal string }{
		{head: podHead, patch: newImage, want: "[{name: a, image: new}, {name: b}]"},
		{head: podHead, patch: "\ufeff# Why.\r\n---\r\n" + newImage + "\r\n---\r\n", want: "[{name: a, image: new}, {name: b}]"},
		{head: podHead, patch: "kind: Other\nmetadata: {name: other}\n" + newImage, want: "[{name: a, image: new}, {name: b}]"},
		{head: podHead, patch: "spec: {containers: [{name: a, $patch: delete}]}", want: "[{name: b}]"},
		{head: podHead, patch: "- {op: remove, path: /spec/containers/0}", want: "[{name: b}]"},
		{head: widgetHead, patch: newImage, want: "[{name: a, image: new}]"},
		{head: widgetHead, patch: "spec: {containers: [{name: a, $patch: delete}]}", refusal: "built-in kinds only"},
		{head: podHead, patch: "- {op: test, path: /kind, value: Job}", refusal: "patches[0] does not apply"},
		{head: podHead, patch: "metadata: null", refusal: "no metadata"},
	} {
		p, err := compilePatch(Patch{Text: test.patch})
		if err != nil {
			t.Fatalf("%s: %v", test.patch, err)
		}
		got, err := p.apply(decodeOne(t, test.head+twoItems))
		if wantRefusal(t, test.patch, err, test.refusal); test.refusal != "" {
			continue
		}
		if want := decodeOne(t, test.head+"{big: 9007199254740993, containers: "+test.want+"}}"); got.JSON() != want.JSON() {
			t.Errorf("%s: got %s, want %s", test.patch, got.JSON(), want.JSON())
		}
	}
}

func TestTextThatIsNoPatchIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "must be a map",
		"patch.yaml":                "file()",
		"a: [":                      "neither YAML nor JSON",
		"a: 1\n---\n---\nb: 2":      "several documents",
		"- {op: rename, path: /a}":  "needs an op and a path",
		"- {name: a, image: other}": "needs an op and a path",
	} {
		wantRefusal(t, text, CheckPatch(text), want)
	}
}

func FuzzPatch(f *testing.F) {
	for _, seed := range []string{
		"$patch: delete", "$patch: replace", "[]", "spec: {containers: [null, 1]}", "spec: {containers: [{name: [a]}]}",
		"spec: {containers: [{name: {a: b}}], $setElementOrder/containers: [{name: {a: b}}]}",
		`[{op: replace, path: "", value: null}]`, "[{op: move, from: /spec, path: /spec/big/a}]", "[{op: test, path: /spec}]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := compilePatch(Patch{Text: text})
		if err != nil {
			return
		}
		for _, head := range []string{podHead, widgetHead} {
			given := decodeOne(t, head+twoItems)
			before := given.JSON()
			if patched, err := p.apply(given); given.JSON() != before || err == nil && patched != nil && patched.Map("metadata") == nil {
				t.Fatalf("%s became %s, and the input %s", before, patched.JSON(), given.JSON())
			}
		}
	})
}
