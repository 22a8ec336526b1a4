package command

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// finding is a fault or a warning, once for all the environments that have it.
type finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Environments holds "" for a run with none.
	Environments []string `json:"environments"`

	// fatal is false for a warning, and everywhere says that every run of its path has it.
	fatal, everywhere bool
}

type findings struct {
	all   []*finding
	seen  map[spec.Fault]*finding
	index *regexp.Regexp
}

func newFindings() *findings {
	return &findings{seen: map[spec.Fault]*finding{}, index: regexp.MustCompile(`^spec\.(\w+)\[\d+\]`)}
}

// add takes the runs of one path.
func (f *findings) add(runs []run) {
	start := len(f.all)
	for _, one := range runs {
		for _, fault := range one.faults {
			found := f.note(fault, one.environment)
			found.fatal = found.fatal || !one.optional
		}
		for _, warning := range one.warnings {
			f.note(warning, one.environment)
		}
	}
	added, rank := f.all[start:], map[string]int{}
	for _, found := range added {
		found.everywhere = len(found.Environments) == len(runs)
		if _, ok := rank[found.File]; !ok {
			rank[found.File] = len(rank)
		}
	}
	slices.SortStableFunc(added, func(a, b *finding) int {
		return cmp.Or(cmp.Compare(rank[a.File], rank[b.File]), cmp.Compare(a.Line, b.Line))
	})
}

func (f *findings) note(fault spec.Fault, environment string) *finding {
	// A template can move one entry to another index in each environment.
	key := spec.Fault{At: fault.At, Message: f.index.ReplaceAllString(fault.Message, "$1")}
	found := f.seen[key]
	if found == nil {
		found = &finding{File: fault.At.File, Line: fault.At.Line, Message: fault.Message}
		f.seen[key], f.all = found, append(f.all, found)
	}
	if !slices.Contains(found.Environments, environment) {
		found.Environments = append(found.Environments, environment)
	}
	return found
}

// text is the message, with the environments when only some have it.
func (f *finding) text() string {
	if f.everywhere {
		return f.Message
	}
	names := make([]string, len(f.Environments))
	for i, name := range f.Environments {
		names[i] = cmp.Or(name, "no environment")
	}
	return fmt.Sprintf("%s (with %s)", f.Message, strings.Join(names, ", "))
}

func (f *findings) print(out *console, asJSON bool) error {
	result := struct {
		OK       bool       `json:"ok"`
		Faults   []*finding `json:"faults"`
		Warnings []*finding `json:"warnings"`
	}{Faults: []*finding{}, Warnings: []*finding{}}
	for _, found := range f.all {
		if found.fatal {
			result.Faults = append(result.Faults, found)
		} else {
			result.Warnings = append(result.Warnings, found)
		}
	}
	result.OK = len(result.Faults) == 0
	if asJSON {
		encoder := json.NewEncoder(out.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(result); err != nil {
			return err
		}
	} else {
		for _, found := range result.Warnings {
			out.notef("%s: warning: %s\n", spec.Position{File: found.File, Line: found.Line}, found.text())
		}
		for _, found := range result.Faults {
			out.printf("%s: %s\n", spec.Position{File: found.File, Line: found.Line}, found.text())
		}
		if result.OK {
			out.printf("ok\n")
		}
	}
	if !result.OK {
		return errReported
	}
	return nil
}
