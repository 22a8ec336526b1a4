package provider

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine"
)

// This file converts between the framework's values and Go's. Unlike ElementsAs, which fails on an unknown,
// every reader here gives the zero value for null and for unknown. Ask known first where the difference matters.

// getter is a configuration, plan or state, and setter is a plan or state.
type (
	getter interface {
		Get(ctx context.Context, model any) diag.Diagnostics
	}
	setter interface {
		Set(ctx context.Context, model any) diag.Diagnostics
	}
)

// read returns a configuration, plan or state as its model, or nil if it is null.
func read[Model any](ctx context.Context, from getter, diagnostics *diag.Diagnostics) (model *Model) {
	diagnostics.Append(from.Get(ctx, &model)...)
	return model
}

// present reports whether a value is neither null nor unknown. Its elements may be.
func present(value attr.Value) bool {
	value = concrete(value)
	return !value.IsNull() && !value.IsUnknown()
}

// known reports whether the values, and everything inside them, are known.
func known(values ...attr.Value) bool {
	return !slices.ContainsFunc(values, func(value attr.Value) bool {
		return concrete(value).IsUnknown() || !known(itemsOf(value)...) || !known(slices.Collect(maps.Values(entriesOf(value)))...)
	})
}

// concrete unwraps a dynamic value that has a type.
func concrete(value attr.Value) attr.Value {
	if dynamic, ok := value.(types.Dynamic); ok && dynamic.UnderlyingValue() != nil {
		return dynamic.UnderlyingValue()
	}
	return value
}

// itemsOf returns the elements of a list, set or tuple.
func itemsOf(value attr.Value) []attr.Value {
	if sequence, ok := concrete(value).(interface{ Elements() []attr.Value }); ok {
		return sequence.Elements()
	}
	return nil
}

// entriesOf returns the elements of a map or the attributes of an object, and nil for any other type.
func entriesOf(value attr.Value) map[string]attr.Value {
	switch value := concrete(value).(type) {
	case types.Map:
		return value.Elements()
	case types.Object:
		return value.Attributes()
	}
	return nil
}

func stringOf(value attr.Value) string {
	text, _ := value.(types.String)
	return text.ValueString()
}

func boolOr(value types.Bool, fallback bool) bool {
	if present(value) {
		return value.ValueBool()
	}
	return fallback
}

// stringsOf leaves out null and unknown elements. It keeps an empty list apart from a null one, which is nil.
func stringsOf(list attr.Value) []string {
	if !present(list) {
		return nil
	}
	texts := []string{}
	for _, item := range itemsOf(list) {
		if present(item) {
			texts = append(texts, stringOf(item))
		}
	}
	return texts
}

// stringMapOf keeps an empty map apart from a null one, which is nil.
func stringMapOf(mapping attr.Value) map[string]string {
	if !present(mapping) {
		return nil
	}
	entries := entriesOf(mapping)
	texts := make(map[string]string, len(entries))
	for key, value := range entries {
		texts[key] = stringOf(value)
	}
	return texts
}

// modelOf reads a nested object into its model.
func modelOf[Model any](value attr.Value) (model Model) {
	if object, ok := value.(types.Object); ok && present(object) {
		mustConvert(object.As(context.Background(), &model, basetypes.ObjectAsOptions{}))
	}
	return model
}

// modelsOf reads a list of nested objects, and leaves out those that are null or wholly unknown.
func modelsOf[Model any](list types.List) (models []Model) {
	for _, item := range list.Elements() {
		if present(item) {
			models = append(models, modelOf[Model](item))
		}
	}
	return models
}

// mustConvert panics if a model does not match its schema. No configuration can cause that.
func mustConvert(diagnostics diag.Diagnostics) {
	if diagnostics.HasError() {
		panic(fmt.Sprint(diagnostics.Errors()))
	}
}

// plainOf converts a user's value to JSON values, with engine.Unknown for what is not known.
func plainOf(value attr.Value) any {
	value = concrete(value)
	switch {
	case value.IsUnknown():
		return engine.Unknown{}
	case value.IsNull():
		return nil
	}
	switch value := value.(type) {
	case types.String:
		return value.ValueString()
	case types.Bool:
		return value.ValueBool()
	case types.Number:
		if whole, accuracy := value.ValueBigFloat().Int64(); accuracy == big.Exact {
			return whole
		}
		fraction, _ := value.ValueBigFloat().Float64()
		return fraction
	case types.Map, types.Object:
		plain := map[string]any{}
		for key, entry := range entriesOf(value) {
			plain[key] = plainOf(entry)
		}
		return plain
	}
	plain := []any{}
	for _, item := range itemsOf(value) {
		plain = append(plain, plainOf(item))
	}
	return plain
}

// attributesOf returns the value of each field of a model, and of the models that it embeds.
func attributesOf(model any) (values []attr.Value) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(model)) {
		if !field.Anonymous {
			values = append(values, reflect.ValueOf(model).FieldByIndex(field.Index).Interface().(attr.Value))
		}
	}
	return values
}

// sameModel reports whether two models are equal in every attribute. As in Terraform, nulls of different types are equal.
func sameModel[Model any](a, b Model) bool {
	return slices.EqualFunc(attributesOf(a), attributesOf(b), func(x, y attr.Value) bool {
		return x.Equal(y) || concrete(x).IsNull() && concrete(y).IsNull()
	})
}

// stringOrNull keeps an argument that was not set from showing as "".
func stringOrNull(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

func stringOrUnknown(text string) types.String {
	return unknownIf(text == "", types.StringValue(text))
}

// unknownIf returns the value or, if the condition holds, an unknown of its type.
func unknownIf[Value types.String | types.List | types.Map](condition bool, value Value) Value {
	if !condition {
		return value
	}
	var unknown any = types.StringUnknown()
	switch value := any(value).(type) {
	case types.List:
		unknown = types.ListUnknown(value.ElementType(context.Background()))
	case types.Map:
		unknown = types.MapUnknown(value.ElementType(context.Background()))
	}
	return unknown.(Value)
}

// listValue builds a list, which is empty and not null for no items.
func listValue[Item any, Value attr.Value](element attr.Type, items []Item, build func(Item) Value) types.List {
	values := make([]attr.Value, len(items))
	for i, item := range items {
		values[i] = build(item)
	}
	return types.ListValueMust(element, values)
}

// mapValue builds a map, which is empty and not null for no items.
func mapValue[Item any, Value attr.Value](element attr.Type, items map[string]Item, build func(Item) Value) types.Map {
	values := make(map[string]attr.Value, len(items))
	for key, item := range items {
		values[key] = build(item)
	}
	return types.MapValueMust(element, values)
}

func stringList(items []string) types.List {
	return listValue(types.StringType, items, types.StringValue)
}

func stringMap(items map[string]string) types.Map {
	return mapValue(types.StringType, items, types.StringValue)
}
