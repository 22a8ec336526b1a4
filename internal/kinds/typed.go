package kinds

import (
	stdjson "encoding/json"
	"errors"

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
