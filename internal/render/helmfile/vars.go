package helmfile

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// varSet is a manifest's vars, resolved.
type varSet struct {
	supplied map[string]any
	// secret names the supplied vars that are secret, and untyped those whose type a hint does not check.
	secret, untyped []string
	// hinted holds what the hint file gives the vars that were not supplied.
	hinted   map[string]any
	hint     *spec.Hint
	warnings spec.Faults
}

func (r *Renderer) resolveVars(ctx context.Context, request render.Request, declared map[string]spec.Var) (varSet, error) {
	vars := varSet{supplied: map[string]any{}}
	for name, value := range request.Vars {
		vars.supplied[name] = mapLeaves(value, asInteger)
	}
	for name, value := range request.SensitiveVars {
		vars.supplied[name], vars.secret = mapLeaves(value, asInteger), append(vars.secret, name)
	}
	var faults spec.Faults
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if _, overridden := vars.supplied[name]; overridden {
			continue
		}
		value, isSecret, err := r.readVar(ctx, request.Config, declared[name])
		if err != nil {
			faults = append(faults, failAt(request.Manifest.At, "var %q: %v", name, err).Fault)
			continue
		}
		vars.supplied[name] = value
		if isSecret {
			vars.secret = append(vars.secret, name)
		}
		if declared[name].From != spec.FromStatic {
			vars.untyped = append(vars.untyped, name)
		}
	}
	request.Secrets.Add(vars.secretValues()...)
	return vars, faults.Err()
}

func (r *Renderer) readVar(ctx context.Context, config *spec.Config, v spec.Var) (value any, isSecret bool, err error) {
	switch {
	case v.From == spec.FromEnv:
		text, set := os.LookupEnv(v.Env)
		if !set {
			return nil, false, fmt.Errorf("the environment variable %s is not set; set it, or give the var in the stack's vars", v.Env)
		}
		return text, true, nil
	case v.From == spec.FromOp && v.Op != nil:
		text, err := r.op.Field(ctx, v.Op.Vault, v.Op.Item, v.Op.Key, v.Op.Field)
		return text, true, err
	case v.From == spec.FromTFState && v.TFState != nil:
		found, err := config.States.Lookup(ctx, v.TFState.Source, v.TFState.Address)
		if err == nil && found.Data == nil {
			err = fmt.Errorf("%s is null in the state %q", v.TFState.Address, v.TFState.Source)
		}
		return found.Data, found.Sensitive, err
	case v.From != spec.FromStatic:
		return nil, false, fmt.Errorf("from is %q, but there are no settings for it", v.From)
	case v.Static != nil:
		value = *v.Static
	case v.StaticMap != nil:
		value = v.StaticMap
	default:
		items := make([]any, len(v.StaticSlice))
		for i, item := range v.StaticSlice {
			items[i] = item
		}
		value = items
	}
	isSecret = slices.ContainsFunc(leaves(value), func(text string) bool {
		return slices.ContainsFunc(config.Secrets, func(s string) bool { return s != "" && strings.Contains(text, s) })
	})
	return value, isSecret, nil
}

func (v varSet) secretValues() (values []any) {
	for _, name := range v.secret {
		values = append(values, v.supplied[name])
	}
	return values
}

// decoys returns the vars with a decoy for each secret.
func (v varSet) decoys(decoyOf func(any) any) varSet {
	v.supplied = maps.Clone(v.supplied)
	for _, name := range v.secret {
		v.supplied[name] = decoyOf(v.supplied[name])
	}
	return v
}

// applyHint checks the vars against tazuna.hint.yaml, and takes its defaults.
func (v *varSet) applyHint(request render.Request, from files) error {
	path := spec.HintPath(request.Path)
	isBesideArtifact := request.Artifact != "" && filepath.Dir(path) == filepath.Dir(request.Artifact)
	if path == "" || isBesideArtifact {
		return nil
	}
	if err := from.allow(path); err != nil {
		return err
	}
	shown := func(faults spec.Faults) spec.Faults {
		for i := range faults {
			faults[i].At.File = from.show(path)
		}
		return faults
	}
	hint, warnings, err := spec.LoadHint(path, request.Config.Lenient)
	if err != nil {
		return shown(faultsOf(err))
	}
	v.warnings = shown(warnings)
	if request.Cluster == nil {
		hint = onlyDefaults(hint)
	}
	if v.hinted, err = hint.Apply(v.supplied, v.untyped...); err != nil {
		return shown(faultsOf(err))
	}
	v.hint = hint
	maps.DeleteFunc(v.hinted, func(name string, _ any) bool { _, supplied := v.supplied[name]; return supplied })
	return nil
}

// onlyDefaults returns a hint that requires no var, for when some are not known yet.
func onlyDefaults(hint *spec.Hint) *spec.Hint {
	lenient := &spec.Hint{Vars: map[string]spec.HintVar{}}
	for name, v := range hint.Vars {
		if !v.Required {
			v.RequiredWith, v.RequiredWithout = nil, nil
			lenient.Vars[name] = v
		}
	}
	return lenient
}

// unread lists the vars from Terraform that neither a template nor the hint knows.
func (v varSet) unread(request render.Request, read *reads) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(mergeValues(request.Vars, request.SensitiveVars))) {
		hinted := false
		if v.hint != nil {
			_, hinted = v.hint.Vars[name]
		}
		if !hinted && !read.has(name) {
			names = append(names, name)
		}
	}
	return names
}
