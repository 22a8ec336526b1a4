package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	// MinDistinctLength is the length from which a value is not met by chance.
	MinDistinctLength = 8
	// minInfixLength is the length from which a value is scrubbed inside a word.
	minInfixLength = 6
	// minDistinctLine is the length from which one unbroken line of a value,
	// such as a line of a key, gives the value away.
	minDistinctLine = 40
	// A YAML type error cuts a scalar longer than yamlWhole bytes to yamlCut.
	yamlWhole, yamlCut = 10, 7
)

// traits say how a form of a secret is matched.
type traits uint8

const (
	// anywhere matches inside a word too.
	anywhere traits = 1 << iota
	// distinct means that a match is no coincidence.
	distinct
	// encoded means that the base64 around a match holds bits of the secret too.
	encoded
)

func traitsOf(text string) (with traits) {
	if len(text) >= minInfixLength {
		with |= anywhere
	}
	if len(text) >= MinDistinctLength {
		with |= distinct
	}
	return with
}

// spelling is one way in which a message or an object may write a value.
type spelling struct {
	encode func(string) string
	// A form has its value's traits, with those of add and without those of drop.
	add, drop traits
}

// quotings are the spellings of a value as text.
var quotings = sync.OnceValue(func() []spelling {
	all := []spelling{
		{encode: func(text string) string { return text }},
		{encode: func(text string) string { return strings.ReplaceAll(text, "'", "''") }},
		{encode: url.QueryEscape},
		{encode: url.PathEscape},
		{encode: func(text string) string { return url.User(text).String() }},
		{encode: func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }},
	}
	for _, quote := range []func(string) string{
		strconv.Quote, strconv.QuoteToASCII,
		func(text string) string { return jsonQuote(text, true) },
		func(text string) string { return jsonQuote(text, false) },
	} {
		once := func(text string) string { return withoutQuotes(quote(text)) }
		// A server quotes a patch that holds JSON text.
		twice := func(text string) string { return withoutQuotes(strconv.Quote(once(text))) }
		all = append(all, spelling{encode: once}, spelling{encode: twice})
	}
	return all
})

func withoutQuotes(quoted string) string { return quoted[1 : len(quoted)-1] }

// encodings are the spellings of a value as bytes. They are found inside longer
// texts too, so they do not suit a very short value.
var encodings = sync.OnceValue(func() (all []spelling) {
	for _, encoding := range base64Alphabets {
		// Inside a longer text the value starts at one of three offsets. Only
		// the characters that take no bit from its neighbours are fixed.
		for offset := range 3 {
			all = append(all, spelling{add: encoded, encode: func(text string) string {
				shifted := encoding.EncodeToString(append(make([]byte, offset), text...))
				return shifted[(offset*8+5)/6 : (offset+len(text))*8/6]
			}})
		}
	}
	return all
})

var base64Alphabets = []*base64.Encoding{base64.StdEncoding, base64.URLEncoding}

// byteDumps are the ways in which Go's fmt prints a byte slice.
var byteDumps = sync.OnceValue(func() []spelling {
	decimal := func(text string) string { return strings.Trim(fmt.Sprint([]byte(text)), "[]") }
	return []spelling{
		{drop: distinct, encode: decimal},
		{drop: distinct, encode: func(text string) string { return strings.ReplaceAll(decimal(text), " ", ",") }},
		{drop: distinct, encode: func(text string) string {
			return strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%#v", []byte(text)), "[]byte{"), "}")
		}},
		{drop: distinct, encode: func(text string) string { return fmt.Sprintf("%x", text) }},
		{drop: distinct, encode: func(text string) string { return fmt.Sprintf("%X", text) }},
	}
})

// speller adds to an index each form in which one value may appear.
type speller struct {
	index *index
	// allowed are the traits that the value's forms may have.
	allowed traits
}

func (s speller) value(value string) {
	trimmed := strings.TrimSpace(value)
	with := traitsOf(trimmed)
	s.quoted(trimmed, with)
	s.encoded(trimmed, with)
	if value != trimmed {
		s.encoded(value, with)
	}
	if strings.ContainsAny(trimmed, "\r\n") {
		s.lines(trimmed)
	}
	// Templates often decode a value that is stored in base64.
	if text, ok := decodedText(trimmed); ok {
		text = strings.TrimSpace(text)
		s.quoted(text, traitsOf(text))
	}
}

func (s speller) lines(text string) {
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\r", "\n"), "\n") {
		line = strings.TrimSpace(line)
		if !strings.ContainsFunc(line, isAlphanumeric) {
			continue
		}
		with := traitsOf(line)
		if len(line) < minDistinctLine || strings.Contains(line, " ") {
			with &^= distinct
		}
		if len(text) <= longValue || len(line) > longValue {
			s.quoted(line, with)
			continue
		}
		// A long text has thousands of lines, so each gets only its two commonest forms.
		s.index.add(line, with&s.allowed)
		if mayBeEscaped(line) {
			s.index.add(withoutQuotes(strconv.Quote(line)), with&s.allowed)
		}
	}
}

// mayBeEscaped is false only for a text that strconv.Quote leaves as it is, and is far quicker to ask.
func mayBeEscaped(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return true
		}
	}
	return false
}

func (s speller) quoted(text string, with traits) {
	s.spell(text, with, quotings())
	s.cutByYAML(text)
}

func (s speller) encoded(text string, with traits) {
	for _, encoding := range base64Alphabets {
		start := encoding.EncodeToString([]byte(text[:min(len(text), longValue)]))
		s.cutByYAML(start)
		if len(text) <= longValue {
			s.index.add(start, with&distinct&s.allowed)
		}
	}
	if with&anywhere != 0 {
		s.spell(text, with, encodings())
	}
	s.spell(text, with, byteDumps())
}

// cutByYAML adds what a YAML type error quotes of a long scalar.
func (s speller) cutByYAML(text string) {
	if len(text) > yamlWhole {
		s.index.add(text[:yamlCut]+"...", anywhere&s.allowed)
	}
}

func (s speller) spell(text string, with traits, spellings []spelling) {
	for _, one := range spellings {
		found := (with | one.add) &^ one.drop & s.allowed
		if len(text) > longValue {
			s.index.addLong(text, one.encode, found)
		} else {
			s.index.add(one.encode(text), found)
		}
	}
}

func jsonQuote(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

// decodedText returns the readable text that a value is the base64 of.
func decodedText(value string) (string, bool) {
	if len(value) < MinDistinctLength {
		return "", false
	}
	data, err := base64.StdEncoding.DecodeString(value)
	text := string(data)
	unreadable := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return text, err == nil && utf8.ValidString(text) &&
		strings.ContainsFunc(text, isAlphanumeric) && !strings.ContainsFunc(text, unreadable)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
