package helmfile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// minTraced is the length from which a text can be followed. A shorter one turns up by chance.
const minTraced = 4

// origins follows the markers of one evaluation through its template functions, to learn
// which call feeds which of a release's values. Calls are known by their index in generator.calls.
type origins struct {
	// calls has the calls that each text comes from.
	calls map[string][]int
	// lengths has, for the first minTraced bytes of those texts, their lengths, longest first.
	lengths map[string][]int
}

func (o *origins) add(texts []string, calls []int) {
	if o.calls == nil {
		o.calls, o.lengths = map[string][]int{}, map[string][]int{}
	}
	for _, text := range texts {
		if text = strings.TrimSpace(text); len(text) < minTraced {
			continue
		}
		o.calls[text] = union(o.calls[text], calls)
		lengths := union(o.lengths[text[:minTraced]], []int{len(text)})
		slices.Reverse(lengths)
		o.lengths[text[:minTraced]] = lengths
	}
}

func union(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// visit finds each traced text in a longer one. label is what precedes it on its line, after any other.
func (o *origins) visit(text string, found func(label string, calls []int)) {
	labelStart := 0
	for at := 0; at+minTraced <= len(text); at++ {
		if text[at] == '\n' {
			labelStart = at + 1
		}
		for _, length := range o.lengths[text[at:at+minTraced]] {
			if calls := o.calls[text[at:min(at+length, len(text))]]; calls != nil && at+length <= len(text) {
				found(strings.TrimSpace(text[labelStart:at]), calls)
				labelStart = at + length
				at = labelStart - 1
				break
			}
		}
	}
}

func (o *origins) callsIn(texts ...string) (all []int) {
	for _, text := range texts {
		o.visit(text, func(_ string, calls []int) { all = append(all, calls...) })
	}
	return union(all, nil)
}

// follow traces what a function made from traced arguments, unless it only holds them as they are.
func (o *origins) follow(function string, arguments []any, result any) {
	if len(o.calls) == 0 || onlyMovesValues(function) {
		return
	}
	given := leaves(arguments)
	calls := o.callsIn(given...)
	kind := reflect.ValueOf(result).Kind()
	// A list or a map that is parsed from a longer text is mostly made of its public parts.
	mostlyPublic := (kind == reflect.Map || kind == reflect.Slice) && !slices.ContainsFunc(given, func(text string) bool { return o.calls[text] != nil })
	if len(calls) == 0 || mostlyPublic {
		return
	}
	slices.Sort(given)
	for _, text := range leaves(result) {
		_, moved := slices.BinarySearch(given, text)
		if own := o.callsIn(text); !moved && len(union(own, calls)) > len(own) {
			o.add([]string{text}, union(own, calls))
		}
	}
}

// destinations are the IDs under which a release records a call's value. They name the places
// in the release's values that the call feeds, and so outlast any edit that leaves it there.
type destinations struct {
	// byLabel tells the calls that feed one text apart by what precedes each, and byOrder by their order.
	byLabel, byOrder []string
}

// maxDestinations keeps a value that is used all over from filling the record.
const maxDestinations = 4

// destinationsIn returns the destinations of each call that feeds values, by the call's key.
func (g *generator) destinationsIn(values map[string]any) map[string]destinations {
	found, counts := map[string]destinations{}, map[string]int{}
	id := func(place string) string {
		counts[place]++
		return generated.ID(fmt.Sprint(place, "\x00", counts[place]))
	}
	eachLeaf("", values, func(path, text string) {
		g.origins.visit(text, func(label string, calls []int) {
			for _, index := range calls {
				c := g.calls[index]
				place := fmt.Sprintf("%s %s %q", path, c.function, c.shape)
				byLabel, byOrder := id(place+" after "+label), id(place)
				if d := found[c.key]; len(d.byOrder) < maxDestinations {
					found[c.key] = destinations{append(d.byLabel, byLabel), append(d.byOrder, byOrder)}
				}
			}
		})
	})
	return found
}

// eachLeaf visits the scalars of chart values in a fixed order. In a path, a list item goes by its name if it has one.
func eachLeaf(path string, value any, visit func(path, text string)) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			eachLeaf(path+"."+strconv.Quote(key), value[key], visit)
		}
	case []any:
		for i, item := range value {
			eachLeaf(path+"["+generated.ItemName(item, i)+"]", item, visit)
		}
	case float64:
		visit(path, strconv.FormatFloat(value, 'f', -1, 64))
	default:
		for _, text := range leaves(value) {
			visit(path, text)
		}
	}
}
