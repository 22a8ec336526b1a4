package command

import (
	"encoding/json"
	"errors"
	"flag"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// stackFlags declares the flags that stand for a stack's arguments, and returns what they fill in.
func stackFlags(flags *flag.FlagSet) *engine.CheckInputs {
	inputs := &engine.CheckInputs{Helmfile: engine.HelmfileInputs{Env: map[string]string{}}}
	flags.StringVar(&inputs.Context, "context", "", "")
	flags.Func("env", "", func(text string) error {
		name, value, found := strings.Cut(text, "=")
		if !found || name == "" {
			return errors.New("write NAME=VALUE")
		}
		inputs.Helmfile.Env[name] = value
		return nil
	})
	// A value is dropped rather than refused, as the refusal would print it.
	flags.Func("sensitive-env", "", func(text string) error {
		name, _, _ := strings.Cut(text, "=")
		inputs.Helmfile.UnknownEnv = append(inputs.Helmfile.UnknownEnv, name)
		return nil
	})
	flags.Func("helmfile-hooks", "", func(text string) error {
		inputs.Helmfile.Hooks = engine.HookPolicy(text)
		if inputs.Helmfile.Hooks != engine.RefuseHooks && inputs.Helmfile.Hooks != engine.SkipHooks {
			return errors.New("write refuse or skip")
		}
		return nil
	})
	flags.Func("var", "", func(text string) error { return addVar(inputs, text) })
	return inputs
}

// addVar reads [MANIFEST/]NAME=VALUE. A value that is JSON has that type, and any other is text.
func addVar(inputs *engine.CheckInputs, assignment string) error {
	target, text, found := strings.Cut(assignment, "=")
	manifest, name, qualified := strings.Cut(target, "/")
	if !qualified {
		manifest, name = engine.Everything, target
	}
	if !found || name == "" {
		return errors.New("write NAME=VALUE, or MANIFEST/NAME=VALUE")
	}
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		value = text
	}
	if inputs.Vars == nil {
		inputs.Vars = map[string]map[string]any{}
	}
	if inputs.Vars[manifest] == nil {
		inputs.Vars[manifest] = map[string]any{}
	}
	inputs.Vars[manifest][name] = value
	return nil
}
