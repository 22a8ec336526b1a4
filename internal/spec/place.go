package spec

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const hidden = "(sensitive)"

// report collects what is wrong with the files of one run.
type report struct {
	lenient          bool
	faults, warnings Faults
	// secrets are the values that no message may hold.
	secrets []string
}

func (r *report) full() bool { return len(r.faults) > maxFaults }

func (r *report) fail(at Position, message string) {
	if len(r.faults) == maxFaults {
		message = fmt.Sprintf("stopped at the limit of %d faults", maxFaults)
	}
	if !r.full() {
		r.faults = append(r.faults, Fault{At: at, Message: message})
	}
}

func (r *report) warn(at Position, message string) {
	if len(r.warnings) < maxFaults {
		r.warnings = append(r.warnings, Fault{At: at, Message: message})
	}
}

// result returns the warnings and the faults, sorted and with no secret in them.
func (r *report) result() (warnings, faults Faults) {
	return redact(r.warnings, r.secrets).Sorted(), redact(r.faults, r.secrets).Sorted()
}

// Redact returns the faults without the sensitive values that templates wrote into the files.
func (c *Config) Redact(faults Faults) Faults { return redact(faults, c.Secrets) }

func redact(faults Faults, secrets []string) Faults {
	// Hiding every "1" would hide the message; quoted values of a sensitive line go anyway.
	const shortest = 4
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			quoted := strconv.Quote(secret)
			encoded, _ := json.Marshal(secret)
			pairs = append(pairs, secret, hidden, quoted[1:len(quoted)-1], hidden, string(encoded[1:len(encoded)-1]), hidden)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	clean := make(Faults, len(faults))
	for i, fault := range faults {
		fault.Message = replacer.Replace(fault.Message)
		clean[i] = fault
	}
	return clean
}

// origin is where a line of rendered text came from.
type origin struct {
	line int
	// sensitive marks a line that may hold a sensitive state value, or a part of one.
	sensitive bool
	// stubbed marks a line whose look-up failed, so that its other faults mean nothing.
	stubbed bool
}

// document is the text of one file, rendered if it is a template.
type document struct {
	*report
	file string
	text []byte
	// origins has an entry for each line of text. Nil means the text is as written.
	origins []origin
}

func (d *document) origin(line int) origin {
	if len(d.origins) == 0 || line < 1 {
		return origin{line: line}
	}
	return d.origins[min(line, len(d.origins))-1]
}

// place is a value's spot in a document. Faults are reported through it.
type place struct {
	doc  *document
	path string
	// line counts in the rendered text.
	line int
	// written is false where the file has no value, or null.
	written bool
	// broken is set by the first fault, which explains any later one.
	broken bool
	// secret keeps values out of messages.
	secret   bool
	children map[string]*place
}

// at returns the place under nested keys. A key that the file lacks has its parent's line.
func (p *place) at(keys ...string) *place {
	for _, key := range keys {
		p = p.child(key, strings.TrimPrefix(p.path+"."+key, "."))
	}
	return p
}

func (p *place) index(i int) *place {
	return p.child(strconv.Itoa(i), fmt.Sprintf("%s[%d]", p.path, i))
}

func (p *place) child(key, path string) *place {
	if p.children[key] == nil {
		if p.children == nil {
			p.children = map[string]*place{}
		}
		// Under a value that could not be read, nothing is missing by its own fault.
		p.children[key] = &place{doc: p.doc, path: path, line: p.line, secret: p.secret, broken: p.broken}
	}
	return p.children[key]
}

// onLine returns a spot with the same path, for a fault that leaves the value readable.
func (p *place) onLine(line int) *place {
	return &place{doc: p.doc, path: p.path, line: line, secret: p.secret}
}

// sound reports whether nothing at or under the place has a fault.
func (p *place) sound() bool {
	for _, child := range p.children {
		if !child.sound() {
			return false
		}
	}
	return !p.broken
}

func (p *place) position() Position {
	return Position{File: p.doc.file, Line: p.doc.origin(p.line).line}
}

func (p *place) hides() bool { return p.secret || p.doc.origin(p.line).sensitive }

// value is text from the file. A message quotes it, unless it may be secret.
type value string

func (p *place) message(format string, args []any) string {
	const longest = 120
	shown := make([]any, len(args))
	for i, arg := range args {
		text, ok := arg.(value)
		switch {
		case !ok:
			shown[i] = arg
		case p.hides():
			shown[i] = hidden
		case len(text) > longest:
			shown[i] = strconv.Quote(strings.ToValidUTF8(string(text[:longest]), "") + "...")
		default:
			shown[i] = strconv.Quote(string(text))
		}
	}
	message := fmt.Sprintf(format, shown...)
	if p.path == "" {
		return message
	}
	return p.path + ": " + message
}

// detail returns a library's reason, which may quote the value.
func (p *place) detail(err error) string {
	if p.hides() {
		return hidden
	}
	return err.Error()
}

func (p *place) fail(format string, args ...any) {
	if !p.broken && !p.doc.origin(p.line).stubbed {
		p.doc.fail(p.position(), p.message(format, args))
	}
	p.broken = true
}

func (p *place) warn(format string, args ...any) {
	if !p.broken {
		p.doc.warn(p.position(), p.message(format, args))
	}
}

// pattern compiles on first use, to keep the provider's start quick.
func pattern(expression string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return func(text string) bool { return compiled().MatchString(text) }
}
