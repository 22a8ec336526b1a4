package helmfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

func TestEnvRendersAsInHelmfileAndItsSecretsAreMasked(t *testing.T) {
	request := project(t, templated+oneRelease+`    env: [{name: old.style, value: LIST}]
    values:
      - v.gotmpl
      - region: {{ requiredEnv "REGION" }}
        unset: {{ env "TAZUNA_TEST_NEVER_SET" | default "fallback" }}
        expanded: {{ expandenv "$REGION-${TAZUNA_TEST_NEVER_SET}x" }}
        token: {{ env "TOKEN" }}
-- v.gotmpl --
hash: x{{ requiredEnv "TOKEN" | sha256sum }}
derived: {{ derivePassword 1 "long" (env "TOKEN") "shop" "db" | quote }}
`)
	request.Env = map[string]string{"REGION": "eu", "LIST": "a,b", "TOKEN": "loses"}
	request.SensitiveEnv = map[string]string{"TOKEN": canary}
	result := rendersAsHelmfileDoes(t, request)
	same(t, []string{"derived", "hash", "token"}, masked(t, result))
	same(t, true, request.Secrets.Contains(canary))
	same(t, nil, result.Warnings)
}

func TestTheRunnersEnvironmentIsNamedButNeverRead(t *testing.T) {
	t.Setenv("TAZUNA_TEST_RUNNER", canary)
	request := project(t, templated+oneRelease+`    values: [{a: "{{ env "TAZUNA_TEST_RUNNER" }}{{ expandenv "$TAZUNA_TEST_RUNNER" }}"}]`)
	result := rendered(t, request)
	wantValues(t, result, `{"a":""}`)
	same(t, []string{"helmfile.yaml.gotmpl:4: the environment variable TAZUNA_TEST_RUNNER is set on this machine, but a helmfile sees " +
		"only what the stack passes: write env = { TAZUNA_TEST_RUNNER = ... }, or sensitive_env_wo for a secret"}, result.Warnings)
	request.Env = map[string]string{"TAZUNA_TEST_RUNNER": ""}
	same(t, nil, rendered(t, request).Warnings)
	refused(t, project(t, `# {{ requiredEnv "TAZUNA_TEST_RUNNER" }}`), "requiredEnv needs TAZUNA_TEST_RUNNER")
	refused(t, project(t, `# {{ env "TAZUNA_TEST_RUNNER" | required "set it" }}`), "set it (the stack does not pass TAZUNA_TEST_RUNNER")
	refused(t, project(t, oneRelease+"    env: [{name: a, value: TAZUNA_TEST_RUNNER}]"), "helmfile.yaml:4: this entry of env needs")
}

func TestASensitiveVariableIsInNoErrorAndNoName(t *testing.T) {
	for text, want := range map[string]string{
		`releases: [{name: {{ env "TOKEN" }}, chart: ./echo}]`:              "comes from a secret",
		`a: *{{ env "TOKEN" | substr 2 11 }}`:                               "unknown anchor",
		`# {{ requiredEnv "OTHER" }}{{ env "TOKEN" | substr 2 11 | fail }}`: "requiredEnv needs OTHER",
		"# {{ requiredEnv `OTHER` }}\n" +
			`{{ if contains "zq7" (env "TOKEN") }}a: *{{ env "TOKEN" }}x{{ end }}`: "only with the real value",
	} {
		request := project(t, text)
		request.SensitiveEnv = map[string]string{"TOKEN": canary}
		if message := refused(t, request, want); strings.Contains(message, "canary") {
			t.Errorf("the error holds the secret: %s", message)
		}
	}
}

func TestARepositoryTakesItsLoginFromEnv(t *testing.T) {
	request := project(t, `repositories:
  - {name: my-charts, url: "https://example.com"}
  - {name: own, url: "https://example.org", username: written}
releases: [{name: a, chart: my-charts/app}, {name: b, chart: own/app}]`)
	t.Setenv("OWN_PASSWORD", "of-the-runner")
	e := evaluate(t.Context(), inputs{
		path: request.Path, wantValues: func(render.ReleaseID) bool { return false },
		env: map[string]string{"MY_CHARTS_USERNAME": "me", "OWN_USERNAME": "loses"}, sensitiveEnv: map[string]string{"MY_CHARTS_PASSWORD": canary},
	})
	var logins []string
	for _, r := range e.releases {
		logins = append(logins, r.ref.Repository.Username+":"+r.ref.Repository.Password)
	}
	same(t, []string{"me:" + canary, "written:"}, logins)
	if len(e.warnings) != 1 || !strings.Contains(e.warnings.Error(), "OWN_PASSWORD is set on this machine") {
		t.Errorf("warnings: %v", e.warnings)
	}
}

func TestHooksAreRefusedOrSkippedAndNeverRun(t *testing.T) {
	request := project(t, `hooks: [{events: [prepare, cleanup], command: ./setup.sh, args: ["{{ .Event.Name }}"]}]
templates:
  crds:
    hooks: [{name: crds, events: [presync], kubectlApply: {filename: crds.yaml}}]
releases:
  - {name: a, chart: ./echo, inherit: [{template: crds}]}
  - {name: b, chart: ./echo, inherit: [{template: crds}]}
  - {name: c, installed: false, hooks: [{command: unused}]}
`)
	refused(t, request, `helmfile.yaml:1: the key "hooks"`, `helmfile.yaml:4: the key "hooks"`, `helmfile_hooks = "skip"`)
	request.HelmfileHooks = render.SkipHooks
	same(t, []string{
		`helmfile.yaml:1: the hook is skipped: helmfile would run "./setup.sh" on prepare, cleanup`,
		`helmfile.yaml:4: the hook crds is skipped: helmfile would run "kubectl apply" on presync`,
	}, rendered(t, request).Warnings)
}

func TestOneRunNamesEveryRefusalWithItsHCL(t *testing.T) {
	request := project(t, templated+`helmfiles: [broken.yaml]
releases:
  - name: a
    chart: ./echo
    postRenderer: ./edit.sh
    installed: {{ requiredEnv "ON" }}
    values: [absent.yaml, "{{ requiredEnv "SITE" }}.yaml", v.gotmpl]
  - name: b
    chart: ./absent
    values: [{db: {url: "postgres://ref+vault://db#/password+@db"}}]
-- broken.yaml --
- a
-- v.gotmpl --
a: {{ exec "date" (list) }}
b: {{ fetchSecretValue "ref+other://b" }}{{ fetchSecretValue "plain" }}
`)
	lines := strings.Split(refused(t, request), "\n")
	for _, want := range [][2]string{
		{"gotmpl:5:", "patches = [{"}, {"gotmpl:6:", "env = { ON = ... }"}, {"gotmpl:7:", "env = { SITE = ... }"},
		{"gotmpl:7:", `no file matches "absent.yaml"`}, {"gotmpl:9:", "absent"},
		{"gotmpl:8: the value db.url", "sensitive_vars_wo = { apps = { NAME = ephemeral.vault_kv_secret_v2.NAME"},
		{"broken.yaml:1:", "must be a map"}, {"v.gotmpl:1:", `data "external"`}, {"v.gotmpl:2:", "ephemeral = true"},
	} {
		count := len(lines)
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, want[0]) && strings.Contains(line, want[1]) })
		if len(lines) != count-1 {
			t.Errorf("%d lines have %q", count-len(lines), want)
		}
	}
	same(t, []string{}, lines)
}
