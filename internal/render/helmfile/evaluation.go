package helmfile

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// inputs is all that decides what a helmfile evaluates to.
type inputs struct {
	files       files
	path        string
	environment string
	options     spec.Helmfile
	lenient     bool
	// vars win over the helmfile's own values, and fallbacks lose to them.
	vars, fallbacks map[string]any
	// secrets are the values of the vars that are secret.
	secrets   []any
	generator generator
	// wantValues picks the releases whose chart values are worked out.
	wantValues func(render.ReleaseID) bool
}

// evaluation is one pass over a helmfile. It loads no chart.
type evaluation struct {
	inputs
	ctx context.Context

	// releases are those to install, in order. They are complete only if err is nil.
	releases []*release
	err      error
	faults   spec.Faults
	warnings []string
	reads    reads
	taint    taint

	keys      section
	library   template.FuncMap
	programs  map[source]*program
	prints    []printSite
	textLines map[*byte]int
	frame     *frame
	// wroteBlock says that toYaml last wrote a map or a list with entries.
	wroteBlock bool
	// rootDir is the directory of the manifest's own helmfile.
	rootDir string

	budget *limit.Budget
	// loaded counts the helmfiles and bases.
	loaded int
}

func evaluate(ctx context.Context, in inputs) *evaluation {
	e := &evaluation{
		inputs:    in,
		ctx:       ctx,
		budget:    limit.NewBudget(ctx, templateLimits),
		keys:      helmfileKeys(),
		programs:  map[source]*program{},
		textLines: map[*byte]int{},
		reads:     reads{names: map[string]bool{}, byLine: map[spec.Position][][]string{}},
	}
	e.library = e.newLibrary()
	e.taint.addSecrets(in.secrets)
	e.err = e.collect()
	if e.err == nil && len(e.faults) == 0 {
		e.releases, e.err = inOrder(e.releases)
	}
	if len(e.faults) > 0 && e.err == nil {
		e.err = e.faults.Sorted()
	}
	return e
}

func (e *evaluation) collect() error {
	paths, err := e.files.helmfilesAt(e.path)
	if err != nil {
		return err
	}
	e.rootDir = filepath.Dir(paths[0])
	for _, path := range paths {
		if err := e.addHelmfile(path, parent{overrides: e.vars}); err != nil {
			return err
		}
	}
	return nil
}

// allFaults lists why the evaluation failed.
func (e *evaluation) allFaults() spec.Faults {
	return slices.Concat(e.faults, faultsOf(e.err)).Sorted()
}

func (e *evaluation) release(id render.ReleaseID) *release {
	if i := slices.IndexFunc(e.releases, func(r *release) bool { return r.id == id }); i >= 0 {
		return e.releases[i]
	}
	return nil
}

// standIn takes the place of a var that Terraform does not know yet.
const standIn = "tazuna-unknown-var"

// evaluateIncomplete is evaluate for when vars may be missing: it gives each one
// that a template fails on a stand-in, which must not reach a chart's address.
func evaluateIncomplete(ctx context.Context, in inputs) *evaluation {
	const maxStandIns = 200
	first := evaluate(ctx, in)
	e := first
	for range maxStandIns {
		f, ok := errors.AsType[*failure](e.err)
		if !ok || len(f.undefined) == 0 {
			break
		}
		for _, path := range f.undefined {
			var value any = standIn
			for _, key := range slices.Backward(path) {
				value = map[string]any{key: value}
			}
			nested, _ := asMap(value)
			in.fallbacks = mergeValues(in.fallbacks, nested)
		}
		e = evaluate(ctx, in)
	}
	if e.err != nil || slices.ContainsFunc(e.releases, (*release).hasStandIn) {
		return first
	}
	return e
}
