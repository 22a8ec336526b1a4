package kustomize

import (
	"bytes"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// MaxAliasBytes limits what YAML aliases may add to one build. kyaml expands
// them with no limit of its own.
const MaxAliasBytes = 16 << 20

// nodeBytes is what a node counts for, besides its text.
const nodeBytes = 16

// mayHaveAliases is a quick test with no false negatives. It spares large CRDs
// a second parse.
func mayHaveAliases(text []byte) bool {
	if bytes.IndexByte(text, 0) >= 0 {
		return true // UTF-16, which the parser reads.
	}
	anchors := namesAfter(text, '&')
	if len(anchors) == 0 {
		return false
	}
	for name := range namesAfter(text, '*') {
		if anchors[name] {
			return true
		}
	}
	return false
}

// namesAfter returns the names that follow mark, each up to its first character that is no letter or digit.
func namesAfter(text []byte, mark byte) map[string]bool {
	names := map[string]bool{}
	for {
		at := bytes.IndexByte(text, mark)
		if at < 0 || at == len(text)-1 {
			return names
		}
		text = text[at+1:]
		end := 1
		for end < len(text) && isAlphanumeric(text[end-1]) && isAlphanumeric(text[end]) {
			end++
		}
		if text[0] > ' ' {
			names[string(text[:end])] = true
		}
	}
}

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// parse reads text as kustomize does, but expands nothing. Text that is not
// YAML gives no documents.
func parse(text []byte) []*yaml.RNode {
	documents, _ := (&kio.ByteReader{Reader: bytes.NewReader(text), OmitReaderAnnotations: true, DisableUnwrapping: true}).Read()
	return documents
}

func (f *files) checkAliases(text []byte) error {
	for _, document := range parse(text) {
		if _, err := f.expandedSize(document.YNode(), map[*yaml.Node]int{}); err != nil {
			return err
		}
	}
	return nil
}

// expandedSize returns a node's size with its aliases expanded. sizes holds that of each anchor whose end was reached.
func (f *files) expandedSize(node *yaml.Node, sizes map[*yaml.Node]int) (int, error) {
	if node.Kind == yaml.AliasNode {
		size, complete := sizes[node.Alias]
		if !complete {
			return 0, errors.New("a YAML anchor contains itself")
		}
		if f.aliasBytes += size; f.aliasBytes > MaxAliasBytes {
			return 0, fmt.Errorf("YAML aliases expand past the limit of %d MiB", MaxAliasBytes>>20)
		}
		return size, nil
	}
	// A string may be an inline patch, which is YAML too.
	if text := []byte(node.Value); mayHaveAliases(text) && bytes.ContainsAny(text, ":-[{") {
		if err := f.checkAliases(text); err != nil {
			return 0, err
		}
	}
	total := nodeBytes + len(node.Value)
	for _, child := range node.Content {
		size, err := f.expandedSize(child, sizes)
		if err != nil {
			return 0, err
		}
		total += size
	}
	if node.Anchor != "" {
		sizes[node] = total
	}
	return total, nil
}
