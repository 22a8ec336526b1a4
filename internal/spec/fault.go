package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Position is a line of a file as its author wrote it. Line 0 is the whole file.
type Position struct {
	File string
	Line int
}

// String returns file:line.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Fault is one mistake in an input file.
type Fault struct {
	At      Position
	Message string
}

func (f Fault) Error() string { return f.At.String() + ": " + f.Message }

// Faults is every mistake that one run found.
type Faults []Fault

func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fault.Error()
	}
	return strings.Join(lines, "\n")
}

// Err returns the faults as an error, or nil when there are none.
func (f Faults) Err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// Sorted returns each fault once, by line, with files in the order of their first fault.
func (f Faults) Sorted() Faults {
	var sorted Faults
	seen, rank := map[Fault]bool{}, map[string]int{}
	for _, fault := range f {
		if _, ok := rank[fault.At.File]; !ok {
			rank[fault.At.File] = len(rank)
		}
		if !seen[fault] {
			seen[fault] = true
			sorted = append(sorted, fault)
		}
	}
	slices.SortStableFunc(sorted, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(rank[a.At.File], rank[b.At.File]), cmp.Compare(a.At.Line, b.At.Line))
	})
	return sorted
}
