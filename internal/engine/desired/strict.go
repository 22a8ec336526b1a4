package desired

import (
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// strictMasks returns the fields in which an object differs from its strict shadow, beyond o.Masked.
//
// A field that the stack's state shows already, just as it is, is left out until it changes.
// To mask it would hide nothing, and would plan a change, with its hooks, that nobody has made.
func (r *Rendering) strictMasks(o *Object, shadow object.Object) []object.Pointer {
	if shadow == nil {
		return nil
	}
	fields := object.Differences(o.Body, shadow)
	for i, p := range fields {
		fields[i] = listIfItemName(o.Body, p)
	}
	redacted, shown := o.Redacted(), r.alreadyShown(o)
	_, inState := r.view.Owners[o.Key]
	return slices.DeleteFunc(object.Outermost(fields), func(p object.Pointer) bool {
		if inState && slices.Contains(object.IdentityFields(), p) {
			return true
		}
		return slices.ContainsFunc(shown, func(earlier object.Object) bool {
			value, found := o.Body.Counterpart(p, earlier)
			return found && object.Equal(withoutVersions(value), withoutVersions(redacted.Value(p)))
		})
	})
}

// listIfItemName widens the name of a list item to its list. Items are
// paired by name with their earlier and live forms, which a masked name would prevent.
func listIfItemName(o object.Object, p object.Pointer) object.Pointer {
	item, isName := strings.CutSuffix(string(p), "/name")
	if !isName {
		item = string(p)
	}
	list := object.Pointer(item[:max(strings.LastIndexByte(item, '/'), 0)])
	fields, _ := o.Value(object.Pointer(item)).(map[string]any)
	if _, inList := o.Value(list).([]any); inList && fields["name"] != nil {
		return list
	}
	return p
}

// alreadyShown returns an object as the stack last showed it. A hook may have been shown several times.
func (r *Rendering) alreadyShown(o *Object) (shown []object.Object) {
	receipt := r.view.Receipt
	if receipt == nil {
		return nil
	}
	var texts []string
	if entry := receipt.Objects[o.Key]; entry != nil {
		texts = append(texts, entry.Shown)
	}
	for _, release := range receipt.Releases {
		if o.Hook != nil && release.ID == o.Group.ReleaseID() {
			texts = slices.AppendSeq(texts, maps.Values(release.Hooks))
		}
	}
	for _, text := range texts {
		if earlier, err := object.Parse(text); err == nil && earlier.Kind() == o.Key.Kind && earlier.Name() == o.Key.Name {
			shown = append(shown, earlier)
		}
	}
	return shown
}

// withoutVersions returns a copy of a shown value with every mask at version 1.
func withoutVersions(value any) any {
	holder := object.Object{"value": value}.Clone()
	return holder.Masked(holder.Strings(func(text string) bool { return object.SensitiveVersion(text) > 0 }))
}
