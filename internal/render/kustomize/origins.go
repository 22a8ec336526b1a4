package kustomize

import (
	"bytes"
	"strings"
)

// origins finds the file that an object came from, for messages. It skims the
// text, because kustomize's own origin annotations slow a build and are visible
// to patches. Where it cannot tell, it names the top kustomization.
type origins struct {
	top string
	// files maps a kind and then a name to a file, or to "" if several hold it.
	files map[string]map[string]string
}

// start notes the first kustomization that a build reads.
func (o *origins) start(kustomization string) {
	if o.top == "" {
		o.top, o.files = kustomization, map[string]map[string]string{}
	}
}

// index notes the objects of a resource file.
func (o *origins) index(source string, content []byte) {
	for document := range bytes.SplitSeq(content, []byte("\n---")) {
		kind, name := skim(document)
		if o.files[kind] == nil {
			o.files[kind] = map[string]string{}
		}
		if other, seen := o.files[kind][name]; seen && other != source {
			o.files[kind][name] = ""
		} else {
			o.files[kind][name] = source
		}
	}
}

// forget drops the files under a directory that is gone.
func (o *origins) forget(dir string) {
	for _, names := range o.files {
		for name, source := range names {
			if strings.HasPrefix(source, dir+"/") {
				names[name] = ""
			}
		}
	}
}

// find returns the file of an object, whose name may have gained a prefix and a suffix.
func (o *origins) find(kind, name string) string {
	source, exact := o.files[kind][name]
	if !exact {
		longest := 0
		for original, file := range o.files[kind] {
			switch {
			case len(original) < longest || original == "" || !strings.Contains(name, original):
			case len(original) > longest:
				longest, source = len(original), file
			case file != source:
				source = ""
			}
		}
	}
	if source == "" {
		return o.top
	}
	return source
}

// skim returns the kind and name of a document in block style.
func skim(document []byte) (kind, name string) {
	inMetadata, depth := false, 0
	for line := range bytes.Lines(document) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		key, value, isField := bytes.Cut(text, []byte(":"))
		if !isField || text[0] == '#' {
			continue
		}
		if indent == 0 {
			inMetadata, depth = string(key) == "metadata", 0
		} else if depth == 0 {
			depth = indent
		}
		switch {
		case indent == 0 && string(key) == "kind":
			kind = firstWord(value)
		case inMetadata && indent == depth && string(key) == "name":
			name = firstWord(value)
		}
		if kind != "" && name != "" {
			break
		}
	}
	return kind, name
}

func firstWord(value []byte) string {
	word, _, _ := strings.Cut(strings.TrimSpace(string(value)), " ")
	return strings.Trim(word, `"'`)
}
