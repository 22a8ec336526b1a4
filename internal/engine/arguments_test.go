package engine

import (
	"strings"
	"testing"
)

// wantRefusal checks that err holds a text, or is nil if the text is empty.
func wantRefusal(t *testing.T, given string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%q: got %v, want %q", given, err, text)
	}
}

func TestAPatternThatCanMatchNothingIsRefused(t *testing.T) {
	for pattern, want := range map[string]string{
		"*": "", "*/web": "", "Widget*": "", "Namespace/shop": "", "Event/*": "", "Widget.example.org/shop/*": "",
		"":                           "can match no object",
		"web":                        "can match no object",
		"Namespace":                  "can match no object",
		"deployment.apps/shop/web":   "can match no object",
		"Certificate/shop/web":       "not a kind of the core API",
		"Deployment/shop/*":          `write "Deployment.apps/shop/*"`,
		"Ingress/*":                  `write "Ingress.networking.k8s.io/*"`,
		"CustomResourceDefinition/*": `write "CustomResourceDefinition.apiextensions.k8s.io/*"`,
	} {
		wantRefusal(t, pattern, CheckPattern(pattern), want)
	}
}

func TestAPointerThatCannotBeIgnoredIsRefused(t *testing.T) {
	for pointer, want := range map[string]string{
		"/spec/replicas": "", "/metadata/labels": "", "/metadata/annotations/example.org~1a": "",
		"replicas":       "not a JSON pointer",
		"/metadata":      "identity",
		"/metadata/name": "identity",
		"/spec/template/metadata/annotations/example.org/a": "write /spec/template/metadata/annotations/example.org~1a",
	} {
		wantRefusal(t, pointer, CheckPointer(pointer), want)
	}
}

func TestAnIDNamesAPlace(t *testing.T) {
	for id, want := range map[string]Place{
		"shop":                      {Name: "shop", StateNamespace: DefaultStateNamespace, Context: ""},
		"team/shop":                 {Name: "shop", StateNamespace: "team", Context: ""},
		"shop@admin@arn:cluster/eu": {Name: "shop", StateNamespace: DefaultStateNamespace, Context: "admin@arn:cluster/eu"},
	} {
		if got, err := ParseID(id); err != nil || got != want || want.ID() != id {
			t.Errorf("%s: parsed as %+v (%v), and written as %s", id, got, err, want.ID())
		}
	}
	for _, id := range []string{"", "@prod", "team/", "/shop", "Team/shop"} {
		_, err := ParseID(id)
		wantRefusal(t, id, err, "is not an import id")
	}
}
