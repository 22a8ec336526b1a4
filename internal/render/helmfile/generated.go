package helmfile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// isGenerator reports whether package generated provides a function.
func isGenerator(name string) bool {
	return strings.HasPrefix(name, "rand") || strings.HasPrefix(name, "gen") ||
		slices.Contains(strings.Fields("now ago uuidv4 shuffle bcrypt htpasswd encryptAES buildCustomCert"), name)
}

// callPrefix starts the key of a call.
const callPrefix = "call-"

// call is one call of a function such as randAlphaNum.
type call struct {
	// key tells it from the other calls of an evaluation: by its release, the text of
	// its line and a count. It has no file name, so that files can be moved.
	key             string
	function, shape string
	owner           render.ReleaseID
}

// reaches reports whether the call's result can get into a release's values.
func (c call) reaches(id render.ReleaseID) bool {
	return c.owner == id || c.owner == render.ReleaseID{}
}

// generator serves the calls of one evaluation, from a store in which they are known by key.
type generator struct {
	pass generated.Pass
	// supply, when set, is asked for a value before one is generated. digest is the call's key in generated.Record.Calls.
	supply func(c call, digest string) (generated.Value, bool)

	// owner is the release whose values are being worked out, or else zero.
	owner render.ReleaseID
	calls []call
	// origins follows the markers of a pass that gives them.
	origins origins

	functions map[string]any
	// site and arguments are those of the call that is being made.
	site         string
	arguments    []reflect.Value
	counts       map[string]int
	digestCounts map[string]int
}

// isReal reports whether the evaluation gets the values that are applied.
func (g *generator) isReal() bool { return g.pass.Disguise == nil && !g.pass.Markers }

// generatorAt returns a function of package generated for one site: a file's name, a newline and the text of a line.
func (e *evaluation) generatorAt(name, site string) any {
	g := &e.generator
	if g.functions == nil {
		g.pass.Identify, g.pass.ClockPerCall = g.identify, true
		g.functions, g.counts, g.digestCounts = g.pass.Funcs(), map[string]int{}, map[string]int{}
	}
	function := reflect.ValueOf(g.functions[name])
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		g.site, g.arguments = site, arguments
		before := len(g.calls)
		results := function.Call(arguments)
		if len(g.calls) > before {
			e.noteGenerated(results[0])
		}
		return results
	}).Interface()
}

// noteGenerated makes the result of the last call a secret.
func (e *evaluation) noteGenerated(result reflect.Value) {
	g, texts := &e.generator, leaves(result.Interface())
	e.taint.add(texts)
	if g.pass.Markers {
		g.origins.add(texts, []int{len(g.calls) - 1})
	}
	if _, isTime := result.Interface().(time.Time); g.isReal() && !isTime && !result.CanInt() {
		e.tracker.Add(texts)
	}
}

func (g *generator) identify(function, shape string) (string, error) {
	_, line, _ := strings.Cut(g.site, "\n")
	place := generated.ID(fmt.Sprintf("%q %s %q %s", g.owner, function, shape, line))
	if g.counts[place]++; len(g.counts) > maxGenerated || g.counts[place] > maxGenerated {
		return "", overLimit("the number of generated values", maxGenerated, "values")
	}
	c := call{key: fmt.Sprintf("%s%s.%d", callPrefix, place, g.counts[place]), function: function, shape: shape, owner: g.owner}
	g.calls = append(g.calls, c)
	if g.supply == nil {
		return c.key, nil
	}
	digest, err := g.digest(function)
	if _, known := g.pass.Store[c.key]; !known {
		if value, found := g.supply(c, digest); found {
			g.pass.Store[c.key] = value
		}
	}
	return c.key, err
}

// digest gives the current call's key in generated.Record.Calls. Its format must not change.
func (g *generator) digest(function string) (string, error) {
	parts := []any{g.owner, function, g.site}
	for _, argument := range g.arguments {
		parts = append(parts, argument.Interface())
	}
	text, err := json.Marshal(parts)
	digest := fmt.Sprintf("%.12x", sha256.Sum256(text))
	g.digestCounts[digest]++
	return fmt.Sprintf("%s.%d", digest, g.digestCounts[digest]), err
}

// valueOfResult reads an entry of generated.Record.Calls: a text, an integer or a certificate.
func valueOfResult(result json.RawMessage) generated.Value {
	var certificate generated.Certificate
	var text string
	switch {
	case json.Unmarshal(result, &text) == nil:
		// Of htpasswd's result, only the hash is the value.
		if _, hash, found := strings.Cut(text, ":$2a$"); found {
			text = "$2a$" + hash
		}
		return generated.Value{Value: text}
	case json.Unmarshal(result, &certificate) == nil:
		return generated.Value{Value: certificate.Cert, Key: certificate.Key}
	}
	return generated.Value{Value: string(result)}
}
