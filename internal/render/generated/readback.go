package generated

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// Recovered is a value that was read back from the cluster.
type Recovered struct {
	Value
	// Partial means that the cluster holds only the value's start, or holds it in
	// another case. Other fields that it feeds may then differ from the live ones.
	Partial bool
}

// Search asks what the cluster holds in the place of some values.
type Search struct {
	// Wanted are the values, and Rendered the objects that were rendered with them.
	Wanted   Store
	Rendered []object.Object
	// Live fetches the counterpart of a rendered object, or nil.
	Live func(object.Object) (object.Object, error)
	// Recorded holds the release's recorded values. If there are any, only one of them is taken: its call
	// has moved. Any other live text was not generated, and is meant to be replaced, unless Unverified is set.
	Recorded   Store
	Unverified bool
}

// ReadBack returns the values that it finds, by their IDs in Wanted.
func (s Search) ReadBack() (map[string]Recovered, error) {
	r := reader{found: map[string]sighting{}}
	for _, value := range s.Wanted {
		if value.IsSecret() {
			r.want(value.Value, strings.HasPrefix(value.Func, "rand") || value.Func == "uuidv4")
			r.want(value.Key, false)
		}
	}
	if len(r.wanted) == 0 {
		return nil, nil
	}
	// Secrets come first, as other objects tend to hold copies.
	for _, secrets := range []bool{true, false} {
		for _, o := range s.Rendered {
			if (o.Kind() == "Secret") != secrets || o.Name() == "" {
				continue
			}
			if err := r.read(o, s.Live); err != nil {
				return nil, err
			}
		}
	}
	recovered := map[string]Recovered{}
	for id, value := range s.Wanted {
		if one, ok := r.recover(value, s); ok {
			recovered[id] = one
		}
	}
	return recovered, nil
}

type reader struct {
	wanted []wantedText
	// found holds the live text that stands in the place of each wanted one.
	found map[string]sighting
}

type wantedText struct {
	text string
	// folded is set on a random text, which templates often cut short or put in one case.
	folded string
}

type sighting struct {
	live string
	// length is how much of the wanted text the rendered field holds.
	length int
	exact  bool
}

// span is a place in a rendered field that holds a wanted text.
type span struct {
	start, end int
	wanted     string
}

func (r *reader) want(text string, random bool) {
	switch {
	case text == "":
	case random:
		r.wanted = append(r.wanted, wantedText{text, foldCase(text)})
	default:
		r.wanted = append(r.wanted, wantedText{text: text})
	}
}

func (r *reader) recover(wanted Value, s Search) (Recovered, bool) {
	seen, ok := r.found[wanted.Value]
	if !ok || !wanted.IsSecret() {
		return Recovered{}, false
	}
	for _, id := range slices.Sorted(maps.Keys(s.Recorded)) {
		old := s.Recorded[id]
		isLive := old.Value == seen.live || !seen.exact && strings.HasPrefix(foldCase(old.Value), foldCase(seen.live))
		if isLive && old.SameKind(wanted) {
			old.Func = wanted.Func
			return Recovered{Value: old}, true
		}
	}
	// Charts seldom store an authority's key, so the one at hand has to do.
	value := Value{Func: wanted.Func, Value: seen.live + wanted.Value[seen.length:], Key: cmp.Or(r.found[wanted.Key].live, wanted.Key)}
	return Recovered{Value: value, Partial: !seen.exact}, len(s.Recorded) == 0 || s.Unverified
}

func (r *reader) read(rendered object.Object, fetch func(object.Object) (object.Object, error)) error {
	fields := rendered.Strings(func(text string) bool {
		return slices.ContainsFunc(decodings(text), func(text string) bool { return len(r.spans(text)) > 0 })
	})
	if len(fields) == 0 {
		return nil
	}
	live, err := fetch(rendered)
	if live == nil {
		return err
	}
	for _, at := range fields {
		if at.Within("/metadata/name") {
			continue
		}
		field, _ := rendered.At(at)
		want, _ := field.(string)
		wants, haves := decodings(want), decodings(LiveText(rendered, at, live))
		for i := range min(len(wants), len(haves)) {
			r.compare(wants[i], haves[i])
		}
	}
	return nil
}

// LiveText returns the text that a live object has for a field of a rendered one, or "".
func LiveText(rendered object.Object, at object.Pointer, live object.Object) string {
	if key, ok := strings.CutPrefix(string(at), "/stringData/"); ok && rendered.Kind() == "Secret" {
		return fromBase64(live.Text("data", key))
	}
	field, _ := rendered.Counterpart(at, live)
	text, _ := field.(string)
	return text
}

// decodings returns a text, and what it holds under each layer of base64.
func decodings(text string) (texts []string) {
	for ; text != ""; text = fromBase64(text) {
		texts = append(texts, text)
	}
	return texts
}

func fromBase64(text string) string {
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(plain)
}

// compare takes the live texts from a field in which all else is the same.
// Failing that, it takes them from each line that can be told from all others.
func (r *reader) compare(want, have string) {
	spans := r.spans(want)
	if len(spans) == 0 {
		return
	}
	if texts := align(want, spans, have); texts != nil {
		r.note(want, spans, texts)
		return
	}
	wantLines, haveLines := strings.Split(want, "\n"), strings.Split(have, "\n")
	for _, line := range wantLines {
		spans := r.spans(line)
		if len(spans) == 0 || onlyAlignment(line, spans, wantLines) == nil {
			continue
		}
		if texts := onlyAlignment(line, spans, haveLines); texts != nil {
			r.note(line, spans, texts)
		}
	}
}

func (r *reader) note(rendered string, spans []span, texts []string) {
	for i, s := range spans {
		seen := sighting{live: texts[i], length: s.end - s.start, exact: rendered[s.start:s.end] == s.wanted}
		if earlier, known := r.found[s.wanted]; !known || seen.exact && !earlier.exact {
			r.found[s.wanted] = seen
		}
	}
}

// spans returns, in order, the places where a text holds wanted ones.
// A short one counts only if it is the whole text, as it may occur by chance.
func (r *reader) spans(text string) (spans []span) {
	folded := foldCase(text)
	for _, w := range r.wanted {
		haystack, needle, least := text, w.text, len(w.text)
		if w.folded != "" {
			haystack, needle, least = folded, w.folded, min(len(w.text), secret.MinDistinctLength)
		}
		if len(needle) < secret.MinDistinctLength && haystack != needle {
			continue
		}
		for from := 0; ; {
			offset := strings.Index(haystack[from:], needle[:least])
			if offset < 0 {
				break
			}
			start, length := from+offset, least
			for length < min(len(needle), len(haystack)-start) && haystack[start+length] == needle[length] {
				length++
			}
			from = start + length
			spans = append(spans, span{start, from, w.text})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var apart []span
	for _, s := range spans {
		if len(apart) == 0 || apart[len(apart)-1].end <= s.start {
			apart = append(apart, s)
		}
	}
	return apart
}

// align returns what have holds in the place of each span of want, or nil if the text around them differs.
func align(want string, spans []span, have string) (texts []string) {
	have, starts := strings.CutPrefix(have, want[:spans[0].start])
	have, ends := strings.CutSuffix(have, want[spans[len(spans)-1].end:])
	if !starts || !ends {
		return nil
	}
	for i, s := range spans {
		length, between := len(have), ""
		if i+1 < len(spans) {
			between = want[s.end:spans[i+1].start]
			// The live text most likely has the same length, and may itself hold what follows it.
			if length = s.end - s.start; length > len(have) || !strings.HasPrefix(have[length:], between) {
				length = strings.Index(have, between)
			}
		}
		if length <= 0 {
			return nil
		}
		text := have[:length]
		if takesOtherLines := strings.Contains(text, "\n") && !strings.Contains(s.wanted, "\n"); takesOtherLines || !utf8.ValidString(text) {
			return nil
		}
		texts, have = append(texts, text), have[length+len(between):]
	}
	return texts
}

// onlyAlignment is align with the one candidate that fits, or nil if none or several do.
func onlyAlignment(want string, spans []span, candidates []string) (texts []string) {
	for _, candidate := range candidates {
		if found := align(want, spans, candidate); found != nil && texts != nil {
			return nil
		} else if found != nil {
			texts = found
		}
	}
	return texts
}

// foldCase lowers ASCII letters alone, so that offsets stay as they are.
func foldCase(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		}
	}
	return string(folded)
}
