package spec

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
)

// HintFileName is the name of the file that describes a helmfile's vars.
const HintFileName = "tazuna.hint.yaml"

// Hint declares the vars that a helmfile takes.
type Hint struct {
	APIVersion string             `json:"apiVersion,omitempty" jsonschema_description:"By convention tazuna.pepabo.com/v1. It is not checked."`
	Kind       string             `json:"kind,omitempty" jsonschema_description:"By convention TazunaHint. It is not checked."`
	Vars       map[string]HintVar `json:"vars,omitempty" jsonschema_description:"The helmfile's vars, by name. Others pass unchecked."`
	Rules      []HintRule         `json:"rules,omitempty" jsonschema_description:"Rules over several vars."`
}

// HintVar describes one var.
type HintVar struct {
	Type            string   `json:"type" jsonschema:"enum=string,enum=slice,enum=map" jsonschema_description:"The shape of the value."`
	Required        bool     `json:"required,omitempty" jsonschema_description:"The var must be supplied. It excludes default, required_with and required_without."`
	Default         any      `json:"default,omitempty" jsonschema_description:"The value when the var is not supplied."`
	Description     string   `json:"description,omitempty" jsonschema_description:"Free text for readers."`
	Format          string   `json:"format,omitempty" jsonschema:"enum=hostname,enum=url,enum=email,enum=ip,enum=cidr,enum=uuid,enum=datetime,enum=semver" jsonschema_description:"What a string that is not empty must look like."`
	RequiredWith    []string `json:"required_with,omitempty" jsonschema_description:"The var must be supplied when any of these is."`
	RequiredWithout []string `json:"required_without,omitempty" jsonschema_description:"The var must be supplied when none of these is."`

	At Position `json:"-"`
}

// HintRule requires at least one of several vars.
type HintRule struct {
	Type    string   `json:"type" jsonschema:"enum=oneof_required" jsonschema_description:"The rule: at least one of the vars is supplied."`
	Vars    []string `json:"vars" jsonschema_description:"Two or more names from vars."`
	Message string   `json:"message,omitempty" jsonschema_description:"What to say when the rule is broken."`

	At Position `json:"-"`
}

// HintPath returns the hint file of a helmfile manifest's path, or "". It looks
// beside the helmfile, and then where the CLI does: in the parent of the path.
func HintPath(manifestPath string) string {
	for _, dir := range []string{manifestPath, filepath.Join(manifestPath, "..")} {
		path := filepath.Join(dir, HintFileName)
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// LoadHint reads and validates a hint file. The error is Faults.
func LoadHint(path string, lenient bool) (*Hint, []Fault, error) {
	r := &report{lenient: lenient}
	hint := readHint(r, path)
	warnings, faults := r.result()
	if len(faults) > 0 {
		return nil, warnings, faults
	}
	return hint, warnings, nil
}

func readHint(r *report, path string) *Hint {
	hint := &Hint{}
	root := readUntemplated(r, path, hint, false)
	if root == nil {
		return nil
	}
	names := sortedKeys(hint.Vars)
	checkNames := func(referred []string, at *location) {
		for i, name := range referred {
			if _, ok := hint.Vars[name]; !ok && !r.atFaultLimit() {
				at.index(i).fail("%s is not one of this file's vars; %s", value(name), advice(name, names))
			}
		}
	}
	for _, name := range names {
		v, at := hint.Vars[name], root.at("vars", name)
		v.At = at.position()
		hint.Vars[name] = v
		if mayBeLeftOut := v.Default != nil || len(v.RequiredWith)+len(v.RequiredWithout) > 0; v.Required && mayBeLeftOut {
			at.at("required").fail("a required var cannot have default, required_with or required_without")
		}
		if v.Format != "" && (v.Type == "slice" || v.Type == "map") {
			at.at("format").fail("applies only to type string")
		}
		checkNames(v.RequiredWith, at.at("required_with"))
		checkNames(v.RequiredWithout, at.at("required_without"))
	}
	for i, rule := range hint.Rules {
		at := root.at("rules").index(i)
		hint.Rules[i].At = at.position()
		checkNames(rule.Vars, at.at("vars"))
		if len(rule.Vars) < 2 {
			at.at("vars").fail("needs two or more names")
		}
	}
	return hint
}

// Apply checks the supplied vars and returns them with defaults filled in.
// The vars named untyped, those from env, op and tfstate, skip the type check.
// The error is Faults, and quotes no value. A nil Hint accepts anything.
func (h *Hint) Apply(supplied map[string]any, untyped ...string) (map[string]any, error) {
	vars := make(map[string]any, len(supplied))
	maps.Copy(vars, supplied)
	if h == nil {
		return vars, nil
	}
	isSupplied := func(name string) bool { _, ok := supplied[name]; return ok }
	var faults Faults
	for _, name := range sortedKeys(h.Vars) {
		v := h.Vars[name]
		var problem string
		if !isSupplied(name) {
			vars[name], problem = v.fallback(), v.missingReason(isSupplied)
		} else if shape := shapeOf(vars[name]); shape != v.Type && !slices.Contains(untyped, name) {
			problem = fmt.Sprintf("must be a %s, not a %s", v.Type, shape)
		}
		if text, _ := vars[name].(string); problem == "" && text != "" {
			problem = formatProblem(v.Format, text)
		}
		if problem != "" {
			faults = append(faults, Fault{At: v.At, Message: fmt.Sprintf("var %q %s", name, problem)})
		}
	}
	for _, rule := range h.Rules {
		if !slices.ContainsFunc(rule.Vars, isSupplied) {
			message := "at least one of the vars " + listed(rule.Vars) + " is required"
			if rule.Message != "" {
				message += ": " + rule.Message
			}
			faults = append(faults, Fault{At: rule.At, Message: message})
		}
	}
	if len(faults) > 0 {
		return nil, faults.Sorted()
	}
	return vars, nil
}

// missingReason says why the var may not be left out, or gives "" if it may.
func (v HintVar) missingReason(isSupplied func(string) bool) string {
	const fix = ": set it in the manifest's helmfile.vars or the stack's vars"
	switch with := slices.IndexFunc(v.RequiredWith, isSupplied); {
	case v.Required:
		return "is required" + fix
	case with >= 0:
		return fmt.Sprintf("is required when %q is supplied%s", v.RequiredWith[with], fix)
	case len(v.RequiredWithout) > 0 && !slices.ContainsFunc(v.RequiredWithout, isSupplied):
		return fmt.Sprintf("is required when none of %s is supplied%s", listed(v.RequiredWithout), fix)
	}
	return ""
}

func (v HintVar) fallback() any {
	switch {
	case v.Default != nil:
		return deepCopy(v.Default)
	case v.Type == "slice":
		return []any{}
	case v.Type == "map":
		return map[string]any{}
	}
	return ""
}

// deepCopy copies a default, because a template may change the value that it is given.
func deepCopy(original any) any {
	switch typed := original.(type) {
	case []any:
		list := make([]any, len(typed))
		for i, item := range typed {
			list[i] = deepCopy(item)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(typed))
		for key, item := range typed {
			fields[key] = deepCopy(item)
		}
		return fields
	}
	return original
}

// shapeOf gives a value's hint type. Terraform's numbers and booleans count as strings.
func shapeOf(supplied any) string {
	switch reflect.ValueOf(supplied).Kind() {
	case reflect.Slice:
		return "slice"
	case reflect.Map:
		return "map"
	default:
		return "string"
	}
}
