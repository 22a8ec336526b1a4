package helmfile

import (
	"reflect"
	"strings"
)

func (e *evaluation) step() (string, error) {
	if e.steps++; e.steps > maxSteps {
		return "", overLimit("the number of loop iterations and template calls", maxSteps, "steps")
	}
	return "", e.ctx.Err()
}

func (e *evaluation) enter() (string, error) {
	if e.depth++; e.depth > maxDepth {
		return "", overLimit("the nesting of template calls", maxDepth, "levels")
	}
	return e.step()
}

func (e *evaluation) leave() string {
	e.depth--
	return ""
}

func (e *evaluation) charge(size int) error {
	if e.work += size; e.work > maxWork {
		return overLimit("the data that the templates handle", maxWork, "bytes")
	}
	return nil
}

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
	if err := checkGrowth(name, plain); err != nil {
		return reflect.Value{}, err
	}
	result, err := callFunction(function, arguments)
	if err != nil {
		return result, err
	}
	size := 0
	if err := weigh(result.Interface(), 0, &size); err != nil {
		return result, err
	}
	e.taint.follow(name, plain, result.Interface())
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

// weigh adds a value's size to size. It also stops at a map that holds itself.
func weigh(value any, depth int, size *int) error {
	const overhead = 16
	if *size += overhead; depth > maxDepth {
		return overLimit("the nesting of a value", maxDepth, "levels")
	}
	switch value := value.(type) {
	case string:
		*size += len(value)
	case map[string]any:
		for key, field := range value {
			*size += len(key)
			if err := weigh(field, depth+1, size); err != nil {
				return err
			}
		}
	default:
		if items := reflect.ValueOf(value); items.Kind() == reflect.Slice {
			for i := range items.Len() {
				if err := weigh(items.Index(i).Interface(), depth+1, size); err != nil {
					return err
				}
			}
		}
	}
	if *size > maxBytes {
		return overLimit("a value in the template", maxBytes, "bytes")
	}
	return nil
}

// checkGrowth refuses, before the call, those that make a huge value from small ones.
func checkGrowth(name string, arguments []any) error {
	number := func(i int) float64 { n, _ := arguments[i].(int); return float64(n) }
	text := func(i int) string { s, _ := arguments[i].(string); return s }
	var bytes, items float64
	switch name {
	case "repeat":
		bytes = number(0) * float64(len(text(1)))
	case "indent", "nindent":
		bytes = number(0) * float64(strings.Count(text(1), "\n")+1)
	case "replace":
		bytes = float64(strings.Count(text(2), text(0))) * float64(len(text(1)))
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes":
		items = number(0)
	case "until":
		items = number(0)
	case "untilStep":
		items = (number(1) - number(0)) / number(2)
		if number(2) == 0 {
			items = 0
		}
	case "seq":
		if bounds, _ := arguments[0].([]int); len(bounds) == 1 {
			items = float64(bounds[0])
		} else if len(bounds) > 1 {
			items = float64(bounds[len(bounds)-1]) - float64(bounds[0])
		}
	}
	if bytes > maxBytes {
		return overLimit("the result of "+name, maxBytes, "bytes")
	}
	if max(items, -items) > maxNodes {
		return overLimit("the result of "+name, maxNodes, "items")
	}
	return nil
}
