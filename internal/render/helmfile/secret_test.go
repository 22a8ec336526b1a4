package helmfile

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const canary = "zq7canary4kx9"

// masked lists the values that differ in the first release's secret or generated shadow.
func masked(t *testing.T, result *render.Result) (keys []string) {
	t.Helper()
	item := echoItem(result.Groups[0])
	for _, shadow := range []object.Object{item.SecretShadow, item.GeneratedShadow} {
		if shadow == nil {
			continue
		}
		others := echoed(t, shadow)
		for key, value := range echoed(t, item.Object) {
			if fmt.Sprint(value) != fmt.Sprint(others[key]) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func TestEverySecretSourceIsTrackedAndMasked(t *testing.T) {
	request := project(t, oneRelease+`    values: [{{ toJson .Values }}]
-- bin/op --
#!/bin/sh
echo '{"fields":[{"id":"a","label":"password","value":"from-op-first"},{"id":"b","label":"password","value":"second"}]}'
-- state.json --
{"version": 4, "outputs": {"key": {"value": "from-state-key", "sensitive": true}, "zone": {"value": "public-zone"}}}
-- tazuna.yaml --
spec:
  tfstates: [{name: infra, backend: {type: local, local: {path: state.json}}}]
  manifests:
    - name: apps
      type: helmfile
      path: .
      helmfile:
        vars:
          env: {from: env, env: TAZUNA_TEST_SECRET}
          op: {from: op, op: {key: label, vault: v, item: i, field: password}}
          key: {from: tfstate, tfstate: {source: infra, address: output.key}}
          zone: {from: tfstate, tfstate: {source: infra, address: output.zone}}
          spliced: {from: static, static: url-with-spliced-secret}
          public: {from: static, static: public-text}
`)
	if err := os.Chmod(filepath.Join(request.Path, "bin", "op"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Join(request.Path, "bin"))
	t.Setenv("TAZUNA_TEST_SECRET", canary)
	config, err := spec.Load(t.Context(), request.Path, spec.Options{})
	if err != nil {
		t.Fatal(err)
	}
	config.Secrets = []string{"spliced-secret"}
	request.Config, request.Manifest = config, config.Manifests[0]
	request.SensitiveVars = map[string]any{"writeOnly": "from-terraform"}
	result := rendered(t, request)
	secrets := []string{"env", "key", "op", "spliced", "writeOnly"}
	same(t, secrets, masked(t, result))
	values := echoed(t, echoItem(result.Groups[0]).Object)
	same[any](t, "from-op-first", values["op"])
	for key, value := range values {
		same(t, slices.Contains(secrets, key), request.Secrets.Contains(fmt.Sprint(value)))
	}
}

func TestDerivedValuesAreMaskedEvenIfTheDecoyFails(t *testing.T) {
	for name, prelude := range map[string]string{
		"decoy works":    "",
		"decoy fails":    `{{ if ne .Values.s "` + canary + `" }}{{ fail "wrong" }}{{ end }}`,
		"other releases": `{{ if ne .Values.s "` + canary + `" }}releases: []{{ else }}`,
	} {
		t.Run(name, func(t *testing.T) {
			text := prelude + oneRelease + `    values:
      - plain: {{ .Values.s }}
        hash: {{ .Values.s | sha256sum | trunc 12 }}x
        url: https://user:{{ .Values.s | upper | b64enc }}@example.com
        piece: {{ splitList "canary" .Values.s | last }}
        pin: {{ .Values.pin }}
        spliced: {{ .Values.yaml }}
        public: {{ get "public" "text" .Values | upper }}
`
			if strings.Contains(prelude, "else") {
				text += "{{ end }}"
			}
			request := project(t, text)
			request.SensitiveVars = map[string]any{"s": canary, "pin": 12345678.0, "yaml": "{inner: hidden}"}
			same(t, []string{"hash", "piece", "pin", "plain", "spliced", "url"}, masked(t, rendered(t, request)))
		})
	}
}

func TestASecretThatReachesNoValueChangesNothing(t *testing.T) {
	request := project(t, `repositories: [{name: r, url: "https://example.com", password: {{ .Values.s }}}]
releases: [{name: {{ if eq .Values.s "`+canary+`" }}a{{ else }}b{{ end }}, chart: ./echo, values: [{a: 1}]}]`)
	request.SensitiveVars = map[string]any{"s": canary}
	same(t, nil, echoItem(rendered(t, request).Groups[0]).SecretShadow)
}

func TestOnlyANewReleaseIsRefusedANameFromASecretsKeys(t *testing.T) {
	for name, c := range map[string]struct {
		state   render.ReleaseState
		refused bool
	}{
		"an install": {render.ReleaseState{Revision: 1}, true},
		"a replay":   {render.ReleaseState{Revision: 1, Replay: true}, false},
		"an upgrade": {render.ReleaseState{Revision: 2}, false},
	} {
		t.Run(name, func(t *testing.T) {
			request := project(t, "releases: [{name: {{ keys .Values.s | first }}, chart: ./echo}]")
			request.SensitiveVars = map[string]any{"s": map[string]any{"kr7vq2xn9p": canary}}
			request.Release = func(render.ReleaseID) render.ReleaseState { return c.state }
			_, err := attempt(t, request)
			if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "from its keys") {
				t.Errorf("the error is %v", err)
			}
		})
	}
}

func TestNoErrorHoldsASecret(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"releases: [{name: a-{{ .Values.s }}, chart: ./echo}]", "the name of this release comes from a secret"},
		{oneRelease + "    namespace: n{{ .Values.s | sha256sum | trunc 5 }}", "the namespace of this release"},
		{oneRelease + "    version: {{ .Values.s }}", "the version of this release"},
		{oneRelease + "    namespace: {{ randAlpha 9 | lower }}", "the namespace of this release"},
		{"releases: [{name: a, chart: {{ .Values.s }}}]", "helmfile.yaml:1"},
		{`# {{ fail (upper .Values.s) }}`, "error calling fail"},
		{`# {{ if eq .Values.s "` + "zq7\" | not }}{{ fail \"too long\" }}{{ end }}", "too long"},
		{`# {{ semver (b64enc .Values.s) }}`, "error calling semver"},
		{`# {{ readFile .Values.s }}`, "no such file"},
		{"a: *{{ substr 2 11 .Values.s }}", "unknown anchor"},
		{oneRelease + "    labels: {a: '{{ `{{` }} {{ .Values.s }}x }}'}", "there is no function"},
		{"{{ .Values.s }}: 1", "unknown key"},
		{oneRelease + "    values: [{a: {{ .Values.s }}}]\n    set: [{name: '{{ .Values.s }}[x]', value: 1}]", "cannot set"},
		{`{{ if contains "zq7" .Values.s }}a: *{{ .Values.s }}x{{ end }}`, "only with the real value"},
		{"releases: [{name: a, chart: ./bad, values: [{a: {{ upper .Values.s }}}]}]\n" +
			"-- bad/Chart.yaml --\n{apiVersion: v2, name: bad, version: 1.0.0}\n-- bad/templates/a.yaml --\n{{ fail .Values.a }}", `release "a"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			request := project(t, c.text)
			request.SensitiveVars = map[string]any{"s": canary}
			message := refused(t, request, c.want)
			if strings.Contains(strings.ToLower(message), "canary") || strings.Contains(message, base64.StdEncoding.EncodeToString([]byte(canary))[:12]) {
				t.Errorf("the error holds the secret: %s", message)
			}
		})
	}
}

func TestGeneratedValuesAreMadeOnceAndMasked(t *testing.T) {
	const head = "{{ $shared := randAlphaNum 20 }}{{ $ca := genCAWithKey \"ca\" 1 (genPrivateKey \"ecdsa\") }}\nreleases:\n"
	entry := func(name string) string {
		return "  - {name: " + name + ", chart: ./echo, values: [own.gotmpl, {shared: x{{ $shared }}, ca: {{ quote $ca.Cert }}}]}\n"
	}
	const own = "own: x{{ randAlphaNum 20 }}\nyear: {{ now | date \"2006\" }}\ncoin: {{ randInt 0 2 }}\npublic: 1\n"
	request := project(t, head+entry("a")+entry("b")+"-- own.gotmpl --\n"+own)
	states := map[string]render.ReleaseState{}
	request.Release = func(id render.ReleaseID) render.ReleaseState { return states[id.Name] }
	apply := func() map[string]map[string]any {
		result := rendered(t, request)
		if keys := masked(t, result); !slices.Contains(keys, "added") {
			same(t, []string{"ca", "coin", "own", "shared", "year"}, keys)
		}
		values := map[string]map[string]any{}
		for _, group := range result.Groups {
			states[group.Release.ID.Name] = render.ReleaseState{Revision: 2, Generated: group.Release.Generated}
			values[group.Release.ID.Name] = echoed(t, echoItem(group).Object)
		}
		return values
	}
	first := apply()
	if first["a"]["shared"] != first["b"]["shared"] || first["a"]["own"] == first["b"]["own"] {
		t.Errorf("want one shared value and two of their own: %v", first)
	}
	same(t, first, apply())

	testenv.WriteFiles(t, request.Path, map[string]string{
		"helmfile.yaml": head + entry("new") + entry("a") + entry("b"),
		"own.gotmpl":    "added: x{{ randAlphaNum 20 }}\n" + own,
	})
	states["b"] = render.ReleaseState{Revision: 2, Generated: states["b"].Generated, Regenerate: true}
	later := apply()
	same(t, later, apply())
	delete(later["a"], "added")
	same(t, first["a"], later["a"])
	same(t, first["a"]["shared"], later["new"]["shared"])
	if later["b"]["own"] == first["b"]["own"] {
		t.Error("regenerate kept the value")
	}
}

func TestASecretPasswordOpensARepositoryAndChangesNoSource(t *testing.T) {
	request := project(t, `repositories: [{name: own, url: {{ .Values.url }}, username: me, password: {{ .Values.password }}}]
releases: [{name: web, chart: own/echo, version: ^1}]`)
	served := t.TempDir()
	for _, arguments := range [][]string{{"package", filepath.Join(request.Path, "echo")}, {"repo", "index", "."}} {
		command := exec.CommandContext(t.Context(), testenv.Tool(t, "helm"), arguments...)
		command.Dir, command.Env = served, []string{"HOME=" + t.TempDir()}
		if text, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, text)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); !strings.HasPrefix(password, canary) {
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(served)).ServeHTTP(w, r)
	}))
	defer server.Close()
	request.Vars = map[string]any{"url": server.URL}
	with := func(password string) render.Request {
		request.SensitiveVars = map[string]any{"password": password}
		return request
	}
	first := rendered(t, with(canary))
	same(t, nil, echoItem(first.Groups[0]).SecretShadow)
	same(t, first, rendered(t, with(canary+"-rotated")))
	if message := refused(t, with("old-"+canary), `release "web"`, "401"); strings.Contains(message, canary) {
		t.Errorf("the error holds the password: %s", message)
	}
}
