package arguments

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
