package kustomize

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

var secretKind = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`kind["']?\s*:\s*["']?Secret(List|Generator)?\b`)
})

// secrets is what a build has read that its errors and the disk must not see.
type secrets struct {
	found bool
	// pairs are generators' key=value lines, and texts are files with a Secret.
	pairs []string
	texts [][]byte
}

// scan notes a file that names the kind Secret. It may only refer to one, but
// a Secret can also be patched, or copied from and then dropped.
func (s *secrets) scan(content []byte) {
	if bytes.Contains(content, []byte("Secret")) && secretKind().Match(content) {
		s.found = true
		s.texts = append(s.texts, content)
	}
}

func (s *secrets) scrub(message string) string {
	// kustomize quotes whole objects, patches and generators, in several formats.
	for _, quote := range []struct{ pattern, replacement string }{
		{"(?s) with config: `.*`", ""},
		{`(?s)literal sources .*`, "a literal of a generator is not written as key=value"},
		{`(?s)(invalid utf8 bytes|in object|unable to parse SM or JSON patch|invalid map key|unsupported map key)\b.*`, "$1"},
		{`(?s)\[patch: .*\]`, "[an inline patch]"},
		{`(?s)(map\[|\[\]interface ).*`, secret.Placeholder},
		{`(?s)(node contents|with value|from patch)\b.*`, "$1 " + secret.Placeholder},
		{"(!!\\w+) `[^`]*`", "$1"},
		{`anchor '[^']*'`, "anchor"},
		{`line \[[0-9 ]*\]`, "a line"},
	} {
		message = regexp.MustCompile(quote.pattern).ReplaceAllString(message, quote.replacement)
	}
	var tracker secret.Tracker
	for _, pair := range s.pairs {
		// A line with no value may be the rest of the value above it.
		if _, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.Trim(value, "=") != "" {
			tracker.Add(value, strings.Trim(value, `"'`))
		} else {
			tracker.Add(strings.Trim(pair, "= \t\r"))
		}
	}
	for _, text := range s.texts {
		for _, document := range parse(text) {
			addSecretData(&tracker, document.YNode(), false)
		}
	}
	return tracker.Scrub(message)
}

func addSecretData(tracker *secret.Tracker, node *yaml.Node, inData bool) {
	if inData {
		tracker.Add(node.Value)
	}
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			addSecretData(tracker, child, inData)
		case i%2 == 1:
			key := node.Content[i-1].Value
			addSecretData(tracker, child, inData || key == "data" || key == "stringData")
		}
	}
}

func withoutCredentials(text string) string {
	return regexp.MustCompile(`(?i)(https?://)[^/@\s]+@`).ReplaceAllString(text, "$1")
}

// explain turns an error of kustomize into one that is safe and short to show.
func (f *files) explain(err error) error {
	message := withoutCredentials(err.Error())
	// kustomize tries each resource as a file and as a directory, and reports both.
	for _, noise := range []struct{ pattern, replacement string }{
		{`accumulation err='accumulating resources from '[^']*': ('[^']*' must resolve to a file|security; file '[^']*' is not in or below '[^']*')': recursed accumulation of path`, "in"},
		{`(?s)accumulation err='(.*)': must build at directory: .*`, "$1"},
		{`accumulating resources: `, ""},
		{`(unable to find one of 'kustomization\.yaml'.* in directory '[^']*')`, "$1: add a kustomization.yaml there that lists its files under resources"},
		{`(?s)missing metadata\.name in object \{\{\S* (\S+)\}.*\]\}\}`, "a $1 has no name, and generateName will not do, as no later run could find it: " +
			"set metadata.name, and use triggers to run a Job again"},
	} {
		message = regexp.MustCompile(noise.pattern).ReplaceAllString(message, noise.replacement)
	}
	if f.secrets.found {
		message = f.secrets.scrub(message)
	}
	if f.artifact != "" {
		if root, _, err := locate(f.artifact); err == nil {
			message = strings.NewReplacer(root+string(filepath.Separator), "", root, ".").Replace(message)
		}
	}
	return errors.New(strings.TrimSpace(message))
}
