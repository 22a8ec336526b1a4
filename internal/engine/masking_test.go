package engine

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// awkwardSecrets have W for a random word, P for random punctuation and D for random digits.
var awkwardSecrets = []string{
	"W", "base64:W", "*W", "&W W", "{W}", "[W, W]", "{W: W}", "W: W", "W\nW", "W\nW: W\n", "- W\n- W: W", "!W W", "!!int W", "W #W",
	`{"W": "W", "W": {"W": D}}`, `["W", "W"]`, "W://W:W@W/W?W=W", "P", "PW", "WPW", "D", "D.D", `\W\P`, `"W'W`, "W\n---\nW", "{{ W }}",
	"-----BEGIN W-----\nW\nW\n-----END W-----\n", "  W  ", "W\r\nW", "秘密の合言葉ですよねW", "🔑🗝🔐🔒🔓🔏🛡🧿W", "W=W&W=W", "%W%d", "W\tW",
}

// secretFunctions each take a text, and give one.
var secretFunctions = []string{
	"upper", "lower", "trim", "b64enc", "b64dec", "quote", "squote", "toJson", "toYaml", "sha256sum", "urlquery", "nospace", "swapcase",
	"trunc 12", "trunc -12", "substr 3 14", `trimPrefix "base64:"`, `replace "a" "aa"`, `printf "<%s>"`, `printf "%q"`, "repeat 2", "indent 2",
	`splitList ":" | first`, `splitList "\n" | last`, `splitList "" | reverse | reverse | join ""`, `regexFind "[^a-zA-Z0-9]{8,}"`,
	"fromJson | toJson", "fromYaml | toJson", "mustFromJson | toJson", `fromJson | keys | join ","`, `fromYaml | keys | join ","`,
	"urlParse | toJson", "wrap 10", `default "none"`, "toDecimal | toString", "semver | toString", `list | mustFirst`,
}

// secretUses put the expression X into a chart's template, or into a helmfile's values.
var secretUses = []string{
	"a: {{ X | quote }}", "a: {{ X }}", "a: '{{ X }}'", "a: before {{ X }} after", "a: |\n    {{- X | nindent 4 }}", "{{ X | quote }}: key",
	"{{ X }}", "a: {{ fail (X) }}", "a: {{ fail (printf `bad: %s` (X)) }}", "a: {{ tpl (X) . | quote }}", "a: {{ include (X) . }}", "a: [{{ X }}]",
	"a: {{ index .Values (X) | required (X) }}",
}

// secretGuards put a template's BODY under a condition that only the real secret meets.
var secretGuards = []string{
	"BODY", "BODY", "{{ if not CONDITION }}{{ fail `refused` }}{{ end }}\nBODY", "{{ if CONDITION }}\nBODY\n{{ end }}",
	"{{ $_ := required `refused` (ternary `ok` `` CONDITION) }}\nBODY", "{{ if not CONDITION }}{{ div 1 0 }}{{ end }}\nBODY",
}

// maskingCase is a random stack that is given one secret.
type maskingCase struct {
	files map[string]string
	text  string
	value any
}

func newMaskingCase(random *rand.Rand) maskingCase {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	text := regexp.MustCompile(`[WPD]`).ReplaceAllStringFunc(pick(awkwardSecrets), func(class string) string {
		alphabet := map[string]string{"W": "bcdfghjkmnpqrstvwxzBCFGHJKLMNQRSTVXZ2468", "P": "!#$%&()*+,./;<=>?@^_|~", "D": "123456789"}[class]
		word := make([]byte, 12)
		for i := range word {
			word[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(word)
	})
	c := maskingCase{text: text, value: text}
	source := ".Values.s"
	switch random.IntN(8) {
	case 0:
		c.value, source = map[string]any{text: "some"}, "(keys .Values.s | first)"
	case 1:
		c.value, source = base64.StdEncoding.EncodeToString([]byte(text)), "(b64dec .Values.s)"
	}
	expression := source
	for range random.IntN(4) {
		expression += " | " + pick(secretFunctions)
	}
	guarded := func(body string) string {
		// Three bytes of the secret, which the files may hold, tell it from its decoy.
		condition := fmt.Sprintf("(contains %s %s)", strconv.QuoteToASCII(text[len(text)-5:len(text)-2]), source)
		return strings.NewReplacer("CONDITION", condition, "BODY", body).Replace(pick(secretGuards))
	}
	use := strings.ReplaceAll(pick(secretUses), "X", expression)
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shown\ndata:\n  "
	c.files = map[string]string{
		"tazuna.yaml":            "spec: {manifests: [{name: app, type: helmfile, path: helmfile.yaml.gotmpl}]}",
		"helmfile.yaml.gotmpl":   "releases: [{name: web, namespace: shop, chart: ./chart, values: [values.yaml.gotmpl]}]",
		"chart/Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0}",
		"values.yaml.gotmpl":     "s: {{ toJson .Values.s }}",
		"chart/templates/a.yaml": guarded(configMap + use),
	}
	switch random.IntN(6) {
	case 0, 1:
		c.files["values.yaml.gotmpl"] = guarded("data:\n  " + use)
		c.files["chart/templates/a.yaml"] = configMap + "{{- toYaml .Values.data | nindent 2 }}"
	case 2:
		c.files["chart/templates/a.yaml"] = guarded(strings.Replace(configMap, "shown", "{{ "+expression+" | quote }}", 1) + "a: b")
	}
	return c
}

// leak returns a run of eight characters of the secret that a text holds, in any case, as it is or in base64.
func (c maskingCase) leak(shown string) string {
	const run = 8
	for _, word := range regexp.MustCompile(`[A-Za-z0-9+/]{11,}`).FindAllString(shown, -1) {
		plain, _ := base64.RawStdEncoding.DecodeString(word)
		shown += "\n" + string(plain)
	}
	shown, text := strings.ToLower(shown), []rune(strings.ToLower(c.text))
	for i := 0; i+run <= len(text); i++ {
		if piece := string(text[i : i+run]); strings.Contains(shown, piece) {
			return piece
		}
	}
	return ""
}

// build returns all that a build shows or stores, and whether it gave the ConfigMap.
func (c maskingCase) build(t *testing.T) (shown string, built bool) {
	dir, cache, out := t.TempDir(), t.TempDir(), &Report{}
	testenv.WriteFiles(t, dir, c.files)
	build, err := New(Options{CacheDir: cache}).Build(t.Context(), Source{Path: dir, SensitiveVars: map[string]map[string]any{"app": {"s": c.value}}}, out)
	shown = fmt.Sprintln(err, out.Warnings())
	if err == nil {
		shown += fmt.Sprintln(build.Sources, build.Manifests)
	}
	if err := filepath.WalkDir(cache, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // A directory has none.
		shown += string(content)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return shown, err == nil && len(build.Manifests[0].Objects) > 0
}

// TestNoPartOfASecretIsShownOrStored tries more cases with TAZUNA_MASKING_CASES.
func TestNoPartOfASecretIsShownOrStored(t *testing.T) {
	cases, _ := strconv.Atoi(os.Getenv("TAZUNA_MASKING_CASES"))
	cases = cmp.Or(cases, 600)
	built := 0
	for seed := range cases {
		c := newMaskingCase(rand.New(rand.NewPCG(uint64(seed), 12)))
		shown, ok := c.build(t)
		if ok {
			built++
		}
		if piece := c.leak(shown); piece != "" {
			t.Errorf("seed %d shows %q of %q\nvalues: %q\ntemplate: %q\n%s", seed, piece, c.value, c.files["values.yaml.gotmpl"], c.files["chart/templates/a.yaml"], shown)
		}
	}
	if built < cases/5 {
		t.Errorf("only %d of %d cases give an object, so refusing everything would pass", built, cases)
	}
}

func TestMaskingHidesWhatItMustAndSaysWhenItHidesMore(t *testing.T) {
	const (
		head    = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-app\ndata:\n  plain: {{ .Values.plain }}\n  joined: {{ .Values.plain }}-x\n  "
		key     = "a: {{ trimPrefix `base64:` .Values.s | quote }}"
		accepts = "hasPrefix `base64:` .Values.s"
		masked  = `{"a":"(sensitive #1)","joined":"visible-x","plain":"visible"}`
	)
	for name, c := range map[string]struct {
		template string
		secret   any
		// want is the ConfigMap's data, or a part of the error.
		want, warning string
	}{
		"a check refuses the decoy": {"{{ if not (" + accepts + ") }}{{ fail `no` }}{{ end }}\n" + head + key, "base64:kR7vQ2xN9p", masked, ""},
		"the decoy gives no object": {
			"{{ if " + accepts + " }}\n" + head + key + "{{ end }}", "base64:kR7vQ2xN9p",
			`{"a":"(sensitive #1)","joined":"(sensitive #1)","plain":"visible"}`, "what they feed cannot be told",
		},
		"a map's keys are printed": {head + "a: {{ keys .Values.s | join `,` }}", map[string]any{"kR7vQ2xN9p": "admin"}, masked, ""},
		"a map is read by name":    {head + "a: {{ .Values.s.inner.password | b64enc }}", map[string]any{"inner": map[string]any{"password": "p"}, "kR7v": 1}, masked, ""},
		"JSON's keys are printed":  {head + "a: {{ fromJson .Values.s | keys | first }}", `{"kR7vQ2xN9p": 1}`, masked, ""},
		"a map's keys become keys": {head + "{{- toYaml .Values.s | nindent 2 }}", map[string]any{"kR7vQ2xN9p": "admin"}, `"(sensitive #1)"`, ""},
		"a key becomes a name": {
			strings.Replace(head, ".Release.Name", "keys .Values.s | first", 1), map[string]any{"kr7vq2xn9p": "admin"}, "from a secret or from its keys", "",
		},
		"an alias":      {head + "a: {{ .Values.s }}", "*kR7vQ2xN9p", "web/templates/a.yaml does not give valid YAML: a value starts with *", ""},
		"a second line": {head + "a: {{ .Values.s }}", "kR7v\nQ2xN9p", "web/templates/a.yaml does not give valid YAML: yaml: line 10: could not find expected ':'", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir, out := t.TempDir(), &Report{}
			testenv.WriteFiles(t, dir, map[string]string{
				"tazuna.yaml":            "spec: {manifests: [{name: app, type: helmfile, path: helmfile.yaml}]}",
				"helmfile.yaml":          "releases: [{name: web, namespace: shop, chart: ./chart, values: [{plain: visible, s: {{ toJson .Values.s }}}]}]",
				"chart/Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0}",
				"chart/templates/a.yaml": c.template,
			})
			build, err := New(Options{CacheDir: dir}).Build(t.Context(), Source{Path: dir, SensitiveVars: map[string]map[string]any{"app": {"s": c.secret}}}, out)
			got, warnings := fmt.Sprint(err), fmt.Sprint(out.Warnings())
			if err == nil {
				got = object.Object{"data": build.Manifests[0].Objects[0]["data"]}.JSON()
			}
			if !strings.Contains(got, c.want) || strings.Contains(got, secret.Placeholder) {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
			if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "[]" {
				t.Errorf("the warnings are %s", warnings)
			}
		})
	}
}

func BenchmarkLargeValues(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range []string{"configMap", "secret"} {
		b.Run(kind, func(b *testing.B) {
			dir := b.TempDir()
			files := map[string]string{"tazuna.yaml": "spec: {manifests: [{name: app, type: kustomize, path: app}]}"}
			kustomization := "namespace: shop\n" + kind + "Generator:\n"
			for i := range 4 {
				var text strings.Builder
				for text.Len() < 700_000 {
					fmt.Fprintf(&text, "%x%x%x%x\n", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
				}
				files[fmt.Sprint("app/f", i)] = text.String()
				kustomization += fmt.Sprintf("  - {name: large-%d, files: [f%[1]d]}\n", i)
			}
			files["app/kustomization.yaml"] = kustomization
			testenv.WriteFiles(b, dir, files)
			b.ReportAllocs()
			for b.Loop() {
				out := &Report{}
				if _, err := New(Options{CacheDir: b.TempDir()}).Build(b.Context(), Source{Path: dir}, out); err != nil {
					b.Fatal(err)
				}
				out.Secrets().Scrub("a warning")
			}
		})
	}
}
