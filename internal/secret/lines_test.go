package secret

import (
	"strings"
	"testing"
)

func TestOnlyTheLinesThatASecretFeedsAreHidden(t *testing.T) {
	// Each letter is a line, and * a hidden one.
	lines := func(letters string) string {
		return strings.ReplaceAll(strings.Join(strings.Split(letters, ""), "\n"), "*", Placeholder)
	}
	for _, c := range []struct{ text, shadows, want string }{
		{"aSbTc", "aXbYc", "a*b*c"},
		{"aSbTc", "aXbTc aSbYc", "a*b*c"},
		{"aSbTc", "aXXbYc", "a***c"},
		{"aSTc", "ac", "a**c"},
		{"aaa", "aa", "aa*"},
		{"abc", "X", "***"},
		{"abc", "abc", "abc"},
	} {
		var shadows []string
		for shadow := range strings.FieldsSeq(c.shadows) {
			shadows = append(shadows, lines(shadow))
		}
		if got := HideLines(lines(c.text), FedLines(lines(c.text), shadows...)); got != lines(c.want) {
			t.Errorf("%s with %s gives %q", c.text, c.shadows, got)
		}
	}
	if got := HideOtherLines(lines("aSbOc"), lines("a*bnc")); got != lines("a*b*c") {
		t.Errorf("a live text gives %q", got)
	}
}
