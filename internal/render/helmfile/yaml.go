package helmfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// output is YAML text, with the line of the file that each of its lines came from.
type output struct {
	text []byte
	// start is where the source begins. If lines is empty, the text is the source itself, unrendered.
	start spec.Position
	lines []int
}

func (s source) asOutput() output { return output{text: []byte(s.text), start: s.at} }

func (o output) at(line int) spec.Position {
	at := o.start
	if len(o.lines) == 0 {
		at.Line += max(line, 1) - 1
	} else {
		at.Line = o.lines[min(max(line, 1), len(o.lines))-1]
	}
	return at
}

// syntaxFailure moves a complaint of the YAML parser to the line as it was written.
func (o output) syntaxFailure(err error) error {
	line := spec.SyntaxErrorLine(o.text, err)
	if cause := o.whitespaceFailure(line); cause != nil {
		return cause
	}
	return failAt(o.at(line), "%s: %s", invalidYAML, regexp.MustCompile(`^yaml: (line \d+: )?`).ReplaceAllString(err.Error(), ""))
}

const invalidYAML = "invalid YAML"

// nodeReader turns the parser's nodes into ours, expanding aliases and merge keys.
type nodeReader struct {
	output
	warn         func(at spec.Position, format string, args ...any)
	nodes, bytes int
}

func ignoreWarning(spec.Position, string, ...any) {}

// documents parses every document that is not empty.
func (o output) documents(warn func(spec.Position, string, ...any)) (documents []*node, err error) {
	reader := nodeReader{output: o, warn: warn}
	decoder := yaml.NewDecoder(bytes.NewReader(o.text))
	for {
		var raw yaml.Node
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, o.syntaxFailure(err)
		}
		if err := o.refuseNoBreakSpaces(&raw); err != nil {
			return nil, err
		}
		for _, content := range raw.Content {
			document, err := reader.read(content, 0)
			if err != nil {
				return nil, placed(o.at(content.Line), err)
			}
			if !document.isNull() {
				documents = append(documents, document)
			}
		}
	}
}

func (r *nodeReader) read(raw *yaml.Node, depth int) (*node, error) {
	r.nodes++
	r.bytes += len(raw.Value)
	switch {
	case r.nodes > maxNodes:
		return nil, overLimit("the YAML, with its aliases expanded,", maxNodes, "values")
	case r.bytes > maxBytes:
		return nil, overLimit("the YAML, with its aliases expanded,", maxBytes, "bytes")
	case depth > maxDepth:
		return nil, overLimit("the YAML's nesting", maxDepth, "levels")
	}
	n := &node{at: r.at(raw.Line)}
	switch raw.Kind {
	case yaml.AliasNode:
		return r.read(raw.Alias, depth+1)
	case yaml.MappingNode:
		return n, r.readFields(n, raw.Content, depth)
	case yaml.SequenceNode:
		n.items = make([]*node, len(raw.Content))
		for i, content := range raw.Content {
			var err error
			if n.items[i], err = r.read(content, depth+1); err != nil {
				return nil, err
			}
		}
		return n, nil
	default:
		return n, r.readScalar(n, raw)
	}
}

func (r *nodeReader) readScalar(n *node, raw *yaml.Node) error {
	n.written = raw.Value
	switch raw.ShortTag() {
	case "!!null":
	case "!!bool", "!!int", "!!float", "!!binary":
		if raw.Decode(&n.scalar) != nil {
			return failAt(n.at, "the value is not a valid %s", raw.ShortTag())
		}
	default:
		n.scalar = raw.Value
		n.bare = raw.Style == 0
	}
	return nil
}

func (r *nodeReader) readFields(n *node, pairs []*yaml.Node, depth int) error {
	n.fields = make(map[string]*node, len(pairs)/2)
	var merged []*node
	for i := 0; i+1 < len(pairs); i += 2 {
		key, err := r.read(pairs[i], depth+1)
		if err != nil {
			return err
		}
		if key.isMap() || key.isList() {
			return failAt(key.at, "a key must be text; quote a value that starts with {{")
		}
		value, err := r.read(pairs[i+1], depth+1)
		if err != nil {
			return err
		}
		value.at = key.at
		switch {
		case pairs[i].ShortTag() != "!!merge":
			if _, repeated := n.fields[key.written]; repeated {
				r.warn(key.at, "the key %q is repeated, and the last one counts", key.written)
			}
			n.fields[key.written] = value
		case value.isList():
			merged = append(merged, value.items...)
		default:
			merged = append(merged, value)
		}
	}
	for _, from := range merged {
		if !from.isMap() {
			return failAt(from.at, "<< needs a map or a list of maps")
		}
		for key, value := range from.fields {
			if _, set := n.fields[key]; !set {
				n.fields[key] = value
			}
		}
	}
	return nil
}

// parts splits a helmfile where helmfile does: at each line of three dashes.
func (s source) parts() (parts []source) {
	for text := range strings.SplitSeq(s.text, "\n---\n") {
		part := s
		part.text = text + "\n"
		parts = append(parts, part)
		s.at.Line += strings.Count(text, "\n") + 2
	}
	last := &parts[len(parts)-1]
	last.text = strings.TrimSuffix(last.text, "\n")
	return parts
}
