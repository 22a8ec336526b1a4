package helmfile

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// fileKind says whether a helmfile or a base is a template, and whose rules it follows.
type fileKind int

const (
	plainFile fileKind = iota
	templateFile
	// legacyFile is a template for helmfile 0.x, which rendered any file whatever its
	// name, and did so twice, so that a document could read its own values.
	legacyFile
)

func (e *evaluation) kindOf(path string, s source, isRoot bool) fileKind {
	switch {
	case !strings.Contains(s.text, "{{"):
		return plainFile
	case strings.HasSuffix(path, templateSuffix), e.env[renderYAMLVariable] == "true":
		return templateFile
	case isRoot && leavesTemplatesForLater(s):
		return plainFile
	case isRoot:
		// The Tazuna CLI renders a manifest's own helmfile whatever its name.
		return templateFile
	case parses(s) && (!isYAML(s) || escapesReleaseData(s)):
		return legacyFile
	}
	return plainFile
}

func parses(s source) bool {
	_, _, err := parseSource(s, "")
	return err == nil
}

func isYAML(s source) bool {
	_, err := s.asOutput().documents(ignoreWarning)
	return err == nil
}

// escapesReleaseData finds {{`{{ .Release.Name }}`}}, which makes sense only in a file that is rendered.
func escapesReleaseData(s source) bool {
	return regexp.MustCompile("\\{\\{-?\\s*[`\"][^`\n]*\\{\\{[^}]*\\.(Release|Environment)\\b").MatchString(s.text)
}

// leavesTemplatesForLater recognises a helmfile.yaml written for helmfile 1,
// which does not render it: valid YAML whose actions make sense only in a
// release's own pass, in a hook or in a chart. The Tazuna CLI fails on such a file.
func leavesTemplatesForLater(s source) bool {
	trees, _, err := parseSource(s, "")
	usesUndeclaredVariable := err != nil && strings.Contains(err.Error(), "undefined variable")
	cannotBeRendered := usesUndeclaredVariable || readsLaterData(trees[""])
	return cannotBeRendered && isYAML(s)
}

// quietly runs a trial, and forgets the faults and warnings that it gives.
func (e *evaluation) quietly(trial func()) {
	faults, warnings, standInLines, undefined := e.faults, e.warnings, e.standInLines, e.undefinedNames
	undefined.failedReads = maps.Clone(e.failedReads)
	trial()
	e.faults, e.warnings, e.standInLines, e.undefinedNames = faults, warnings, standInLines, undefined
}

// previewValues returns the state values that a document defines, as far as they
// can be read from an output that may be cut short or broken further on.
func (e *evaluation) previewValues(out output, h helmfile, visible layer) (values layer) {
	whole := string(out.text)
	blocks := valuesBlocks(whole)
	e.quietly(func() {
		for _, text := range []string{whole, blocks, blocks[:strings.LastIndexByte(blocks, '\n')+1]} {
			if loaded, err := e.loadPart(source{text: text, at: out.start}.asOutput(), h, visible); err == nil {
				values = layer{defaults: loaded.defaults, environment: loaded.environment}
				return
			}
		}
	})
	return values
}

// valuesBlocks returns the lines of the top-level keys that can define state values.
func valuesBlocks(text string) string {
	var kept strings.Builder
	keeping := false
	for line := range strings.Lines(text) {
		if startsTopLevelKey := !strings.ContainsAny(line[:1], " -#\n"); startsTopLevelKey {
			key, _, _ := strings.Cut(line, ":")
			keeping = slices.Contains([]string{"bases", "environments", "values", "missingFileHandler"}, key)
		}
		if keeping {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
