package spec

import (
	"reflect"
	"strings"
)

// field is what a struct field's tags say about its key.
type field struct {
	index    int
	name     string
	required bool
	secret   bool
	enum     []string
	// nonNegative refuses negative numbers.
	nonNegative bool
	// If sibling is set, the field applies only while the key of that name has the value in when.
	// needed makes the field required in that case.
	sibling, when string
	needed        bool
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for i := range t.NumField() {
		tag := t.Field(i).Tag
		name, options, _ := strings.Cut(tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		f := field{index: i, name: name, required: options == "", secret: tag.Get("secret") != ""}
		f.needed = tag.Get("neededWhen") != ""
		f.sibling, f.when, _ = strings.Cut(tag.Get("neededWhen")+tag.Get("usedWhen"), "=")
		for keyword := range strings.SplitSeq(tag.Get("jsonschema"), ",") {
			if choice, ok := strings.CutPrefix(keyword, "enum="); ok {
				f.enum = append(f.enum, choice)
			}
			f.nonNegative = f.nonNegative || keyword == "minimum=0"
		}
		fields = append(fields, f)
	}
	return fields
}

// findField matches a key in any letter case, as the CLI does.
func findField(fields []field, key string) (field, bool) {
	for _, f := range fields {
		if strings.EqualFold(f.name, key) {
			return f, true
		}
	}
	return field{}, false
}

func fieldNames(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

// isFreeKey reports whether a key is ignored without a fault, because other tools and YAML anchors use it.
func isFreeKey(key string, root bool) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, "x-") || root && (key == "metadata" || key == "$schema")
}
