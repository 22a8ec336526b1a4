// Package generated makes the template functions that are random or read the clock
// repeatable: each call draws once, and is then replayed from a store.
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

	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart/gotpl"
)

// Value is the result of one call.
type Value struct {
	Func string `json:"func"`
	// Value is the result, or a certificate whose private key is Key.
	Value string `json:"value"`
	Key   string `json:"key,omitempty"`
	// Args is a keyed digest of the arguments. It is empty on an adopted value
	// until that has been checked against them.
	Args string `json:"args,omitempty"`
}

// Store holds a release's draws by a digest of their call site.
type Store map[string]Value

// Values returns every generated text, the clock apart.
func (l Store) Values() (values []string) {
	for _, id := range slices.Sorted(maps.Keys(l)) {
		if d := l[id]; d.Func != "now" && d.Func != "randInt" {
			values = append(values, d.Value, d.Key)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

// Pass serves the draws of one render.
type Pass struct {
	Store Store
	// Disguise, when set, makes the pass a trial: it draws nothing, leaves the
	// store as it is, and gives other values for the draws that Disguise picks
	// and for calls that the store cannot answer.
	Disguise func(id string) bool
	// Used lists the draws that were asked for, in order.
	Used []string
	// Again means that a draw had to be dropped after it was used, so that the
	// render is void.
	Again bool

	site  func() gotpl.Site
	paths []string
}

// request is one call of a function.
type request struct {
	function string
	// shape is the part of the arguments that tells calls at one site apart.
	shape string
	// args are the arguments that the value must follow.
	args []any
	make func() (Value, error)
	// fits says whether an adopted value answers this call. Nil means any does.
	fits func(Value) bool
	// other gives a value that differs from a draw. Nil means Disguise.
	other func(Value) Value
}

func (p *Pass) identify(call request) string {
	site := p.site()
	suffix := "\x00" + call.function + "\x00" + call.shape
	path := site.Path + suffix
	suffix += "\x00" + strconv.Itoa(site.Counts[path])
	site.Counts[path]++
	path = site.Path + suffix
	// A checksum of a define is meant to follow what the define gave elsewhere.
	if site.Hashed != "" {
		if i := slices.IndexFunc(p.paths, func(seen string) bool { return strings.HasSuffix(seen, site.Hashed+suffix) }); i >= 0 {
			path = p.paths[i]
		}
	} else {
		p.paths = append(p.paths, path)
	}
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:12])
}

func (p *Pass) generate(call request) (Value, error) {
	if len(p.Used) >= MaxValues {
		return Value{}, fmt.Errorf("the chart generates more than the limit of %d values", MaxValues)
	}
	return p.generateAs(p.identify(call), call)
}

func (p *Pass) generateAs(id string, call request) (Value, error) {
	p.Used = append(p.Used, id)
	d, known := p.Store[id]
	valid := known && d.Args == d.digest(call.args)
	if p.Disguise != nil {
		switch {
		case valid && !p.Disguise(id):
			return d, nil
		case !known:
			d = Value{Value: id, Key: id}
		}
		if call.other != nil {
			return call.other(d), nil
		}
		return Value{Value: Disguise(d.Value), Key: Disguise(d.Key)}, nil
	}
	if valid {
		return d, nil
	}
	if adopted := known && d.Args == ""; !adopted || call.fits != nil && !call.fits(d) {
		var err error
		if d, err = call.make(); err != nil {
			return Value{}, err
		}
	}
	d.Func, d.Args = call.function, d.digest(call.args)
	p.Store[id] = d
	return d, nil
}

func (d Value) digest(args []any) string {
	mac := hmac.New(sha256.New, []byte(d.Value+d.Key))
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
