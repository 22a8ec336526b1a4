package secret

import (
	"slices"
	"strings"
)

// FedLines returns, in order, the indexes of the lines of a text that a secret
// feeds: those that differ in one of its shadows, the same text rendered with decoys.
func FedLines(text string, shadows ...string) (fed []int) {
	lines := strings.Split(text, "\n")
	differs := make([]bool, len(lines))
	for _, shadow := range shadows {
		others := strings.Split(shadow, "\n")
		if len(others) == len(lines) {
			for i := range lines {
				differs[i] = differs[i] || lines[i] != others[i]
			}
			continue
		}
		// The lines cannot be paired, so only a common start and end are known to be public.
		first, last := 0, len(lines)-1
		for first < min(len(lines), len(others)) && lines[first] == others[first] {
			first++
		}
		for other := len(others) - 1; min(last, other) >= first && lines[last] == others[other]; other-- {
			last--
		}
		for i := first; i <= last; i++ {
			differs[i] = true
		}
	}
	for i, isFed := range differs {
		if isFed {
			fed = append(fed, i)
		}
	}
	return fed
}

// HideLines puts Placeholder in the place of the lines that FedLines found.
func HideLines(text string, fed []int) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		if _, found := slices.BinarySearch(fed, i); found {
			lines[i] = Placeholder
		}
	}
	return strings.Join(lines, "\n")
}

// HideOtherLines is for a text in which any line may hold a secret, such as a
// live value. It keeps only the lines that a public text has too.
func HideOtherLines(text, public string) string {
	known := map[string]bool{}
	for line := range strings.SplitSeq(public, "\n") {
		known[line] = true
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !known[line] {
			lines[i] = Placeholder
		}
	}
	return strings.Join(lines, "\n")
}
