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

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
)

// Run is one render of a set of files. It is not safe for concurrent use.
type Run struct {
	budget *limit.Budget
	set    *template.Template
	files  map[string]bool
	// snippets holds the texts that tpl has parsed.
	snippets map[string]*Source
	frames   []frame
	// places lists what PlaceOfCall has returned.
	places []string
	// asked holds the APIs that templates have looked for in the capabilities.
	asked map[string]bool
}

// failure is what a chart says through fail or required.
type failure string

func (f failure) Error() string { return string(f) }

// NewRun joins files. Where several define one name, the last wins.
func NewRun(ctx context.Context, sources []*Source) (*Run, error) {
	r := &Run{budget: limit.NewBudget(ctx, limits), files: map[string]bool{}, snippets: map[string]*Source{}, asked: map[string]bool{}}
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
	case r.budget.Err() != nil:
		return "", fmt.Errorf("template %s: %w", name, r.budget.Err())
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
		// A partial, or a file that a loop includes for each item, gets new ones.
		inLoop := slices.ContainsFunc(r.frames, func(f frame) bool { return f.items != nil })
		isPartial := strings.HasPrefix(path.Base(name), "_")
		if len(r.frames) == 0 || !isPartial && (!inLoop || r.top().digest) {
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
	if r.budget.Err() != nil {
		return "", r.budget.Err() // Not err, which would grow by a line for each level.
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

// output collects a template's text, and counts each write as a step.
type output struct {
	run  *Run
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	if err := o.run.countText(len(p), o.text.Len()+len(p)); err != nil {
		return 0, err
	}
	return o.text.Write(p)
}
