package chart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

const quoteAdvice = "if it prints a secret, pipe that to quote or toJson"

// templateWords are those that text/template and Sprig add to an error, which no chart needs to spell out.
const templateWords = `template executing at error calling nil pointer evaluating interface {} can't evaluate field in type
	wrong number of args for want got value expected invalid string int float64 bool map range iterate over index out
	incompatible types comparison slice item with is not defined no called`

var (
	messageWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\s"']+`) })
	// errorPlace is the start of a template's error: its file, line and column.
	errorPlace = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^template:? [^\s:]+[:\d]* `) })
	// yamlSyntax matches the YAML parser's complaints that are fixed texts.
	yamlSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:error converting YAML to JSON: )?yaml: (?:line \d+: )?` +
			`(?:did not find|could not find|found|mapping (?:keys|values)|block sequence|control characters|invalid \w+ UTF-8|exceeded max).*`)
	})
)

// hasSecrets reports whether the templates may have been given any secret.
func (r *release) hasSecrets(actual *pass) bool {
	return len(r.shadowValues())+len(actual.generator.Used)+len(r.view.secretData) > 0
}

// knownSecrets returns every secret that the release has been given, as it was given.
func (r *release) knownSecrets() (texts []string) {
	texts = slices.AppendSeq(r.generatedSecrets(), maps.Keys(r.view.secretData))
	for _, shadow := range r.shadowValues() {
		texts = changedValues(texts, r.Values, shadow)
	}
	if r.StrictDecoy != nil {
		texts = append(texts, slices.DeleteFunc(secret.Keys(r.Values), r.publicText().Has)...)
	}
	return texts
}

// safeTemplateError words a failed pass's error with nothing in it that a template
// made from a secret, such as a piece or a hash. A word stays if the template fails
// with that word under decoys too. If it does not fail there, only public words stay.
func (r *release) safeTemplateError(ctx context.Context, actual *pass) error {
	if ctx.Err() != nil || actual.failed == "" || !r.hasSecrets(actual) {
		return actual.err
	}
	message := actual.err.Error()
	place := errorPlace().FindString(message)
	isPublic, note := r.publicWords(), " (a part is withheld, as the template fails only with the real secrets and may quote them)"
	if other := r.execute(ctx, r.strictTrial()).errs[actual.failed]; other != nil && strings.HasPrefix(other.Error(), place) {
		shared := messageWord().FindAllString(other.Error(), -1)
		isPublic, note = func(word string) bool { return slices.Contains(shared, word) }, ""
	}
	cleaned := place + messageWord().ReplaceAllStringFunc(message[len(place):], func(word string) string {
		if isPublic(word) {
			return word
		}
		return secret.Placeholder
	})
	if cleaned == message {
		return actual.err
	}
	return errors.New(cleaned + note)
}

// publicWords returns a test for the words that come from the chart or from text/template, and from no secret.
func (r *release) publicWords() func(string) bool {
	// A shorter word is part of some secret by chance.
	const minSecretWord = 4
	secrets := strings.Join(r.knownSecrets(), "\n")
	var builtIn secret.PublicText
	builtIn.Add(templateWords)
	for _, file := range r.chart.files {
		builtIn.Add(file.name)
	}
	return func(word string) bool {
		if len(word) >= minSecretWord && strings.Contains(secrets, word) {
			return false
		}
		word = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(word, "<"), ":"), ">")
		return builtIn.Has(word) || r.publicText().Has(word)
	}
}

// invalidYAML is the error for a template's output that cannot be read.
type invalidYAML struct{ template, reason string }

func (e invalidYAML) Error() string {
	return fmt.Sprintf("template %s does not give valid YAML: %s", e.template, e.reason)
}

// withoutQuotations keeps the place and the kind of a YAML error, and nothing that the parser may have quoted.
func withoutQuotations(err error) error {
	invalid, ok := errors.AsType[invalidYAML](err)
	if !ok {
		return err
	}
	invalid.reason = fixedReason(invalid.reason) + "; " + quoteAdvice
	return invalid
}

func fixedReason(message string) string {
	if syntax := yamlSyntax().FindString(message); syntax != "" {
		return syntax
	}
	for _, known := range []struct{ phrase, reason string }{
		{"unknown anchor", "a value starts with *, which refers to an anchor, and there is no such anchor"},
		{"map key", "a map or a list stands where a key has to be"},
		{"cannot decode", "a value starts with a tag, such as !!int, that it does not fit"},
		{"document separator", "a line starts with ---"},
		{"not a Kubernetes object", "a document is not a map with apiVersion and kind"},
		{"is not a map", "an object's metadata, or an item of a List, is not a map"},
		{"limit of", "it is too large, or nested too deeply"},
	} {
		if strings.Contains(message, known.phrase) {
			return known.reason
		}
	}
	return "the parser's reason is withheld, as it may quote a secret"
}
