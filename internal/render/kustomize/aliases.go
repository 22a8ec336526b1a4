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

// namesAfter returns how each name that follows mark begins.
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
		if _, err := f.weigh(document.YNode(), map[*yaml.Node]int{}); err != nil {
			return err
		}
	}
	return nil
}

// weigh returns a node's size once expanded. Sizes holds the anchors that are complete.
func (f *files) weigh(node *yaml.Node, sizes map[*yaml.Node]int) (int, error) {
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
		size, err := f.weigh(child, sizes)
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
