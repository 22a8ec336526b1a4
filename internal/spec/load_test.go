package spec

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// project writes the files beside a directory named app, and moves there.
func project(t *testing.T, files map[string]string) {
	t.Helper()
	dir := t.TempDir()
	files["app/kustomization.yaml"] = ""
	testenv.WriteFiles(t, dir, files)
	t.Chdir(dir)
}

func load(t *testing.T, text string, opts Options) (*Config, error) {
	t.Helper()
	project(t, map[string]string{FileName: text})
	return Load(t.Context(), ".", opts)
}

func mustLoad(t *testing.T, text string, opts Options) *Config {
	t.Helper()
	config, err := load(t, text, opts)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// expectFaults wants one fault for each text, in order, that holds its parts between "...".
func expectFaults(t *testing.T, err error, want ...string) {
	t.Helper()
	faults, _ := errors.AsType[Faults](err)
	if len(faults) != len(want) {
		t.Fatalf("got %d faults, want %q:\n%.2000v", len(faults), want, err)
	}
	for i, fault := range faults {
		for part := range strings.SplitSeq(want[i], "...") {
			if !strings.Contains(fault.Error(), part) {
				t.Errorf("got  %s\nwant %s", fault, want[i])
			}
		}
	}
}

const oneManifest = "spec:\n  manifests:\n    - name: a\n      type: kustomize\n      path: app\n"

func TestEachMistakeGivesOneFaultAtItsLine(t *testing.T) {
	manifest := func(fields string) string { return "spec:\n  manifests:\n    - {" + fields + "}\n" }
	variable := func(v string) string {
		return manifest("name: a, type: helmfile, path: app, helmfile: {vars: {v: " + v + "}}")
	}
	for _, c := range [][2]string{
		{"", "tazuna.yaml: the file is empty"},
		{"- a", ":1: must be a map, not a list"},
		{"kind: Tazuna", ":1: spec: is required"},
		{"kind: Tazna\nspec: {}", `:1: kind: "Tazna" is not supported; did you mean "Tazuna"?`},
		{"spec:\n  context_match: [a]", `:2: spec: unknown key "context_match"; did you mean "context_matches"?`},
		{oneManifest + "      dependOn: []", `:6:...did you mean "dependsOn"?`},
		{oneManifest + "      depends_on: []", `:6:...did you mean "dependsOn"?`},
		{oneManifest + "      metadata: {}", `:6:...unknown key "metadata"; the choices are name, `},
		{manifest("nmae: a, type: kustomize, path: app"), `did you mean "name"?`},
		{oneManifest + "      path: app", `:6:...the key "path" is repeated; it is first set on line 5`},
		{oneManifest + "      Path: app", `:6:...the key "Path" is repeated`},
		{oneManifest + "---\nspec: {}", ":6: a second YAML document"},
		{oneManifest + "     tags: []\n      x-a: b", ":6: invalid YAML"},
		{oneManifest + "\ttags: []", ":6: invalid YAML: the line is indented with a tab"},
		{oneManifest + "      tags: *nowhere", ":6: invalid YAML: an alias names no anchor"},
		{oneManifest + "      tags: base", ":6:...tags: must be a list, not a string"},
		{oneManifest + "      tags:\n        -", ":7:...tags[0]: the list item is empty"},
		{oneManifest + "      description: !vault x", ":6:...tags are not supported"},
		{oneManifest + "      <<: text", ":6:...merge key"},
		{oneManifest + "      dependsOn: [a]", ":6:...a dependency cycle: a -> a"},
		{oneManifest + "      dependsOn: [b]", `:6:...no manifest is named "b"`},
		{oneManifest + "    - {name: a, type: kustomize, path: app}", `:6:..."a" is already used at tazuna.yaml:3`},
		{"spec:\n  manifests:\n    - app", ":3:...must be a map, not a string"},
		{manifest("type: kustomize, path: app"), "name: is required"},
		{manifest("name: _metadata, type: kustomize, path: app"), "not a valid name"},
		{manifest("name: " + strings.Repeat("a", 241) + ", type: kustomize, path: app"), "limit of 240"},
		{manifest("name: a, path: app"), "type: is required"},
		{manifest("name: a, type: parallel"), "dependsOn has replaced it"},
		{manifest("name: a, type: Kustomize, path: app"), `did you mean "kustomize"?`},
		{manifest("name: a, type: helmfile"), "path: is required"},
		{manifest("name: a, type: helmfile, path: apps"), `"apps" does not exist; did you mean "app"?`},
		{manifest("name: a, type: kustomize, path: app/kustomization.yaml"), "is a file"},
		{manifest("name: a, type: genesissecret, path: app"), "is a directory"},
		{manifest("name: a, type: oras"), "oras: is required"},
		{manifest("name: a, type: oras, oras: {reference: r/a:1}"), "delegate: is required"},
		{manifest("name: a, type: oras, oras: {reference: r:5000/a, delegate: {type: helmfile}}"), "a tag or digest"},
		{manifest("name: a, type: oras, oras: {reference: r/a:1, delegate: {type: oras}}"), "the choices are helmfile, kustomize"},
		{manifest(`name: a, type: helmfile, path: app, helmfile: {wait: "true"}`), "must be true or false, not a quoted string"},
		{manifest("name: a, type: helmfile, path: app, helmfile: {timeoutSeconds: 5m}"), "must be a whole number"},
		{manifest("name: a, type: helmfile, path: app, helmfile: {timeoutSeconds: 1e30}"), "passes the limit"},
		{manifest("name: a, type: helmfile, path: app, helmfile: {kubeVersion: latest}"), "not a Kubernetes version"},
		{manifest("includes: [path: '']"), "path: is required"},
		{manifest("includes: [path: app]"), "is a directory"},
		{variable("null"), "v.from: is required"},
		{variable("{from: env}"), "v.env: is required when from is env"},
		{variable("{from: static}"), "exactly one of"},
		{variable("{from: static, static: a, staticSlice: []}"), "exactly one of"},
		{variable("{from: op, op: {key: id, vault: a/b, item: c, field: d}}"), "op.vault: a 1Password"},
		{variable("{from: tfstate, tfstate: {source: s, address: output.a}}"), `"s" is not declared in spec.tfstates`},
		{"spec: {minimumSupportedTazunaVersion: new}", "not a semantic version"},
		{"spec: {minimumSupportedTazunaVersion: v1.5}", "needs Tazuna v1.5...tazuna_version"},
		{"spec: {context_matches: ['a)|(b']}", "not a regular expression"},
		{"spec: {environments: {a: {context_matches: ['*']}}}", "environments.a.context_matches[0]"},
		{"spec: {environments: {'': {}}}", "must not be empty"},
		{"spec: {context_match_mode: all}", "the choices are or, and"},
		{"spec: {providers: [{name: default-op, type: onepassword}]}", "built in"},
		{"spec: {providers: [{name: a, type: onepassword}, {name: a, type: onepassword}]}", "already used"},
		{"spec: {providers: [{name: a, type: envfile}]}", "envfile: is required"},
		{"spec: {providers: [{name: a, type: tfstate, tfstate: {source: s}}]}", "not declared"},
		{"spec: {tfstates: [{name: a, backend: {type: s3, s3: {key: k}}}]}", "bucket: is required"},
		{"spec: {tfstates: [{name: a, backend: {type: local, local: {path: p}, s3: {bucket: b, key: k}}}]}", "s3: cannot be set"},
		{"spec: {tests: [{type: waitUntil}]}", `did you mean "WaitUntil"?`},
		{"spec: {tests: [{type: WaitUntil}]}", "waitUntil: is required"},
		{"spec: {tests: [{type: ExistNonExist, existNonExist: {name: a, resource: {apiVersion: v1}}}]}", "kind: is required"},
		{"spec: {}\n# {{ .Unknown }}", ":2: template:...the only variable is .Environment"},
		{"spec: {}\n\n# {{ env \"HOME\" }}", `:3: template: function "env" not defined`},
		{"spec: {}\n# {{ step 0 }}", `function "step" not defined`},
	} {
		t.Run(c[1], func(t *testing.T) {
			_, err := load(t, c[0], Options{})
			expectFaults(t, err, c[1])
		})
	}
}

func TestEveryMistakeIsReportedAtTheLineAsWritten(t *testing.T) {
	project(t, map[string]string{"infra/tazuna.yaml": `{{- /* A comment
of two lines. */ -}}
spec:
  environments: {staging: {}}
  context_match: []
  manifests:
{{- if eq .Environment "production" }}
    - name: gone
      type: kustomize
{{- end }}
{{- range 3 }}
    - name: copy-{{ . }}
      type: helmfile
      path: {{ if eq . 1 }}nowhere{{ else }}.{{ end }}
{{- end }}
    {{ "- name: a\n      type: helm\n      path: ." }}
      dependsOn: [b]
    - includes: [path: more.yaml]
`, "infra/more.yaml": `spec:
  manifests:
{{ template "entry" "b" }}
      dependsOn: [c]
{{ template "entry" "c" }}
      dependsOn: [a]
    - includes: [path: tazuna.yaml]
{{ define "entry" }}    - name: {{ . }}
      type: helmfile
      path: .{{ end }}
`})
	_, err := Load(t.Context(), "infra", Options{Environment: "staging"})
	root, more := filepath.Join("infra", "tazuna.yaml"), filepath.Join("infra", "more.yaml")
	expectFaults(t, err, root+":5:...context_match", root+":14:...nowhere", root+`:16:..."helm"`,
		more+":6:...a -> b -> c -> a", more+":7:...cannot have includes")
}

func TestIncludesExpandInPlaceAndWarnOfWhatTheyDrop(t *testing.T) {
	project(t, map[string]string{
		FileName:     oneManifest + "    - {name: Group, tags: [x], includes: [path: sub/b.yaml]}\n    - {name: c, type: kustomize, path: /app}\n",
		"sub/b.yaml": "spec:\n  context_matches: [a]\n  manifests:\n    - {name: b, type: kustomize, path: app}\n",
	})
	config, err := Load(t.Context(), FileName, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, m := range config.Manifests {
		if m.Name != "abc"[i:i+1] || m.Tags != nil || config.PathOf(m) != filepath.Join(config.Dir, "app") {
			t.Errorf("manifest %d: %+v", i, m)
		}
	}
	expectFaults(t, Faults(config.Warnings), ":6:...tags: has no effect", "b.yaml:2:...no effect in an included file")
}

func TestAnUnreadableIncludeDoesNotBlameItsDependents(t *testing.T) {
	_, err := load(t, oneManifest+"      dependsOn: [inside, group]\n    - {name: group, includes: [path: gone.yaml]}", Options{})
	expectFaults(t, err, `:6:..."group" only includes files`, `:7:..."gone.yaml" does not exist`)
}

func TestBareScalarsAreReadAsTyped(t *testing.T) {
	config := mustLoad(t, oneManifest+"      tags: [1.20, 010, yes, 3, true, 2001-02-03, 'no']\n", Options{})
	if diff := cmp.Diff([]string{"1.20", "010", "yes", "3", "true", "2001-02-03", "no"}, config.Manifests[0].Tags); diff != "" {
		t.Error(diff)
	}
	expectFaults(t, Faults(config.Warnings), `:6:..."1.20"...CLI reads it as "1.2"`, `"010"...as "8"`, `"yes"...as "true"`)
}

func TestAnchorsMergeKeysAndFreeKeysAreRead(t *testing.T) {
	config := mustLoad(t, `$schema: https://example.invalid/schema.json
metadata: {name: shop}
x-first: &first {type: helmfile, Path: app, tags: &tags [a], helmfile: {wait: yes}}
x-second: &second {type: kustomize, description: second}
spec:
  manifests:
    - {<<: [*first, *second], name: a, path: ., x-owner: me}
    - {name: b, <<: *second, path: app, tags: *tags}
---
# nothing
`, Options{})
	want := []Manifest{
		{Name: "a", Type: TypeHelmfile, Path: ".", Description: "second", Tags: []string{"a"}, Helmfile: &Helmfile{Wait: true}, At: Position{FileName, 7}},
		{Name: "b", Type: TypeKustomize, Path: "app", Description: "second", Tags: []string{"a"}, At: Position{FileName, 8}},
	}
	if diff := cmp.Diff(want, config.Manifests); diff != "" || len(config.Warnings) > 0 {
		t.Error(diff, config.Warnings)
	}
}

func TestJSONEscapesAreRead(t *testing.T) {
	config := mustLoad(t, `{"spec":{"manifests":[{"name":"a","type":"kustomize","path":".\/app","description":"\ud83d\ude00 \\/"}]}}`, Options{})
	if m := config.Manifests[0]; m.Path != "./app" || m.Description != `😀 \/` {
		t.Errorf("%+v", m)
	}
}

func TestLenientLoadingWarnsOfUnknownKeysAndDoesNotGuess(t *testing.T) {
	config := mustLoad(t, oneManifest+"      tgas: [a]\n      helmfile: {}\n", Options{Lenient: true})
	expectFaults(t, Faults(config.Warnings), `:6:...unknown key "tgas" is ignored`, ":7:...no effect when type is kustomize")
	if config.Manifests[0].Tags != nil {
		t.Error("the misspelled key was read")
	}
}

func TestAnEnvironmentReplacesTheContextRules(t *testing.T) {
	const text = `spec:
  context_matches: [root]
  context_match_mode: and
  environments:
    open:
    staging: {context_matches: [s]}
    production: {context_matches: [p], context_match_mode: or}
  manifests: [{name: a, type: helmfile, path: "{{ if eq .Environment "stagin" }}stagin{{ end }}."}]
`
	for name, want := range map[string]ContextRules{
		"": {[]string{"root"}, true}, "open": {nil, true}, "staging": {[]string{"s"}, true}, "production": {[]string{"p"}, false},
	} {
		if got := mustLoad(t, text, Options{Environment: name}).Contexts; !cmp.Equal(want, got) {
			t.Errorf("%q: %+v", name, got)
		}
	}
	_, err := load(t, text, Options{Environment: "stagin"})
	expectFaults(t, err, `:4:..."stagin" is not declared; the declared ones are open, production, staging; did you mean "staging"?`)
	_, err = load(t, oneManifest, Options{Environment: "staging"})
	expectFaults(t, err, `"staging" is not declared, nor is any other`)
}

func TestAVersionThatIsNoSemverSkipsOnlyTheComparison(t *testing.T) {
	for _, version := range []string{"dev", "v9.0.0"} {
		mustLoad(t, "spec: {minimumSupportedTazunaVersion: ' 9.0 '}", Options{Version: version})
	}
	_, err := load(t, "spec: {minimumSupportedTazunaVersion: x}", Options{Version: "dev"})
	expectFaults(t, err, "not a semantic version")
}

func TestRunawayInputIsRefusedByANamedLimit(t *testing.T) {
	bomb, many := "x-0: &m0 {description: a}\n", "spec:\n  manifests:\n"
	for i := range 12 {
		bomb += fmt.Sprintf("x-%d: &m%d {<<: [%s]}\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*m%d,", i), 9))
	}
	lines := make([]string, MaxManifests+2)
	for i := range lines {
		lines[i] = fmt.Sprintf("    - {name: m%d, type: helmfile, path: .}\n", i)
	}
	for name, c := range map[string][2]string{
		"merge bomb":   {bomb + "spec: {manifests: [*m12]}", "limit of 250000 values"},
		"long aliases": {"x-a: &a " + strings.Repeat("a", 1<<20) + "\nspec: {context_matches: [" + strings.Repeat("*a,", 40) + "]}", "limit of 32 MiB"},
		"self merge":   {"spec: &s {<<: *s}", "limit of 100 levels"},
		"empty loop":   {"{{ range 9999999999 }}{{ end }}", "limit of 250000 steps"},
		"recursion":    {`{{ define "a" }}{{ if gt (len .) 40 }}{{ else }}{{ template "a" (print . 1) }}{{ template "a" (print . 1) }}{{ end }}{{ end }}{{ template "a" "" }}`, "limit of 250000 steps"},
		"endless":      {`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`, "maximum template depth"},
		"output":       {`{{ range 99 }}{{ printf "%999999d" 1 }}{{ end }}`, "limit of 8 MiB"},
		"doubling":     {`{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}`, "limit of 64 MiB"},
		"padding":      {`{{ $a := printf "` + strings.Repeat("%999999[1]d", 9999) + `" 1 }}`, "limit of 64 MiB"},
		"nested":       {strings.Repeat("{{ if 1 }}", 200) + strings.Repeat("{{ end }}", 200), "limit of 100 levels"},
		"file":         {strings.Repeat("#", MaxFileBytes+1), "limit of 8 MiB"},
		"manifests":    {many + strings.Join(lines, ""), "limit of 2000 manifests"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, c[0], Options{})
			expectFaults(t, err, c[1])
		})
	}
	_, err := load(t, many+strings.Repeat("    - {}\n", 5000), Options{})
	if faults, _ := errors.AsType[Faults](err); len(faults) != maxFaults+1 || !strings.Contains(err.Error(), "limit of 200 faults") {
		t.Errorf("%d faults", len(faults))
	}
}

func TestACancelledLoadStops(t *testing.T) {
	project(t, map[string]string{FileName: "spec: {} # {{ 1 }}"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Load(ctx, ".", Options{})
	expectFaults(t, err, "canceled")
}
