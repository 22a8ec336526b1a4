package spec

import (
	"fmt"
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
