package gotpl

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

const separator = "\x1f"

// frame is a file, a define or a loop that is being executed.
type frame struct {
	name string
	// label and digest come from the frame's latest mark.
	label  string
	digest bool
	// items is what a loop ranges over, and index how far it has come.
	items any
	index int
	// counts is set on a file.
	counts map[string]int
}

// PlaceOfCall describes where the current call of a function is, in a way that
// survives edits around it: by file, defines, loop items and receiving key, never
// by line. Recorded values are found by it, so its format must not change.
func (r *Run) PlaceOfCall(function, shape string) string {
	path, hashed, counts := r.site()
	suffix := "\x00" + function + "\x00" + shape
	number := counts[path+suffix]
	counts[path+suffix]++
	suffix += "\x00" + strconv.Itoa(number)
	if hashed == "" {
		r.places = append(r.places, path+suffix)
		return path + suffix
	}
	// The checksum of a define is meant to follow the value that the define gave elsewhere.
	if i := slices.IndexFunc(r.places, func(place string) bool { return strings.HasSuffix(place, hashed+suffix) }); i >= 0 {
		return r.places[i]
	}
	return path + suffix
}

// site returns the frames that lead to the current call, from its file on. Inside a
// define that is included only to be hashed, hashed is the end of path from that define on.
// counts numbers the calls that share a path. It starts again whenever a file does,
// so that a file that is included for a checksum repeats its values.
func (r *Run) site() (path, hashed string, counts map[string]int) {
	first := len(r.frames) - 1
	for r.frames[first].counts == nil {
		first--
	}
	var steps []string
	hashedFrom := -1
	frames := r.frames[first:]
	for i, f := range frames {
		name := f.name
		if f.items != nil {
			name = itemName(f.items, f.index-1)
		}
		steps = append(steps, name)
		if i == len(frames)-1 || !frames[i+1].hasOwnLabel() {
			steps = append(steps, f.label)
			if f.digest && hashedFrom < 0 && i < len(frames)-1 {
				hashedFrom = len(steps)
			}
		}
	}
	if hashedFrom >= 0 {
		hashed = separator + strings.Join(steps[hashedFrom:], separator)
	}
	return strings.Join(steps, separator), hashed, frames[0].counts
}

// hasOwnLabel reports whether a frame is a loop or a template action, which
// are named without the label of the frame around them.
func (f frame) hasOwnLabel() bool { return f.items != nil || strings.Contains(f.name, separator) }

// itemName identifies a loop's item by its key, its own text or its name, and
// only failing those by its position.
func itemName(items any, index int) string {
	list := reflect.ValueOf(items)
	switch kind := list.Kind(); {
	case index < 0:
	case kind == reflect.Map && index < list.Len():
		keys := make([]string, 0, list.Len())
		for _, key := range list.MapKeys() {
			keys = append(keys, fmt.Sprint(key))
		}
		slices.Sort(keys)
		return keys[index]
	case kind == reflect.Slice && index < list.Len():
		item := list.Index(index).Interface()
		if text, ok := item.(string); ok {
			return text
		}
		return generated.ItemName(item, index)
	}
	return strconv.Itoa(index)
}

func (r *Run) top() *frame { return &r.frames[len(r.frames)-1] }

func (r *Run) enter(f frame) error {
	if err := r.budget.CheckDepth(len(r.frames) + 1); err != nil {
		return err
	}
	r.frames = append(r.frames, f)
	return nil
}

func (r *Run) siteFuncs() map[string]any {
	return map[string]any{
		markFunc: func(label string, digest bool) string {
			r.top().label, r.top().digest = label, digest
			return ""
		},
		enterFunc: func(name string) (string, error) { return "", r.enter(frame{name: name}) },
		loopFunc:  func(items any) (any, error) { return items, r.enter(frame{items: items}) },
		itemFunc: func() string {
			r.top().index++
			return ""
		},
		leaveFunc: func() string {
			r.frames = r.frames[:len(r.frames)-1]
			return ""
		},
		askedFunc: func(api any) any {
			r.ask(api)
			return api
		},
	}
}
