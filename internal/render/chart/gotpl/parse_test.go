package gotpl

import (
	"strings"
	"testing"
	"text/template"
)

// The rewriting must not change what a template gives.
func FuzzRewritingKeepsTheOutput(f *testing.F) {
	f.Add(`{{ define "d" }}<{{ . }}>{{ end }}{{ range $i, $v := .list }}{{ if $i }}{{ break }}{{ end }}{{ template "d" $v }}{{ else }}none{{ end }}`)
	f.Add("a: {{ range 3 }}{{ block `b` . }}{{ . }}{{ end }}{{ end }}\n---\nmetadata:\n  name: {{ with .map }}{{ .key | printf `%q` }}{{ end }}")
	f.Fuzz(func(t *testing.T, text string) {
		data := map[string]any{"list": []any{1, "a"}, "map": map[string]any{"key": "value"}}
		source, err := Parse("chart/t", text)
		if err != nil {
			return
		}
		run, err := NewRun(t.Context(), []*Source{source})
		if err != nil {
			return
		}
		got, err := run.Execute("chart/t", data)
		if run.budget.Err() != nil {
			return
		}
		plain, parseErr := template.New("chart/t").Option("missingkey=zero").Parse(text)
		var want strings.Builder
		if parseErr == nil && plain.Execute(&want, data) == nil && (err != nil || got != dropNoValue(want.String())) {
			t.Errorf("got %q, %v; want %q", got, err, &want)
		}
	})
}
