package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/helmfile"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// HelmfileInputs are the arguments that reach every helmfile of a stack.
type HelmfileInputs = desired.HelmfileInputs

// HookPolicy is a stack's helmfile_hooks.
type HookPolicy = render.HookPolicy

// The values of HookPolicy.
const (
	RefuseHooks = render.RefuseHooks
	SkipHooks   = render.SkipHooks
)

// CheckInputs stand for the arguments of the stack that will use a configuration.
type CheckInputs struct {
	Helmfile HelmfileInputs
	// Vars is by manifest, then by name. Nil means that the stack's vars are not given.
	Vars map[string]map[string]any
	// Context, if set, is compared with each kubeContext.
	Context string
}

// CheckHelmfiles returns what a plan would refuse in a configuration's helmfiles. It uses no network.
func CheckHelmfiles(ctx context.Context, config *spec.Config, given CheckInputs) (warnings, faults spec.Faults) {
	input := &desired.Input{Config: config, Source: Source{Vars: given.Vars, Helmfile: given.Helmfile}}
	for _, m := range config.Manifests {
		// The loader has reported a path that is missing.
		if _, err := os.Stat(config.PathOf(m)); m.Type != spec.TypeHelmfile || m.Path == "" || err != nil {
			continue
		}
		found := helmfile.Check(ctx, input.Request(m, nil), given.Vars != nil)
		found.Faults = append(found.Faults, checkContexts(found.Contexts, config.Contexts, given.Context)...)
		warnings, faults = append(warnings, asShown(found.Warnings, config, m)...), append(faults, asShown(found.Faults, config, m)...)
	}
	return warnings, faults
}

// checkContexts finds the contexts of one manifest that no stack could have, or that the given one is not.
func checkContexts(required []render.RequiredContext, rules spec.ContextRules, given string) (faults spec.Faults) {
	for i, context := range required {
		var err error
		switch {
		case given != "":
			err = desired.CheckContext(context, given)
		case i > 0:
			err = fmt.Errorf("kubeContext is %q here and %q at %s, but a stack has one context: give each its own manifest and stack",
				context.Name, required[0].Name, required[0].At)
		case rules.Check(context.Name) != nil:
			err = fmt.Errorf("kubeContext is %q, which context_matches refuses: change one of them", context.Name)
		}
		if err != nil {
			faults = append(faults, spec.Fault{At: context.At, Message: err.Error()})
		}
	}
	return faults
}

// asShown gives a helmfile's faults paths like that of the configuration's own file.
func asShown(faults spec.Faults, config *spec.Config, m spec.Manifest) spec.Faults {
	for i := range faults {
		switch at := &faults[i].At; {
		case at.File == "":
			*at = m.At
		case !filepath.IsAbs(at.File):
			at.File = filepath.Join(filepath.Dir(config.File), at.File)
		}
	}
	return faults
}
