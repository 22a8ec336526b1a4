package object

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Equal reports whether two JSON values are the same.
func Equal(a, b any) bool { return reflect.DeepEqual(a, b) }

// Differences returns the pointers at which two objects differ. Maps with
// other keys and lists of other lengths differ as a whole.
func Differences(a, b Object) []Pointer {
	var found []Pointer
	for _, name := range slices.Sorted(maps.Keys(a)) {
		found = appendDifferences(found, Pointer("").Child(name), a[name], b[name])
	}
	return found
}

func appendDifferences(found []Pointer, at Pointer, a, b any) []Pointer {
	if Equal(a, b) {
		return found
	}
	switch a := a.(type) {
	case map[string]any:
		b, _ := b.(map[string]any)
		names := slices.Sorted(maps.Keys(a))
		// metadata holds the object's identity, so it never differs as a whole.
		if at == "/metadata" || len(a) > 0 && slices.Equal(names, slices.Sorted(maps.Keys(b))) {
			for _, name := range names {
				found = appendDifferences(found, at.Child(name), a[name], b[name])
			}
			return found
		}
	case []any:
		if b, _ := b.([]any); len(a) > 0 && len(a) == len(b) {
			for i := range a {
				found = appendDifferences(found, at.Index(i), a[i], b[i])
			}
			return found
		}
	}
	return append(found, at)
}

// Uncovered returns the pointers under at where have does not hold what want
// says. It allows for what a server does: added defaults, dropped empty
// values and rewritten quantities.
func Uncovered(at Pointer, want, have any) (found []Pointer) {
	switch want := want.(type) {
	case nil:
		return nil
	case map[string]any:
		have, _ := have.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(want)) {
			found = append(found, Uncovered(at.Child(name), want[name], have[name])...)
		}
		return found
	case []any:
		have, _ := have.([]any)
		if len(want) != len(have) {
			return []Pointer{at}
		}
		for i := range want {
			found = append(found, Uncovered(at.Index(i), want[i], have[i])...)
		}
		return found
	}
	if Equal(want, have) || have == nil && reflect.ValueOf(want).IsZero() || sameQuantity(at, want, have) {
		return nil
	}
	return []Pointer{at}
}

// Changes returns where two values differ in more than empty values and the spelling of quantities.
func Changes(at Pointer, a, b any) []Pointer {
	return Outermost(append(Uncovered(at, a, b), Uncovered(at, b, a)...))
}

func sameQuantity(at Pointer, a, b any) bool {
	holders := []string{"/limits/", "/requests/", "/capacity/", "/hard/", "/overhead/", "/sizeLimit", "/divisor"}
	if !slices.ContainsFunc(holders, func(holder string) bool { return strings.Contains(string(at), holder) }) {
		return false
	}
	first, errFirst := resource.ParseQuantity(fmt.Sprint(a))
	second, errSecond := resource.ParseQuantity(fmt.Sprint(b))
	return errFirst == nil && errSecond == nil && first.Cmp(second) == 0
}

// Strings returns the pointers of the strings that match, in the order of their fields' names.
// It calls match in no fixed order.
func (o Object) Strings(match func(string) bool) []Pointer {
	return findStrings(map[string]any(o), match)
}

// findStrings returns pointers that are relative to value. It sorts names and builds pointers only
// where it has found a match, because a CRD has many thousands of strings and seldom has one.
func findStrings(value any, match func(string) bool) (found []Pointer) {
	const self = Pointer("")
	switch value := value.(type) {
	case string:
		if match(value) {
			return []Pointer{self}
		}
	case map[string]any:
		type field struct {
			name   string
			within []Pointer
		}
		var matching []field
		for name, child := range value {
			if within := findStrings(child, match); len(within) > 0 {
				matching = append(matching, field{name, within})
			}
		}
		slices.SortFunc(matching, func(a, b field) int { return strings.Compare(a.name, b.name) })
		for _, f := range matching {
			for _, p := range f.within {
				found = append(found, self.Child(f.name)+p)
			}
		}
	case []any:
		for i, item := range value {
			for _, p := range findStrings(item, match) {
				found = append(found, self.Index(i)+p)
			}
		}
	}
	return found
}

// Existing returns as much of a pointer as the object has.
func (o Object) Existing(p Pointer) Pointer {
	for _, ok := o.At(p); !ok; _, ok = o.At(p) {
		p = p[:strings.LastIndexByte(string(p), '/')]
	}
	return p
}

// CounterpartPointer returns where other has o's field at p. As in Counterpart, list items that have a name are paired by it.
func (o Object) CounterpartPointer(p Pointer, other Object) (at Pointer) {
	var ours any = map[string]any(o)
	for _, step := range p.steps() {
		ours, _ = descend(ours, step)
		items, _ := other.Value(at).([]any)
		if i := slices.IndexFunc(items, func(item any) bool { return itemName(item) == itemName(ours) }); i >= 0 && itemName(ours) != "" {
			at = at.Index(i)
		} else {
			at = at.Child(step)
		}
	}
	return at
}
