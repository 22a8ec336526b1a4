package textfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// NoBreakSpace comes with text that is pasted from a web page. YAML takes it for a letter.
const NoBreakSpace = '\u00a0'

var structuralNoBreakSpace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[ -]*(\x{a0}|[\w./"'-]+(\x{a0}+:( |$)|:\x{a0}))`)
})

// HasStructuralNoBreakSpace reports whether a line of YAML has one in its indent, after a dash, or around the colon of its key.
func HasStructuralNoBreakSpace(line []byte) bool { return structuralNoBreakSpace().Match(line) }

// MisplacedNoBreakSpace returns the first line of a YAML document that has a no-break space where
// a plain one is meant, or 0. Such a line often parses, as something that its author did not mean.
func MisplacedNoBreakSpace(document []byte) (line int) {
	if !bytes.ContainsRune(document, NoBreakSpace) {
		return 0
	}
	// If the document does not parse, these spaces are the cause only if it parses without them.
	for _, text := range [][]byte{document, bytes.ReplaceAll(document, []byte(string(NoBreakSpace)), []byte(" "))} {
		var root yaml.Node
		if yaml.Unmarshal(text, &root) == nil {
			return MisplacedNoBreakSpaceIn(&root, document)
		}
	}
	return 0
}

// MisplacedNoBreakSpaceIn is MisplacedNoBreakSpace for a document that was parsed from text. It looks only
// at the lines on which unquoted text starts, as quoted text and block scalars may hold any character.
func MisplacedNoBreakSpaceIn(document *yaml.Node, text []byte) (line int) {
	if !bytes.ContainsRune(text, NoBreakSpace) {
		return 0
	}
	lines := bytes.Split(text, []byte("\n"))
	var found []int
	for waiting := []*yaml.Node{document}; len(waiting) > 0; waiting = waiting[1:] {
		n := waiting[0]
		isUnquoted := n.Kind == yaml.ScalarNode && n.Style == 0 && 0 < n.Line && n.Line <= len(lines)
		if isUnquoted && HasStructuralNoBreakSpace(lines[n.Line-1]) && !isProse(n, lines[n.Line-1]) {
			found = append(found, n.Line)
		}
		waiting = append(waiting, n.Content...)
	}
	if len(found) == 0 {
		return 0
	}
	return slices.Min(found)
}

// isProse recognises a list entry of several words, in which a no-break space may be meant, as in French.
func isProse(n *yaml.Node, line []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("- ")) && strings.Contains(n.Value, " ")
}
