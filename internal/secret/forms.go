package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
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
	anywhere traits = 1 << iota // not only as a whole word
	distinct                    // proof that the secret is there
	encoded                     // part of a run of base64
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

// spell emits each form in which a value may appear in a message or an object.
func spell(value string, emit func(form string, with traits)) {
	trimmed := strings.TrimSpace(value)
	with := traitsOf(trimmed)
	spellQuoted(trimmed, with, emit)
	spellEncoded(trimmed, with, emit)
	if value != trimmed {
		spellEncoded(value, with, emit)
	}
	if strings.ContainsAny(trimmed, "\r\n") {
		for _, line := range strings.FieldsFunc(trimmed, func(r rune) bool { return r == '\r' || r == '\n' }) {
			line = strings.TrimSpace(line)
			if !strings.ContainsFunc(line, isAlphanumeric) {
				continue
			}
			with := traitsOf(line)
			if len(line) < minDistinctLine || strings.Contains(line, " ") {
				with &^= distinct
			}
			spellQuoted(line, with, emit)
		}
	}
	// Templates often decode a value that is stored in base64.
	if text, ok := decodedText(trimmed); ok {
		text = strings.TrimSpace(text)
		spellQuoted(text, traitsOf(text), emit)
	}
}

func spellQuoted(text string, with traits, emit func(string, traits)) {
	emit(text, with)
	emit(strings.ReplaceAll(text, "'", "''"), with)
	emit(url.QueryEscape(text), with)
	emit(url.PathEscape(text), with)
	emit(url.User(text).String(), with)
	emit(strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), with)
	for _, quoted := range []string{strconv.Quote(text), strconv.QuoteToASCII(text), jsonQuote(text, true), jsonQuote(text, false)} {
		once := quoted[1 : len(quoted)-1]
		emit(once, with)
		// A server quotes a patch that holds JSON text.
		twice := strconv.Quote(once)
		emit(twice[1:len(twice)-1], with)
	}
	if len(text) > yamlWhole {
		emit(text[:yamlCut]+"...", anywhere)
	}
}

func jsonQuote(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

func spellEncoded(text string, with traits, emit func(string, traits)) {
	data := []byte(text)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString(data)
		emit(whole, with&distinct)
		if len(whole) > yamlWhole {
			emit(whole[:yamlCut]+"...", anywhere)
		}
		if with&anywhere == 0 {
			continue
		}
		// Inside a longer text the value starts at one of three offsets. Only
		// the characters that take no bit from its neighbours are fixed.
		for offset := range 3 {
			shifted := encoding.EncodeToString(append(make([]byte, offset), data...))
			emit(shifted[(offset*8+5)/6:(offset+len(data))*8/6], with|encoded)
		}
	}
	with &^= distinct
	decimal := strings.Trim(fmt.Sprint(data), "[]")
	emit(decimal, with)
	emit(strings.ReplaceAll(decimal, " ", ","), with)
	emit(strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%#v", data), "[]byte{"), "}"), with)
	emit(hex.EncodeToString(data), with)
	emit(strings.ToUpper(hex.EncodeToString(data)), with)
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
