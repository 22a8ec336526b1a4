package cluster

import (
	"errors"
	"slices"
	"strconv"
	"strings"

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

// withoutRefusedNulls returns a copy of o without the null fields for which the
// server refused it, or nil if there are none. A create or update drops a null
// where a CRD allows none, and server-side apply does not. Only the server
// can tell which those are: elsewhere, as in a chart's values, a null has meaning.
func withoutRefusedNulls(o object.Object, refusal error) object.Object {
	refused := InvalidFields(refusal)
	if len(refused) == 0 || object.BuiltInGroup(o.Key().Group) {
		return nil
	}
	if o = o.Clone(); dropNulls("", map[string]any(o), refused) {
		return o
	}
	return nil
}

// dropNulls takes fields in the server's notation, such as spec.parts[0].name.
func dropNulls(at string, value any, fields []string) (dropped bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			field := strings.TrimPrefix(at+"."+name, ".")
			if child == nil && slices.Contains(fields, field) {
				delete(value, name)
				dropped = true
			}
			dropped = dropNulls(field, child, fields) || dropped
		}
	case []any:
		for i, item := range value {
			dropped = dropNulls(at+"["+strconv.Itoa(i)+"]", item, fields) || dropped
		}
	}
	return dropped
}
