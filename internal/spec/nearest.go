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
// none is near. Letter case, hyphens and underscores are ignored. The
// order of the candidates does not matter.
func Nearest(name string, candidates []string) string {
	typed := normalisedName(name)
	if len(typed) > maxComparedLen {
		return ""
	}
	best, least := "", maxEdits+1
	for _, candidate := range candidates {
		if candidate == name {
			return name
		}
		meant := normalisedName(candidate)
		allowed := min(maxEdits, max(len(typed), len(meant))/3)
		if max(len(typed)-len(meant), len(meant)-len(typed)) > allowed {
			continue
		}
		distance := editDistance(typed, meant)
		if better := distance < least || distance == least && candidate < best; better && distance <= allowed {
			best, least = candidate, distance
		}
	}
	return best
}

func normalisedName(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return r == '-' || r == '_' })
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func editDistance(a, b []rune) int {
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
			if swapped := i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j]; swapped {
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
