package object

import "strings"

// IsFolded reports whether a shown value is the digest that Folded leaves.
func IsFolded(value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, "(folded, sha256:")
}

// LongTexts returns the strings that Folded would replace, each under the digest that it would leave.
func (o Object) LongTexts() map[string]string {
	texts := map[string]string{}
	for _, p := range o.Strings(func(text string) bool { return len(text) > FoldBytes }) {
		text, _ := o.Value(p).(string)
		texts[folded(text)] = text
	}
	return texts
}
