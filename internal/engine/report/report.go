// Package report collects the warnings of one run, and keeps secret values out
// of them and out of the run's error.
package report

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// maxLines keeps a message readable when thousands of objects share a fault.
const maxLines = 200

// Warning is everything that a run has to say on one topic.
type Warning struct {
	Summary, Detail string
}

// Report collects a run's warnings and the secret values that it has seen.
// The zero value is ready for concurrent use.
type Report struct {
	// Qualifier tells the run's headings from those of another run of the same step.
	Qualifier string

	secrets secret.Tracker

	mu     sync.Mutex
	lines  map[Topic]map[string]bool
	public map[string]bool
}

// Secrets returns the tracker that has to be told of each secret value before it is used.
func (r *Report) Secrets() *secret.Tracker { return &r.secrets }

// Publish marks names that the plan shows anyway, so that scrubbing leaves them whole.
// A Secret's user name is often part of an object's name too, and to blank it there would give it away.
func (r *Report) Publish(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.public == nil {
		r.public = map[string]bool{}
	}
	for _, name := range names {
		r.public[name] = true
	}
}

// Warn adds a line to a topic's warning. A repeated line is said once.
func (r *Report) Warn(topic Topic, format string, arguments ...any) {
	r.Add(Linef(topic, format, arguments...))
}

// Add adds lines that pure code has returned.
func (r *Report) Add(lines ...Line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lines == nil {
		r.lines = map[Topic]map[string]bool{}
	}
	for _, line := range lines {
		if r.lines[line.Topic] == nil {
			r.lines[line.Topic] = map[string]bool{}
		}
		r.lines[line.Topic][line.Text] = true
	}
}

// Warnings returns one warning for each topic, with secrets scrubbed.
func (r *Report) Warnings() []Warning {
	r.mu.Lock()
	defer r.mu.Unlock()
	var warnings []Warning
	for _, topic := range slices.Sorted(maps.Keys(r.lines)) {
		var lines []string
		for _, text := range slices.Sorted(maps.Keys(r.lines[topic])) {
			lines = append(lines, r.shown(topic, text))
		}
		// A reviewer has to see every deletion, however many there are.
		if topic != Changes {
			lines = abridge(lines)
		}
		warnings = append(warnings, Warning{Summary: string(topic), Detail: strings.Join(lines, "\n")})
	}
	return warnings
}

// Lines returns the lines so far, in order and with secrets scrubbed.
func (r *Report) Lines() (lines []Line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(r.lines)) {
		for _, text := range slices.Sorted(maps.Keys(r.lines[topic])) {
			lines = append(lines, Line{Topic: topic, Text: r.shown(topic, text)})
		}
	}
	return lines
}

// Drop removes the lines that unwanted chooses. It is given each with secrets scrubbed.
func (r *Report) Drop(unwanted func(Line) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for topic, texts := range r.lines {
		maps.DeleteFunc(texts, func(text string, _ bool) bool { return unwanted(Line{Topic: topic, Text: r.shown(topic, text)}) })
		if len(texts) == 0 {
			delete(r.lines, topic)
		}
	}
}

// shown needs mu to be held. An account is made of what is masked already. To scrub it would blank,
// and so give away, each word of an image or a name that a Secret happens to hold too.
func (r *Report) shown(topic Topic, text string) string {
	if topic == Account || topic == Buried {
		return text
	}
	return r.scrub(text)
}

// Clean scrubs and shortens an error. Every error that leaves the engine passes through it.
func (r *Report) Clean(err error) error {
	if err == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := slices.Compact(strings.Split(r.scrub(err.Error()), "\n"))
	return &secret.ScrubbedError{Message: strings.Join(abridge(lines), "\n"), Cause: err}
}

// Scrub returns text with no secret and no control character in it.
func (r *Report) Scrub(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scrub(text)
}

// possibleName matches how a message names a manifest, a release, an object or a file.
var possibleName = regexp.MustCompile(`(manifest|release) "[^"]*"|[\w.:@-]*/[\w./:@-]*\w`)

// scrub needs mu to be held.
func (r *Report) scrub(text string) string {
	publicSpans := slices.DeleteFunc(possibleName.FindAllStringIndex(text, -1), func(span []int) bool {
		return !r.public[text[span[0]:span[1]]]
	})
	return Printable(r.secrets.ScrubOutside(text, publicSpans))
}

func abridge(lines []string) []string {
	if len(lines) <= maxLines {
		return lines
	}
	return append(lines[:maxLines], fmt.Sprintf("... and %d more lines", len(lines)-maxLines))
}

// InManifest puts a manifest's name before an error, or before each of several joined ones.
func InManifest(name string, err error) error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return fmt.Errorf("manifest %q: %w", name, err)
	}
	var errs []error
	for _, one := range joined.Unwrap() {
		errs = append(errs, InManifest(name, one))
	}
	return errors.Join(errs...)
}
