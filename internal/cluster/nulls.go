package cluster

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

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
