package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

const (
	schemaKey   = "openAPIV3Schema"
	placeholder = "set-aside-"
)

var errSchemaNeeded = errors.New("the build may depend on the schema of a CRD")

// crdSchemas keeps the schemas of CRDs away from kustomize, which copies a map
// once for each level above it, and puts them back afterwards. They are most of
// a platform's bytes, and can be cached even when the rest of a build is secret.
//
// With a warm cache, the kustomizations of the benchmark's corpus platform take 0.3 s of
// processor time with this and 1.3 s without it. The whole plan of that platform takes 2 s.
type crdSchemas struct {
	cache *render.Cache
	off   bool
	// aside maps a placeholder to the text that it stands for.
	aside map[string][]byte
	files map[string]bool
	// needed says that something may have looked inside a schema.
	needed bool
}

// setAside replaces each schema in block style with a placeholder.
func (s *crdSchemas) setAside(path string, content []byte) []byte {
	if s.off || !bytes.Contains(content, []byte(schemaKey)) {
		return content
	}
	if s.aside == nil {
		s.aside, s.files = map[string][]byte{}, map[string]bool{}
	}
	// If a file is read twice, the second reader may be a generator, which needs the text itself.
	if s.files[path] {
		s.needed = true
	}
	s.files[path] = true
	var out []byte
	for len(content) > 0 {
		line, rest, _ := bytes.Cut(content, []byte("\n"))
		end := len(content) - len(rest)
		if string(bytes.TrimSpace(line)) == schemaKey+":" {
			end += blockLength(rest, indentOf(line))
			name := fmt.Sprint(placeholder, len(s.aside))
			s.aside[name] = content[:end]
			out = fmt.Appendf(out, "%s%s: %s\n", line[:indentOf(line)], schemaKey, name)
		} else {
			out = append(out, content[:end]...)
		}
		content = content[end:]
	}
	return out
}

func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

// blockLength returns the length of the lines that belong to a key at indent.
func blockLength(text []byte, indent int) (length int) {
	for line := range bytes.Lines(text) {
		if word := bytes.TrimSpace(line); len(word) > 0 && word[0] != '#' && indentOf(line) <= indent {
			break
		}
		length += len(line)
	}
	return length
}

// watch is given every text that kustomize gets, and notes one that names the schema's key outside
// a placeholder. No patch, replacement or field path can reach into a schema without naming it.
func (s *crdSchemas) watch(content []byte) {
	if bytes.Count(content, []byte(schemaKey)) != bytes.Count(content, []byte(schemaKey+": "+placeholder)) {
		s.needed = true
	}
}

// restore puts the schemas back. It fails unless each placeholder is still the schema of one CRD version.
func (s *crdSchemas) restore(items []item) error {
	if len(s.aside) == 0 {
		return nil
	}
	holders := map[string]map[string]any{}
	for _, it := range items {
		if it.Object.Kind() != "CustomResourceDefinition" {
			continue
		}
		for _, version := range it.Object.Items("spec", "versions") {
			if name := version.Text("schema", schemaKey); strings.HasPrefix(name, placeholder) {
				if copied, unknown := holders[name] != nil, s.aside[name] == nil; copied || unknown {
					return errSchemaNeeded
				}
				holders[name] = version.Map("schema")
			}
		}
	}
	if s.needed || len(holders) != len(s.aside) {
		return errSchemaNeeded
	}
	for name, holder := range holders {
		value, err := s.decode(s.aside[name])
		if err != nil {
			return err
		}
		holder[schemaKey] = value
	}
	return nil
}

func (s *crdSchemas) decode(text []byte) (value any, err error) {
	name := fmt.Sprintf("crd schema %d %s", cacheFormat, render.Digest(text))
	if load(s.cache, name, &value) {
		return value, nil
	}
	documents := parse(text)
	if len(documents) != 1 || bytes.Contains(text, []byte("<<:")) {
		return nil, errSchemaNeeded
	}
	const depthOfSchema = 4
	fields, err := toValue(documents[0].YNode(), false, depthOfSchema)
	holder, _ := fields.(map[string]any)
	if hasNil, _ := documents[0].HasNilEntryInList(); err != nil || hasNil || object.Object(holder).Map(schemaKey) == nil {
		return nil, errSchemaNeeded
	}
	save(s.cache, name, holder[schemaKey])
	return holder[schemaKey], nil
}
