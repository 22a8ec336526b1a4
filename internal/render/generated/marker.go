package generated

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// markerSource is seeded by a call's position in its pass. Nothing from it is ever applied.
type markerSource struct{ *rand.Rand }

func (r markerSource) text(alphabet string, length int) string {
	text := make([]byte, max(length, 0))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

// randomText gives a marker for randAlphaNum or one of its relatives.
func (r markerSource) randomText(function string, length int) string {
	switch function {
	case "randNumeric":
		// With no zero, YAML reads the same digits back.
		return r.text(digits[1:], length)
	case "randBytes":
		return base64.StdEncoding.EncodeToString([]byte(r.text(letters, length)))
	}
	return r.text(letters, length)
}

func (r markerSource) uuid() string {
	hex := r.text(digits+"abcdef", 30)
	return fmt.Sprintf("%s-%s-4%s-a%s-%s", hex[:8], hex[8:12], hex[12:15], hex[15:18], hex[18:])
}

// marker tries a few times to give a text that no earlier call has: a short one may repeat.
func (p *Pass) marker(call request) (value Value) {
	const attempts, wordLength = 8, 32
	random := markerSource{rand.New(rand.NewPCG(uint64(len(p.Used)), 0))} //nolint:gosec // It must repeat.
	if call.marker == nil {
		return Value{Value: random.text(letters, wordLength), Key: random.text(letters, wordLength)}
	}
	if p.markers == nil {
		p.markers = map[string]bool{}
	}
	for range attempts {
		if value.Value = call.marker(random); !p.markers[value.Value] {
			break
		}
	}
	p.markers[value.Value] = true
	return value
}
