package command

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckFindsWhatAPlanWouldRefuseInAHelmfile(t *testing.T) {
	project(t, map[string]string{
		"platform/tazuna.yaml": "spec: {manifests: [{name: shop, type: helmfile, path: shop/helmfile.yaml}]}",
		"platform/shop/helmfile.yaml": `hooks: [{name: login, events: [prepare], command: ./login.sh}]
repositories: [{name: charts, url: "https://127.0.0.1:1"}]
releases:
  - name: web
    chart: charts/web
    kubeContext: production
    values:
      - region: {{ requiredEnv "REGION" }}
        token: {{ requiredEnv "TOKEN" }}
        replicas: {{ .Values.size.replicas }}
`,
	})
	at := func(line string) string {
		return filepath.Join("platform", "shop", "helmfile.yaml") + ":" + line + ": "
	}
	const inputs = "check platform --helmfile-hooks skip --env REGION=eu --sensitive-env TOKEN"
	for line, c := range map[string]struct {
		faults  []string
		warning string
	}{
		"check platform": {faults: []string{at("1") + `the key "hooks"`, at("8") + "requiredEnv needs REGION", at("9") + "requiredEnv needs TOKEN"}},
		inputs:           {warning: "give the stack's vars with --var"},
		inputs + ` --var shop/size={"replicas":2} --context production`: {warning: at("1") + "warning: the hook login is skipped"},
		inputs + ` --var other/size={"replicas":2}`:                     {faults: []string{at("10") + "at <.Values.size.replicas>"}},
		inputs + " --context staging":                                   {faults: []string{at("6") + `kubeContext is "production"`}},
	} {
		got := execute(t, strings.Fields(line)...)
		lines := strings.Split(strings.TrimSpace(got.stdout), "\n")
		if got.status != min(len(c.faults), 1) || len(lines) != max(len(c.faults), 1) || !strings.Contains(got.stderr, c.warning) {
			t.Errorf("%s: %+v", line, got)
			continue
		}
		for i, want := range c.faults {
			if !strings.HasPrefix(lines[i], want) {
				t.Errorf("%s: got %q, want %q", line, lines[i], want)
			}
		}
	}
}

func TestCheckFindsContextsThatNoStackCanHave(t *testing.T) {
	const repository = "repositories: [{name: r, url: 'https://127.0.0.1:1'}]\nreleases:\n"
	project(t, map[string]string{
		"tazuna.yaml": "spec:\n  context_matches: [east, west]\n  manifests:\n" +
			"    - {name: two, type: helmfile, path: two.yaml}\n    - {name: other, type: helmfile, path: other.yaml}",
		"two.yaml":   repository + "- {name: a, chart: r/a, kubeContext: east}\n- {name: b, chart: r/b, kubeContext: west}",
		"other.yaml": repository + "- {name: a, chart: r/a, kubeContext: north}",
	})
	execute(t, "check").expect(t, 1, `two.yaml:4: kubeContext is "west" here and "east" at two.yaml:3, `+
		"but a stack has one context: give each its own manifest and stack\n"+
		`other.yaml:3: kubeContext is "north", which context_matches refuses: change one of them`+"\n")
}

func TestAWrongStackFlagSaysWhatToWrite(t *testing.T) {
	for flag, want := range map[string]string{"--env=A": "NAME=VALUE", "--var=a/=1": "NAME=VALUE", "--helmfile-hooks=run": "refuse or skip"} {
		if got := execute(t, "check", flag); got.status != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v, want status 2 and %q", flag, got, want)
		}
	}
}
