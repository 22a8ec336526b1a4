package provider

import (
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// fields is an object's attributes, or a map's elements. Values are read and
// built on the wire types: the framework's reflection costs seconds on a stack
// of thousands of objects, and has no place for an unknown inside a map.
// Every reader gives the zero value for null and unknown.
type fields map[string]tftypes.Value

func fieldsOf(value tftypes.Value) fields {
	var all map[string]tftypes.Value
	if !present(value) || value.As(&all) != nil {
		return nil
	}
	return maps.Clone(all)
}

func present(value tftypes.Value) bool {
	return value.Type() != nil && value.IsKnown() && !value.IsNull()
}

func textOf(value tftypes.Value) (text string) {
	if present(value) {
		_ = value.As(&text) // The schema has fixed its type.
	}
	return text
}

func itemsOf(value tftypes.Value) (items []tftypes.Value) {
	if present(value) {
		_ = value.As(&items) // The schema has fixed its type.
	}
	return items
}

// textsOf keeps an empty list apart from none.
func textsOf(value tftypes.Value) []string {
	if !present(value) {
		return nil
	}
	texts := []string{}
	for _, item := range itemsOf(value) {
		if present(item) {
			texts = append(texts, textOf(item))
		}
	}
	return texts
}

func textMapOf(value tftypes.Value) map[string]string {
	if !present(value) {
		return nil
	}
	elements := fieldsOf(value)
	texts := make(map[string]string, len(elements))
	for name, element := range elements {
		texts[name] = textOf(element)
	}
	return texts
}

func (f fields) text(name string) string { return textOf(f[name]) }

func (f fields) texts(name string) []string { return textsOf(f[name]) }

func (f fields) textMap(name string) map[string]string { return textMapOf(f[name]) }

// flag returns the fallback where the attribute is not set.
func (f fields) flag(name string, fallback bool) bool {
	if present(f[name]) {
		_ = f[name].As(&fallback) // The schema has fixed its type.
	}
	return fallback
}

// objects returns the known elements of a list of objects.
func (f fields) objects(name string) (all []fields) {
	for _, item := range itemsOf(f[name]) {
		if present(item) {
			all = append(all, fieldsOf(item))
		}
	}
	return all
}

// known reports whether the attributes are known through and through.
func (f fields) known(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return f[name].Type() != nil && !f[name].IsFullyKnown() })
}

// value builds the object back.
func (f fields) value(t tftypes.Type) tftypes.Value {
	return tftypes.NewValue(t, map[string]tftypes.Value(f))
}

// plainOf converts a user's value to JSON values, with engine.Unknown for what is not known.
func plainOf(value tftypes.Value) any {
	switch t := value.Type(); {
	case !value.IsKnown():
		return engine.Unknown{}
	case value.IsNull():
		return nil
	case t.Is(tftypes.String):
		return textOf(value)
	case t.Is(tftypes.Bool):
		return fields{"": value}.flag("", false)
	case t.Is(tftypes.Number):
		number := new(big.Float)
		_ = value.As(&number) // Its type was just checked.
		if whole, accuracy := number.Int64(); accuracy == big.Exact {
			return whole
		}
		fraction, _ := number.Float64()
		return fraction
	case isMapping(value):
		plain := map[string]any{}
		for name, child := range fieldsOf(value) {
			plain[name] = plainOf(child)
		}
		return plain
	}
	plain := []any{}
	for _, item := range itemsOf(value) {
		plain = append(plain, plainOf(item))
	}
	return plain
}

func isMapping(value tftypes.Value) bool {
	return value.Type().Is(tftypes.Object{}) || value.Type().Is(tftypes.Map{})
}

func text(value string) tftypes.Value { return tftypes.NewValue(tftypes.String, value) }

func flag(value bool) tftypes.Value { return tftypes.NewValue(tftypes.Bool, value) }

func unknown(t tftypes.Type) tftypes.Value { return tftypes.NewValue(t, tftypes.UnknownValue) }

// textOrNull keeps an argument that was not set from showing as "".
func textOrNull(value string) tftypes.Value {
	if value == "" {
		return tftypes.NewValue(tftypes.String, nil)
	}
	return text(value)
}

func textOrUnknown(value string) tftypes.Value {
	if value == "" {
		return unknown(tftypes.String)
	}
	return text(value)
}

func listOf[T any](element tftypes.Type, items []T, build func(T) tftypes.Value) tftypes.Value {
	values := make([]tftypes.Value, len(items))
	for i, item := range items {
		values[i] = build(item)
	}
	return tftypes.NewValue(tftypes.List{ElementType: element}, values)
}

func mapOf[T any](element tftypes.Type, items map[string]T, build func(T) tftypes.Value) tftypes.Value {
	values := make(map[string]tftypes.Value, len(items))
	for name, item := range items {
		values[name] = build(item)
	}
	return tftypes.NewValue(tftypes.Map{ElementType: element}, values)
}

func textList(items []string) tftypes.Value { return listOf(tftypes.String, items, text) }

func textMap(items map[string]string) tftypes.Value { return mapOf(tftypes.String, items, text) }

func layersValue(layers [][]string) tftypes.Value {
	return listOf(tftypes.List{ElementType: tftypes.String}, layers, textList)
}

// unknownIf returns an unknown of the value's type in its place.
func unknownIf(condition bool, value tftypes.Value) tftypes.Value {
	if condition {
		return unknown(value.Type())
	}
	return value
}

func objectsValue(objects engine.Objects) tftypes.Value {
	return unknownIf(objects == nil, mapOf(tftypes.Map{ElementType: tftypes.String}, objects, func(shown map[string]string) tftypes.Value {
		return unknownIf(shown == nil, mapOf(tftypes.String, shown, textOrUnknown))
	}))
}

// elementType returns the type of the elements of a list or map attribute.
func elementType(attribute tftypes.Value) tftypes.Type {
	if list, ok := attribute.Type().(tftypes.List); ok {
		return list.ElementType
	}
	mapping, _ := attribute.Type().(tftypes.Map)
	return mapping.ElementType
}
