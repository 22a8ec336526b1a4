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
)

type decoyPatterns struct{ jsonToken, yamlLead, scheme, number *regexp.Regexp }

var patterns = sync.OnceValue(func() decoyPatterns {
	return decoyPatterns{
		jsonToken: regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*|true|false`),
		yamlLead:  regexp.MustCompile(`^\s*(?:- +)*(?:[\w./-]+:(?:\s+|$))?`),
		scheme:    regexp.MustCompile(`^[a-z][a-z0-9+.:-]*://`),
		number:    regexp.MustCompile(`^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+|[KMGTP]i|[mkMGTP])?$`),
	}
})

// Decoy returns another value of the same type and shape, always the same one.
// What renders differently with the decoy is derived from the secret. Map keys
// and empty strings stay, and text still parses as it did: as the same YAML
// type, base64, JSON, PEM or a URL. A decoy is computed from its secret, so it
// must not be shown either.
func Decoy(v any) any {
	if v == nil {
		return nil
	}
	return decoyValue(reflect.ValueOf(v)).Interface()
}

func decoyValue(v reflect.Value) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	switch kind := v.Kind(); {
	case v.IsZero() && (kind == reflect.Interface || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map):
	case kind == reflect.String:
		out.SetString(decoyText(v.String()))
	case kind == reflect.Bool:
		out.SetBool(!v.Bool())
	case v.CanInt():
		n, err := strconv.ParseInt(decoyText(strconv.FormatInt(v.Int(), 10)), 10, v.Type().Bits())
		if err != nil {
			n = v.Int() / 2
		}
		out.SetInt(n)
	case v.CanUint():
		n, err := strconv.ParseUint(decoyText(strconv.FormatUint(v.Uint(), 10)), 10, v.Type().Bits())
		if err != nil {
			n = v.Uint() / 2
		}
		out.SetUint(n)
	case v.CanFloat():
		f, err := strconv.ParseFloat(decoyText(strconv.FormatFloat(v.Float(), 'f', -1, 64)), v.Type().Bits())
		if err != nil || math.IsInf(f, 0) {
			f = v.Float() / 2
		}
		out.SetFloat(f)
	case kind == reflect.Interface:
		out.Set(decoyValue(v.Elem()))
	case kind == reflect.Pointer:
		out.Set(decoyValue(v.Elem()).Addr())
	case kind == reflect.Slice:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(decoyValue(v.Index(i)))
		}
	case kind == reflect.Map:
		out.Set(reflect.MakeMapWithSize(v.Type(), v.Len()))
		for key, item := range v.Seq2() {
			out.SetMapIndex(key, decoyValue(item))
		}
	default:
		out.Set(v)
	}
	return out
}

func decoyText(text string) string {
	if text == "" {
		return ""
	}
	if decoy := structuredDecoy(text); decoy != text {
		return decoy
	}
	// Nothing but structure, which must change if the decoy is to differ.
	if strings.TrimSpace(text) == "" || json.Valid([]byte(text)) {
		return text + " "
	}
	if decoy := scramble(text, 0, false); decoy != text {
		return decoy
	}
	return strings.Repeat("x", len(text))
}

func structuredDecoy(text string) string {
	trimmed := strings.TrimSpace(text)
	if strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(trimmed)) {
		return patterns().jsonToken.ReplaceAllStringFunc(text, decoyJSONToken)
	}
	if !strings.Contains(trimmed, "\n") {
		return strings.Replace(text, trimmed, decoyScalar(trimmed), 1)
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		lead := patterns().yamlLead.FindString(line)
		rest := strings.TrimSpace(line[len(lead):])
		if strings.HasPrefix(rest, "-----") {
			out.WriteString(line)
			continue
		}
		// A line of wrapped base64 must keep its length, so it is not decoded.
		out.WriteString(lead + decoyWord(rest) + line[len(lead)+strings.Index(line[len(lead):], rest)+len(rest):])
	}
	return out.String()
}

func decoyJSONToken(token string) string {
	var text string
	switch {
	case strings.HasSuffix(token, ":"):
		return token
	case json.Unmarshal([]byte(token), &text) == nil:
		return jsonQuote(decoyText(text), false)
	}
	return decoyWord(token)
}

func decoyScalar(text string) string {
	if decoded, ok := decodedText(text); ok && scalarType(text) == "string" {
		return base64.StdEncoding.EncodeToString([]byte(decoyText(decoded)))
	}
	return decoyWord(text)
}

func decoyWord(text string) string {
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
