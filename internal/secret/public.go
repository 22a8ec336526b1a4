package secret

import (
	"bytes"
	"reflect"
	"strings"
)

// PublicText is text that holds no secret, such as a chart's templates. What
// it spells out can be shown, even where a secret holds the same words.
// The zero value and a nil PublicText are empty. It is not safe for concurrent use.
type PublicText struct {
	texts   [][]byte
	answers map[string]bool
}

// AddBytes takes a file's content, which must not change afterwards.
func (p *PublicText) AddBytes(text []byte) {
	p.texts, p.answers = append(p.texts, text), nil
}

// Add takes the strings, numbers and map keys of values, at any depth.
func (p *PublicText) Add(values ...any) {
	var joined []byte
	for _, text := range append(appendTexts(nil, reflect.ValueOf(values)), Keys(values)...) {
		joined = append(append(joined, text...), 0)
	}
	p.AddBytes(joined)
}

// Has reports whether a phrase occurs, other than as part of a longer word.
func (p *PublicText) Has(phrase string) bool {
	if p == nil || phrase == "" {
		return phrase == ""
	}
	has, known := p.answers[phrase]
	if known {
		return has
	}
	for i := 0; i < len(p.texts) && !has; i++ {
		has = hasPhrase(p.texts[i], []byte(phrase))
	}
	if p.answers == nil {
		p.answers = map[string]bool{}
	}
	p.answers[phrase] = has
	return has
}

// HasWords reports whether a text is joined from public words, as a name such as web-db is.
// Only a few may be single letters, since any text can be split into those.
func (p *PublicText) HasWords(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !isAlphanumeric(r) })
	singles := 0
	for _, word := range words {
		if !p.Has(word) {
			return false
		}
		if len(word) == 1 {
			singles++
		}
	}
	return len(words) > 0 && singles < MinDistinctLength/2
}

func hasPhrase(text, phrase []byte) bool {
	for from := 0; ; {
		offset := bytes.Index(text[from:], phrase)
		if offset < 0 {
			return false
		}
		start := from + offset
		if !wordByte(text, start-1) && !wordByte(text, start+len(phrase)) {
			return true
		}
		from = start + 1
	}
}

// Keys lists the keys of the maps in a JSON value, at any depth and in no order.
func Keys(value any) (keys []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			keys = append(append(keys, key), Keys(item)...)
		}
	case []any:
		for _, item := range value {
			keys = append(keys, Keys(item)...)
		}
	}
	return keys
}
