// Package generated makes the template functions that are random, or that read
// the clock, repeatable. Charts and helmfiles both use it: each call generates
// its value once, and later renders get it from the release's Record or, if
// that is lost, from the live objects.
package generated

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Value is the result of one call.
type Value struct {
	Func string `json:"func"`
	// Value is the result, or a certificate whose private key is Key.
	Value string `json:"value"`
	Key   string `json:"key,omitempty"`
	// Args is a keyed digest of the arguments. It is empty on a value that was
	// read back, until that has been checked against them.
	Args string `json:"args,omitempty"`
}

// IsSecret is false for clock readings and integers, which turn up in any text by chance.
func (v Value) IsSecret() bool { return v.Func != "now" && v.Func != "ago" && v.Func != "randInt" }

// SameKind reports whether two values could have come from the same call: the
// same function, and the same length or type of key. An empty Func matches any.
func (v Value) SameKind(other Value) bool {
	switch {
	case v.Func != "" && v.Func != other.Func:
		return false
	case strings.HasPrefix(other.Func, "rand"):
		return len(v.Value) == len(other.Value)
	case other.Func == "genPrivateKey":
		header, _, _ := strings.Cut(other.Value, "\n")
		return strings.HasPrefix(v.Value, header)
	}
	return true
}

// Store holds values by ID.
type Store map[string]Value

// Secrets returns the text of every value that is a secret.
func (s Store) Secrets() (texts []string) {
	for _, id := range slices.Sorted(maps.Keys(s)) {
		if value := s[id]; value.IsSecret() {
			texts = append(texts, value.Value, value.Key)
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// ID makes an identifier of fixed length from the description of a call's place.
func ID(place string) string {
	sum := sha256.Sum256([]byte(place))
	return hex.EncodeToString(sum[:12])
}

// ItemName identifies an item of a list by its name or the like, and only failing that by its index.
func ItemName(item any, index int) string {
	fields, _ := item.(map[string]any)
	for _, field := range []string{"name", "username", "user", "id", "key", "secretName", "host"} {
		if name, ok := fields[field].(string); ok {
			return name
		}
	}
	return strconv.Itoa(index)
}

// Pass serves the calls of one run of a set of templates.
type Pass struct {
	Store Store
	// Identify gives the ID of the call that is being made. shape is the part of
	// the arguments that makes it another call, such as a length.
	Identify func(function, shape string) (string, error)
	// ClockPerCall gives each call of now and ago a value of its own. Otherwise
	// the pass has one instant.
	ClockPerCall bool
	// Disguise, when set, makes this a shadow render. It generates nothing and
	// leaves the store as it is. It gives other values for the IDs that Disguise
	// picks, and for the calls that the store cannot answer.
	Disguise func(id string) bool
	// Markers fills the store with markers in place of real values: cheap,
	// distinct and the same in every run, to see where each call's result goes.
	Markers bool

	// Used lists the IDs that were asked for, in order.
	Used []string
	// Again means that a value had to be dropped after it was used, so that the run must be repeated.
	Again bool

	markers map[string]bool
}

// request is one call of a function.
type request struct {
	function, shape string
	// args are the arguments that the value must follow: other ones make a new value.
	args []any
	make func() (Value, error)
	// fits says whether a value that was read back answers this call. Nil means that any does.
	fits func(Value) bool
	// other gives a value that differs from the given one. Nil means Disguise.
	other func(Value) Value
	// marker gives a marker of the value's form from a random source. Nil means a plain word.
	marker func(random markerSource) string
}

func (p *Pass) generate(call request) (Value, error) {
	id, err := p.Identify(call.function, call.shape)
	if err != nil {
		return Value{}, err
	}
	return p.generateAs(id, call)
}

func (p *Pass) generateAs(id string, call request) (Value, error) {
	p.Used = append(p.Used, id)
	value, known := p.Store[id]
	current := known && value.Args == value.digest(call.args)
	switch {
	case current && (p.Disguise == nil || !p.Disguise(id)):
		return value, nil
	case p.Disguise != nil && !known:
		return call.disguise(Value{Value: id, Key: id}), nil
	case p.Disguise != nil:
		return call.disguise(value), nil
	case p.Markers:
		value = p.marker(call)
	case !known || !call.accepts(value):
		var err error
		if value, err = call.make(); err != nil {
			return Value{}, err
		}
	}
	value.Func, value.Args = call.function, value.digest(call.args)
	p.Store[id] = value
	return value, nil
}

// accepts reports whether a value was read back, and answers the call.
func (call request) accepts(value Value) bool {
	return value.Args == "" && (call.fits == nil || call.fits(value))
}

func (call request) disguise(value Value) Value {
	if call.other != nil {
		return call.other(value)
	}
	return Value{Value: Disguise(value.Value), Key: Disguise(value.Key)}
}

// digest is keyed with the value, as an argument may be a password.
func (v Value) digest(args []any) string {
	mac := hmac.New(sha256.New, []byte(v.Value+v.Key))
	_, _ = fmt.Fprintf(mac, "%q", fmt.Sprint(args...))
	for _, arg := range args {
		_, _ = fmt.Fprintf(mac, "%d,", len(fmt.Sprint(arg)))
	}
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Disguise changes every letter and digit and keeps the text's form, so that
// whatever a template derives from it changes too, a prefix or its lower case
// included. Hexadecimal stays hexadecimal, and base64 stays base64.
func Disguise(text string) string {
	other := strings.Map(func(c rune) rune {
		for _, class := range []string{"09", "af", "gz", "AF", "GZ"} {
			if first, last := rune(class[0]), rune(class[1]); c >= first && c <= last {
				return first + (c-first+1)%(last-first+1)
			}
		}
		return c
	}, text)
	if other == text {
		return strings.Repeat("x", len(text))
	}
	return other
}
