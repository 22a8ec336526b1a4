package helmfile

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestReleasesFollowNeedsAndCarryTheirSettings(t *testing.T) {
	request := project(t, `
helmDefaults: {wait: true, timeout: 60, args: [--no-hooks, --timeout 5s]}
templates: {off: {installed: true, chart: ./echo}}
releases:
  - {name: app, namespace: a, chart: ./echo, needs: [b/db, gone], timeout: 10}
  - {name: db, chart: ./echo, wait: false}
  - {name: db, namespace: b, chart: ./echo, createNamespace: false}
  - {name: dns, namespace: kube-system, chart: ./echo}
  - {name: gone, installed: false, inherit: [{template: off}], secrets: [unused.yaml]}
`)
	*request.Manifest.Helmfile = spec.Helmfile{DefaultNamespace: "fallback", Wait: true}
	result := rendered(t, request)
	var releases []render.Release
	var implied []string
	for _, group := range result.Groups {
		group.Release.Generated, group.Release.Chart = nil, render.ChartInfo{}
		releases = append(releases, *group.Release)
		same(t, group.Release.ID.Namespace, echoItem(group).Object.Text("data", "namespace"))
		same(t, "", echoItem(group).Object.Namespace())
		if first := group.Items[0]; first.Implied {
			implied = append(implied, first.Object.Key().String())
		}
	}
	same(t, []render.Release{
		{ID: render.ReleaseID{Namespace: "fallback", Name: "db"}, NoHooks: true},
		{ID: render.ReleaseID{Namespace: "b", Name: "db"}, NoHooks: true, Wait: time.Minute},
		{ID: render.ReleaseID{Namespace: "a", Name: "app"}, NoHooks: true, Wait: 10 * time.Second},
		{ID: render.ReleaseID{Namespace: "kube-system", Name: "dns"}, NoHooks: true, Wait: time.Minute},
	}, releases)
	same(t, []string{"Namespace/a"}, implied)
	same(t, []string{"app", "db@b", "db@fallback", "dns"}, slices.Sorted(maps.Keys(result.Sources)))
	same(t, 300*time.Second, result.Wait)
	same(t, "fallback", result.DefaultNamespace)
}

func TestAReleaseSeesTheCRDsOfThoseBeforeIt(t *testing.T) {
	request := project(t, `
releases:
  - {name: user, chart: ./user, needs: [crds]}
  - {name: crds, chart: ./crds}
-- crds/Chart.yaml --
{apiVersion: v2, name: crds, version: 1.0.0}
-- crds/crds/widget.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true}]}
-- user/Chart.yaml --
{apiVersion: v2, name: user, version: 1.0.0}
-- user/templates/widget.yaml --
{{ if not (.Capabilities.APIVersions.Has "example.com/v1/Widget") }}{{ fail "no widgets" }}{{ end }}
apiVersion: example.com/v1
kind: Widget
metadata: {name: one}
`)
	refused(t, request, `helmfile.yaml:3: release "user"`, "no widgets")
	request.Manifest.Helmfile.IncludeCRDs = true
	same(t, "Widget", rendered(t, request).Groups[1].Items[0].Object.Kind())
}

func TestWhatTheCLIRendersStillRenders(t *testing.T) {
	request := project(t, "\ufeff"+strings.ReplaceAll(`{{ $name := "web" }}
---
Releases:
  - name: {{ $name }}
    chart: ./echo
    values:
      -
      - if: {{ if .Values.absent }}1{{ else }}2{{ end }}
        default: {{ .StateValues.absent | default "d" }}
        dotted: {{ index .Values "a.b" }}{{ get .Values "a.b" }}{{ get "a.b" .Values }}
        environment: {{ .Environment.Name }}
        text: {{ toYaml .Values.text }}-suffix
        quoted: {{ toYaml .Values.map | quote }}
        lacking: "{{ .Values.map.absent }}"
        has: {{ hasKey .Values.map "k" }}
        joined: {{ join "+" .Values.list }}
        bad: {{ hasKey (fromYaml "{") "Error" }}
        keys: {{ keys (dict "c" 1 "b" 1 "a" 1) | join "" }}
        block: |
          top:
            {{- toYaml .Values.list | nindent 12 }}
          end: 1
      - plain.yaml
`, "\n", "\r\n")+`
-- plain.yaml --
plain: "{{ .Values.text }}"
extra: lost
-- extra.yaml.gotmpl --
extra: {{ .Values.text }}
`)
	request.Config.Environment = "undeclared"
	request.Manifest.Helmfile.ExtraValueFiles = []string{"extra.yaml.gotmpl"}
	request.Manifest.Helmfile.Vars = map[string]spec.Var{
		"a.b": static("x"), "text": static("t"),
		"list": {From: spec.FromStatic, StaticSlice: []string{"p", "q"}},
		"map":  {From: spec.FromStatic, StaticMap: map[string]string{"k": "v"}},
	}
	result := rendered(t, request)
	wantValues(t, result, `{"bad":true,"block":"top:\n  - p\n  - q\nend: 1\n","default":"d","dotted":"xxx","environment":"undeclared",`+
		`"extra":"t","has":true,"if":2,"joined":"p+q","keys":"abc","lacking":"","plain":"{{ .Values.text }}","quoted":"k: v","text":"t-suffix"}`)
	same(t, nil, result.Warnings)
}

func TestVarsOverrideInOrder(t *testing.T) {
	request := project(t, `values: [{own: helmfile, file: helmfile}]
---
`+oneRelease+`    values: [{{ omit .Values "big" | toJson }}, {big: "{{ .Values.big }}"}]
-- tazuna.hint.yaml --
vars:
  hinted: {type: string, default: hint}
  own: {type: string}
  file: {type: string, default: hint}
`)
	request.Manifest.Helmfile.Vars = map[string]spec.Var{
		"file": static("file"), "stack": {From: spec.FromEnv, Env: "TAZUNA_TEST_NEVER_SET"},
	}
	refused(t, request, `tazuna.yaml:7: var "stack": the environment variable TAZUNA_TEST_NEVER_SET is not set`)
	request.Vars = map[string]any{"stack": "stack", "top": "stack", "big": 12345678.0}
	request.SensitiveVars = map[string]any{"top": "sensitive"}
	wantValues(t, rendered(t, request), `{"big":"12345678","file":"file","hinted":"hint","own":"helmfile","stack":"stack","top":"sensitive"}`)
	request.Vars["file"] = []any{}
	refused(t, request, `tazuna.hint.yaml:4: var "file" must be a string`)
}

func TestOnlyVarsThatNothingCanReadAreUnread(t *testing.T) {
	for template, want := range map[string][]string{
		`{{ 1 }}`: {"a", "b"},
		`{{ if false }}{{ .Values.a.x }}{{ end }}`:                  {"b"},
		`{{ range list 1 }}{{ . }}{{ $.StateValues.a.x }}{{ end }}`: {"b"},
		`{{ .Environment.Values | get "a.x" "b" }}`:                 {"b"},
		`{{ index .Values "a" }}{{ hasKey .Values "b" }}`:           nil,
		`{{ dig "a" "x" "b" .Values }}`:                             {"b"},
		`{{ tpl "{{ .Values.b }}" . }}`:                             {"a"},
		`{{ toJson .Values }}`:                                      nil,
		`{{ with .Values }}{{ .a }}{{ end }}`:                       nil,
		`{{ $v := .Values }}{{ $v.a }}`:                             nil,
		`{{ (.Values).a }}`:                                         nil,
		`{{ get "Values.a" . }}`:                                    nil,
		`{{ index .Values (print "a") }}`:                           nil,
		`{{ get "z" .Values (dict) }}`:                              nil,
	} {
		t.Run(template, func(t *testing.T) {
			request := project(t, "# "+template)
			request.Vars = map[string]any{"a": map[string]any{"x": 1}, "b": "text"}
			same(t, want, rendered(t, request).UnreadVars)
		})
	}
}

func TestSourcesNeedNeitherAClusterNorEveryVar(t *testing.T) {
	request := project(t, oneRelease+`    values:
      - host: {{ .Values.db.host | upper }}
        port: {{ required "port" .Values.port }}
      - {{ .Values.file }}.yaml
-- tazuna.hint.yaml --
vars: {port: {type: string, required: true}}
`)
	request.Cluster = nil
	result := rendered(t, request)
	if len(result.Groups) != 0 || result.Sources["web"] == "" {
		t.Errorf("groups %v, sources %v", result.Groups, result.Sources)
	}
	request = project(t, oneRelease+"    version: {{ .Values.version }}\n")
	request.Cluster = nil
	refused(t, request, "helmfile.yaml:4", `"version" is not among the vars`)
}

func TestChartReferences(t *testing.T) {
	request := project(t, `
repositories:
  - {name: web, url: "https://old.example.com"}
  - {name: web, url: "https://example.com", username: u, password: 010, caFile: ca.pem, passCredentials: "true"}
  - {name: registry, url: example.com/charts, oci: true, plainHttp: true}
releases:
  - {name: a, chart: web/app, version: 1.20, insecureSkipTLSVerify: true}
  - {name: b, chart: registry/team/app, devel: true}
  - {name: c, chart: "oci://example.com/app", plainHttp: true}
`)
	e := evaluate(t.Context(), inputs{path: request.Path, wantValues: func(render.ReleaseID) bool { return false }})
	if e.err != nil {
		t.Fatal(e.err)
	}
	var refs []chart.Ref
	for _, r := range e.releases {
		r.ref.Repositories = nil
		refs = append(refs, r.ref)
	}
	same(t, []chart.Ref{
		{Name: "app", Version: "1.20", Repository: &chart.Repository{
			Name: "web", URL: "https://example.com", Username: "u", Password: "010",
			CAFile: filepath.Join(request.Path, "ca.pem"), PassCredentials: true, SkipTLSVerify: true,
		}},
		{Name: "team/app", Version: ">0.0.0-0", Repository: &chart.Repository{Name: "registry", URL: "oci://example.com/charts", PlainHTTP: true}},
		{URL: "oci://example.com/app", PlainHTTP: true},
	}, refs)
}

func TestADirectoryMayHoldHelmfileD(t *testing.T) {
	result := rendered(t, project(t, `-- helmfile.d/20.yaml --
releases: [{name: second, chart: ../echo}]
-- helmfile.d/10.yaml.gotmpl --
releases: [{name: first, chart: ../echo}]
-- helmfile.d/10.yaml.orig --
{
`))
	same(t, []string{"first", "second"}, []string{result.Groups[0].Release.ID.Name, result.Groups[1].Release.ID.Name})
}

func TestADirectoryOfHelmfilesMayHaveAnyName(t *testing.T) {
	request := project(t, `-- b.yaml --
releases: [{name: second, chart: ./echo}]
-- a.yaml --
releases: [{name: first, chart: ./echo}]
`)
	theirs := reference(t, copyOf(t, request), "-f", ".")
	testenv.WriteFiles(t, request.Path, map[string]string{spec.FileName: "spec: {}"})
	sameObjects(t, theirs, rendered(t, request))
}

func TestSurprisesAreWarnedOf(t *testing.T) {
	request := project(t, `environments: {production: {}}
releases: [{name: lost, chart: ./echo}]
---
`+oneRelease+`    missingFileHandler: Warn
    vales: []
    values: [absent.yaml, {enabled: no}]
`)
	request.Config.Options = spec.Options{Lenient: true, Environment: "staging"}
	same(t, []string{
		`helmfile.yaml:8: unknown key "vales" in releases; did you mean "values"?`,
		"helmfile.yaml:4: these releases replace those of the earlier document, as they do in helmfile",
		`helmfile.yaml:1: the environment "staging" is not among these (production), so it has no environment values`,
		`helmfile.yaml:9: no file matches "absent.yaml"`,
		"helmfile.yaml:9: in inline values a bare yes, no, on or off is text, as in helmfile: write true or false, or quote it",
	}, rendered(t, request).Warnings)
}

func TestAnArtifactReadsOnlyItsOwnFiles(t *testing.T) {
	for name, text := range map[string]string{
		"readFile":        `# {{ readFile "../outside.yaml" }}`,
		"absolute":        `# {{ readFile "PARENT/outside.yaml" }}`,
		"isFile":          `# {{ isFile "../absent" }}`,
		"readDir":         `# {{ readDir ".." }}`,
		"base":            "bases: [../outside.yaml]",
		"helmfile":        "helmfiles: [link.yaml]",
		"state values":    "values: [link.yaml]",
		"values":          oneRelease + "    values: [../outside.yaml]\n    missingFileHandler: Debug",
		"glob":            oneRelease + "    values: ['l*.yaml']",
		"set file":        oneRelease + "    set: [{name: a, file: link.yaml}]",
		"chart":           "releases: [{name: a, chart: ..}]",
		"client key":      "repositories: [{name: a, url: 'https://example.com', keyFile: link.yaml}]",
		"_partial.tpl":    `# {{ tpl "" . }}`,
		spec.HintFileName: "",
	} {
		t.Run(name, func(t *testing.T) {
			request := project(t, "")
			request.Artifact = request.Path
			parent := filepath.Dir(request.Path)
			outside := filepath.Join(parent, "outside.yaml")
			for _, err := range []error{
				os.WriteFile(filepath.Join(request.Path, "helmfile.yaml"), []byte(strings.ReplaceAll(text, "PARENT", parent)), 0o600),
				os.WriteFile(outside, []byte("{}"), 0o600),
				os.Symlink(outside, filepath.Join(request.Path, "link.yaml")),
				os.Symlink(outside, filepath.Join(request.Path, name)),
			} {
				if err != nil {
					t.Fatal(err)
				}
			}
			refused(t, request, render.ErrOutsideArtifact.Error())
		})
	}
}

func TestAnArtifactTakesTheUsersOwnValuesButNotAHintFromOutside(t *testing.T) {
	request := project(t, oneRelease+"-- ../own.yaml --\nown: 1\n-- ../tazuna.hint.yaml --\nvars: {a: {type: string, required: true}}")
	refused(t, request, `var "a" is required`)
	request.Artifact = request.Path
	request.Manifest.Helmfile.ExtraValueFiles = []string{filepath.Join(request.Path, "..", "own.yaml")}
	wantValues(t, rendered(t, request), `{"own":1}`)
	request.Manifest.Helmfile.ExtraValueFiles = []string{"../own.yaml"}
	refused(t, request, "extraValueFiles", "outside the artifact")
}
