package helmfile

import (
	"bytes"
	"regexp"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// noBreakSpace comes with text that is pasted from a web page. YAML takes it for a letter.
const noBreakSpace = '\u00a0'

// misplacedNoBreakSpace matches a line that has one in its indent, after a dash, or around the colon of its key.
var misplacedNoBreakSpace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[ -]*(\x{a0}|[\w./"'-]+(\x{a0}+:( |$)|:\x{a0}))`)
})

const (
	usePlainSpaces = "the line has a no-break space (U+00A0) where YAML needs a plain one: type the space again"
	useSpaces      = "the line is indented with a tab: use spaces"
)

// literalFailure is a failure whose message quotes nothing, and so can hold no secret.
func literalFailure(at spec.Position, message string) error {
	return &failure{Fault: spec.Fault{At: at, Message: message}, literal: true}
}

// refuseNoBreakSpaces looks at the lines of a parsed document on which unquoted
// text starts. So it leaves alone the text of a quoted or a block scalar.
func (o output) refuseNoBreakSpaces(document *yaml.Node) error {
	if !bytes.ContainsRune(o.text, noBreakSpace) {
		return nil
	}
	lines := bytes.Split(o.text, []byte("\n"))
	for waiting := []*yaml.Node{document}; len(waiting) > 0; waiting = waiting[1:] {
		n := waiting[0]
		isBareText := n.Kind == yaml.ScalarNode && n.Style == 0 && n.Line <= len(lines)
		if isBareText && misplacedNoBreakSpace().Match(lines[n.Line-1]) && !isProse(n, lines[n.Line-1]) {
			return literalFailure(o.at(n.Line), usePlainSpaces)
		}
		waiting = append(waiting, n.Content...)
	}
	return nil
}

// isProse recognises a list entry of several words, in which a no-break space may be meant, as in French.
func isProse(n *yaml.Node, line []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("- ")) && bytes.ContainsRune([]byte(n.Value), ' ')
}

// whitespaceFailure names a tab or a no-break space as the cause of a syntax
// error, or returns nil. A key that has lost its colon fails only on a later line.
func (o output) whitespaceFailure(failing int) error {
	const linesBefore = 2
	lines := bytes.Split(o.text, []byte("\n"))
	for i := max(failing-1-linesBefore, 0); i < min(failing, len(lines)); i++ {
		content := bytes.TrimLeft(lines[i], " \t-")
		switch indent := lines[i][:len(lines[i])-len(content)]; {
		case misplacedNoBreakSpace().Match(lines[i]):
			return literalFailure(o.at(i+1), usePlainSpaces)
		case bytes.ContainsRune(indent, '\t'):
			return literalFailure(o.at(i+1), useSpaces)
		}
	}
	return nil
}
