package gotpl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// Limits on one render, far above what charts need.
const (
	// MaxNesting bounds blocks in a file, and calls and loops in progress.
	MaxNesting = 1000
	// MaxSteps bounds loop turns, template calls and writes together.
	MaxSteps = 10_000_000
	// MaxText bounds one string, and MaxTotalText all the text that is made.
	MaxText      = 64 << 20
	MaxTotalText = 1 << 30
	// MaxItems bounds a list that a function makes.
	MaxItems = 1_000_000
)

// Run is one render of a set of files. It is not safe for concurrent use.
type Run struct {
	ctx          context.Context
	set          *template.Template
	files        map[string]bool
	snippets     map[string]*Source
	frames       []frame
	steps, bytes int
	asked        map[string]bool
	// stop is a refusal or a cancellation: it ends the whole run.
	stop error
}

// failure is what a chart says through fail or required.
type failure string

func (f failure) Error() string { return string(f) }

// NewRun joins files. Where several define one name, the last wins.
func NewRun(ctx context.Context, sources []*Source) (*Run, error) {
	r := &Run{ctx: ctx, files: map[string]bool{}, snippets: map[string]*Source{}, asked: map[string]bool{}}
	r.set = template.New("chart").Option("missingkey=zero").Funcs(pureFuncs()).Funcs(r.funcs())
	for _, source := range sources {
		r.files[source.name] = true
		if err := add(r.set, source.trees); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func add(set *template.Template, trees map[string]*parse.Tree) error {
	for name, tree := range trees {
		if _, err := set.AddParseTree(name, tree); err != nil {
			return err
		}
	}
	return nil
}

// Funcs replaces functions of Helm's set.
func (r *Run) Funcs(funcs map[string]any) { r.set.Funcs(funcs) }

// Asked returns, sorted, the APIs that templates have looked for in the capabilities.
func (r *Run) Asked() []string { return slices.Sorted(maps.Keys(r.asked)) }

func (r *Run) ask(api any) {
	if name, ok := api.(string); ok {
		r.asked[name] = true
	}
}

// Execute renders one file.
func (r *Run) Execute(name string, data any) (string, error) {
	r.frames = r.frames[:0]
	text, err := r.include(name, data)
	var said failure
	switch {
	case r.stop != nil:
		return "", fmt.Errorf("template %s: %w", name, r.stop)
	case errors.As(err, &said):
		where, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "), ": ")
		return "", fmt.Errorf("template %s: %w", where, said)
	}
	return dropNoValue(text), err
}

func dropNoValue(text string) string { return strings.ReplaceAll(text, "<no value>", "") }

func (r *Run) include(name string, data any) (string, error) {
	f := frame{name: name}
	if r.files[name] {
		// Without the chart's name, so that a fork of the chart keeps its values.
		_, f.name, _ = strings.Cut(name, "/")
		// A file included by another, mostly for a checksum, repeats its own values.
		// One that serves as a define, or is stamped out by a loop, must not.
		inLoop := slices.ContainsFunc(r.frames, func(f frame) bool { return f.items != nil })
		if len(r.frames) == 0 || !strings.HasPrefix(path.Base(name), "_") && (!inLoop || r.top().digest) {
			f.counts = map[string]int{}
		}
	}
	target := r.set.Lookup(name)
	if target == nil {
		return "", fmt.Errorf("no template is called %q", name)
	}
	return r.execute(target, f, data)
}

func (r *Run) execute(target *template.Template, f frame, data any) (string, error) {
	depth := len(r.frames)
	if err := r.enter(f); err != nil {
		return "", err
	}
	out := output{run: r}
	err := target.Execute(&out, data)
	r.frames = r.frames[:depth]
	if r.stop != nil {
		return "", r.stop // Not err, which would grow by a line for each level.
	}
	return out.text.String(), err
}

func (r *Run) tpl(text string, data any) (string, error) {
	if !strings.Contains(text, "{{") {
		return dropNoValue(text), nil
	}
	const name = "tpl"
	source := r.snippets[text]
	if source == nil {
		var err error
		if source, err = Parse(name, text); err != nil {
			return "", err
		}
		r.snippets[text] = source
	}
	// Only a text with defines, which must not outlive the call, needs its own set.
	if len(source.trees) > 1 {
		outer := r.set
		defer func() { r.set = outer }()
		inner, err := outer.Clone()
		if err != nil {
			return "", err
		}
		r.set = inner.Option("missingkey=zero")
		if err := add(inner, source.trees); err != nil {
			return "", err
		}
	}
	target := r.set.New(name)
	target.Tree = source.trees[name]
	out, err := r.execute(target, frame{name: name}, data)
	return dropNoValue(out), err
}

func (r *Run) refuse(format string, limit int) error {
	if r.stop == nil {
		r.stop = fmt.Errorf(format, limit)
	}
	return r.stop
}

// spend counts one step that makes size bytes, of a text that is then total long.
func (r *Run) spend(size, total int) error {
	r.steps++
	r.bytes += size
	switch {
	case r.stop != nil:
	case r.steps > MaxSteps:
		return r.refuse("the templates take more than the limit of %d steps", MaxSteps)
	case total > MaxText:
		return r.refuse("a text grows past the limit of %d MiB", MaxText>>20)
	case r.bytes > MaxTotalText:
		return r.refuse("the templates make more text than the limit of %d MiB", MaxTotalText>>20)
	case r.steps%64 == 1:
		r.stop = r.ctx.Err()
	}
	return r.stop
}

type output struct {
	run  *Run
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	if err := o.run.spend(len(p), o.text.Len()+len(p)); err != nil {
		return 0, err
	}
	return o.text.Write(p)
}
