package desired

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Input is a Source together with its loaded configuration.
type Input struct {
	Source Source
	Config *spec.Config
	// Layers are the selected manifests, in the order of an apply.
	Layers  [][]spec.Manifest
	patches []*patcher
}

// NewInput selects the manifests, and reports every mistake in a source that can
// be found with no render. It returns the Input in either case, for further checks.
func NewInput(source Source, config *spec.Config, out *report.Report) (*Input, error) {
	for _, value := range config.Secrets {
		out.Secrets().Add(value)
	}
	for _, vars := range source.SensitiveVars {
		out.Secrets().Add(vars)
	}
	out.Secrets().Add(source.Helmfile.SensitiveEnv)
	for _, warning := range config.Warnings {
		out.Warn(report.Input, "%v", warning)
	}
	layers, err := config.Select(source.Tags, source.Follow)
	in, errs := &Input{Source: source, Config: config, Layers: layers}, []error{err}
	for _, patch := range source.Patches {
		compiled, err := compilePatch(patch)
		in.patches = append(in.patches, compiled)
		errs = append(errs, err, in.checkTarget(compiled.String(), patch.Manifest))
	}
	errs = append(errs,
		in.checkSuspended(),
		in.checkVars("vars", source.Vars, false),
		in.checkVars("sensitive_vars_wo", source.SensitiveVars, true),
	)
	return in, errors.Join(errs...)
}

// Only returns the input with one manifest selected, whatever its tags are, and even if it is suspended.
func (in *Input) Only(m spec.Manifest) *Input {
	only := *in
	only.Layers, only.Source.Suspended = [][]spec.Manifest{{m}}, nil
	return &only
}

// Manifest returns a manifest of the configuration, selected or not, or nil.
func (in *Input) Manifest(name string) *spec.Manifest {
	if i := slices.IndexFunc(in.Config.Manifests, func(m spec.Manifest) bool { return m.Name == name }); i >= 0 {
		return &in.Config.Manifests[i]
	}
	return nil
}

// LayerNames returns the names in Layers.
func (in *Input) LayerNames() [][]string {
	layers := make([][]string, len(in.Layers))
	for i, layer := range in.Layers {
		for _, m := range layer {
			layers[i] = append(layers[i], m.Name)
		}
	}
	return layers
}

// Deselected returns the manifests that tags does not select.
func (in *Input) Deselected() (names []string) {
	selected := slices.Concat(in.LayerNames()...)
	for _, m := range in.Config.Manifests {
		if !slices.Contains(selected, m.Name) {
			names = append(names, m.Name)
		}
	}
	return names
}

// Request returns what a renderer needs for one manifest, with no cluster.
func (in *Input) Request(m spec.Manifest, secrets *secret.Tracker) render.Request {
	return render.Request{
		Config: in.Config, Manifest: m, Path: in.Config.PathOf(m), Verify: in.Source.Verify, Secrets: secrets,
		Vars: varsOf(m, in.Source.Vars), SensitiveVars: varsOf(m, in.Source.SensitiveVars),
		Env: in.Source.Helmfile.Env, SensitiveEnv: in.Source.Helmfile.SensitiveEnv, UnknownEnv: in.Source.Helmfile.UnknownEnv,
		HelmfileHooks: in.Source.Helmfile.Hooks,
	}
}

// SettingsDigest is the digest of a part of the configuration. It is taken after
// masking, because templates can write secrets into the file.
func (in *Input) SettingsDigest(settings any) string {
	var secrets secret.Tracker
	for _, value := range in.Config.Secrets {
		secrets.Add(value)
	}
	text, _ := json.Marshal(settings) // The file's types hold only JSON values.
	return "settings " + object.Digest(secrets.Scrub(string(text)))
}

// CheckManifest refuses an argument that names no manifest.
func (in *Input) CheckManifest(argument, name string) error {
	if in.Manifest(name) != nil {
		return nil
	}
	var names []string
	for _, m := range in.Config.Manifests {
		names = append(names, m.Name)
	}
	return fmt.Errorf("%s: %s has no manifest %q%s", argument, in.Config.File, name, Suggest(name, names))
}

// checkTarget is CheckManifest for an argument that also takes Everything.
func (in *Input) checkTarget(argument, name string) error {
	if name == Everything {
		return nil
	}
	return in.CheckManifest(argument, name)
}

func (in *Input) checkVars(argument string, vars map[string]map[string]any, sensitive bool) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		errs = append(errs, in.checkTarget(argument, name))
		if m := in.Manifest(name); m != nil && m.Type == spec.TypeGenesisSecret && !sensitive {
			errs = append(errs, fmt.Errorf("%s: manifest %q is of type %s, which reads only sensitive_vars_wo", argument, name, m.Type))
		}
	}
	return errors.Join(errs...)
}

// maxChoices is the most names that a message lists.
const maxChoices = 30

// Suggest ends a message about a wrong name with the likely one, or else with the choices.
func Suggest(name string, names []string) string {
	if nearest := spec.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(names) == 0 || len(names) > maxChoices {
		return ""
	}
	return "; there are: " + strings.Join(names, ", ")
}
