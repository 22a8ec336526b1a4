package helmfile

import (
	"reflect"
)

func (e *evaluation) step() (string, error) { return "", e.budget.Step() }

func (e *evaluation) enter() (string, error) { return "", e.budget.Enter() }

func (e *evaluation) leave() string {
	e.budget.Leave()
	return ""
}

func (e *evaluation) charge(size int) error { return e.budget.Spend(size) }

// guarded wraps a template function, to bound what it returns and to follow
// secrets through it. Where the function wants a map, it takes one of any type.
func (e *evaluation) guarded(name string, function any) any {
	inner := reflect.ValueOf(function)
	signature, mapType := inner.Type(), reflect.TypeFor[map[string]any]()
	var in []reflect.Type
	for parameter := range signature.Ins() {
		switch parameter {
		case mapType:
			parameter = reflect.TypeFor[any]()
		case reflect.SliceOf(mapType):
			parameter = reflect.TypeFor[[]any]()
		}
		in = append(in, parameter)
	}
	out := []reflect.Type{signature.Out(0), reflect.TypeFor[error]()}
	return reflect.MakeFunc(reflect.FuncOf(in, out, signature.IsVariadic()), func(arguments []reflect.Value) []reflect.Value {
		result, err := e.invoke(name, inner, arguments)
		if err != nil {
			result = reflect.Zero(out[0])
		}
		return []reflect.Value{result, reflect.ValueOf(&err).Elem()}
	}).Interface()
}

func (e *evaluation) invoke(name string, function reflect.Value, arguments []reflect.Value) (reflect.Value, error) {
	plain := make([]any, len(arguments))
	for i, argument := range arguments {
		plain[i] = argument.Interface()
		if want := function.Type().In(i); want != argument.Type() {
			var err error
			if arguments[i], err = asMaps(plain[i], want); err != nil {
				return reflect.Value{}, err
			}
		}
	}
	if err := e.budget.Forecast(name, plain...); err != nil {
		return reflect.Value{}, err
	}
	result, err := callFunction(function, arguments)
	if err != nil {
		return result, err
	}
	size, err := e.budget.Weigh(result.Interface())
	if err != nil {
		return result, err
	}
	e.taint.follow(name, plain, result.Interface())
	e.generator.origins.follow(name, plain, result.Interface())
	return result, e.charge(size)
}

func callFunction(function reflect.Value, arguments []reflect.Value) (reflect.Value, error) {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	results := call(arguments)
	if len(results) == 2 {
		if err, failed := results[1].Interface().(error); failed {
			return results[0], err
		}
	}
	return results[0], nil
}

// asMaps converts an argument to a map or to a list of maps, as wanted.
func asMaps(argument any, want reflect.Type) (reflect.Value, error) {
	items := []any{argument}
	if want.Kind() == reflect.Slice {
		items, _ = argument.([]any)
	}
	converted := make([]map[string]any, len(items))
	for i, item := range items {
		fields, ok := asMap(item)
		switch {
		case item == nil:
			fields = map[string]any{}
		case !ok:
			return reflect.Value{}, authorError("wants a map, not " + reflect.TypeOf(item).String())
		}
		converted[i] = fields
	}
	if want.Kind() == reflect.Slice {
		return reflect.ValueOf(converted), nil
	}
	return reflect.ValueOf(converted[0]), nil
}
