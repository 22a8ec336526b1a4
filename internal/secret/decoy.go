package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const (
	// decoyAttempts bounds the search for a decoy that parses as its original does.
	decoyAttempts = 32
	// maxTypedScalar is the longest text that is checked for a type other than string.
	maxTypedScalar = 64
	// maxCommonRun is how many bytes in a row a strict decoy may share with its secret.
	maxCommonRun = 4
)

type decoyPatterns struct{ jsonToken, yamlLead, scheme, number *regexp.Regexp }

var patterns = sync.OnceValue(func() decoyPatterns {
	return decoyPatterns{
		jsonToken: regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*|true|false`),
		yamlLead:  regexp.MustCompile(`^\s*(?:- +)*(?:([\w./-]+):(?:\s+|$))?`),
		scheme:    regexp.MustCompile(`^[a-z][a-z0-9+.:-]*://`),
		number:    regexp.MustCompile(`^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+|[KMGTP]i|[mkMGTP])?$`),
	}
})

// Decoy returns another value of the same type and shape, always the same one.
// What renders differently with the decoy is derived from the secret. Map keys
// and empty strings stay, and text still parses as it did: as the same YAML
// type, base64, JSON, PEM or a URL. A decoy is computed from its secret, so it
// must not be shown either.
func Decoy(v any) any { return decoys{}.of(v) }

// StrictDecoy is a decoy that keeps less of its secret, to find the fields that
// show what Decoy leaves alone. It also changes map keys, the keys in JSON and
// YAML text and a URL's scheme, unless they are public, and runs of punctuation.
// It keeps booleans, so that templates give the same objects.
func StrictDecoy(v any, public *PublicText) any { return decoys{strict: true, public: public}.of(v) }

type decoys struct {
	strict bool
	public *PublicText
}

func (d decoys) of(v any) any {
	if v == nil {
		return nil
	}
	return d.value(reflect.ValueOf(v)).Interface()
}

// key returns what takes the place of a name that templates may look for.
func (d decoys) key(name string) string {
	if !d.strict || name == "" || d.public.Has(name) {
		return name
	}
	if decoy := d.word(name); decoy != name {
		return decoy
	}
	return name + "x"
}

func (d decoys) value(v reflect.Value) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	switch kind := v.Kind(); {
	case v.IsZero() && (kind == reflect.Interface || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map):
	case kind == reflect.String:
		out.SetString(d.text(v.String()))
	case kind == reflect.Bool:
		out.SetBool(v.Bool() == d.strict)
	case v.CanInt():
		n, err := strconv.ParseInt(d.text(strconv.FormatInt(v.Int(), 10)), 10, v.Type().Bits())
		if err != nil {
			n = v.Int() / 2
		}
		out.SetInt(n)
	case v.CanUint():
		n, err := strconv.ParseUint(d.text(strconv.FormatUint(v.Uint(), 10)), 10, v.Type().Bits())
		if err != nil {
			n = v.Uint() / 2
		}
		out.SetUint(n)
	case v.CanFloat():
		f, err := strconv.ParseFloat(d.text(strconv.FormatFloat(v.Float(), 'f', -1, 64)), v.Type().Bits())
		if err != nil || math.IsInf(f, 0) {
			f = v.Float() / 2
		}
		out.SetFloat(f)
	case kind == reflect.Interface:
		out.Set(d.value(v.Elem()))
	case kind == reflect.Pointer:
		out.Set(d.value(v.Elem()).Addr())
	case kind == reflect.Slice:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(d.value(v.Index(i)))
		}
	case kind == reflect.Map:
		out.Set(reflect.MakeMapWithSize(v.Type(), v.Len()))
		for key, item := range v.Seq2() {
			if key.Kind() == reflect.String {
				key = reflect.ValueOf(d.key(key.String())).Convert(key.Type())
			}
			out.SetMapIndex(key, d.value(item))
		}
	default:
		out.Set(v)
	}
	return out
}

func (d decoys) text(text string) string {
	if text == "" {
		return ""
	}
	if decoy := d.structured(text); decoy != text {
		return decoy
	}
	// The text is only structure, such as {} or blanks, so the structure has to change.
	if strings.TrimSpace(text) == "" || json.Valid([]byte(text)) {
		return text + " "
	}
	if decoy := scramble(text, 0, false); decoy != text {
		return decoy
	}
	return strings.Repeat("x", len(text))
}

func (d decoys) structured(text string) string {
	trimmed := strings.TrimSpace(text)
	if strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(trimmed)) {
		return patterns().jsonToken.ReplaceAllStringFunc(text, d.jsonToken)
	}
	if !strings.Contains(trimmed, "\n") {
		return strings.Replace(text, trimmed, d.scalar(trimmed), 1)
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		match := patterns().yamlLead.FindStringSubmatch(line)
		lead, key := match[0], match[1]
		rest := strings.TrimSpace(line[len(lead):])
		if isPEMArmor := strings.HasPrefix(rest, "-----"); isPEMArmor && !d.strict {
			out.WriteString(line)
			continue
		}
		out.WriteString(strings.Replace(lead, key+":", d.key(key)+":", 1))
		// A line of wrapped base64 must keep its length, so it is not decoded.
		out.WriteString(d.word(rest) + line[len(lead)+strings.Index(line[len(lead):], rest)+len(rest):])
	}
	return out.String()
}

func (d decoys) jsonToken(token string) string {
	var text string
	switch {
	case strings.HasSuffix(token, ":"):
		if json.Unmarshal([]byte(strings.TrimSuffix(token, ":")), &text) != nil || d.key(text) == text {
			return token
		}
		return jsonQuote(d.key(text), false) + ":"
	case json.Unmarshal([]byte(token), &text) == nil:
		return jsonQuote(d.text(text), false)
	}
	return d.word(token)
}

func (d decoys) scalar(text string) string {
	if decoded, ok := decodedText(text); ok && scalarType(text) == "string" {
		return base64.StdEncoding.EncodeToString([]byte(d.text(decoded)))
	}
	return d.word(text)
}

func (d decoys) word(text string) string {
	decoy := sameTypeDecoy(text)
	if !d.strict {
		return decoy
	}
	scheme := patterns().scheme.FindString(text)
	if name, ok := strings.CutSuffix(scheme, "://"); ok && strings.HasPrefix(decoy, scheme) {
		return d.key(name) + "://" + withoutCommonRuns(text[len(scheme):], decoy[len(scheme):])
	}
	return withoutCommonRuns(text, decoy)
}

// withoutCommonRuns overwrites each long run of characters that a decoy still shares with its secret.
func withoutCommonRuns(text, decoy string) string {
	was, is := []rune(text), []rune(decoy)
	if len(was) != len(is) {
		return decoy
	}
	for start := 0; start < len(is); start++ {
		end := start
		for end < len(is) && is[end] == was[end] {
			end++
		}
		if len(string(is[start:end])) > maxCommonRun {
			for i := start; i < end; i++ {
				if is[i] = 'x'; was[i] == 'x' {
					is[i] = 'y'
				}
			}
		}
		start = end
	}
	return string(is)
}

// sameTypeDecoy changes the letters and digits of a text so that it parses as the same type.
func sameTypeDecoy(text string) string {
	if other, ok := opposite(text); ok {
		return other
	}
	scheme := patterns().scheme.FindString(text)
	want := scalarType(text)
	digitsOnly := want != "string" && strings.ContainsAny(text, "0123456789")
	for attempt := range decoyAttempts {
		decoy := scheme + scramble(text[len(scheme):], attempt, digitsOnly)
		if decoy != text && scalarType(decoy) == want {
			return decoy
		}
	}
	// Dates and the like have few valid neighbours, so change one digit.
	for i := len(text) - 1; i >= 0 && digitsOnly; i-- {
		if '0' <= text[i] && text[i] <= '9' {
			if decoy := text[:i] + string(text[i]^1) + text[i+1:]; scalarType(decoy) == want {
				return decoy
			}
		}
	}
	return scramble(text, 0, false)
}

// opposite pairs the words that YAML 1.1 reads as booleans or null.
func opposite(word string) (string, bool) {
	for _, pair := range [][2]string{
		{"true", "false"}, {"True", "False"}, {"TRUE", "FALSE"}, {"yes", "no"}, {"Yes", "No"}, {"YES", "NO"},
		{"on", "off"}, {"On", "Off"}, {"ON", "OFF"}, {"y", "n"}, {"Y", "N"}, {"null", "~"}, {"Null", "NULL"},
	} {
		switch word {
		case pair[0]:
			return pair[1], true
		case pair[1]:
			return pair[0], true
		}
	}
	return "", false
}

// scalarType names what a template or a YAML parser can read text as.
func scalarType(text string) string {
	if len(text) > maxTypedScalar {
		return "string"
	}
	if _, ok := opposite(text); ok {
		return "word"
	}
	if _, err := netip.ParseAddr(text); err == nil {
		return "address"
	}
	var value any
	node := yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if node.Decode(&value) == nil {
		if _, isText := value.(string); !isText {
			return fmt.Sprintf("%T", value)
		}
	}
	if _, err := time.ParseDuration(text); err == nil || patterns().number.MatchString(text) {
		return "quantity"
	}
	return "string"
}

// scramble swaps each letter and digit for another of its class. Hex digits
// stay hex digits, and backslash escapes stay.
func scramble(text string, attempt int, digitsOnly bool) string {
	random := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, attempt, " ", text)))) //nolint:gosec // must repeat
	runes := []rune(text)
	leading := true
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		other := func(low, high rune) rune { return low + (r-low+1+random.Int32N(high-low))%(high-low+1) }
		isDigit := '0' <= r && r <= '9'
		switch {
		case r == '\\':
			i++
		case isDigit && digitsOnly && leading:
			runes[i] = leadingDigit(r, i+1 < len(runes) && isAlphanumeric(runes[i+1]))
		case isDigit:
			runes[i] = other('0', '9')
		case digitsOnly:
		case 'a' <= r && r <= 'f':
			runes[i] = other('a', 'f')
		case 'g' <= r && r <= 'z':
			runes[i] = other('g', 'z')
		case 'A' <= r && r <= 'F':
			runes[i] = other('A', 'F')
		case 'G' <= r && r <= 'Z':
			runes[i] = other('G', 'Z')
		case unicode.IsLetter(r) && unicode.IsLetter(r^1):
			runes[i] = r ^ 1
		case unicode.IsLetter(r):
			runes[i] = 'x'
		}
		leading = !isAlphanumeric(r)
	}
	return string(runes)
}

// leadingDigit keeps a number's base, and keeps it small enough to stay a
// valid port.
func leadingDigit(digit rune, followed bool) rune {
	switch {
	case digit == '0' && followed:
		return '0'
	case digit <= '1':
		return digit + 1
	}
	return digit - 1
}
