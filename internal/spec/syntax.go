package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parse returns the one YAML document of the text, or nil after a fault.
func (d *document) parse() *yaml.Node {
	text := withYAMLEscapes(d.text)
	nodes, err := documents(text)
	top := &location{doc: d}
	// Text pasted from a web page may be indented with no-break spaces. YAML takes those as part of the key, with no error.
	switch pasted := bytes.Index(text, []byte("\n\u00a0")); {
	case pasted >= 0:
		top.onLine(bytes.Count(text[:pasted], []byte("\n")) + 2).fail("the line is indented with a no-break space: use plain spaces")
		return nil
	case err != nil:
		line, message := explain(text, err)
		d.fail(top.onLine(line).position(), "invalid YAML: "+message)
		return nil
	case len(nodes) == 0:
		top.fail("the file is empty")
		return nil
	case len(nodes) > 1:
		top.onLine(nodes[1].Line).fail("a second YAML document starts here, and the Tazuna CLI would ignore it: " +
			"merge it into the first, or move it to a file of its own")
	}
	return nodes[0].Content[0]
}

// documents returns the first two documents that hold anything.
func documents(text []byte) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(nodes) < 2 {
		node := &yaml.Node{}
		if err := decoder.Decode(node); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(node.Content) > 0 && !isNull(node.Content[0]) {
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

// withYAMLEscapes decodes, in a JSON file, the two escapes that the YAML parser refuses: \/ and surrogate pairs.
func withYAMLEscapes(text []byte) []byte {
	if !bytes.Contains(text, []byte(`\`)) || !json.Valid(text) {
		return text
	}
	escapes := regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)
	return escapes.ReplaceAllFunc(text, func(escape []byte) []byte {
		var decoded string
		if (len(escape) > 2 || escape[1] == '/') && json.Unmarshal([]byte(`"`+string(escape)+`"`), &decoded) == nil {
			return []byte(decoded)
		}
		return escape
	})
}

// SyntaxErrorLine returns the line of the mistake behind an error of the YAML parser, or 0 if it cannot tell.
// The parser names the start of the enclosing block. The mistake is on the first
// line with which the text fails in the same way.
func SyntaxErrorLine(text []byte, err error) int {
	const largestSearched = 1 << 20
	if len(text) > largestSearched {
		line, _ := splitLine(err)
		return line
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines[:i+1], nil)))
		for {
			if again := decoder.Decode(&yaml.Node{}); again != nil {
				return again.Error() == err.Error()
			}
		}
	})
}

func splitLine(err error) (line int, message string) {
	message = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	return line, message
}

// explain returns the line and cause of a syntax error, quoting nothing of the text.
func explain(text []byte, err error) (int, string) {
	_, message := splitLine(err)
	line, lines := SyntaxErrorLine(text, err), bytes.SplitAfter(text, []byte("\n"))
	var indent []byte
	if line >= 1 && line <= len(lines) {
		whole := lines[line-1]
		indent = whole[:len(whole)-len(bytes.TrimLeft(whole, " \t-"))]
	}
	switch {
	case bytes.ContainsRune(indent, '\t'):
		message = "the line is indented with a tab: use spaces"
	case strings.HasPrefix(message, "unknown anchor"):
		message = "an alias names no anchor: quote a value that starts with *"
	case strings.HasPrefix(message, "did not find expected key"), strings.HasPrefix(message, "did not find expected '-'"):
		message += ": check the indentation and the quotes"
	case strings.HasPrefix(message, "mapping values are not allowed"):
		message += ": check the indentation, and quote a value that holds a colon"
	}
	return line, message
}
