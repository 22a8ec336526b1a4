package spec

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxEdits       = 3
	maxComparedLen = 256
	maxListed      = 20
)

// Nearest returns the candidate that name most likely misspells, or "" when
// none is near. Letter case, hyphens and underscores count for nothing. The
// order of the candidates does not matter.
func Nearest(name string, candidates []string) string {
	typed := folded(name)
	if len(typed) > maxComparedLen {
		return ""
	}
	best, least := "", maxEdits+1
	for _, candidate := range candidates {
		if candidate == name {
			return name
		}
		meant := folded(candidate)
		allowed := min(maxEdits, max(len(typed), len(meant))/3)
		if max(len(typed)-len(meant), len(meant)-len(typed)) > allowed {
			continue
		}
		if n := edits(typed, meant); n <= allowed && (n < least || n == least && candidate < best) {
			best, least = candidate, n
		}
	}
	return best
}

func folded(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return r == '-' || r == '_' })
}

// edits counts insertions, deletions, replacements and swaps of neighbours.
func edits(a, b []rune) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, last, row = last, row, before
	}
	return last[len(b)]
}

// advice ends a message about an unknown name with the nearest one, or else with the choices.
func advice(name string, candidates []string) string {
	if near := Nearest(name, candidates); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(candidates) == 0 {
		return "there are none"
	}
	return "the choices are " + listed(candidates)
}

func listed(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}
