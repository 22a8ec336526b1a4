// Package secret reads secret values and keeps them out of text.
package secret

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// Placeholder stands for a secret in scrubbed text.
const Placeholder = "(sensitive)"

// mostFormsExpected bounds the room that is made in advance, because a value can be all blank lines.
const mostFormsExpected = 1 << 16

// Tracker remembers the secret values that a run has seen. The zero value is
// ready for concurrent use, and a nil Tracker knows no secret.
type Tracker struct {
	mu sync.RWMutex
	// seen holds the traits that each value's forms may have.
	seen map[string]traits
	// pending values are spelled out only when some text is searched.
	pending map[string]bool
	index   index
}

// Add records strings and numbers, at any depth of lists and maps. Map keys,
// booleans and blank strings are not recorded.
func (t *Tracker) Add(values ...any) { t.record(values, anywhere|distinct|encoded) }

// Hide is Add for Scrub alone: Contains ignores the values. It suits those that
// sit in a Secret but may be public elsewhere, such as a host name.
func (t *Tracker) Hide(values ...any) { t.record(values, anywhere|encoded) }

func (t *Tracker) record(values []any, allowed traits) {
	if t == nil {
		return
	}
	texts := appendTexts(nil, reflect.ValueOf(values))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.seen == nil {
		t.seen, t.pending = map[string]traits{}, map[string]bool{}
	}
	for _, text := range texts {
		if t.seen[text]&allowed != allowed && strings.TrimSpace(text) != "" {
			t.seen[text] |= allowed
			t.pending[text] = true
		}
	}
}

func appendTexts(texts []string, v reflect.Value) []string {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return append(texts, v.String())
	case v.CanInt():
		// Helm reads every number as a float, and prints large ones with an exponent.
		return append(texts, strconv.FormatInt(v.Int(), 10), fmt.Sprint(float64(v.Int())))
	case v.CanUint():
		return append(texts, strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		return append(texts, strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), fmt.Sprint(v))
	case kind == reflect.Interface, kind == reflect.Pointer:
		return appendTexts(texts, v.Elem())
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return append(texts, string(v.Bytes()))
	case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		for _, item := range v.Seq2() {
			texts = appendTexts(texts, item)
		}
	}
	return texts
}

// Scrub replaces each recorded value with Placeholder, however it is quoted or
// encoded. A very short value is replaced only where it is a whole word, so
// that a message keeps its reason.
func (t *Tracker) Scrub(text string) string { return t.ScrubOutside(text, nil) }

// ScrubOutside is Scrub, but leaves a value that lies wholly inside one of the
// public spans. They are in order, each a start and an end.
func (t *Tracker) ScrubOutside(text string, public [][]int) string {
	var spans [][2]int
	runEnd := 0
	t.search(text, func(start, end int, found traits) bool {
		for len(public) > 0 && public[0][1] <= start {
			public = public[1:]
		}
		if len(public) > 0 && public[0][0] <= start && end <= public[0][1] {
			return true
		}
		if found&encoded != 0 && end > runEnd {
			start, end = base64Run(text, start, end)
			runEnd = end
		}
		for n := len(spans); n > 0 && start <= spans[n-1][1]; n-- {
			start, end, spans = min(start, spans[n-1][0]), max(end, spans[n-1][1]), spans[:n-1]
		}
		spans = append(spans, [2]int{start, end})
		return true
	})
	var out strings.Builder
	done := 0
	for _, span := range spans {
		out.WriteString(text[done:span[0]])
		out.WriteString(Placeholder)
		done = span[1]
	}
	return out.String() + text[done:]
}

// Contains reports whether text holds a recorded value, plain, quoted or in
// base64. Values shorter than MinDistinctLength are left out, as they turn up
// by chance.
func (t *Tracker) Contains(text string) (contains bool) {
	if len(text) < MinDistinctLength {
		return false
	}
	t.search(text, func(_, _ int, found traits) bool {
		contains = found&distinct != 0
		return !contains
	})
	return contains
}

// search visits each match, in order of start, until visit returns false. Its
// cost does not grow with the number of values.
func (t *Tracker) search(text string, visit func(start, end int, found traits) bool) {
	if t == nil {
		return
	}
	t.mu.RLock()
	for len(t.pending) > 0 {
		t.mu.RUnlock()
		t.indexPending()
		t.mu.RLock()
	}
	defer t.mu.RUnlock()
	t.index.search(text, visit)
}

func (t *Tracker) indexPending() {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := 0
	for value := range t.pending {
		lines += strings.Count(value, "\n")
	}
	t.index.prepare(min(lines, mostFormsExpected))
	for value := range t.pending {
		speller{index: &t.index, allowed: t.seen[value]}.value(value)
	}
	clear(t.pending)
}

func wordByte[T string | []byte](text T, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// base64Run widens a match to the encoded text around it, whose nearest
// characters hold some bits of the secret.
func base64Run(text string, start, end int) (int, int) {
	inRun := func(i int) bool { return wordByte(text, i) || strings.IndexByte("+/-_", text[i]) >= 0 }
	for start > 0 && inRun(start-1) {
		start--
	}
	for end < len(text) && inRun(end) {
		end++
	}
	for end < len(text) && text[end] == '=' {
		end++
	}
	return start, end
}
