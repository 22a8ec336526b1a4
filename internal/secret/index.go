package secret

import (
	"slices"
	"sync"
)

const (
	// anchorLength is how many leading bytes of a form index it.
	anchorLength = 4
	// longValue is the length over which a value's forms are made only when needed.
	// All of them together are some fifty times the size of the value.
	longValue = 4 << 10
	// headLength is how much of a long form has to match before the rest is made.
	headLength = 64
)

// index finds the forms of secrets in a text, at a cost that does not grow with their number.
type index struct {
	forms map[string]traits
	// lengths holds, for each anchor, the lengths of the forms that start with it.
	lengths map[string][]int
	// long holds the forms of long values, by their first headLength bytes.
	long map[string][]longForm
}

type longForm struct {
	whole  func() string
	traits traits
}

// prepare comes before any add. It gives a new index room for so many forms, because to grow its maps takes longer than to fill them.
func (x *index) prepare(forms int) {
	if x.forms == nil {
		x.forms, x.lengths = make(map[string]traits, forms), make(map[string][]int, forms)
	}
}

func (x *index) add(form string, with traits) {
	x.forms[form] |= with
	if len(form) < anchorLength {
		return
	}
	if anchor := form[:anchorLength]; !slices.Contains(x.lengths[anchor], len(form)) {
		x.lengths[anchor] = append(x.lengths[anchor], len(form))
	}
}

func (x *index) addLong(value string, encode func(string) string, with traits) {
	if x.long == nil {
		x.long = map[string][]longForm{}
	}
	// No spelling shortens a text, and the cut, which may split a character, lies well past the head.
	head := encode(value[:2*headLength])[:headLength]
	x.long[head] = append(x.long[head], longForm{sync.OnceValue(func() string { return encode(value) }), with})
}

// search visits each match, in order of start, until visit returns false.
func (x *index) search(text string, visit func(start, end int, found traits) bool) {
	if len(x.forms)+len(x.long) == 0 {
		return
	}
	try := func(start, end int) bool {
		if end > len(text) {
			return true
		}
		found, ok := x.forms[text[start:end]]
		insideWord := wordByte(text, start-1) || wordByte(text, end)
		if !ok || found&anywhere == 0 && insideWord {
			return true
		}
		return visit(start, end, found)
	}
	longEnd := 0
	for start := range len(text) {
		// Skipping the inside of a long match keeps a repetitive value from costing its length squared.
		if start >= longEnd {
			length, found := x.longAt(text[start:])
			if longEnd = start + length; length > 0 && !visit(start, longEnd, found) {
				return
			}
		}
		for length := 1; length < anchorLength && !wordByte(text, start-1); length++ {
			if !try(start, start+length) {
				return
			}
		}
		for _, length := range x.lengths[text[start:min(start+anchorLength, len(text))]] {
			if !try(start, start+length) {
				return
			}
		}
	}
}

// longAt returns how much of a text's start is a long form. A form that is cut short is not distinct.
func (x *index) longAt(text string) (length int, found traits) {
	if len(x.long) == 0 || len(text) < headLength {
		return 0, 0
	}
	for _, form := range x.long[text[:headLength]] {
		whole, common := form.whole(), headLength
		for common < min(len(whole), len(text)) && whole[common] == text[common] {
			common++
		}
		switch {
		case common == len(whole) && form.traits&distinct != 0:
			return common, form.traits
		case common > length:
			length, found = common, form.traits&^distinct
		}
	}
	return length, found
}
