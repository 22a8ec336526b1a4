package engine

import (
	"strings"
	"testing"
)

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

// wantRefusal checks that err holds a text, or is nil if the text is empty.
func wantRefusal(t *testing.T, given string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%q: got %v, want %q", given, err, text)
	}
}
