package helmfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// taint knows the secrets of one evaluation, and what its functions derived
// from them. The derived text stays here: the run's tracker would mask a piece
// such as "https" everywhere.
type taint struct {
	// known is nil while there is no secret.
	known *secret.Tracker
	// short holds the texts that the tracker finds only as whole words.
	short map[string]bool
}

// minInsideWord is the shortest text that is also looked for inside a word.
const minInsideWord = 3

func (t *taint) add(texts []string) {
	if len(texts) > 0 && t.known == nil {
		t.known, t.short = &secret.Tracker{}, map[string]bool{}
	}
	t.known.Add(texts)
	for _, text := range texts {
		if len(text) >= minInsideWord && len(text) < secret.MinDistinctLength {
			t.short[text] = true
		}
	}
}

// addSecrets also takes the pieces of a secret that is itself YAML, which a
// template can splice in as structure.
func (t *taint) addSecrets(secrets []any) {
	for _, text := range leaves(secrets) {
		t.add([]string{text, strings.TrimSpace(text)})
		documents, _ := output{text: []byte(text)}.documents(ignoreWarning) // Most secrets are not YAML.
		for _, document := range documents {
			t.add(leaves(document.value()))
		}
	}
}

func (t *taint) holds(text string) bool {
	for start := 0; start < len(text) && len(t.short) > 0; start++ {
		for end := start + minInsideWord; end < start+secret.MinDistinctLength && end <= len(text); end++ {
			if t.short[text[start:end]] {
				return true
			}
		}
	}
	return t.known != nil && t.known.Scrub(text) != text
}

// follow taints what a function made from a tainted argument.
func (t *taint) follow(function string, arguments []any, result any) {
	if t.known == nil || onlyMovesValues(function) {
		return
	}
	given := leaves(arguments)
	if slices.ContainsFunc(given, t.holds) {
		slices.Sort(given)
		t.add(slices.DeleteFunc(leaves(result), func(text string) bool {
			_, moved := slices.BinarySearch(given, text)
			return moved
		}))
	}
}

// onlyMovesValues is also true of the functions that run templates, whose own calls are followed.
func onlyMovesValues(function string) bool {
	switch function {
	case "get", "getOrNil", "set", "dict", "list", "append", "dig", "keys", "tpl", "include":
		return true
	}
	return false
}

// leaves lists the text of every scalar in a value, booleans apart.
func leaves(value any) (texts []string) {
	switch value := value.(type) {
	case nil, bool:
		return nil
	case time.Time:
		return []string{value.UTC().Format(time.RFC3339), value.Format(time.DateTime)}
	case fmt.Stringer:
		return []string{value.String()}
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map, reflect.Slice:
		for _, item := range v.Seq2() {
			texts = append(texts, leaves(item.Interface())...)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanInterface() {
				texts = append(texts, leaves(field.Interface())...)
			}
		}
	default:
		return []string{fmt.Sprint(value)}
	}
	return texts
}
