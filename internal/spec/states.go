package spec

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/tfstate"
)

// declareStates checks spec.tfstates and registers the entries that have no fault.
func (l *loader) declareStates(states []TFState, at *location) {
	var sources []tfstate.Source
	first := map[string]Position{}
	for i, state := range states {
		backend, loc := state.Backend, at.index(i)
		checkUnique(state.Name, first, loc.at("name"))
		l.states = append(l.states, state.Name)
		source := tfstate.Source{Name: state.Name}
		switch {
		case backend.Type == "local" && backend.S3 != nil:
			loc.at("backend", "s3").fail("cannot be set when type is local")
		case backend.Type == "s3" && backend.Local != nil:
			loc.at("backend", "local").fail("cannot be set when type is s3")
		case backend.Local != nil && filepath.IsAbs(backend.Local.Path):
			source.Path = backend.Local.Path
		case backend.Local != nil:
			source.Path = filepath.Join(l.config.Dir, backend.Local.Path)
		case backend.S3 != nil:
			source.S3 = new(tfstate.S3(*backend.S3))
		}
		if loc.faultless() {
			sources = append(sources, source)
			l.usable = append(l.usable, state.Name)
		}
	}
	l.config.States = tfstate.NewSources(sources)
}

func (l *loader) checkSource(name string, at *location) {
	if !slices.Contains(l.states, name) && !l.atFaultLimit() {
		at.fail("%s is not declared in spec.tfstates; %s", value(name), advice(name, l.states))
	}
}

// lookup serves the template functions, and records the secrets that they insert.
func (l *loader) lookup(ctx context.Context) lookup {
	recorded := map[string]bool{}
	return func(source, address string, asJSON bool) (string, bool, error) {
		if !slices.Contains(l.states, source) {
			return "", false, fmt.Errorf("%q is not declared in spec.tfstates; %s", source, advice(source, l.states))
		}
		if !slices.Contains(l.usable, source) {
			return "", false, fmt.Errorf("state %q cannot be read until its entry in spec.tfstates is right", source)
		}
		found, err := l.config.States.Lookup(ctx, source, address)
		if err != nil {
			return "", false, err
		}
		format := found.Text
		if asJSON {
			format = found.JSON
		}
		text, err := format()
		if err != nil {
			return "", false, fmt.Errorf("%s of state %q: %w", address, source, err)
		}
		if found.Sensitive && !recorded[text] {
			recorded[text] = true
			if whole, err := found.Text(); err == nil && whole != "" {
				l.secrets = append(l.secrets, whole)
			}
			l.secrets = appendStrings(l.secrets, found.Data)
		}
		return text, found.Sensitive, nil
	}
}

// appendStrings adds each string inside a value. YAML parses an inserted list or map, so its strings can turn up one by one.
func appendStrings(all []string, data any) []string {
	switch typed := data.(type) {
	case string:
		if typed != "" {
			all = append(all, typed)
		}
	case []any:
		for _, item := range typed {
			all = appendStrings(all, item)
		}
	case map[string]any:
		for _, item := range typed {
			all = appendStrings(all, item)
		}
	}
	return all
}
