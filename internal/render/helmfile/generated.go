package helmfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// isGenerator reports whether a function gives another result each time.
func isGenerator(name string) bool {
	return strings.HasPrefix(name, "rand") || strings.HasPrefix(name, "gen") ||
		slices.Contains(strings.Fields("now ago uuidv4 shuffle bcrypt htpasswd encryptAES"), name)
}

// recording holds the results of generators, by call.
type recording map[string]json.RawMessage

// generator makes random functions repeatable. A call is known by its file, the text of its
// line, its arguments and its count, so edits to other lines rotate nothing.
type generator struct {
	// earlier recordings are searched in order before anything is generated.
	earlier []recording
	// decoy asks for results unlike those of any other evaluation.
	decoy   bool
	secrets *secret.Tracker

	// owner is the release whose values are being worked out, or else zero.
	owner  render.ReleaseID
	made   map[render.ReleaseID]recording
	counts map[string]int
}

// of returns the results that a release can depend on.
func (t *generator) of(id render.ReleaseID) recording {
	all := recording{}
	maps.Copy(all, t.made[render.ReleaseID{}])
	maps.Copy(all, t.made[id])
	return all
}

// recorded wraps a generator for one call site.
func (e *evaluation) recorded(name, site string, function any) any {
	inner := reflect.ValueOf(function)
	out := []reflect.Type{inner.Type().Out(0), reflect.TypeFor[error]()}
	signature := reflect.FuncOf(slices.Collect(inner.Type().Ins()), out, false)
	return reflect.MakeFunc(signature, func(arguments []reflect.Value) []reflect.Value {
		result := reflect.New(out[0])
		err := e.generator.play(name, site, inner, arguments, result.Interface())
		texts := leaves(result.Elem().Interface())
		e.taint.add(texts)
		if _, isTime := result.Interface().(*time.Time); !isTime && !result.Elem().CanInt() {
			e.generator.secrets.Add(texts)
		}
		return []reflect.Value{result.Elem(), reflect.ValueOf(&err).Elem()}
	}).Interface()
}

func (t *generator) play(name, site string, function reflect.Value, arguments []reflect.Value, into any) error {
	if t.made == nil {
		t.made, t.counts = map[render.ReleaseID]recording{}, map[string]int{}
	}
	call := []any{t.owner, name, site}
	for _, argument := range arguments {
		call = append(call, argument.Interface())
	}
	text, err := json.Marshal(call)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%.12x", sha256.Sum256(text))
	if t.counts[key]++; len(t.counts) > maxGenerated || t.counts[key] > maxGenerated {
		return overLimit("the number of generated values", maxGenerated, "values")
	}
	key = fmt.Sprintf("%s.%d", key, t.counts[key])
	var result json.RawMessage
	if i := slices.IndexFunc(t.earlier, func(r recording) bool { return r[key] != nil }); i >= 0 {
		result = t.earlier[i][key]
	} else if result, err = t.generate(name, function, arguments); err != nil {
		return err
	}
	if t.made[t.owner] == nil {
		t.made[t.owner] = recording{}
	}
	t.made[t.owner][key] = result
	return json.Unmarshal(result, into)
}

func (t *generator) generate(name string, function reflect.Value, arguments []reflect.Value) (json.RawMessage, error) {
	result, err := callFunction(function, arguments)
	if err != nil {
		return nil, err
	}
	value := result.Interface()
	// These three may well repeat by chance, which would hide what they feed.
	switch {
	case name == "now" && t.decoy:
		value = time.Now().UTC().AddDate(1, 1, 1).Add(13*time.Hour + 31*time.Minute + 31*time.Second)
	case name == "now":
		value = time.Now().UTC()
	case name == "randInt" && t.decoy:
		value = arguments[1].Int()
	case name == "ago" && t.decoy:
		value = "1" + result.String()
	}
	return json.Marshal(value)
}

// memory is render.Release.Generated. With nothing generated here, it is the chart's own.
type memory struct {
	Chart     []byte    `json:"chart,omitempty"`
	Generated recording `json:"generated"`
}

const memoryPrefix = "helmfile/1\n"

func (m memory) encode() ([]byte, error) {
	if len(m.Generated) == 0 {
		return m.Chart, nil
	}
	text, err := json.Marshal(m)
	return append([]byte(memoryPrefix), text...), err
}

func decodeMemory(stored []byte) (m memory, err error) {
	text, ours := bytes.CutPrefix(stored, []byte(memoryPrefix))
	if !ours {
		return memory{Chart: stored}, nil
	}
	if json.Unmarshal(text, &m) != nil {
		return memory{}, errors.New("its generated values, kept in the cluster, cannot be read; the stack's regenerate makes new ones")
	}
	return m, nil
}
