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

// atFaultLimit reports whether further faults are dropped, so that it is not worth looking for them.
func (r *report) atFaultLimit() bool { return len(r.faults) > maxFaults }

func (r *report) fail(at Position, message string) {
	if len(r.faults) == maxFaults {
		message = fmt.Sprintf("stopped at the limit of %d faults", maxFaults)
	}
	if !r.atFaultLimit() {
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
	// A very short secret, such as "1", is not replaced: that would garble every message.
	// It still does not leak, because no message quotes a value from a sensitive line.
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
	// lookupFailed marks a line with a failed state look-up. Its other faults follow from that, and are not reported.
	lookupFailed bool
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

// location is where a value is in a document: its path of keys and its line. Faults are reported through it.
type location struct {
	doc  *document
	path string
	// line is a line of the rendered text. position gives the line of the source.
	line int
	// isSet is false where the file has no value, or null.
	isSet bool
	// faulty is set by the first fault. Later ones here or below mostly follow from it, and are not reported.
	faulty bool
	// secret keeps values out of messages.
	secret   bool
	children map[string]*location
}

// at returns the location under nested keys. A key that the file lacks has its parent's line.
func (p *location) at(keys ...string) *location {
	for _, key := range keys {
		p = p.child(key, strings.TrimPrefix(p.path+"."+key, "."))
	}
	return p
}

func (p *location) index(i int) *location {
	return p.child(strconv.Itoa(i), fmt.Sprintf("%s[%d]", p.path, i))
}

func (p *location) child(key, path string) *location {
	if p.children[key] == nil {
		if p.children == nil {
			p.children = map[string]*location{}
		}
		// A child of a value that could not be read is faulty too, so that it is not also reported as missing.
		p.children[key] = &location{doc: p.doc, path: path, line: p.line, secret: p.secret, faulty: p.faulty}
	}
	return p.children[key]
}

// onLine returns a copy on another line. A fault reported through the copy does not mark the original as faulty.
func (p *location) onLine(line int) *location {
	return &location{doc: p.doc, path: p.path, line: line, secret: p.secret}
}

// faultless reports whether nothing at or under the location has a fault.
func (p *location) faultless() bool {
	for _, child := range p.children {
		if !child.faultless() {
			return false
		}
	}
	return !p.faulty
}

func (p *location) position() Position {
	return Position{File: p.doc.file, Line: p.doc.origin(p.line).line}
}

func (p *location) mayBeSecret() bool { return p.secret || p.doc.origin(p.line).sensitive }

// value marks an argument of a message as text from the file. It is quoted, or hidden if it may be secret.
type value string

func (p *location) message(format string, args []any) string {
	const longest = 120
	shown := make([]any, len(args))
	for i, arg := range args {
		text, ok := arg.(value)
		switch {
		case !ok:
			shown[i] = arg
		case p.mayBeSecret():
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

// detail returns a library's error as text, unless the value, which that error may quote, may be secret.
func (p *location) detail(err error) string {
	if p.mayBeSecret() {
		return hidden
	}
	return err.Error()
}

func (p *location) fail(format string, args ...any) {
	if !p.faulty && !p.doc.origin(p.line).lookupFailed {
		p.doc.fail(p.position(), p.message(format, args))
	}
	p.faulty = true
}

func (p *location) warn(format string, args ...any) {
	if !p.faulty {
		p.doc.warn(p.position(), p.message(format, args))
	}
}

// pattern returns a matcher that compiles its expression on first use, to keep the provider's start quick.
func pattern(expression string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return func(text string) bool { return compiled().MatchString(text) }
}
