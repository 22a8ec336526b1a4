package helmfile

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// echoState ends a helmfile with a release that shows the state values.
const echoState = "\n---\n" + oneRelease + "    values: [{{ toJson .Values }}]\n"

func TestKeysAndLayersRenderAsInHelmfile(t *testing.T) {
	for name, text := range map[string]string{
		"top-level missingFileHandler": "missingFileHandler: Debug\n" + oneRelease + "    values: [absent.yaml, {a: 1}]",
		"top-level chart":              "chart: ./echo\nreleases: [{name: web, chart: ./absent, values: [v.gotmpl]}]\n-- v.gotmpl --\nc: {{ .Chart }}",
		"inherit as a map":             "templates: {t: {values: [{a: 1}]}}\n" + oneRelease + "    inherit: {template: t}",
		"arguments":                    "helmDefaults: {syncArgs: [--hide-notes, --history-max 3]}\n" + oneRelease,
		"keys of Jenkins X":            "filepath: ''\nrenderedvalues: {}\n" + oneRelease,
		"blanks around a name":         "releases: [{name: ' web ', chart: ./echo}]",
		"null and sparse layers": `values: [{kept: 1, list: [a, {b: 1}, c]}]
environments: {default: {values: [{kept: null, early: 1, whole: [a, b]}]}}
---
environments: {default: {values: [{early: null, new: null, list: [null, {d: 2}], whole: [c]}]}}` + echoState,
		"fallback": `bases: [b.yaml]
environments:
  default:
    mergeStrategy: fallback
    values: [{a: first, off: false, unset: null, map: {x: 1}}, v.gotmpl]` + echoState + `
-- v.gotmpl --
{a: second, off: true, unset: 2, map: {x: 2, z: 2}, saw: {{ .Values.a }} }
-- b.yaml --
environments: {default: {values: [{a: base, b: first}, {b: second}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rendersAsHelmfileDoes(t, project(t, templated+text))
		})
	}
}

// The pinned helmfile is older than these keys, so each is compared with what it is short for.
func TestNewerKeysRenderAsTheirLongForms(t *testing.T) {
	const shared = `helmDefaults: {skipSchemaValidation: true}
commonLabels: {team: shop}
apiVersions: [parent.example.com/v1]
templates: {t: {chart: ./apis, values: [v.gotmpl]}}
`
	const files = `
-- v.gotmpl --
{tier: {{ .Values.tier }}, size: {{ .Values.size }}, team: {{ .Release.Labels.team }} }
-- apis/Chart.yaml --
{apiVersion: v2, name: apis, version: 1.0.0}
-- apis/values.schema.json --
{"required": ["absent"]}
-- apis/templates/a.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  values: {{ toJson .Values | quote }}
  apis: "{{ range list "parent" "child" "argument" }}{{ $.Capabilities.APIVersions.Has (print . ".example.com/v1") }} {{ end }}"
`
	short := project(t, "environments: {default: {values: [{tier: gold, size: 1}]}}\nllm: {model: any}\n---\n"+shared+`helmfiles:
  - {path: child.yaml, inherits: [helmDefaults, commonLabels, apiVersions, templates, environments]}
-- child.yaml --
environments: {default: {values: [{size: 2}]}}
---
apiVersions: [child.example.com/v1]
helmDefaults: {templateArgs: [--dry-run=server, --api-versions argument.example.com/v1], serverSide: auto, helmStuckGrace: 1}
releases:
  - {name: a, inherit: [{template: t}], conditionTemplate: "{{ eq .Values.size 2 }}", trackFailedLogs: true}
  - {name: b, inherit: [{template: t}], conditionTemplate: "{{ eq .Values.size 1 }}", condition: "true"}
  - {name: c, inherit: [{template: t}], condition: "false"}`+files)
	long := project(t, "environments: {default: {values: [{tier: gold, size: 2}]}}\n---\n"+
		strings.Replace(shared, "/v1]", "/v1, child.example.com/v1, argument.example.com/v1]", 1)+
		"releases: [{name: a, inherit: [{template: t}]}]"+files)
	sameObjects(t, reference(t, copyOf(t, long)), rendered(t, short))
}

func TestARepositoryServesTheHelmfilesThatFollow(t *testing.T) {
	request := project(t, `repositories: [{name: parent, url: "https://parent.example.com"}, {name: charts, url: "https://example.com"}]
helmfiles: [first.yaml, second.yaml, {path: third.yaml, inherits: [repositories]}]
-- first.yaml --
repositories: [{name: first, url: "https://first.example.com"}]
releases: [{name: a, chart: parent/app}]
-- second.yaml --
releases: [{name: b, chart: first/app}, {name: c, chart: charts/app}]
-- third.yaml --
repositories: [{name: first, url: "https://third.example.com"}]
releases: [{name: d, chart: first/app}, {name: e, chart: charts/app}]
-- charts/app/Chart.yaml --
`)
	e := evaluate(t.Context(), inputs{path: request.Path, wantValues: func(render.ReleaseID) bool { return false }})
	var sources []string
	for _, r := range e.releases {
		sources = append(sources, cmp.Or(r.ref.Repository, &chart.Repository{URL: "local"}).URL)
	}
	same(t, []string{"https://parent.example.com", "https://first.example.com", "local", "https://third.example.com", "https://example.com"}, sources)
}

func TestATemplateWithoutItsSuffixRendersAsUnderHelmfileZero(t *testing.T) {
	const rest = `releases:
{{- range list "a" "b" }}
  - {name: {{ . }}, chart: ./echo, values: [{tls: {{ $.Values.web.tls }}, port: {{ get "port" 80 $.Values }}}]}
{{- end }}`
	const values = "environments: {default: {values: [{web: {tls: true}, port: 443}]}}\n"
	// helmfile 1 needs the values in a document of their own, which helmfile 0.x did not.
	theirs := referenceWithEnv(t, copyOf(t, project(t, "helmfiles: [old.yaml]\n-- old.yaml --\n"+values+"---\n"+rest)),
		[]string{renderYAMLVariable + "=true"})
	for _, root := range []string{"helmfiles: [old.yaml]", "bases: [old.yaml]"} {
		result := rendered(t, project(t, root+"\n-- old.yaml --\n"+values+rest))
		sameObjects(t, theirs, result)
		same(t, []string{"old.yaml:1: this template is rendered as by helmfile 0.x, since its name does not end in .gotmpl"}, result.Warnings)
	}
	const escaped = "bases: [old.yaml]\n-- web.yaml --\na: 1\n-- old.yaml --\n" + oneRelease + "    values: ['{{`{{ .Release.Name }}`}}.yaml']"
	wantValues(t, rendered(t, project(t, escaped)), `{"a":1}`)

	quoted := project(t, "bases: [new.yaml]\n-- new.yaml --\n"+oneRelease+"    values: [{a: '{{ 1 }}'}]")
	wantValues(t, rendersAsHelmfileDoes(t, quoted), `{"a":"{{ 1 }}"}`)
	quoted.Env = map[string]string{renderYAMLVariable: "true"}
	wantValues(t, rendersAsHelmfileDoes(t, quoted), `{"a":"1"}`)
}

func TestTheRequiredContextIsTheOneThatHelmfileUses(t *testing.T) {
	const (
		environment = "environments: {default: {kubeContext: environment}}\n---\n"
		defaults    = "helmDefaults: {kubeContext: defaults}\n"
		release     = oneRelease + "    values: [v.gotmpl]\n"
		own         = "    kubeContext: own\n"
		seen        = "-- v.gotmpl --\nseen: '{{ .KubeContext }} {{ .Environment.KubeContext }} {{ .Release.KubeContext }}'"
	)
	for want, text := range map[string]string{
		"environment": environment + release,
		"defaults":    environment + defaults + release,
		"own":         environment + defaults + release + own,
		"top":         environment + "kubeContext: top\n" + release + own,
		"argument":    "helmDefaults: {args: [--kube-context=argument]}\n" + release,
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			request := project(t, text+seen)
			contexts := rendersAsHelmfileDoes(t, request).Contexts
			_, log, _ := runHelmfile(t, copyOf(t, request), nil, "--debug")
			used := regexp.MustCompile(`exec: .* template web .*--kube-context[ =](\w+)`).FindStringSubmatch(log)
			if len(contexts) != 1 || contexts[0].Name != want || used == nil || used[1] != want {
				t.Errorf("we require %v, and helmfile uses %q", contexts, used)
			}
		})
	}
}

func TestOnlyInstalledReleasesRequireAContext(t *testing.T) {
	request := project(t, `environments: {production: {kubeContext: other}}
releases:
  - {name: a, chart: ./echo}
  - {name: b, chart: ./echo, kubeContext: east}
  - {name: c, chart: ./echo, kubeContext: east, needs: ["arn:aws:eks:r:1:cluster/east//b"]}
  - {name: d, chart: ./echo, kubeContext: west, installed: false}`)
	want := []render.RequiredContext{{Name: "east", At: spec.Position{File: "helmfile.yaml", Line: 4}}}
	same(t, want, rendered(t, request).Contexts)
	request.Cluster = nil
	same(t, want, rendered(t, request).Contexts)
}

func TestAnAtomicReleaseIsWaitedForAndRolledBack(t *testing.T) {
	for text, want := range map[string]time.Duration{
		oneRelease:                      0,
		oneRelease + "    atomic: true": 5 * time.Minute,
		oneRelease + "    timeout: 9\nhelmDefaults: {atomic: true}":        9 * time.Second,
		oneRelease + "    rollbackOnFailure: true":                         5 * time.Minute,
		oneRelease + "helmDefaults: {args: [--atomic, --timeout, 10m]}":    10 * time.Minute,
		oneRelease + "    atomic: false\nhelmDefaults: {atomic: true}":     0,
		oneRelease + "helmDefaults: {args: [--rollback-on-failure=false]}": 0,
	} {
		release := rendered(t, project(t, text)).Groups[0].Release
		if release.Wait != want || release.RollbackOnFailure != (want > 0) {
			t.Errorf("wait %v and rollback %v for:\n%s", release.Wait, release.RollbackOnFailure, text)
		}
	}
}

func TestAReleaseNamesItsChartByContent(t *testing.T) {
	info := func(template string) render.ChartInfo {
		return rendered(t, project(t, "releases: [{name: web, chart: ./dir}]\n-- dir/templates/a.txt --\n"+template+
			"\n-- dir/Chart.yaml --\n{apiVersion: v2, name: shop, version: 1.2.3, appVersion: v9}")).Groups[0].Release.Chart
	}
	first := info("# a")
	same(t, render.ChartInfo{Name: "shop", Version: "1.2.3", AppVersion: "v9", Digest: first.Digest}, first)
	same(t, first, info("# a"))
	if !regexp.MustCompile(`^sha256:[0-9a-f]{64}$`).MatchString(first.Digest) || info("# b").Digest == first.Digest {
		t.Errorf("the digest %q does not follow the chart's files", first.Digest)
	}
}

func TestPastedWhitespaceIsNamed(t *testing.T) {
	const noBreak, tab = "no-break space", "indented with a tab"
	for _, c := range []struct{ lines, want string }{
		{"a:\n  b:\u00a0x\n", noBreak}, {"a: 1\nb:\u00a0x\nc: 1\n", noBreak}, {"a:\n\u00a0\u00a0b: x\n", noBreak},
		{"a:\n  b\u00a0: x\n", noBreak}, {"a:\n  -\u00a0x\n", noBreak}, {"a:\n  b:\u00a0\n    c: 1\n", noBreak},
		{"a:\n\tb: x\n", tab}, {"a: 1\n\tb: x\n", tab},
	} {
		for _, user := range []string{oneRelease + "    values: [f.yaml]", "values: [f.yaml]", "bases: [f.yaml]"} {
			refused(t, project(t, user+"\n-- f.yaml --\n# one\n"+c.lines), "f.yaml:3: the line", c.want)
		}
	}
}

func TestWhitespaceInTextIsKept(t *testing.T) {
	const values = "a: Prix\u00a05\u00a0€\nb: |\n  key:\u00a0x\n  \u00a0y\n  \tz\nc:\n  - Note:\u00a0deux mots\n"
	text := oneRelease + "    values: [f.yaml]\n-- f.yaml --\n" + values
	want := echoItem(rendersAsHelmfileDoes(t, project(t, text)).Groups[0]).Object.Text("data", "values")
	helmfile, file, _ := strings.Cut(text, "-- f.yaml --\n")
	withCR := strings.ReplaceAll(helmfile, "\n", "\r") + "\n-- f.yaml --\n" + strings.ReplaceAll(file, "\n", "\r")
	wantValues(t, rendered(t, project(t, withCR)), want)
}
