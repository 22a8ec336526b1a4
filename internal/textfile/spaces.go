package textfile

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
)

// noBreakSpace comes with text that is pasted from a web page. YAML takes it for a letter.
const noBreakSpace = "\u00a0"

// structuralNoBreakSpace matches a line that has one in its indent, after a dash, or around the colon of its key.
var structuralNoBreakSpace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[ -]*(\x{a0}|[\w./"'-]+(\x{a0}+:( |$)|: *\x{a0}))`)
})

// MisplacedNoBreakSpace returns the first line of a YAML document that has a no-break space where
// a plain one is meant, or 0. Such a line often parses, as something that its author did not mean.
// Quoted text and block scalars may hold any character.
func MisplacedNoBreakSpace(document []byte) (line int) {
	if !bytes.Contains(document, []byte(noBreakSpace)) {
		return 0
	}
	var root yaml.Node
	if yaml.Unmarshal(document, &root) != nil {
		// Only blame these spaces if the document parses without them.
		if yaml.Unmarshal(bytes.ReplaceAll(document, []byte(noBreakSpace), []byte(" ")), &root) != nil {
			return 0
		}
	}
	lines := bytes.Split(document, []byte("\n"))
	var found []int
	for waiting := []*yaml.Node{&root}; len(waiting) > 0; waiting = waiting[1:] {
		node := waiting[0]
		isUnquoted := node.Kind == yaml.ScalarNode && node.Style == 0
		if isUnquoted && node.Line <= len(lines) && structuralNoBreakSpace().Match(lines[node.Line-1]) {
			found = append(found, node.Line)
		}
		waiting = append(waiting, node.Content...)
	}
	if len(found) == 0 {
		return 0
	}
	return slices.Min(found)
}
