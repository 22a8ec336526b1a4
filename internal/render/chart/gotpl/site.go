package gotpl

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const separator = "\x1f"

// Site names the place of a function call in a way that survives edits around
// it: by file, defines, loop items and receiving key, never by line or order.
type Site struct {
	Path string
	// Hashed, for a call inside a define that is included only to be hashed, is
	// the end of Path from that define on.
	Hashed string
	// Counts is for numbering the calls that share a Path. It starts again
	// whenever a file does, so that a file included for a checksum repeats itself.
	Counts map[string]int
}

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

// Site returns the place of the call that is being made.
func (r *Run) Site() Site {
	first := len(r.frames) - 1
	for r.frames[first].counts == nil {
		first--
	}
	var steps []string
	hashed := -1
	frames := r.frames[first:]
	for i, f := range frames {
		name := f.name
		if f.items != nil {
			name = itemName(f.items, f.index-1)
		}
		steps = append(steps, name)
		if i == len(frames)-1 || frames[i+1].items == nil && !strings.Contains(frames[i+1].name, separator) {
			steps = append(steps, f.label)
			if f.digest && hashed < 0 && i < len(frames)-1 {
				hashed = len(steps)
			}
		}
	}
	site := Site{Path: strings.Join(steps, separator), Counts: frames[0].counts}
	if hashed >= 0 {
		site.Hashed = separator + strings.Join(steps[hashed:], separator)
	}
	return site
}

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
		switch item := list.Index(index).Interface().(type) {
		case string:
			return item
		case map[string]any:
			for _, field := range []string{"name", "username", "user", "id", "key", "secretName", "host"} {
				if name, ok := item[field].(string); ok {
					return name
				}
			}
		}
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
