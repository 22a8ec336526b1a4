package helmfile

import (
	"bytes"

	"go.yaml.in/yaml/v3"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
	"github.com/tazuna/terraform-provider-tazuna/internal/textfile"
)

const (
	usePlainSpaces = "the line has a no-break space (U+00A0) where YAML needs a plain one: type the space again"
	useSpaces      = "the line is indented with a tab: use spaces"
)

// literalFailure is a failure whose message quotes nothing, and so can hold no secret.
func literalFailure(at spec.Position, message string) error {
	return &failure{Fault: spec.Fault{At: at, Message: message}, literal: true}
}

func (o output) refuseNoBreakSpaces(document *yaml.Node) error {
	if line := textfile.MisplacedNoBreakSpaceIn(document, o.text); line > 0 {
		return literalFailure(o.at(line), usePlainSpaces)
	}
	return nil
}

// whitespaceFailure names a tab or a no-break space as the cause of a syntax
// error, or returns nil. A key that has lost its colon fails only on a later line.
func (o output) whitespaceFailure(failing int) error {
	const linesBefore = 2
	lines := bytes.Split(o.text, []byte("\n"))
	for i := max(failing-1-linesBefore, 0); i < min(failing, len(lines)); i++ {
		content := bytes.TrimLeft(lines[i], " \t-")
		switch indent := lines[i][:len(lines[i])-len(content)]; {
		case textfile.HasStructuralNoBreakSpace(lines[i]):
			return literalFailure(o.at(i+1), usePlainSpaces)
		case bytes.ContainsRune(indent, '\t'):
			return literalFailure(o.at(i+1), useSpaces)
		}
	}
	return nil
}
