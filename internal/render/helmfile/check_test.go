package helmfile

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// ownChart is a release of a chart whose one template follows.
const ownChart = "releases: [{name: web, chart: ./own, values: [{host: '{{ get \"host\" \"\" .Values }}'}]}]\n" +
	"-- own/Chart.yaml --\n{apiVersion: v2, name: own, version: 1.0.0}\n-- own/templates/a.yaml --\n"

func wantFindings(t *testing.T, kind string, found spec.Faults, want string) {
	t.Helper()
	if (want == "") != (len(found) == 0) || !strings.Contains(found.Error(), want) || strings.Contains(found.Error(), standIn) {
		t.Errorf("want %s with %q, got:\n%v", kind, want, found)
	}
}

func TestCheckRefusesWhatEveryPlanWouldAndWarnsOfTheRest(t *testing.T) {
	const absentVar = oneRelease + "    values: [{a: {{ .Values.db.host }}}]\n"
	for name, c := range map[string]struct {
		text           string
		allVars        bool
		fault, warning string
	}{
		"sound":                   {text: oneRelease},
		"hooks":                   {text: "hooks: [{command: x}]", fault: "helmfile.yaml:1: the key \"hooks\""},
		"variable":                {text: `# {{ requiredEnv "A" }}`, fault: "requiredEnv needs A"},
		"early read":              {text: tlsOn + branch(".Values.tls"), fault: "before it is defined"},
		"no helmfile":             {text: "-- other.txt --", fault: `manifest "apps": the directory . holds none`},
		"a var of the stack":      {text: absentVar, warning: "--var"},
		"no such var":             {text: absentVar, allVars: true, fault: `"db.host" is not among the vars`},
		"a fault after a var":     {text: absentVar + "    postRenderer: x", fault: "helmfile.yaml:5: the key \"postRenderer\""},
		"a var names a file":      {text: oneRelease + "    values: [{{ .Values.site }}.yaml]", warning: "--var"},
		"a secret var":            {text: oneRelease + "    installed: {{ .Values.token }}\n    values: [{a: {{ .Values.token }}}]", allVars: true},
		"a secret var's fields":   {text: "# {{ .Values.token.a }}", allVars: true, warning: "not checked further"},
		"a required var":          {text: oneRelease + "-- tazuna.hint.yaml --\nvars: {a: {type: string, required: true}}"},
		"a chart's fault":         {text: strings.Replace(ownChart, `{{ get "host" "" .Values }}`, "", 1) + `{{ fail "broken" }}`, fault: "broken"},
		"a chart may lack a var":  {text: ownChart + `{{ required "no host" .Values.host }}`, warning: "no host"},
		"a chart lacks a var":     {text: ownChart + `{{ required "no host" .Values.host }}`, allVars: true, fault: "no host"},
		"a chart needs a cluster": {text: ownChart + `{{ (lookup "v1" "Secret" "a" "b").data.x }}`, allVars: true, warning: "may not fail"},
	} {
		t.Run(name, func(t *testing.T) {
			request := project(t, c.text)
			if strings.Contains(c.text, "token") {
				request.Manifest.Helmfile.Vars = map[string]spec.Var{"token": {From: spec.FromOp}}
			}
			found := Check(t.Context(), request, c.allVars)
			wantFindings(t, "faults", found.Faults, c.fault)
			wantFindings(t, "warnings", found.Warnings, c.warning)
		})
	}
}

func TestCheckDownloadsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request for %s", r.URL) }))
	defer server.Close()
	text := `repositories: [{name: own, url: "http://HOST"}]
releases:
  - {name: a, chart: own/app}
  - {name: b, chart: "oci://HOST/app", plainHttp: true}
  - {name: c, chart: ./by-http}
  - {name: d, chart: ./by-oci, plainHttp: true}
-- by-http/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: app, version: 1.0.0, repository: "http://HOST"}]}
-- by-oci/Chart.yaml --
{apiVersion: v2, name: d, version: 1.0.0, dependencies: [{name: app, version: 1.0.0, repository: "oci://HOST"}]}`
	same(t, Findings{}, Check(t.Context(), project(t, strings.ReplaceAll(text, "HOST", server.Listener.Addr().String())), true))
}

func TestCheckNeedsNoKeyButUsesOne(t *testing.T) {
	keys := fixture.NewSOPS(t)
	const users = "environments: {default: {secrets: [s.yaml]}}\n---\n" + oneRelease + "    values: [{a: {{ .Values.db.password }}}]\n-- s.yaml --\n"
	encrypted := keys.Encrypt("s.yaml", "first: 1\ndb: {password: "+canary+"}\n")
	_, damaged, _ := strings.Cut(encrypted, "\n")

	fixture.NewSOPS(t).Use()
	found := Check(t.Context(), project(t, users+encrypted), true)
	wantFindings(t, "faults", found.Faults, "")
	wantFindings(t, "warnings", found.Warnings, "helmfile.yaml:1: no key on this machine opens s.yaml")

	keys.Use()
	same(t, Findings{}, Check(t.Context(), project(t, users+encrypted), true))
	wantFindings(t, "faults", Check(t.Context(), project(t, users+damaged), true).Faults, "MAC does not match")
}
