package secret

import "strings"

// ContainsBeyond is Contains, but passes over the values that a public text holds too.
func (t *Tracker) ContainsBeyond(text, public string) (contains bool) {
	t.search(text, func(start, end int, found traits) bool {
		contains = found&distinct != 0 && !strings.Contains(public, text[start:end])
		return !contains
	})
	return contains
}
