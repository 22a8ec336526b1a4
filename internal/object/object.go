// Package object holds what can be said about a Kubernetes object with no
// cluster: its key, decoding, normalising, hashing, masking and comparing.
package object

import (
	"bytes"
	"encoding/json"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is a Kubernetes object as JSON values. Whole numbers are int64.
type Object map[string]any

// Parse reads one object from JSON.
func Parse(text string) (Object, error) {
	var fields map[string]any
	err := utiljson.Unmarshal([]byte(text), &fields)
	return fields, err
}

// Field returns the value under nested map keys, or nil.
func (o Object) Field(names ...string) any {
	var value any = map[string]any(o)
	for _, name := range names {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value
}

// Text returns the string under nested map keys, or "".
func (o Object) Text(names ...string) string {
	text, _ := o.Field(names...).(string)
	return text
}

// Int returns the whole number under nested map keys, or 0.
func (o Object) Int(names ...string) int64 {
	number, _ := o.Field(names...).(int64)
	return number
}

// Map returns the map under nested map keys, or nil.
func (o Object) Map(names ...string) map[string]any {
	fields, _ := o.Field(names...).(map[string]any)
	return fields
}

// Items returns the maps in the list under nested map keys.
func (o Object) Items(names ...string) []Object {
	list, _ := o.Field(names...).([]any)
	items := make([]Object, 0, len(list))
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}

// APIVersion returns apiVersion.
func (o Object) APIVersion() string { return o.Text("apiVersion") }

// Kind returns kind.
func (o Object) Kind() string { return o.Text("kind") }

// Name returns metadata.name.
func (o Object) Name() string { return o.Text("metadata", "name") }

// Namespace returns metadata.namespace.
func (o Object) Namespace() string { return o.Text("metadata", "namespace") }

// UID returns metadata.uid.
func (o Object) UID() string { return o.Text("metadata", "uid") }

// ResourceVersion returns metadata.resourceVersion.
func (o Object) ResourceVersion() string { return o.Text("metadata", "resourceVersion") }

// Annotation returns one annotation, or "".
func (o Object) Annotation(name string) string { return o.Text("metadata", "annotations", name) }

// Terminating reports whether the object's deletion has begun.
func (o Object) Terminating() bool { return o.Text("metadata", "deletionTimestamp") != "" }

// Key returns the object's identity, with the namespace as the object has it.
func (o Object) Key() Key {
	group, _ := SplitAPIVersion(o.APIVersion())
	return Key{Type: Type{Group: group, Kind: o.Kind()}, Namespace: o.Namespace(), Name: o.Name()}
}

// SetMeta sets one field of metadata.
func (o Object) SetMeta(name string, value any) {
	metadata := o.Map("metadata")
	if metadata == nil {
		metadata = map[string]any{}
		o["metadata"] = metadata
	}
	metadata[name] = value
}

// Clone returns a deep copy; nil stays nil.
func (o Object) Clone() Object {
	if o == nil {
		return nil
	}
	return cloneMap(o)
}

// JSON returns the object as compact JSON with sorted keys.
func (o Object) JSON() string { return string(encode(o)) }

// Encode is JSON for any part of an object.
func Encode(value any) string { return string(encode(value)) }

// SplitAPIVersion splits "apps/v1" into its group and version.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

func cloneMap(fields map[string]any) map[string]any {
	out := make(map[string]any, len(fields))
	for name, value := range fields {
		out[name] = cloneValue(value)
	}
	return out
}

func cloneValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return cloneMap(value)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = cloneValue(item)
		}
		return out
	default:
		return value
	}
}

// encode leaves <, > and & as they are, because people read the result.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Values decoded from JSON always encode.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
