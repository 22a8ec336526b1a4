package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// NeedsNetworkOrKey reports whether an offline build failed only for want of a download or of a SOPS key.
func NeedsNetworkOrKey(err error) bool {
	return errors.Is(err, ErrOffline) || errors.Is(err, render.ErrNotCached) || errors.Is(err, sops.ErrNoKey)
}

// rewording replaces what a pattern matches in a message of kustomize.
type rewording struct{ pattern, replacement string }

// clarifications shorten a message, or add the way out.
var clarifications = []rewording{
	// kustomize tries each resource as a file and as a directory, and reports both.
	{
		`accumulation err='accumulating resources from '[^']*': ('[^']*' must resolve to a file|` +
			`security; file '[^']*' is not in or below '[^']*')': recursed accumulation of path`,
		"in",
	},
	{`(?s)accumulation err='(.*)': must build at directory: .*`, "$1"},
	{`accumulating resources: `, ""},
	{
		`(unable to find one of 'kustomization\.yaml'.* in directory '[^']*')`,
		"$1: add a kustomization.yaml there that lists its files under resources",
	},
	{
		`(?s)missing metadata\.name in object \{\{\S* (\S+)\}.*\]\}\}`,
		"a $1 has no name, and generateName will not do, as no later run could find it: " +
			"set metadata.name, and use triggers to run a Job again",
	},
	{`must specify --enable-helm`, "list the chart under helmCharts instead"},
	{`(?i)(https?://)[^/@\s]+@`, "$1"},
}

// quotations are the ways in which kustomize quotes whole objects, patches and generators.
var quotations = []rewording{
	{"(?s) with config: `.*`", ""},
	{`(?s)literal sources .*`, "a literal of a generator is not written as key=value"},
	{`(?s)(invalid utf8 bytes|in object|unable to parse SM or JSON patch|invalid map key|unsupported map key)\b.*`, "$1"},
	{`(?s)(invalid document separator)\b.*`, "$1: put nothing after ---, and indent a value of several lines"},
	{`(?s)\[patch: .*\]`, "[an inline patch]"},
	{`(?s)(map\[|\[\]interface ).*`, secret.Placeholder},
	{`(?s)(node contents|with value|from patch)\b.*`, "$1 " + secret.Placeholder},
	{"(!!\\w+) `[^`]*`", "$1"},
	{`anchor '[^']*'`, "anchor"},
	{`line \[[0-9 ]*\]`, "a line"},
}

func reword(message string, rewordings []rewording) string {
	for _, r := range rewordings {
		message = regexp.MustCompile(r.pattern).ReplaceAllString(message, r.replacement)
	}
	return message
}

// explain turns the error of a failed build into one that is safe and short to show, and says where to look.
func (f *files) explain(err error) error {
	for _, file := range f.yamlFiles {
		if err := syntaxError(file.Text); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if f.origins.top == "" || f.overlay != nil {
		return f.sanitise(err)
	}
	return fmt.Errorf("%s: %w", path.Join(f.shownDir, f.origins.top), f.sanitise(err))
}

// sanitise takes secrets, credentials and temporary paths out of an error of kustomize.
func (f *files) sanitise(err error) error {
	message := reword(f.memory.rename(err.Error()), clarifications)
	if f.secrets.found {
		message = f.secrets.tracker().Scrub(reword(message, quotations))
	}
	if f.artifact != "" {
		if root, _, err := locate(f.artifact); err == nil {
			message = strings.NewReplacer(root+string(filepath.Separator), "", root, ".").Replace(message)
		}
	}
	return errors.New(strings.TrimSpace(message))
}

// syntaxError gives the line in the file. kustomize counts from the start of a document, and may quote it.
func syntaxError(text []byte) error {
	for linesAbove, document := range splitDocuments(text) {
		if line, cause := spec.ExplainSyntax(document); line > 0 {
			return fmt.Errorf("line %d: invalid YAML: %s", linesAbove+line, cause)
		}
	}
	return nil
}

// placeOf names an object's source, with the number of the first line that holds some text, if that is given.
func (f *files) placeOf(source, text string) string {
	name := path.Join(f.shownDir, source)
	for _, file := range f.yamlFiles {
		if line := lineOf(file.Text, text); file.Name == name && line > 0 {
			return fmt.Sprintf("%s: line %d", name, line)
		}
	}
	return name
}

// lineOf returns the number of the first line that holds word as a whole, or 0.
func lineOf(text []byte, word string) int {
	pattern, err := regexp.Compile(`(?m)(?:^|[\s{,"'])(` + regexp.QuoteMeta(word) + `)(?:$|\W)`)
	if err != nil || word == "" {
		return 0
	}
	found := pattern.FindSubmatchIndex(text)
	if found == nil {
		return 0
	}
	return 1 + bytes.Count(text[:found[2]], []byte("\n"))
}

// invalidKustomization explains why a kustomization's text does not load.
func (f *files) invalidKustomization(text []byte, err error) error {
	if err := syntaxError(text); err != nil {
		return err
	}
	f.secrets.found = f.secrets.found || bytes.Contains(bytes.ToLower(text), []byte("secret"))
	// A key with no space after its colon takes the value with it.
	if found := regexp.MustCompile(`unknown field "([^"]*[:= ][^"]*)"`).FindStringSubmatch(err.Error()); found != nil && f.secrets.found {
		return fmt.Errorf("line %d is not KEY: VALUE: put a space after the colon, and quote a value that has a comma",
			lineOf(text, found[1]))
	}
	field := regexp.MustCompile(`unknown field "([^"]*)"|struct field [\w.]*\.(\w+) `).FindStringSubmatch(err.Error())
	if err = f.sanitise(err); field != nil {
		if line := lineOf(text, field[1]+field[2]); line > 0 {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return err
}
