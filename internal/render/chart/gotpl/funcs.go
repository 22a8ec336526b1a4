package gotpl

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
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

var pureFuncs = sync.OnceValue(func() map[string]any {
	funcs := sprig.GenericFuncMap()
	delete(funcs, "env")
	delete(funcs, "expandenv")
	readYAML := func(text []byte, into any) error { return yaml.Unmarshal(text, into) }
	maps.Copy(funcs, map[string]any{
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
	for _, name := range []string{
		"print", "printf", "println", "cat", "join", "replace", "regexReplaceAll", "regexReplaceAllLiteral", "quote", "squote",
		"b64enc", "b32enc", "toString", "toJson", "toYaml", "concat", "repeat", "indent", "nindent", "until", "untilStep", "seq",
	} {
		funcs[name] = r.bounded(name, reflect.ValueOf(pure[name]))
	}
	return funcs
}

// bounded holds a function whose result can outgrow its arguments to the limits.
// It panics because the signature is kept; text/template makes that an error.
func (r *Run) bounded(name string, function reflect.Value) any {
	invoke := function.Call
	if function.Type().IsVariadic() {
		invoke = function.CallSlice
	}
	check := func(bytes, items float64) {
		if items > MaxItems {
			panic(r.refuse(name+" makes a list longer than the limit of %d items", MaxItems))
		}
		if err := r.spend(int(min(items*8+bytes, MaxText)), int(min(bytes, MaxText+1))); err != nil {
			panic(err)
		}
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if bytes, items := forecast(name, args); bytes > MaxText || items > MaxItems {
			check(bytes, items)
		}
		results := invoke(args)
		switch result := reflect.ValueOf(results[0].Interface()); result.Kind() {
		case reflect.String:
			check(float64(result.Len()), 0)
		case reflect.Slice:
			check(0, float64(result.Len()))
		default:
		}
		return results
	}).Interface()
}

// forecast sizes the results that could exhaust memory in a single call.
func forecast(name string, args []reflect.Value) (bytes, items float64) {
	number := func(v reflect.Value) float64 { return float64(v.Int()) }
	switch name {
	case "repeat":
		return number(args[0]) * float64(args[1].Len()), 0
	case "indent", "nindent":
		return number(args[0]) * float64(strings.Count(args[1].String(), "\n")+1), 0
	case "replace":
		return float64(strings.Count(args[2].String(), args[0].String())) * float64(args[1].Len()), 0
	case "until":
		return 0, math.Abs(number(args[0]))
	case "untilStep":
		return 0, math.Abs(number(args[1])-number(args[0])) / max(math.Abs(number(args[2])), 1)
	case "seq":
		switch bounds := args[0]; bounds.Len() {
		case 1:
			return 0, math.Abs(number(bounds.Index(0)))
		case 2:
			return 0, math.Abs(number(bounds.Index(1)) - number(bounds.Index(0)))
		case 3:
			return 0, math.Abs(number(bounds.Index(2))-number(bounds.Index(0))) / max(math.Abs(number(bounds.Index(1))), 1)
		}
	}
	return 0, 0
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

// As in Helm, the encoders and readers below never fail a template.

func toYAML(value any) string {
	text, _ := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n")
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
	text, err := toml.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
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
