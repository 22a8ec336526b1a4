package gotpl

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	yamlv3 "go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"
)

// pureFuncs are Helm 3's functions and those that Helm 4 adds, before any is bound to a run.
var pureFuncs = sync.OnceValue(func() map[string]any {
	funcs := sprig.GenericFuncMap()
	delete(funcs, "env")
	delete(funcs, "expandenv")
	readYAML := func(text []byte, into any) error { return yaml.Unmarshal(text, into) }
	maps.Copy(funcs, durationFuncs())
	maps.Copy(funcs, map[string]any{
		"mustToYaml": mustToYAML, "mustToToml": mustToTOML,
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"toYaml": toYAML, "toYamlPretty": toPrettyYAML, "toJson": toJSON, "toToml": toTOML,
		"fromYaml": mapReader(readYAML), "fromJson": mapReader(json.Unmarshal), "fromToml": mapReader(toml.Unmarshal),
		"fromYamlArray": listReader(readYAML), "fromJsonArray": listReader(json.Unmarshal),
		"keys": sortedKeys, "values": sortedValues,
		"fail": func(message string) (string, error) { return "", failure(message) },
		"required": func(message string, value any) (any, error) {
			if text, isText := value.(string); value == nil || isText && text == "" {
				return nil, failure(message)
			}
			return value, nil
		},
		"getHostByName": func(string) string { return "" },
		"lookup":        func(_, _, _, _ string) (map[string]any, error) { return map[string]any{}, nil },
	})
	return funcs
})

// SkippedChecks returns a fail and a required that let every value pass.
func SkippedChecks() map[string]any {
	return map[string]any{
		"fail":     func(string) string { return "" },
		"required": func(_ string, value any) any { return value },
	}
}

func defined(name string) bool {
	switch name {
	case "and", "call", "html", "index", "slice", "js", "len", "not", "or", "urlquery",
		"eq", "ge", "gt", "le", "lt", "ne", "include", "tpl":
		return true
	}
	return pureFuncs()[name] != nil
}

// funcs returns the functions that know of the run.
func (r *Run) funcs() map[string]any {
	pure := pureFuncs()
	funcs := r.siteFuncs()
	funcs["include"], funcs["tpl"] = r.include, r.tpl
	has := pure["has"].(func(any, any) bool)
	funcs["has"] = func(needle, haystack any) bool {
		if _, ok := haystack.(chartutil.VersionSet); ok {
			r.ask(needle)
		}
		return has(needle, haystack)
	}
	funcs[showFunc] = func(value reflect.Value) (reflect.Value, error) { return value, r.checkPrintable(value) }
	for name := range strings.FieldsSeq(growing) {
		funcs[name] = r.bounded(name, reflect.ValueOf(pure[name]))
	}
	return funcs
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

func mustToYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func mustToTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

// As in Helm, the encoders and readers below never fail a template.

func toYAML(value any) string {
	text, _ := mustToYAML(value)
	return text
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func toPrettyYAML(value any) string {
	var text strings.Builder
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	if encoder.Encode(value) != nil {
		return ""
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func toTOML(value any) string {
	text, err := mustToTOML(value)
	if err != nil {
		return err.Error()
	}
	return text
}

func mapReader(read func([]byte, any) error) func(string) map[string]any {
	return func(text string) map[string]any {
		fields := map[string]any{}
		if err := read([]byte(text), &fields); err != nil {
			fields["Error"] = err.Error()
		}
		return fields
	}
}

func listReader(read func([]byte, any) error) func(string) []any {
	return func(text string) []any {
		items := []any{}
		if err := read([]byte(text), &items); err != nil {
			return []any{err.Error()}
		}
		return items
	}
}
