package helmfile

import (
	"encoding/json"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// asMap returns a value as a map, if it is one. A staticMap var is a map[string]string
// in templates, so that a key which it lacks reads as "", and is converted here.
func asMap(value any) (map[string]any, bool) {
	if texts, ok := value.(map[string]string); ok {
		fields := make(map[string]any, len(texts))
		for key, text := range texts {
			fields[key] = text
		}
		return fields, true
	}
	fields, ok := value.(map[string]any)
	return fields, ok
}

// mergeValues lays maps over each other into a fresh one. Maps merge, and
// anything else, null too, replaces.
func mergeValues(layers ...map[string]any) map[string]any {
	merged := map[string]any{}
	for _, layer := range layers {
		for key, value := range layer {
			under, underIsMap := asMap(merged[key])
			if over, ok := asMap(value); ok && underIsMap {
				merged[key] = mergeValues(under, over)
			} else {
				merged[key] = mapLeaves(value, func(leaf any) any { return leaf })
			}
		}
	}
	return merged
}

// mapLeaves returns a copy of a value with each scalar changed.
func mapLeaves(value any, change func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = mapLeaves(field, change)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapLeaves(item, change)
		}
		return items
	case map[string]string:
		return maps.Clone(value)
	}
	return change(value)
}

// textsIn yields each text and key in a value with its path, such as a.b[0], in a fixed order.
func textsIn(value any) iter.Seq2[string, string] {
	return func(yield func(path, text string) bool) { yieldTexts("", value, yield) }
}

func yieldTexts(path string, value any, yield func(path, text string) bool) (goOn bool) {
	switch value := value.(type) {
	case string:
		return yield(strings.TrimPrefix(path, "."), value)
	case []any:
		for i, item := range value {
			if !yieldTexts(path+"["+strconv.Itoa(i)+"]", item, yield) {
				return false
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !yield(strings.TrimPrefix(path, "."), key) || !yieldTexts(path+"."+key, value[key], yield) {
				return false
			}
		}
	}
	return true
}

// asInteger turns whole JSON numbers into integers, so that a template prints
// 1000000 rather than 1e+06, and can compare them with a literal.
func asInteger(leaf any) any {
	if number, ok := leaf.(json.Number); ok {
		if whole, err := number.Int64(); err == nil {
			return whole
		}
		leaf, _ = number.Float64() // Out of range gives an infinity, which YAML can hold.
	}
	if number, ok := leaf.(float64); ok && number == math.Trunc(number) && math.Abs(number) <= 1<<53 {
		return int64(number)
	}
	return leaf
}

// asFloat gives a number the type that it has when Helm reads it from a file.
func asFloat(leaf any) any {
	switch number := reflect.ValueOf(leaf); {
	case number.CanInt():
		return float64(number.Int())
	case number.CanUint():
		return float64(number.Uint())
	}
	return leaf
}
