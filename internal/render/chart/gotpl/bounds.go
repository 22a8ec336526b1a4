package gotpl

import (
	"cmp"
	"reflect"

	"github.com/tazuna/terraform-provider-tazuna/internal/limit"
)

// maxNesting bounds the blocks in a file, and the calls and loops in progress.
const maxNesting = 1000

// limits apply to one render, and are far above what charts need.
var limits = limit.Limits{Steps: 10_000_000, Depth: maxNesting, Items: 1_000_000, Bytes: 64 << 20, TotalBytes: 1 << 30}

// growing lists the functions whose result can outgrow their arguments.
const growing = `print printf println cat join replace regexReplaceAll regexReplaceAllLiteral quote squote
	b64enc b32enc toString toStrings toJson mustToJson toPrettyJson toRawJson toYaml mustToYaml toYamlPretty toToml mustToToml
	deepCopy mustDeepCopy concat repeat indent nindent until untilStep seq`

// checkPrintable refuses a value that is about to be printed or copied, if that would end the process.
func (r *Run) checkPrintable(value reflect.Value) error {
	if !value.IsValid() || value.Kind() == reflect.String {
		return nil
	}
	_, err := r.budget.Weigh(value.Interface())
	return err
}

// bounded holds one of the growing functions to the limits. The wrapper keeps the
// function's signature, so it refuses with a panic, which text/template turns into an error.
func (r *Run) bounded(name string, function reflect.Value) any {
	invoke := function.Call
	if function.Type().IsVariadic() {
		invoke = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if err := r.checkArguments(name, args); err != nil {
			panic(err)
		}
		results := invoke(args)
		if err := r.countResult(reflect.ValueOf(results[0].Interface())); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

func (r *Run) checkArguments(name string, args []reflect.Value) error {
	plain := make([]any, len(args))
	for i, arg := range args {
		plain[i] = arg.Interface()
		if name == "concat" {
			continue // It does not look inside the items.
		}
		if err := r.checkPrintable(arg); err != nil {
			return err
		}
	}
	return r.budget.Forecast(name, plain...)
}

func (r *Run) countResult(result reflect.Value) error {
	const bytesPerItem = 8
	switch result.Kind() {
	case reflect.String:
		return r.countText(result.Len(), result.Len())
	case reflect.Slice:
		return cmp.Or(r.budget.Step(), r.budget.CheckList(result.Len()), r.budget.Spend(result.Len()*bytesPerItem))
	default:
		return nil
	}
}

// countText counts one step that adds some bytes to a text, which then has the given length.
func (r *Run) countText(added, length int) error {
	return cmp.Or(r.budget.Step(), r.budget.CheckText(length), r.budget.Spend(added))
}
