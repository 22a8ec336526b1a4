package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/probe"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// loaded is a Source whose files have been read and checked.
type loaded struct {
	input *desired.Input
	// tests is by manifest. Those of the whole stack are under Everything.
	tests map[string][]probe.Probe
}

// load reports every mistake that can be found with no render. With an error, input may be nil.
func (e *Engine) load(ctx context.Context, source Source, out *Report) (loaded, error) {
	options := spec.Options{Environment: source.Environment, Version: e.options.Version, Lenient: source.Lenient, Unchecked: source.Suspended}
	config, faults := spec.Inspect(ctx, source.Path, options)
	if len(faults) > 0 {
		return loaded{}, append(faults, config.Redact(CheckConditions(config))...).Sorted()
	}
	input, err := desired.NewInput(source, config, out)
	errs, tests := []error{err}, map[string][]probe.Probe{}
	for _, m := range config.Manifests {
		tests[m.Name], err = probe.Compile(m.Tests)
		errs = append(errs, err)
	}
	tests[Everything], err = probe.Compile(config.Tests)
	return loaded{input: input, tests: tests}, errors.Join(append(errs, err)...)
}

// loadStack is load, with the checks of the arguments that only a stack has.
func (e *Engine) loadStack(ctx context.Context, stack *Stack, out *Report) (loaded, error) {
	source, err := e.load(ctx, stack.Source, out)
	if source.input != nil {
		for name := range stack.Triggers {
			err = errors.Join(err, source.input.CheckManifest("triggers", name))
		}
	}
	return source, err
}

// CheckConditions compiles the conditions of a configuration that may have other faults.
func CheckConditions(config *spec.Config) spec.Faults {
	tests := slices.Clone(config.Tests)
	for _, m := range config.Manifests {
		tests = append(tests, m.Tests...)
	}
	// The loader has reported the tests that lack a part.
	_, err := probe.Compile(slices.DeleteFunc(tests, func(test spec.Test) bool {
		return test.Type != spec.TestWaitUntil || test.WaitUntil == nil || test.WaitUntil.Condition == ""
	}))
	faults, _ := errors.AsType[spec.Faults](err)
	return faults
}
