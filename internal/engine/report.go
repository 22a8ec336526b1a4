package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// Topic is the heading of a warning.
type Topic string

// The topics of warnings.
const (
	topicInput     Topic = "Check the stack's input"
	topicChanges   Topic = "Objects will be deleted, released, adopted or recreated"
	topicUnknown   Topic = "Some manifests cannot be shown until apply"
	topicServer    Topic = "The API server has warnings"
	topicUnchecked Topic = "Some checks could not be made"
	topicLeft      Topic = "Objects were left in the cluster"
	topicRecords   Topic = "Check the stack's records in the cluster"
	topicFailed    Topic = "Jobs have failed"
	topicRebuild   Topic = "The cluster was rebuilt"
)

// maxLines keeps a message readable when thousands of objects share a fault.
const maxLines = 200

// Warning is everything that a run has to say on one topic.
type Warning struct {
	Summary, Detail string
}

// Report collects a run's warnings, and keeps secrets out of them and its error.
// The zero value is ready for concurrent use.
type Report struct {
	secrets secret.Tracker
	mu      sync.Mutex
	lines   map[Topic]map[string]bool
	public  map[string]bool
}

// publish keeps names whole in messages. A Secret's user name is often part of
// an object's name too, and to blank it there would only give it away.
func (r *Report) publish(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.public == nil {
		r.public = map[string]bool{}
	}
	for _, name := range names {
		r.public[name] = true
	}
}

// possibleName matches how a message names a manifest, a release, an object or a file.
var possibleName = regexp.MustCompile(`(manifest|release) "[^"]*"|[\w.:@-]*/[\w./:@-]*\w`)

// scrub needs mu to be held.
func (r *Report) scrub(text string) string {
	return r.secrets.ScrubOutside(text, slices.DeleteFunc(possibleName.FindAllStringIndex(text, -1), func(span []int) bool {
		return !r.public[text[span[0]:span[1]]]
	}))
}

func (r *Report) warn(topic Topic, format string, arguments ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lines == nil {
		r.lines = map[Topic]map[string]bool{}
	}
	if r.lines[topic] == nil {
		r.lines[topic] = map[string]bool{}
	}
	r.lines[topic][fmt.Sprintf(format, arguments...)] = true
}

// about passes on the server's warnings about an object.
func (r *Report) about(ctx context.Context, subject fmt.Stringer) context.Context {
	return cluster.WithWarnings(ctx, func(text string) { r.warn(topicServer, "%s: %s", subject, text) })
}

// Warnings returns one warning for each topic.
func (r *Report) Warnings() []Warning {
	r.mu.Lock()
	defer r.mu.Unlock()
	var warnings []Warning
	for _, topic := range slices.Sorted(maps.Keys(r.lines)) {
		lines := slices.Sorted(maps.Keys(r.lines[topic]))
		if topic != topicChanges {
			lines = abridge(lines)
		}
		warnings = append(warnings, Warning{string(topic), r.scrub(strings.Join(lines, "\n"))})
	}
	return warnings
}

// clean is what every exported method passes its error through.
func (r *Report) clean(err error) error {
	if err == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := slices.Compact(strings.Split(r.scrub(err.Error()), "\n"))
	return &cleanError{strings.Join(abridge(lines), "\n"), err}
}

func abridge(lines []string) []string {
	if len(lines) <= maxLines {
		return lines
	}
	return append(lines[:maxLines], fmt.Sprintf("... and %d more lines", len(lines)-maxLines))
}

type cleanError struct {
	text  string
	cause error
}

func (e *cleanError) Error() string { return e.text }

func (e *cleanError) Unwrap() error { return e.cause }

// inManifest says where each of the joined errors arose.
func inManifest(name string, err error) error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return fmt.Errorf("manifest %q: %w", name, err)
	}
	var errs []error
	for _, one := range joined.Unwrap() {
		errs = append(errs, inManifest(name, one))
	}
	return errors.Join(errs...)
}
