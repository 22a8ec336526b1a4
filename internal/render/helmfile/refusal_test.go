package helmfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestMistakesAreNamedWithFileAndLine(t *testing.T) {
	const shifted = "{{ range until 9 }}\n# {{ . }}\n{{- end }}\n{{/* a\ncomment */ -}}\n---\n{{ if false }}\n\n{{ end -}}\n"
	for _, c := range []struct{ text, want string }{
		{oneRelease + "    namespace: {{ .Values.regoin }}", `helmfile.yaml:4: {{ .Values.regoin }} would print <no value>`},
		{oneRelease + "    namespace: {{ .Values.regoin }}", `did you mean "region"?`},
		{oneRelease + `    namespace: {{ printf "%s-x" .Values.a }}`, `"a" is not among the vars`},
		{"\n---\n\n# {{ .Values.a.b }}", `helmfile.yaml:4: at <.Values.a.b>`},
		{oneRelease + "    values: [v.gotmpl]\n-- v.gotmpl --\n\na: {{ .Values.a }}", "v.gotmpl:2: {{ .Values.a }} would print"},
		{oneRelease + "    values: [v.gotmpl]\n-- v.gotmpl --\n{{ if false }}\n\n{{ end }}\na: b: c", "v.gotmpl:4: invalid YAML"},
		{oneRelease + "    values: [v.yaml]\n-- v.yaml --\n- a", "v.yaml:1: must hold a YAML map"},
		{"# {{ include \"x\" . }}\n-- _h.tpl --\n{{ define \"x\" }}\n{{ fail \"stop\" }}{{ end }}", "_h.tpl:2:"},
		{"\n# {{ tpl \"{{ .Values.a }}\" . }}", "helmfile.yaml:2:"},
		{shifted + oneRelease + "    vales: []", `helmfile.yaml:13: unknown key "vales" in releases; did you mean "values"?`},
		{"relases: []\nhelmDefaults: {wiat: true}", "helmfile.yaml:2: unknown key \"wiat\""},
		{"relases: []\nhelmDefaults: {wiat: true}", "helmfile.yaml:1: unknown key \"relases\""},
		{oneRelease + "    secrets: [s.yaml]", `helmfile.yaml:4: no file matches "s.yaml"`},
		{"bases: [b.yaml]\n" + oneRelease + "-- b.yaml --\nhelmDefaults:\n  reuseValues: true", `b.yaml:2: the key "reuseValues"`},
		{"hooks: [{command: x}]", `the key "hooks"`},
		{"environments: {default: {mergeStrategy: x}}", "mergeStrategy must be override or fallback"},
		{"helmDefaults: {args: [--set=a=b]}\n" + oneRelease, "the helm argument --set is not supported"},
		{oneRelease + "    values: [{a: 'ref+vault://x'}]", "ref+ reference"},
		{oneRelease + "    installed: maybe", "helmfile.yaml:4: installed must be true or false"},
		{oneRelease + "    values: [1]", "values must be a list of file names and maps"},
		{oneRelease + "    values: [absent.yaml]", `helmfile.yaml:4: no file matches "absent.yaml"`},
		{oneRelease + "    values: ['s3::x']\n    missingFileHandler: Debug", "a remote file has to be in git"},
		{oneRelease + "    set: [{name: 'a[x]', value: 1}]", "helmfile.yaml:4: cannot set a[x]"},
		{oneRelease + "    condition: a.enabled", `the condition "a.enabled"`},
		{oneRelease + "    needs: [wbe]", `helmfile.yaml:4: needs names "wbe"`},
		{oneRelease + "    needs: [db]\n  - {name: db, chart: ./echo, needs: [web]}", "web -> db -> web"},
		{oneRelease + "  - {name: web, chart: ./echo}", "already declared at helmfile.yaml:2"},
		{oneRelease + "    inherit: [{template: a}]\ntemplates: {a: {inherit: [{template: a}]}}", "a -> a"},
		{oneRelease + "    inherit: [{template: a}]", `templates has no entry "a"`},
		{"releases: [{name: '{{ .Release.Name }}x', chart: ./echo}]", "in a circle"},
		{"releases: [{name: a}]", "needs a name and a chart"},
		{"releases: [{name: a, chart: stable/app}]", `repositories has no entry "stable"`},
		{"-- helmfile.yaml.gotmpl --\n# {{ .Release.Name }}", "there is no release yet"},
		{"bases: [b.yaml]\n-- b.yaml --\n{{ if true }}\na: b", "b.yaml:3: unexpected EOF"},
		{`# {{ requiredEnv "HOME" }}`, "requiredEnv needs HOME"},
		{"helmfiles: [{path: b.yaml, inherits: [releases]}]\n-- b.yaml --", `inherits cannot name "releases"`},
		{oneRelease + "    verifyTemplate: 'true'", "verify = [{"},
		{"repositories: [{name: r, url: 'https://example.com', managed: acr}]\nreleases: [{name: a, chart: r/a}]", `the key "managed"`},
		{`# {{ exec "true" (list) }}`, "exec is turned off"},
		{"\n# {{ toYml 1 }}", `helmfile.yaml:2: there is no function "toYml"; did you mean "toYaml"?`},
		{"\n---\n{{ if }}", "helmfile.yaml:3: missing value for if"},
		{"- a", "a helmfile must be a map"},
		{"-- other.yaml --", "holds none of helmfile.yaml.gotmpl"},
	} {
		t.Run(c.want, func(t *testing.T) {
			request := project(t, c.text)
			request.Vars = map[string]any{"region": "eu"}
			if message := refused(t, request, c.want); strings.Contains(message, request.Path) || strings.Contains(message, siteMark) {
				t.Errorf("the error shows internals: %s", message)
			}
		})
	}
}

func TestRunawayInputIsRefusedByALimit(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
	}
	for name, c := range map[string]struct{ text, want string }{
		"loop":          {"{{ range 9000000000 }}{{ end }}", "limit of 1000000 steps"},
		"output":        {`{{ $s := repeat 1000000 "x" }}{{ range 99 }}{{ $s }}{{ end }}`, "output is over the limit"},
		"doubled text":  {`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`, "limit of 16 MiB"},
		"doubled list":  {`{{ $s := 1 }}{{ range 90 }}{{ $s = list $s $s }}{{ end }}`, "limit of 16 MiB"},
		"work":          {`{{ range 9999 }}{{ $_ := repeat 9000000 "x" }}{{ end }}`, "the data that the templates handle"},
		"cyclic map":    {`{{ $m := dict }}{{ set $m "m" $m }}`, "limit of 100 levels"},
		"repeat":        {`{{ repeat 9000000000 "x" }}`, "result of repeat"},
		"until":         {`{{ until 9000000000 }}`, "result of until"},
		"generators":    {`{{ range 9999 }}{{ $_ := uuidv4 }}{{ end }}`, "limit of 1000 values"},
		"template":      {`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`, "limit of 100 levels"},
		"include":       {`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`, "limit of 100 levels"},
		"tpl":           {`{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}`, "limit of 100 levels"},
		"aliases":       {bomb, "limit of 500000 values"},
		"values alias":  {oneRelease + "    values: [v.yaml]\n-- v.yaml --\n" + bomb, "limit of 500000 values"},
		"base cycle":    {"bases: [b.yaml]\n-- b.yaml --\nbases: [helmfile.yaml]", "helmfile.yaml -> b.yaml -> helmfile.yaml"},
		"child cycle":   {"helmfiles: [.]", "helmfile.yaml -> helmfile.yaml"},
		"too many uses": {"bases: [" + strings.Repeat("b.yaml,", 1001) + "]\n-- b.yaml --", "limit of 1000 files"},
	} {
		t.Run(name, func(t *testing.T) { refused(t, project(t, c.text), c.want, ".yaml:") })
	}
}

func FuzzHelmfileEvaluatesOrFailsAtALine(f *testing.F) {
	f.Add(oneRelease + "    values: [{a: {{ .Values.region | quote }}}]\n    set: [{name: a.b, value: 1}]")
	f.Add("environments: {staging: {values: [{b: 1}]}}\n---\ntemplates: {t: &t {chart: ./echo}}\nreleases: [{<<: *t, name: a, needs: [a]}]")
	f.Add(`{{ define "a" }}{{ toYaml . }}{{ end }}{{ include "a" (dict "releases" (list)) }}`)
	f.Add("releases: [{name: '{{ .Release.Labels.a }}', labels: {a: b}, chart: echo, inherit: [{template: t}]}]\ntemplates: {t: }")
	f.Add(`{{ "releases" }}: 1`)
	dir := project(f, "").Path
	f.Fuzz(func(t *testing.T, text string) { evaluatesOrFailsAtALine(t, dir, text) })
}

func TestDamagedFixturesEvaluateOrFailAtALine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "null", "[]", "{}", "[null]", "{a: null}", "1", "\n---\n", "{{ . }}", "*a", "&a", "<<:", "\n"}
	for _, name := range []string{"layers", "releases", "functions", "children"} {
		text, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
		if err != nil {
			t.Fatal(err)
		}
		dir := project(t, string(text)).Path
		original, _, _ := strings.Cut(strings.SplitN(string(text), "\n", 2)[1], "\n-- ")
		for range testenv.Rounds(250) {
			lines := strings.Split(original, "\n")
			i := random.IntN(len(lines))
			if key, _, found := strings.Cut(lines[i], ":"); found && random.IntN(3) > 0 {
				lines[i] = key + ": " + pieces[random.IntN(len(pieces))]
			} else {
				lines = slices.Delete(lines, i, min(i+1+random.IntN(4), len(lines)))
			}
			evaluatesOrFailsAtALine(t, dir, strings.Join(lines, "\n"))
		}
	}
}

func evaluatesOrFailsAtALine(t *testing.T, dir, text string) {
	if err := os.WriteFile(filepath.Join(dir, "helmfile.yaml.gotmpl"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	e := evaluate(t.Context(), inputs{
		files: files{artifact: dir, base: dir}, path: dir, environment: "staging",
		vars: map[string]any{"region": "text"}, secrets: []any{"text"}, wantValues: func(render.ReleaseID) bool { return true },
	})
	for _, fault := range e.allFaults() {
		if fault.At.Line == 0 && !strings.HasPrefix(fault.Message, "helmfile.yaml.gotmpl") {
			t.Errorf("the error has no line: %v\nfor:\n%s", fault, text)
		}
	}
}
