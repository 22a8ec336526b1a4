// Package fielddiff finds the fields in which two objects differ, and names them for a reader. It is pure.
package fielddiff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Step is a field of a map, or an item of a list.
type Step struct {
	Name   string
	isItem bool
	// item is the list's item, on whichever side has it.
	item any
}

// Path leads from an object to one of its fields.
type Path []Step

func (p Path) field(name string) Path { return append(slices.Clip(p), Step{Name: name}) }

func (p Path) item(name string, item any) Path {
	return append(slices.Clip(p), Step{Name: name, isItem: true, item: item})
}

// Last returns the name of the step that is n from the end, or "".
func (p Path) Last(n int) string {
	if n >= len(p) {
		return ""
	}
	return p[len(p)-1-n].Name
}

var plainName = regexp.MustCompile(`^[\w-]+$`)

func (p Path) String() string {
	var text strings.Builder
	for i, s := range p {
		switch {
		case s.isItem:
			text.WriteString("[" + s.Name + "]")
		case !plainName.MatchString(s.Name):
			text.WriteString("[" + strconv.Quote(s.Name) + "]")
		case i > 0:
			text.WriteString("." + s.Name)
		default:
			text.WriteString(s.Name)
		}
	}
	return text.String()
}

// Between returns the fields in which two objects differ. A long value stays folded.
func Between(before, after object.Object) []FieldChange {
	var d differ
	d.values(nil, map[string]any(before), map[string]any(after))
	return d.changes
}

type differ struct{ changes []FieldChange }

func (d *differ) add(at Path, before, after any, note string) {
	d.changes = append(d.changes, FieldChange{Path: at.String(), Before: before, After: after, Note: note, Steps: at})
}

func (d *differ) values(at Path, before, after any) {
	if object.Equal(before, after) {
		return
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	comesOrGoes := before == nil || after == nil
	switch {
	case wasMap && isMap, comesOrGoes && (isWorthOpening(at, oldMap) || isWorthOpening(at, newMap)):
		for _, name := range SortedUnion(oldMap, newMap) {
			d.values(at.field(name), oldMap[name], newMap[name])
		}
	case wasList && isList, comesOrGoes && len(oldList)+len(newList) > 0:
		d.lists(at, oldList, newList)
	default:
		d.add(at, before, after, "")
	}
}

// isWorthOpening reports whether a map that comes or goes is shown field by field, rather than as one value.
func isWorthOpening(at Path, fields object.Object) bool {
	isFreeForm := slices.Contains([]string{"labels", "annotations", "data"}, at.Last(0))
	return len(fields) > 0 && (isFreeForm || len(fields.Strings(IsLongText)) > 0)
}

// IsLongText reports whether a text is better shown as a line diff than whole.
func IsLongText(text string) bool {
	return object.IsFolded(text) || strings.Contains(strings.TrimSpace(text), "\n")
}

// SortedUnion returns the keys of both maps, in order.
func SortedUnion[V any](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// itemKeys are the fields that may name the items of a list.
var itemKeys = []string{"name", "mountPath", "alert", "record", "key", "port"}

// lists pairs items by their names where they have them, so that an item that is put first does not change all the others.
func (d *differ) lists(at Path, before, after []any) {
	for _, key := range itemKeys {
		oldNames, newNames := itemNames(before, key), itemNames(after, key)
		if len(oldNames) == len(before) && len(newNames) == len(after) {
			d.namedItems(at, before, after, oldNames, newNames)
			return
		}
	}
	gone, come := unmatched(before, after), unmatched(after, before)
	if len(gone) == len(come) {
		for i := range come {
			d.values(at.item(strconv.Itoa(come[i]), before[gone[i]]), before[gone[i]], after[come[i]])
		}
	} else {
		for _, i := range gone {
			d.values(at.item("", before[i]), before[i], nil)
		}
		for _, i := range come {
			d.values(at.item("", after[i]), nil, after[i])
		}
	}
	if !object.Equal(withoutIndexes(before, gone), withoutIndexes(after, come)) {
		d.add(at, nil, nil, reordered)
	}
}

const reordered = "its items are in another order"

func (d *differ) namedItems(at Path, before, after []any, oldNames, newNames []string) {
	var kept []int
	for i, name := range oldNames {
		if j := slices.Index(newNames, name); j >= 0 {
			kept = append(kept, j)
			d.values(at.item(name, before[i]), before[i], after[j])
		} else {
			d.values(at.item(name, before[i]), before[i], nil)
		}
	}
	for j, name := range newNames {
		if !slices.Contains(oldNames, name) {
			d.values(at.item(name, after[j]), nil, after[j])
		}
	}
	if !slices.IsSorted(kept) {
		d.add(at, nil, nil, reordered)
	}
}

// itemNames returns each item's value of a key. It stops at one that has none, a mask, or an earlier item's.
func itemNames(items []any, key string) (names []string) {
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name := fmt.Sprint(fields[key])
		if fields[key] == nil || IsPlaceholder(name) || slices.Contains(names, name) {
			break
		}
		names = append(names, name)
	}
	return names
}

// IsPlaceholder reports whether a value only stands for one that is not shown.
func IsPlaceholder(value any) bool {
	return value == object.Changed || object.SensitiveVersion(value) > 0
}

// unmatched returns the indexes of the items that others lacks, or has fewer times.
func unmatched(items, others []any) (indexes []int) {
	left := map[string]int{}
	for _, other := range others {
		left[object.Encode(other)]++
	}
	for i, item := range items {
		if text := object.Encode(item); left[text] > 0 {
			left[text]--
		} else {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func withoutIndexes(items []any, sorted []int) (rest []any) {
	for i, item := range items {
		if _, found := slices.BinarySearch(sorted, i); !found {
			rest = append(rest, item)
		}
	}
	return rest
}

// Images returns every field named image, by its path: those of containers, and of custom resources that run them.
func Images(o object.Object) map[string]string {
	images := map[string]string{}
	var walk func(at Path, value any)
	walk = func(at Path, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, child := range value {
				walk(at.field(name), child)
			}
		case []any:
			names := itemNames(value, "name")
			for i, item := range value {
				if len(names) == len(value) {
					walk(at.item(names[i], item), item)
				} else {
					walk(at.item(strconv.Itoa(i), item), item)
				}
			}
		case string:
			if at.Last(0) == "image" && value != "" && !IsLongText(value) {
				images[at.String()] = value
			}
		}
	}
	if o.Key().Type != object.CRD {
		walk(Path{{Name: "spec"}}, o["spec"])
	}
	return images
}

// Managers returns the other field managers that own a field of a live object.
func Managers(live object.Object, at Path) (managers []string) {
	for _, entry := range live.Items("metadata", "managedFields") {
		if name := entry.Text("manager"); name != object.Manager && owns(entry.Map("fieldsV1"), at) && !slices.Contains(managers, name) {
			managers = append(managers, name)
		}
	}
	return managers
}

// owns follows a path through one manager's managed fields. A node with no children is owned as a whole.
func owns(node map[string]any, at Path) bool {
	if len(at) == 0 || len(node) == 0 {
		return node != nil
	}
	for name, child := range node {
		if fields, _ := child.(map[string]any); at[0].isNamedBy(name) && owns(fields, at[1:]) {
			return true
		}
	}
	return false
}

// isNamedBy reports whether an entry of managed fields, such as f:image or k:{"name":"web"}, is this step's.
func (s Step) isNamedBy(entry string) bool {
	if !s.isItem {
		return entry == "f:"+s.Name
	}
	text, isKeyed := strings.CutPrefix(entry, "k:")
	key, err := object.Parse(text)
	if !isKeyed || err != nil {
		return entry == "v:"+object.Encode(s.item)
	}
	fields, _ := s.item.(map[string]any)
	for name, want := range key {
		// The server fills in a part of some keys, such as a port's protocol.
		if fields[name] != nil && !object.Equal(fields[name], want) {
			return false
		}
	}
	return true
}
