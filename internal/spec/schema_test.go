package spec

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// format holds a published schema and the decoder of one kind of file together.
type format struct {
	schema *jsonschema.Schema
	t      reflect.Type
}

func published(t *testing.T, kind string, file any) format {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../docs/schemas/" + kind + ".schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return format{schema, reflect.TypeOf(file)}
}

func (f format) decode(text []byte) Faults {
	r := &report{}
	decoded := reflect.New(f.t).Interface()
	(&document{report: r, file: "file", text: text}).decode(decoded, false)
	return r.faults
}

func generic(t *testing.T, text []byte) (parsed any) {
	t.Helper()
	if err := yaml.Unmarshal(text, &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// mutate changes one random spot of a document.
func mutate(random *rand.Rand, root any) {
	var spots []func(any)
	var maps []map[string]any
	var values []any
	var walk func(any)
	walk = func(node any) {
		values = append(values, node)
		switch typed := node.(type) {
		case map[string]any:
			maps = append(maps, typed)
			for _, key := range sortedKeys(typed) {
				spots = append(spots, func(v any) { typed[key] = v })
				walk(typed[key])
			}
		case []any:
			for i := range typed {
				spots = append(spots, func(v any) { typed[i] = v })
				walk(typed[i])
			}
		}
	}
	walk(root)
	if len(spots) == 0 {
		return
	}
	odd := []any{nil, "", "Text_", "oras", "static", 0, -1, 7, 1.5, true, []any{}, []any{"a"}, map[string]any{}, map[string]any{"a": "b"}}
	target, donor := maps[random.IntN(len(maps))], maps[random.IntN(len(maps))]
	keyOf := func(m map[string]any) string {
		keys := append(sortedKeys(m), "unknown", "x-note", "metadata")
		return keys[random.IntN(len(keys))]
	}
	switch key := keyOf(target); random.IntN(6) {
	case 0:
		delete(target, key)
	case 1:
		moved := target[key]
		delete(target, key)
		target[[]string{strings.ToUpper(key), key + "s"}[random.IntN(2)]] = moved
	case 2:
		key = keyOf(donor)
		target[key] = deepCopy(donor[key])
	case 3:
		spots[random.IntN(len(spots))](deepCopy(values[random.IntN(len(values))]))
	default:
		spots[random.IntN(len(spots))](odd[random.IntN(len(odd))])
	}
}

// canonical undoes the leniencies that the guide lists, and nothing else.
func canonical(node any, t reflect.Type, root bool) any {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields, isMap := node.(map[string]any)
	items, isList := node.([]any)
	switch {
	case t.Kind() == reflect.String && !isMap && !isList && node != nil:
		// A bare number or boolean is text.
		text, _ := json.Marshal(node)
		return strings.Trim(string(text), `"`)
	case t.Kind() == reflect.Slice && isList:
		for i := range items {
			items[i] = canonical(items[i], t.Elem(), false)
		}
	case t.Kind() == reflect.Map && isMap:
		for key, item := range fields {
			// An entry with no value is an empty one.
			if item == nil && t.Elem().Kind() == reflect.Struct {
				item = map[string]any{}
			} else if item == nil {
				item = ""
			}
			fields[key] = canonical(item, t.Elem(), false)
		}
	case t.Kind() == reflect.Struct && isMap:
		clean := map[string]any{}
		for key, item := range fields {
			// Keys match in any case; null, and an empty choice, mean unset.
			switch f, known := findField(fieldsOf(t), key); {
			case !known && isFreeKey(key, root):
				clean[strings.ToLower(key)] = item
			case !known:
				clean[key] = item
			case item != nil && (f.enum == nil || item != ""):
				clean[f.name] = canonical(item, t.Field(f.index).Type, false)
			}
		}
		return clean
	}
	return node
}

func (f format) agree(t *testing.T, text []byte, mutations int) {
	t.Helper()
	if faults := f.decode(text); len(faults) > 0 {
		t.Fatal(faults)
	}
	if err := f.schema.Validate(generic(t, text)); err != nil {
		t.Fatal(err)
	}
	verdicts := map[bool]int{}
	original := generic(t, text)
	for seed := range mutations {
		random, document := rand.New(rand.NewPCG(uint64(seed), 0)), deepCopy(original)
		for range 1 + random.IntN(2) {
			mutate(random, document)
		}
		mutated, err := json.Marshal(document)
		if err != nil {
			t.Fatal(err)
		}
		faults := f.decode(mutated)
		if slices.ContainsFunc(faults, func(f Fault) bool { return strings.Contains(f.Message, "is repeated") }) {
			continue // One key in two letter cases has no canonical form.
		}
		verdicts[len(faults) == 0]++
		if f.schema.Validate(document) == nil && len(faults) > 0 {
			t.Fatalf("seed %d: only the schema accepts %s\n%v", seed, mutated, faults)
		}
		if err := f.schema.Validate(canonical(document, f.t, true)); (err == nil) != (len(faults) == 0) {
			t.Fatalf("seed %d: %s\nschema: %v\nloader: %v", seed, mutated, err, faults)
		}
	}
	if min(verdicts[true], verdicts[false]) < mutations/20 {
		t.Errorf("the mutations are one-sided: %v", verdicts)
	}
}

func TestSchemasAndLoaderAgreeOnStructure(t *testing.T) {
	tazuna := published(t, "tazuna", File{})
	for name, f := range map[string]format{
		FileName: tazuna, "included.yaml": tazuna,
		"genesissecret.yaml": published(t, "genesissecret", GenesisSecret{}),
		HintFileName:         published(t, "tazunahint", Hint{}),
	} {
		t.Run(name, func(t *testing.T) { f.agree(t, []byte(fixture(t, name)), testenv.Rounds(1500)) })
	}
}

func TestSchemaAndLoaderAgreeOnTheCorpusAndTheExamples(t *testing.T) {
	tazuna, count := published(t, "tazuna", File{}), 0
	for _, dir := range []string{testenv.Corpus(t), "../../examples"} {
		_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
			if filepath.Base(path) != FileName {
				return nil
			}
			text, err := ReadText(path)
			doc := &document{report: &report{}, file: path, text: text}
			if err != nil || !(&rendering{doc: doc, environment: "production"}).render(t.Context()) {
				t.Fatal(err, doc.faults)
			}
			count++
			t.Run(path, func(t *testing.T) { tazuna.agree(t, doc.text, 100) })
			return nil
		})
	}
	if count == 0 {
		t.Error("found no tazuna.yaml")
	}
}
