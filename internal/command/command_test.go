package command

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

type result struct {
	status         int
	stdout, stderr string
}

func execute(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	status := Run(t.Context(), args, &stdout, &stderr, "1.2.3")
	return result{status, stdout.String(), stderr.String()}
}

func (r result) expect(t *testing.T, status int, stdout string) {
	t.Helper()
	if diff := cmp.Diff(stdout, r.stdout); diff != "" || r.status != status {
		t.Errorf("status %d, want %d; stderr %q; stdout (-want +got):\n%s", r.status, status, r.stderr, diff)
	}
}

// project makes the files, with a kustomization in each of dirs, and moves there.
func project(t *testing.T, files map[string]string, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		files[dir+"/kustomization.yaml"] = "configMapGenerator: [{name: flags, namespace: shop}]\n"
	}
	root := t.TempDir()
	testenv.WriteFiles(t, root, files)
	t.Chdir(root)
}

func TestAWrongCommandLineSaysWhatToWrite(t *testing.T) {
	for line, want := range map[string]string{
		"":                     "name a command",
		"chekc":                `did you mean "check"?`,
		"check --nope":         "-nope",
		"check -e":             "needs an argument",
		"schemas":              "schemas list",
		"schemas lsit":         `did you mean "list"?`,
		"schemas show":         "show KIND",
		"schemas show Tazna":   `did you mean "Tazuna"?`,
		"schemas list --check": "export DIR [--check]",
	} {
		if got := execute(t, strings.Fields(line)...); got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%q: %+v, want status 2 and %q", line, got, want)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	execute(t, "--version").expect(t, 0, "terraform-provider-tazuna 1.2.3\n")
	for _, line := range []string{"--help", "check -h", "schemas export --help"} {
		execute(t, strings.Fields(line)...).expect(t, 0, usage)
	}
}

func TestCheckReportsTheFaultsOfEveryFileInOneRun(t *testing.T) {
	project(t, map[string]string{
		"tazuna.yaml": `spec:
  manifests:
    - {name: db, type: genesissecret, path: db.yaml, dependOn: [app]}
    - {name: app, type: helmfile, path: app}
  tests:
    - type: WaitUntil
      waitUntil:
        resource: {apiVersion: v1, kind: Pod}
        name: web
        condition: object.status.ready
`,
		"db.yaml":              "spec:\n  provider: vault\n  outputs: [stdout: {}]\n",
		"app/helmfile.yaml":    "releases: []\n",
		"app/tazuna.hint.yaml": "vars:\n  host: {type: strng}\n",
	})
	execute(t, "check").expect(t, 1, `tazuna.yaml:3: spec.manifests[0]: unknown key "dependOn"; did you mean "dependsOn"?
tazuna.yaml:10: waitUntil.condition: must have type bool, not dyn: compare the value, as in object.status.ready == true
db.yaml:2: spec.provider: is not declared in spec.providers of tazuna.yaml; the choices are default-op
`+filepath.Join("app", "tazuna.hint.yaml")+`:2: vars.host.type: "strng" is not supported; did you mean "string"?
`)
}

func TestCheckRendersKustomizationsBesideOtherFaults(t *testing.T) {
	project(t, map[string]string{
		"tazuna.yaml":            "spec:\n  manifests:\n    - {name: app, type: kustomize, path: app}\n    - {name: b, type: kustomize, path: nowhere}\n",
		"app/kustomization.yaml": "resources: [gone.yaml]\n",
	})
	got := execute(t, "check")
	if got.status != 1 || !strings.HasPrefix(got.stdout, "tazuna.yaml:3: ") || !strings.Contains(got.stdout, "gone.yaml") || strings.Count(got.stdout, "tazuna.yaml:4: ") != 1 {
		t.Errorf("%+v", got)
	}
}

const twoEnvironments = `spec:
  environments: {staging: {}, production: {}}
  manifests:
{{- if eq .Environment "staging" }}
    - {name: extra, type: kustomize, path: staging}
{{- end }}
    - name: app
      type: kustomize
      path: "{{ .Environment }}"
      tgas: []
`

func TestCheckCoversEachEnvironmentAndSaysEachFaultOnce(t *testing.T) {
	project(t, map[string]string{"tazuna.yaml": twoEnvironments}, "staging")
	execute(t, "check", ".", "tazuna.yaml").expect(t, 1, `tazuna.yaml:9: spec.manifests[0].path: "production" does not exist (with production)
tazuna.yaml:10: spec.manifests[0]: unknown key "tgas"; did you mean "tags"?
`)
	got := execute(t, "check", "--strict=false", ".", "-e", "staging")
	got.expect(t, 0, "ok\n")
	if !strings.HasPrefix(got.stderr, `tazuna.yaml:10: warning: spec.manifests[1]: unknown key "tgas"`) {
		t.Errorf("stderr: %s", got.stderr)
	}
}

func TestCheckJSONNamesTheEnvironments(t *testing.T) {
	project(t, map[string]string{"tazuna.yaml": twoEnvironments}, "staging", "production")
	got := execute(t, "check", ".", "--json")
	var parsed any
	if err := json.Unmarshal([]byte(got.stdout), &parsed); err != nil || got.status != 1 {
		t.Fatal(got, err)
	}
	want := map[string]any{"ok": false, "warnings": []any{}, "faults": []any{map[string]any{
		"file": "tazuna.yaml", "line": 10.0, "environments": []any{"production", "staging"},
		"message": `spec.manifests[0]: unknown key "tgas"; did you mean "tags"?`,
	}}}
	if diff := cmp.Diff(want, parsed); diff != "" {
		t.Error(diff)
	}
}

func TestNoEnvironmentCountsOnlyWhereTheFileIsMeantForIt(t *testing.T) {
	const rest = "  environments: {staging: {}}\n  manifests:\n    - {name: a, type: kustomize, path: {{ or .Environment \"dev\" }} }\n"
	project(t, map[string]string{
		"optional.yaml": "spec:\n" + rest,
		"meant.yaml":    "spec:\n  context_matches: [kind]\n" + rest,
		"unparsed.yaml": "spec:\n  environments: {staging: {}}\n  manifests:\n    - {name: a, type: kustomize, path: staging, tags: [{{ .Environment }}, b]}\n",
	}, "staging")
	got := execute(t, "check", "optional.yaml")
	got.expect(t, 0, "ok\n")
	if !strings.Contains(got.stderr, `warning: spec.manifests[0].path: "dev" does not exist (with no environment)`) {
		t.Errorf("stderr: %s", got.stderr)
	}
	execute(t, "check", "meant.yaml").expect(t, 1, "meant.yaml:5: spec.manifests[0].path: \"dev\" does not exist (with no environment)\n")
	execute(t, "check", "unparsed.yaml").expect(t, 0, "ok\n")
	if got := execute(t, "check", "-e", "", "optional.yaml"); got.status != 1 {
		t.Errorf("an explicit empty environment: %+v", got)
	}
}

func TestCheckTakesTheFilesThatAHookPasses(t *testing.T) {
	project(t, map[string]string{
		"tazuna.yaml":      "spec:\n  manifests:\n    - includes: [path: more/tazuna.yaml]\n",
		"more/tazuna.yaml": "spec:\n  manifests:\n    - {name: a, type: kustomize, path: app}\n",
		"db.yaml":          "kind: GenesisSecret\nspec:\n  static: {A: \"{{\"}\n  outputs: [stdout: {}]\n",
		"tazuna.hint.yaml": "vars: {a: {type: map}}\n",
		"a.yaml":           "spec: {manifests: [includes: [path: b.yaml]]}\n",
		"b.yaml":           "spec: {manifests: [includes: [path: a.yaml]]}\n",
	}, "app")
	execute(t, "check", "more/tazuna.yaml", "db.yaml", "tazuna.hint.yaml", "--", "tazuna.yaml").expect(t, 0, "ok\n")
	if got := execute(t, "check", "a.yaml", "b.yaml"); got.status != 1 {
		t.Errorf("files that include each other: %+v", got)
	}
	if got := execute(t, "check", "absent.yaml"); got.status != 1 || !strings.HasPrefix(got.stdout, "absent.yaml: ") {
		t.Errorf("a missing file: %+v", got)
	}
}

func TestTheCorpusChecksClean(t *testing.T) {
	cases, err := filepath.Glob(filepath.Join(testenv.Corpus(t, "cases"), "*", "tazuna.yaml"))
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases", err)
	}
	got := execute(t, append([]string{"check", testenv.Corpus(t, "platform")}, cases...)...)
	got.expect(t, 0, "ok\n")
	if got.stderr != "" {
		t.Error(got.stderr)
	}
}

func TestExportKeepsADirectoryCurrentAndLeavesOtherFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	if got := execute(t, "schemas", "export", "--check", "."); got.status != 1 || !strings.Contains(got.stdout, "index.json: missing") {
		t.Errorf("%+v", got)
	}
	execute(t, "schemas", "export", ".")
	execute(t, "schemas", "export", ".", "--check").expect(t, 0, "")
	shown := execute(t, "schemas", "show", "tazuna").stdout
	testenv.WriteFiles(t, ".", map[string]string{
		"old.schema.json":        shown,
		"mine.schema.json":       "{}",
		"tazuna.schema.json":     strings.ReplaceAll(shown, "\n", "\r\n"),
		"tazunahint.schema.json": "{}",
	})
	if err := os.Remove("receipt.schema.json"); err != nil {
		t.Fatal(err)
	}
	execute(t, "schemas", "export", ".", "--check").expect(t, 1, "old.schema.json: obsolete\nreceipt.schema.json: missing\ntazunahint.schema.json: stale\n")
	execute(t, "schemas", "export", ".").expect(t, 0, "removed old.schema.json\nwrote receipt.schema.json\nwrote tazunahint.schema.json\n")
	execute(t, "schemas", "export", ".", "--check").expect(t, 0, "")
	if _, err := os.Stat("mine.schema.json"); err != nil {
		t.Error(err)
	}
}
