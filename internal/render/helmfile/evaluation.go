package helmfile

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
	"github.com/tazuna/terraform-provider-tazuna/internal/memo"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// inputs is all that decides what a helmfile evaluates to.
type inputs struct {
	files       files
	manifest    string
	path        string
	environment string
	options     spec.Helmfile
	lenient     bool
	// vars win over the helmfile's own values, and fallbacks lose to them.
	vars, fallbacks map[string]any
	// secrets are the values of the vars that are secret.
	secrets []any
	// env and sensitiveEnv are the environment variables that the stack passes.
	env, sensitiveEnv map[string]string
	unknownEnv        []string
	hooks             render.HookPolicy
	generator         generator
	decrypter         *sops.Decrypter
	derived           *memo.Map[derivation, string]
	// tracker is told of what is decrypted.
	tracker *secret.Tracker
	// useDecoys replaces each secret that the evaluation comes across with a decoy.
	useDecoys bool
	// strict and skipChecks are those of a variation.
	strict     *secret.PublicText
	skipChecks bool
	// check is set by Check, and nil in a render.
	check *checkMode
	// wantValues picks the releases whose chart values are worked out.
	wantValues func(render.ReleaseID) bool
}

// evaluation is one pass over a helmfile. It loads no chart.
type evaluation struct {
	inputs
	ctx context.Context

	// releases are those to install, in order. They are complete only if err is nil.
	releases []*release
	// err is the first failure, or else the faults.
	err              error
	faults, warnings spec.Faults
	reads            reads
	taint            taint
	// incomplete says that a failure has left some helmfile or release out.
	incomplete bool
	// usedSecrets says that a sensitive variable was read, or a file decrypted.
	usedSecrets bool
	// readUnknownEnv says that a stand-in took the place of a variable of unknownEnv.
	readUnknownEnv bool
	// guessed says that stand-ins took the place of a file's encrypted values.
	guessed bool
	// lacksBase says that a base in git was not read. Any fault may be for want of it, except faultsAsWritten.
	lacksBase       bool
	faultsAsWritten spec.Faults
	// standInLines are where a refused function has returned a stand-in.
	standInLines []spec.Position
	// unsetVariables has, by line, the last environment variable that it read and the stack does not pass.
	unsetVariables map[spec.Position]string
	// filesWithStandIn are the templates that have printed one.
	filesWithStandIn map[string]bool
	// definedNames are the top-level names in the state values of any helmfile.
	definedNames map[string]bool
	undefinedNames

	keys       section
	library    template.FuncMap
	programs   map[source]*program
	prints     []printSite
	fieldReads []fieldRead
	textLines  map[*byte]int
	frame      *frame
	// tplCall is the line of the outermost call of tpl that is running.
	tplCall spec.Position
	// wroteBlock says that toYaml last wrote a map or a list with entries.
	wroteBlock bool
	declared   []declaredRepository
	// rootDir is the directory of the manifest's own helmfile, and rootFiles reads for that one.
	rootDir   string
	rootFiles files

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
	e.filesWithStandIn, e.definedNames = map[string]bool{}, map[string]bool{}
	e.unsetVariables = map[spec.Position]string{}
	if e.library = e.newLibrary(); in.skipChecks {
		skipChecksIn(e.library)
	}
	e.taint.addSecrets(in.secrets)
	if err := e.collect(); err != nil {
		e.noteFailure(err)
	}
	// A release that failed is absent, and would be reported again by those that need it.
	if !e.incomplete {
		ordered, err := inOrder(e.releases)
		if err == nil {
			e.releases = ordered
		}
		e.faults = append(e.faults, slices.DeleteFunc(faultsOf(err), e.followsFromRefusal)...)
	}
	e.nameUndefinedCauses()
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
	e.rootDir, e.rootFiles = filepath.Dir(paths[0]), e.files
	for _, path := range paths {
		if err := e.recordFailure(e.addHelmfile(path, parent{})); err != nil {
			return err
		}
	}
	return nil
}

// recordFailure notes why a helmfile, a release or a values file failed, so that the
// others are still looked at. It returns the error only if the evaluation must stop.
func (e *evaluation) recordFailure(err error) error {
	const maxFaults = 100
	if err == nil {
		return nil
	}
	if e.ctx.Err() != nil || e.budget.Err() != nil || e.loaded > maxHelmfiles || len(e.faults) >= maxFaults {
		return err
	}
	e.noteFailure(err)
	return nil
}

func (e *evaluation) noteFailure(err error) {
	e.incomplete = true
	faults := slices.DeleteFunc(faultsOf(err), func(fault spec.Fault) bool {
		return e.followsFromRefusal(fault) || e.refuseMarkers(fault.Message)
	})
	if len(faults) == 0 {
		return
	}
	e.faults, e.err = append(e.faults, faults...), cmp.Or(e.err, err)
	if f, ok := errors.AsType[*failure](err); ok && len(f.undefined) > 0 {
		e.undefinedVars = append(e.undefinedVars, f)
	}
}

// allFaults lists why the evaluation failed.
func (e *evaluation) allFaults() spec.Faults {
	return e.faults.Sorted()
}
