package cluster

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/json"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// CheckFields checks a built-in object's fields and types with no request.
// known is false for a type that this build has no definition of. A newer
// server may accept what is refused here.
func CheckFields(o object.Object) (known bool, err error) {
	typed, unknown := scheme.Scheme.New(schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind()))
	if unknown != nil {
		return false, nil //nolint:nilerr // An unknown type is an answer, not a fault.
	}
	strict, err := json.UnmarshalStrict([]byte(o.JSON()), typed, json.DisallowUnknownFields)
	return true, errors.Join(append(strict, err)...)
}
