package kinds

import (
	stdjson "encoding/json"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/json"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// GoType returns an empty value of a built-in object's Go type, if this build has one.
func GoType(o object.Object) (typed runtime.Object, known bool) {
	typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind()))
	return typed, err == nil
}

// CheckFields checks a built-in object's fields and their types. It passes an
// object with no Go type, and a newer server may accept what it refuses.
func CheckFields(o object.Object) error {
	typed, known := GoType(o)
	if !known {
		return nil
	}
	strict, err := json.UnmarshalStrict([]byte(o.JSON()), typed, json.DisallowUnknownFields)
	return errors.Join(append(strict, err)...)
}

// WithoutNulls returns a built-in object without its null fields. To a create, a null states nothing. To
// server-side apply it is a value: it clears what the server filled in, and it makes another key of a list's item.
// A null that is stored as text, such as an annotation's, stays. The result is o itself if nothing goes.
func WithoutNulls(o object.Object) object.Object {
	nulls := append(appendNulls(nil, "", map[string]any(o)), emptyFrozenMaps(o)...)
	if o == nil || len(nulls) == 0 || !object.BuiltInGroup(o.Key().Group) {
		return o
	}
	stored, pruned := asStored(o), o.Clone()
	for _, at := range nulls {
		// A CRD's schema holds its users' values, in which a null has meaning.
		_, storedAsText := stored.Value(at).(string)
		if !storedAsText && !strings.Contains(string(at), "/openAPIV3Schema/") {
			pruned.Remove(at)
		}
	}
	return pruned
}

// emptyFrozenMaps count as nulls. The server stores an empty map as none, and then refuses it as a change to an immutable object.
func emptyFrozenMaps(o object.Object) []object.Pointer {
	if !Of(o.Key().Type).Freezable || o["immutable"] != true {
		return nil
	}
	return slices.DeleteFunc(fieldsOf("", "data", "binaryData"), func(at object.Pointer) bool { return !object.Equal(o.Value(at), map[string]any{}) })
}

func appendNulls(found []object.Pointer, at object.Pointer, value any) []object.Pointer {
	switch value := value.(type) {
	case nil:
		return append(found, at)
	case map[string]any:
		for name, child := range value {
			found = appendNulls(found, at.Child(name), child)
		}
	case []any:
		for i, item := range value {
			found = appendNulls(found, at.Index(i), item)
		}
	}
	return found
}

// asStored passes an object through its Go type, as the server does. One that does not fit is returned as it is.
func asStored(o object.Object) object.Object {
	typed, known := GoType(o)
	if !known || stdjson.Unmarshal([]byte(o.JSON()), typed) != nil {
		return o
	}
	text, _ := stdjson.Marshal(typed) // What was decoded from JSON encodes.
	stored, _ := object.Parse(string(text))
	return stored
}

// PodSelector returns a workload's spec.selector. One that is not valid selects nothing.
func PodSelector(workload object.Object) labels.Selector {
	var stated metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(workload.Map("spec", "selector"), &stated) != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(&stated)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// SelectsPodsOf reports whether a workload's selector matches the Pods that another's template makes.
func SelectsPodsOf(workload, other object.Object) bool {
	podLabels := labels.Set{}
	for name := range other.Map("spec", "template", "metadata", "labels") {
		podLabels[name] = other.Text("spec", "template", "metadata", "labels", name)
	}
	return PodSelector(workload).Matches(podLabels)
}
