package object

import (
	"maps"
	"slices"
	"strconv"
)

// UnknownFields returns the fields of a custom resource that its CRD does not declare.
func (o Object) UnknownFields(crd Object) []string {
	_, version := SplitAPIVersion(o.APIVersion())
	for _, served := range crd.Items("spec", "versions") {
		if schema := served.Map("schema", "openAPIV3Schema"); schema != nil && served.Text("name") == version {
			return unknownFields("", map[string]any(o), schema, false)
		}
	}
	return nil
}

// unknownFields walks a value beside its schema. open says that the value is an item of a list that keeps unknown fields.
func unknownFields(at string, value any, schema Object, open bool) (found []string) {
	open = open || schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
	if items, ok := value.([]any); ok && schema.Map("items") != nil {
		for i, item := range items {
			found = append(found, unknownFields(at+"["+strconv.Itoa(i)+"]", item, schema.Map("items"), open)...)
		}
	}
	fields, _ := value.(map[string]any)
	isResource := at == "" || schema["x-kubernetes-embedded-resource"] == true
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		child := schema.Map("properties", name)
		if child == nil {
			child = schema.Map("additionalProperties")
		}
		switch {
		case isResource && (name == "apiVersion" || name == "kind" || name == "metadata"):
		case child != nil:
			found = append(found, unknownFields(at+"."+name, fields[name], child, false)...)
		case !open:
			found = append(found, at+"."+name)
		}
	}
	return found
}
