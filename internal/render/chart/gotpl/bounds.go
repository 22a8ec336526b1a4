package gotpl

import (
	"math"
	"reflect"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
)

// growing lists the functions whose result can outgrow their arguments.
const growing = `print printf println cat join replace regexReplaceAll regexReplaceAllLiteral quote squote
	b64enc b32enc toString toStrings toJson mustToJson toPrettyJson toRawJson toYaml toYamlPretty toToml
	deepCopy mustDeepCopy concat repeat indent nindent until untilStep seq`

// weigh refuses a value that is about to be printed or copied, if it holds
// itself or shares its parts many times over. Either would end the process.
func (r *Run) weigh(value reflect.Value) error {
	if !value.IsValid() || value.Kind() == reflect.String {
		return nil
	}
	left := MaxSteps
	if fits(value.Interface(), MaxNesting, &left) {
		return nil
	}
	if left < 0 {
		return r.refuse("a value has more parts than the limit of %d", MaxSteps)
	}
	return r.refuse("a value holds itself, or is nested deeper than the limit of %d levels", MaxNesting)
}

func fits(value any, levels int, left *int) bool {
	if *left--; *left < 0 || levels < 0 {
		return false
	}
	switch value := value.(type) {
	case chartutil.Values:
		return fits(map[string]any(value), levels, left)
	case map[string]any:
		for _, item := range value {
			if !fits(item, levels-1, left) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if !fits(item, levels-1, left) {
				return false
			}
		}
	}
	return true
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
		for _, arg := range args {
			if name == "concat" {
				break // It does not look inside the items.
			}
			if err := r.weigh(arg); err != nil {
				panic(err)
			}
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
