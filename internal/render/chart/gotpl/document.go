package gotpl

import "strings"

// document is a YAML document in a template's text.
type document struct {
	// end is the offset at which its last literal text ends. Actions that follow
	// prepare the next document.
	end int
	// name is the text that gives its metadata.name.
	name string
}

// documents finds the YAML documents of the file, or of the define, that
// starts at an offset of text.
func documents(text string, offset int, define bool) (found []document) {
	current, inMetadata := document{}, false
	for line := range strings.Lines(text[offset:]) {
		offset += len(line)
		trimmed := strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "---"):
			found, current = append(found, current), document{}
			continue
		case strings.HasPrefix(trimmed, "{{") && strings.HasSuffix(trimmed, "}}"):
			if define && strings.HasPrefix(strings.TrimLeft(trimmed, "{- "), "define ") {
				return append(found, current)
			}
			printsIntoDocument := line[0] == ' ' && !strings.Contains(trimmed, "=") && !strings.HasPrefix(strings.TrimLeft(trimmed, "{- "), "end")
			if printsIntoDocument {
				current.end = offset
			}
			continue
		case trimmed == "":
			continue
		case line[0] != ' ':
			inMetadata = trimmed == "metadata:"
		case inMetadata && current.name == "" && strings.HasPrefix(line, "  name:"):
			current.name = strings.Join(strings.Fields(trimmed), "")
		}
		current.end = offset
	}
	return append(found, current)
}

func documentAt(documents []document, offset int) string {
	for _, d := range documents {
		if offset < d.end {
			return d.name
		}
	}
	return documents[len(documents)-1].name
}
