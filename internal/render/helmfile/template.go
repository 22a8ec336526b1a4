package helmfile

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// source is the text of a template.
type source struct {
	text string
	// at is where its first line is.
	at spec.Position
}

// scope is what a template can see.
type scope struct {
	// dir is what its paths are relative to; root is the helmfile's directory.
	dir, root string
	data      templateData
	// checksMarkers says that the caller looks for the markers of undefined names
	// in what it uses of the output. Otherwise printing such a name is an error.
	checksMarkers bool
}

// templateData is the dot of a template.
type templateData struct {
	Values, StateValues           map[string]any
	Environment                   environmentData
	Namespace, Chart, KubeContext string
	// release is unset while the helmfile itself is rendered.
	release *releaseData
}

type environmentData struct {
	Name, KubeContext string
	Values            map[string]any
}

type releaseData struct {
	Name, Namespace, Chart, ChartVersion, KubeContext string
	Labels                                            map[string]any
	// ownNamespace says that Namespace is not just the manifest's default.
	ownNamespace bool
}

// Release is .Release.
func (d templateData) Release() (any, error) {
	if d.release == nil {
		return nil, errors.New("there is no release yet; leave it for the release's own pass, as in {{`{{ .Release.Name }}`}}")
	}
	return *d.release, nil
}

// frame is a template that is running.
type frame struct {
	scope
	set *template.Template
	out *lineWriter
	// depth counts the definitions that have been entered and not left.
	depth int
}

func (e *evaluation) enterDefinition() (string, error) {
	e.frame.depth++
	return e.enter()
}

func (e *evaluation) leaveDefinition() string {
	e.frame.depth--
	return e.leave()
}

// execute renders a template, and on failure returns the output so far. It gets
// its own copy of the values, which functions such as set and merge change in place.
func (e *evaluation) execute(s source, in scope) (output, error) {
	if !strings.Contains(s.text, "{{") {
		return s.asOutput(), nil
	}
	in.data.Values = mergeValues(in.data.Values)
	in.data.StateValues = in.data.Values
	in.data.Environment.Values = mergeValues(in.data.Environment.Values)
	e.readUndefined, e.mapPaths = false, mapPaths{}
	if isLoading := in.data.release == nil; isLoading {
		e.mapPaths.add(in.data.Values, valuePath{})
		e.mapPaths.add(in.data.Environment.Values, valuePath{inEnvironment: true})
	}
	written, err := e.run(s, in, in.data)
	out := output{start: s.at}
	if written != nil {
		out.text, out.lines = written.text, written.lines
	}
	if e.check != nil && bytes.Contains(out.text, []byte(standIn)) {
		e.filesWithStandIn[s.at.File] = true
	}
	if err != nil {
		return out, e.explain(err, s, in.data.Values)
	}
	return out, nil
}

// expand renders one text field of a release.
func (e *evaluation) expand(n *node, in scope) (string, error) {
	if !n.isScalar() {
		return "", nil
	}
	out, err := e.execute(source{text: n.text(), at: n.at}, in)
	if f, ok := errors.AsType[*failure](err); ok && e.taint.holds(n.text()) {
		// This template is itself output, with a secret in it.
		f.literal = false
	}
	return string(out.text), err
}

func (e *evaluation) run(s source, in scope, data any) (*lineWriter, error) {
	own, err := e.compile(s)
	if err != nil {
		return nil, err
	}
	set := template.New("").Option("missingkey=zero")
	if e.frame != nil {
		// The text of tpl sees what its caller defines.
		if set, err = e.frame.set.Clone(); err != nil {
			return nil, err
		}
		set.Option("missingkey=zero")
	}
	programs := []*program{own}
	if own.callsOthers && e.frame == nil {
		if programs, err = e.partials(in); err != nil {
			return nil, err
		}
		programs = append(programs, own)
	}
	for _, p := range programs {
		set.Funcs(p.functions)
		for name, tree := range p.trees {
			if _, err := set.AddParseTree(name, tree); err != nil {
				return nil, err
			}
		}
	}
	return e.call(frame{scope: in, set: set}, own.name, data)
}

func (e *evaluation) call(f frame, name string, data any) (*lineWriter, error) {
	caller := e.frame
	defer func() { e.frame = caller }()
	f.out = &lineWriter{starts: e.textLines}
	// What tpl or include returns may be encoded, and a marker with it.
	f.checksMarkers, f.depth = f.checksMarkers && caller == nil, 0
	e.frame = &f
	defer func() {
		// A template that fails does not reach its calls of _leave.
		for range f.depth {
			e.leave()
		}
	}()
	return f.out, f.set.ExecuteTemplate(f.out, name, data)
}

// partials compiles the _*.tpl files, whose definitions include can call.
func (e *evaluation) partials(in scope) (programs []*program, err error) {
	for _, dir := range slices.Compact([]string{in.root, in.dir}) {
		paths, err := e.files.match(dir, "_*.tpl")
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			s, err := e.files.source(path)
			if err != nil {
				return nil, err
			}
			p, err := e.compile(s)
			if err != nil {
				return nil, err
			}
			programs = append(programs, p)
		}
	}
	return programs, nil
}

// templateFailure takes the position out of an error of text/template.
func templateFailure(err error, fallback spec.Position) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	f := failAt(fallback, "%v", err)
	pattern := regexp.MustCompile(`(?s)^template: (.*?):(\d+):(?:\d+:)? (?:executing ".*?" (at <.*?>: ))?(.*)`)
	if parts := pattern.FindStringSubmatch(err.Error()); parts != nil {
		f.At.File = parts[1]
		f.At.Line, _ = strconv.Atoi(parts[2]) // The pattern lets only digits through.
		f.Message = withoutInstrumentation(parts[3] + parts[4])
	}
	if limit, ok := errors.AsType[limitError](err); ok {
		f.Message, f.literal = limit.Error(), true
	}
	return f
}

// isTemplateFault recognises a fault in a template's execution, which text/template starts with the expression.
func isTemplateFault(fault spec.Fault) bool { return strings.HasPrefix(fault.Message, "at <") }

// explain adds to a template's failure the undefined vars and variables that its line reads.
func (e *evaluation) explain(err error, s source, values map[string]any) error {
	f := templateFailure(err, s.at)
	if own, ok := errors.AsType[authorError](err); ok && strings.Contains(s.text, string(own)) {
		f.literal = true
	}
	var hint string
	f.undefined, hint = e.undefinedOnLine(f.At, values)
	f.Message += hint
	if name := e.unsetVariables[f.At]; name != "" {
		f.Message += " (the stack does not pass " + name + ": " + passEnv(name) + ")"
	}
	return f
}

// lineWriter collects a template's output, and the source line of each line.
type lineWriter struct {
	text  []byte
	lines []int
	// starts gives the first line of a piece of literal text, by the address of
	// its first byte: text/template hands such pieces to Write as they are.
	starts map[*byte]int
	line   int
	// hasText says that the last line has more than blanks.
	hasText bool
	// blockNext says that a block of YAML is about to be printed, and blockOpen
	// that one was, and still lacks its final newline.
	blockNext, blockOpen bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if len(w.text)+len(p) > maxBytes {
		return 0, overLimit("the template's output", maxBytes, "bytes")
	}
	start, literal := w.starts[&p[0]]
	if literal {
		w.line = start
	}
	// helmfile's toYaml ends in a newline, and the Tazuna CLI's does not. Adding
	// it only where more YAML follows on the line serves templates of both kinds.
	if w.blockOpen && startsWithYAML(p) {
		w.append([]byte("\n"), false)
	}
	w.blockOpen, w.blockNext = w.blockNext, false
	w.append(p, literal)
	return len(p), nil
}

// startsWithYAML is false for blanks, a line end, a comment, and the end of a quoted or flow value.
func startsWithYAML(text []byte) bool {
	rest := bytes.TrimLeft(text, " \t")
	return len(rest) > 0 && !bytes.ContainsAny(rest[:1], "\n#\"']},")
}

func (w *lineWriter) append(p []byte, literal bool) {
	if w.lines == nil {
		w.lines = []int{w.line}
	}
	w.text = append(w.text, p...)
	for _, c := range p {
		switch {
		case c == '\n':
			if literal {
				w.line++
			}
			w.lines, w.hasText = append(w.lines, w.line), false
		case c != ' ' && !w.hasText:
			w.lines[len(w.lines)-1], w.hasText = w.line, true
		}
	}
}
