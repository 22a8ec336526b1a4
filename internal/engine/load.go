package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/probe"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// input is a loaded and checked Source.
type input struct {
	Source
	config *spec.Config
	// layers are the selected manifests, in the order of an apply.
	layers [][]spec.Manifest
	// probes are by manifest; spec.tests are under Everything.
	probes  map[string][]probe.Probe
	patches []*patcher
}

// load reports every mistake that can be found with no render.
func (e *Engine) load(ctx context.Context, source Source, report *Report) (*input, error) {
	config, faults := spec.Inspect(ctx, source.Path, spec.Options{Environment: source.Environment, Version: e.options.Version, Lenient: source.Lenient})
	if len(faults) > 0 {
		return nil, append(faults, config.Redact(CheckConditions(config))...).Sorted()
	}
	for _, value := range config.Secrets {
		report.secrets.Add(value)
	}
	for _, vars := range source.SensitiveVars {
		report.secrets.Add(vars)
	}
	for _, warning := range config.Warnings {
		report.warn(topicInput, "%v", warning)
	}
	in := &input{Source: source, config: config, probes: map[string][]probe.Probe{}}
	var err error
	var errs []error
	collect := func(err error) { errs = append(errs, err) }
	in.layers, err = config.Select(source.Tags, source.Follow)
	collect(err)
	for _, manifest := range config.Manifests {
		in.probes[manifest.Name], err = probe.Compile(manifest.Tests)
		collect(err)
	}
	in.probes[Everything], err = probe.Compile(config.Tests)
	collect(err)
	for _, patch := range source.Patches {
		compiled, err := compilePatch(patch)
		in.patches = append(in.patches, compiled)
		collect(errors.Join(err, in.checkManifest(compiled.String(), patch.Manifest, true)))
	}
	collect(in.checkVars("vars", source.Vars, usesHelmfile, "helmfile"))
	collect(in.checkVars("sensitive_vars_wo", source.SensitiveVars, takesSecrets, "helmfile and genesissecret"))
	return in, errors.Join(errs...)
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

func (in *input) manifest(name string) *spec.Manifest {
	if i := slices.IndexFunc(in.config.Manifests, func(m spec.Manifest) bool { return m.Name == name }); i >= 0 {
		return &in.config.Manifests[i]
	}
	return nil
}

// checkManifest refuses an argument that names no manifest.
func (in *input) checkManifest(argument, name string, everything bool) error {
	if in.manifest(name) != nil || everything && name == Everything {
		return nil
	}
	var names []string
	for _, manifest := range in.config.Manifests {
		names = append(names, manifest.Name)
	}
	return fmt.Errorf("%s: %s has no manifest %q%s", argument, in.config.File, name, suggest(name, names))
}

// suggest ends a message about a wrong name with the likely one, or else the choices.
func suggest(name string, names []string) string {
	if nearest := spec.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(names) == 0 || len(names) > 30 {
		return ""
	}
	return "; there are: " + strings.Join(names, ", ")
}

func (in *input) checkVars(argument string, vars map[string]map[string]any, takes func(spec.Manifest) bool, types string) (err error) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		err = errors.Join(err, in.checkManifest(argument, name, true))
		if manifest := in.manifest(name); manifest != nil && !takes(*manifest) {
			err = errors.Join(err, fmt.Errorf("%s: manifest %q is of type %s, and only %s manifests read these; use patches to change its objects",
				argument, name, manifest.Type, types))
		}
	}
	return err
}

func usesHelmfile(m spec.Manifest) bool {
	return m.Type == spec.TypeHelmfile || m.Type == spec.TypeORAS && m.ORAS.Delegate.Type == spec.TypeHelmfile
}

func takesSecrets(m spec.Manifest) bool { return usesHelmfile(m) || m.Type == spec.TypeGenesisSecret }

// varsOf merges a manifest's own vars over those for all. The latter reach no
// GenesisSecret, where every name would become a key of its Secrets.
func varsOf(m spec.Manifest, vars map[string]map[string]any) map[string]any {
	merged := map[string]any{}
	if usesHelmfile(m) {
		maps.Copy(merged, vars[Everything])
	}
	maps.Copy(merged, vars[m.Name])
	return merged
}

func listed(list []string, manifest string) bool {
	return slices.Contains(list, manifest) || slices.Contains(list, Everything)
}

func (in *input) layerNames() [][]string {
	layers := make([][]string, len(in.layers))
	for i, layer := range in.layers {
		for _, manifest := range layer {
			layers[i] = append(layers[i], manifest.Name)
		}
	}
	return layers
}

// substitute replaces each Unknown in a value, and reports whether there was one.
func substitute(value, with any) (_ any, found bool) {
	switch value := value.(type) {
	case Unknown:
		return with, true
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, child := range value {
			replaced, unknown := substitute(child, with)
			out[name], found = replaced, found || unknown
		}
		return out, found
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			replaced, unknown := substitute(item, with)
			out[i], found = replaced, found || unknown
		}
		return out, found
	}
	return value, false
}
