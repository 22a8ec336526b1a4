package spec

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAHintFillsDefaultsAndChecksVars(t *testing.T) {
	hint, _, err := LoadHint("testdata/tazuna.hint.yaml", false)
	if err != nil {
		t.Fatal(err)
	}
	supplied := map[string]any{"host": "a.example.com", "token": "", "labels": map[string]string{}, "other": 1}
	vars, err := hint.Apply(supplied)
	want := map[string]any{
		"host": "a.example.com", "token": "", "labels": map[string]string{}, "other": 1,
		"user": "", "password": "", "zones": []any{"a", int64(2), map[string]any{"b": true}},
	}
	if diff := cmp.Diff(want, vars); diff != "" || err != nil || len(supplied) != 4 {
		t.Error(diff, err, supplied)
	}
	_, err = hint.Apply(nil)
	expectFaults(t, err, `:5: var "host" is required`, `:9:...when none of token`, ":12:...zones, labels...say where it runs")

	supplied = map[string]any{"host": "CANARY_", "password": []string{"CANARY"}, "zones": "CANARY"}
	_, err = hint.Apply(supplied)
	expectFaults(t, err, "format hostname", "must be a slice, not a string", `when "password" is supplied`, "must be a string, not a slice")
	if strings.Contains(err.Error(), "CANARY") {
		t.Error(err)
	}
	_, err = hint.Apply(supplied, "host", "password", "zones")
	expectFaults(t, err, "format hostname", `when "password" is supplied`)
}

func TestAHintThatContradictsItselfIsRefused(t *testing.T) {
	project(t, map[string]string{HintFileName: `vars:
  host: {type: string, required: true, default: ""}
  b: {type: map, format: url}
  c: {type: string, required_with: [hots]}
  d: {}
rules:
  - {type: oneof_required, vars: [host]}
`, "bomb.yaml": "vars: {a: {type: slice, default: &a [*a]}}"})
	_, _, err := LoadHint(HintFileName, false)
	expectFaults(t, err, ":2:...cannot have default", ":3:...only to type string", `:4:...did you mean "host"?`, ":5:...type: is required", ":7:...two or more")
	_, _, err = LoadHint("bomb.yaml", false)
	expectFaults(t, err, "limit of 100 levels")
}

func TestFormats(t *testing.T) {
	for format, texts := range map[string][2]string{
		"hostname": {"A-1.example", "a.example."},
		"url":      {"s3://bucket/key", "/path"},
		"email":    {"a+b@c.de", "a@b"},
		"ip":       {"::1", "10.0.0"},
		"cidr":     {"10.0.0.0/8", "10.0.0.0"},
		"uuid":     {"123E4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000"},
		"datetime": {"2030-01-31T09:00:00+09:00", "2030-01-31"},
		"semver":   {"v01.2.3-rc.1+b", "1.2"},
	} {
		if formatProblem(format, texts[0]) != "" || formatProblem(format, texts[1]) == "" {
			t.Errorf("%s must accept only the first of %q", format, texts)
		}
	}
}

func TestAHintIsFoundBesideTheHelmfileOrWhereTheCLILooks(t *testing.T) {
	project(t, map[string]string{"a/" + HintFileName: "", "a/b/" + HintFileName: "", "a/b/helmfile.yaml": "", "a/c/helmfile.yaml": ""})
	for path, dir := range map[string]string{"a/b": "a/b", "a/b/helmfile.yaml": "a/b", "a/c/": "a", "a/c/helmfile.yaml": "", "app": ""} {
		if got := HintPath(path); (got == "") != (dir == "") || dir != "" && got != filepath.Join(dir, HintFileName) {
			t.Errorf("%s: %q", path, got)
		}
	}
}
