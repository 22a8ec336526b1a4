package fielddiff

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// FieldChange is one field's change. A value that is absent on one side is added or removed.
type FieldChange struct {
	Path   string   `json:"path" jsonschema_description:"Such as spec.template.spec.containers[web].args. A list's item is given by its name or its index, and [] is an item that comes or goes."`
	Before any      `json:"before,omitempty" jsonschema_description:"The old value."`
	After  any      `json:"after,omitempty" jsonschema_description:"The new value."`
	Diff   []string `json:"diff,omitempty" jsonschema_description:"In place of before and after, for text of several lines: the lines of a unified diff."`
	Note   string   `json:"note,omitempty" jsonschema_description:"What changes, where the values do not say."`
	Drift  bool     `json:"drift,omitempty" jsonschema_description:"Whether the value before is not what the stack applied."`
	By     []string `json:"by,omitempty" jsonschema_description:"The field managers that made the drift."`

	// Steps is Path, step by step.
	Steps Path `json:"-"`
	// Folded means that the attributes show a digest for one of the values.
	Folded bool `json:"-"`
}

// PointerIn returns the pointer of a path in the newer of the objects that it came from.
func (p Path) PointerIn(o object.Object) (at object.Pointer) {
	for _, s := range p {
		items, _ := o.Value(at).([]any)
		i := slices.IndexFunc(items, func(item any) bool {
			fields, _ := item.(map[string]any)
			return slices.ContainsFunc(itemKeys, func(key string) bool { return fields[key] != nil && fmt.Sprint(fields[key]) == s.Name })
		})
		if s.isItem && i >= 0 {
			at = at.Child(strconv.Itoa(i))
		} else {
			at = at.Child(s.Name)
		}
	}
	return at
}

// Overlap reports whether one path lies within the other.
func Overlap(a, b Path) bool {
	shorter := min(len(a), len(b))
	return slices.EqualFunc(a[:shorter], b[:shorter], func(a, b Step) bool { return a.Name == b.Name })
}
