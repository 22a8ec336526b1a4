package spec

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestAFileGivesTheSameResultHoweverItWasSaved(t *testing.T) {
	clean := map[string]string{}
	for _, name := range []string{FileName, "included.yaml", "genesissecret.yaml", HintFileName} {
		clean[name] = fixture(t, name)
	}
	keys := regexp.MustCompile(`\b(spec|manifests|dependsOn|type|mapTo|kubernetesSecret|vars|required_with):`)
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	read := func(t *testing.T, save func(string) string) ([]any, error) {
		files := map[string]string{}
		for name, text := range clean {
			files[name] = save(text)
		}
		project(t, files)
		config, configErr := Load(t.Context(), ".", Options{})
		secret, secretWarnings, secretErr := LoadGenesisSecret("genesissecret.yaml", false)
		hint, hintWarnings, hintErr := LoadHint(HintFileName, false)
		return []any{config, secret, hint, secretWarnings, hintWarnings}, errors.Join(configErr, secretErr, hintErr)
	}
	want, err := read(t, strings.Clone)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		save  func(string) string
		cause string
	}{
		"BOM":              {save: func(s string) string { return "\ufeff" + s }},
		"CRLF":             {save: crlf},
		"CR":               {save: func(s string) string { return strings.ReplaceAll(s, "\n", "\r") }},
		"UTF-16LE":         {save: func(s string) string { return inUTF16("\ufeff"+crlf(s), binary.LittleEndian) }},
		"UTF-16BE":         {save: func(s string) string { return inUTF16("\ufeff"+s, binary.BigEndian) }},
		"document marks":   {save: func(s string) string { return "---\n" + s + "...\n" }},
		"no final newline": {save: strings.TrimSpace},
		"upper case":       {save: func(s string) string { return keys.ReplaceAllStringFunc(s, strings.ToUpper) }},
		"JSON with tabs": {save: func(s string) string {
			var parsed any
			if err := yaml.Unmarshal([]byte(s), &parsed); err != nil {
				t.Error(err)
			}
			text, _ := json.MarshalIndent(parsed, "", "\t")
			return string(text)
		}},
		"tabs":            {func(s string) string { return strings.ReplaceAll(s, "  ", "\t") }, "indented with a tab"},
		"no-break spaces": {func(s string) string { return strings.ReplaceAll(s, "  ", "\u00a0\u00a0") }, "no-break space"},
		"Latin-1":         {func(s string) string { return s + "# \xfc\n" }, "save the file as UTF-8"},
		"UTF-16, no mark": {func(s string) string { return inUTF16(s, binary.LittleEndian) }, "UTF-16 without a byte order mark"},
		"UTF-32": {func(s string) string {
			return inUTF16("\ufeff\x00"+strings.Join(strings.Split(s, ""), "\x00")+"\x00", binary.LittleEndian)
		}, "UTF-32"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, c.save)
			if c.cause != "" {
				if err == nil || strings.Count(err.Error(), c.cause) != 3 {
					t.Errorf("want %q for each file, got %v", c.cause, err)
				}
				return
			}
			if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(Position{}), cmpopts.IgnoreFields(Config{}, "Dir", "States", "Included")); diff != "" || err != nil {
				t.Error(err, diff)
			}
		})
	}
}

func TestAMissingFileIsRecognisable(t *testing.T) {
	if _, err := ReadText("absent.env"); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "absent.env: ") {
		t.Error(err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, name := range []string{"included.yaml", "genesissecret.yaml", HintFileName, FileName} {
		f.Add(fixture(f, name))
	}
	f.Add("{{ range 2 }}\nx-{{ . }}: &a {name: {{ printf \"%q\" $.Environment }} }\n{{- end }}\nspec: {manifests: [{<<: *a}]}")
	f.Add(`{"spec": {"context_matches": ["\/\ud83d\ude00"]}}`)
	path := filepath.Join(f.TempDir(), FileName)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		// A call of a state function could name any file or bucket.
		if decoded, _ := ReadText(path); strings.Contains(string(decoded), "{{") && strings.Contains(string(decoded), "tfstate") {
			t.Skip()
		}
		config, faults := Inspect(t.Context(), path, Options{})
		for _, fault := range faults {
			if fault.At.File == "" || fault.Message == "" || fault.At.File == path && fault.At.Line > len(text)+1 {
				t.Errorf("a fault with no place or no message: %+v", fault)
			}
		}
		if layers, err := config.Select(nil, nil); len(faults) == 0 && (err != nil || len(slices.Concat(layers...)) != len(config.Manifests)) {
			t.Errorf("a manifest is in no layer: %v", err)
		}
		if secret, _, err := LoadGenesisSecret(path, true); (secret == nil) == (err == nil) {
			t.Error(secret, err)
		}
		if hint, _, err := LoadHint(path, true); err == nil {
			if vars, err := hint.Apply(nil); err == nil && len(vars) != len(hint.Vars) {
				t.Errorf("a var has no value: %v", vars)
			}
		}
	})
}
