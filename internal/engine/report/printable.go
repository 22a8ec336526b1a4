package report

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out, as Go would in a string, every character with which text could move a terminal's
// cursor, reorder what is shown, or hide in it. Newlines and tabs stay.
func Printable(text string) string {
	text = strings.ToValidUTF8(text, string(unicode.ReplacementChar))
	if !strings.ContainsFunc(text, IsInvisible) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if IsInvisible(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// IsInvisible reports whether Printable spells a character out.
func IsInvisible(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
