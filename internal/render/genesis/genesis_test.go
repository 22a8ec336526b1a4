package genesis

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const config = `spec:
  tfstates:
    - {name: net, backend: {type: local, local: {path: state.json}}}
  providers:
    - {name: file, type: envfile, envfile: {path: .env}}
    - {name: broken, type: envfile, envfile: {path: broken.env}}
    - {name: state, type: tfstate, tfstate: {source: net}}
    - {name: vault, type: onepassword, onepassword: {}}
  manifests:
    - {name: creds, type: genesissecret, path: secret.yaml}
`

const toSecret = "  outputs:\n    - kubernetesSecret: {name: db, namespace: store}\n"

type anyCluster struct{ render.Cluster }

func newRequest(t *testing.T, body string) (render.Request, *fixture.Op) {
	t.Helper()
	op := fixture.InstallOp(t)
	op.SetAnswer(t, "my vault", "db", `{"fields":[
		{"id":"password","label":"pw","value":"CANARY-first"},{"id":"x1","label":"pw","value":"CANARY-last"},{"id":"unused","value":"not-taken"}]}`)
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"tazuna.yaml": config, "secret.yaml": "spec:\n" + body, ".env": "\uFEFFexport TOKEN='CANARY-env'\r\nCANARYwrapped==\r\n", "broken.env": "A=1\nCANARY-line\n",
		"state.json": `{"version":4,"outputs":{"pw":{"value":"CANARY-state","sensitive":true},"host":{"value":"db.internal"},"port":{"value":5432},"none":{"value":null}}}`,
	})
	loaded, err := spec.Load(t.Context(), dir, spec.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return render.Request{Config: loaded, Manifest: loaded.Manifests[0], Path: filepath.Join(dir, "secret.yaml"), Secrets: &secret.Tracker{}, Cluster: anyCluster{}}, op
}

func TestEachOutputGetsTheWholeMap(t *testing.T) {
	request, _ := newRequest(t, "  static: {USER: demo}\n"+toSecret+
		"    - stdout: {}\n    - kubernetesSecret: {name: b, namespace: b, type: x/y, labels: {l: v}, annotations: {a: v}}\n")
	result, err := New(nil).Render(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	items := result.Groups[0].Items
	if len(items) != 2 || items[0].Object.ContentHash() != "e904a6db7902294dc7739bb61dded4826baea3841319439a904e13d64cf53052" {
		t.Fatalf("items: %v", items)
	}
	const want = `{"apiVersion":"v1","kind":"Secret","metadata":{"annotations":{"a":"v"},"labels":{"l":"v"},"name":"b","namespace":"b"},"stringData":{"USER":"demo"},"type":"x/y"}`
	if got := items[1].Object.JSON(); got != want {
		t.Errorf("got %s", got)
	}
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "secret.yaml:5") || !strings.Contains(result.Warnings[0], "tazuna_secret") {
		t.Errorf("warnings: %q", result.Warnings)
	}
}

func TestEveryProviderGivesTrackedValues(t *testing.T) {
	for body, want := range map[string]map[string]string{
		`  secrets:
    - {uri: "op://h/my%20vault/db", items: {password: {mapTo: A}, x1: {mapTo: S}}}
    - {uri: "op://h/my vault/db", items: {password: {mapTo: B}}}
    - {uri: "op://h/my vault/db", preferLabel: true, items: {pw: {mapTo: B}}}
  static: {S: literal-value}
`: {"A": "CANARY-first", "B": "CANARY-last", "S": "literal-value"},
		"  provider: vault\n  secrets: [{uri: 'op://h/my vault/db', items: {x1: {mapTo: A}}}]\n": {"A": "CANARY-last"},
		"  provider: file\n  secrets: [{items: {TOKEN: {mapTo: A}}}]\n":                          {"A": "CANARY-env"},
		"  provider: state\n  secrets: [{items: {output.pw: {mapTo: A}, output.host: {mapTo: H}, output.port: {mapTo: P}}}]\n": {
			"A": "CANARY-state", "H": "db.internal", "P": "5432",
		},
	} {
		request, op := newRequest(t, body+toSecret)
		request.Cluster = nil
		got, err := New(nil).Values(t.Context(), request)
		if err != nil || !maps.Equal(got, want) || len(op.Calls(t)) > 1 {
			t.Errorf("%s: %q, %v, calls %q", body, got, err, op.Calls(t))
		}
		for _, value := range got {
			// Only true secrets may mask the fields of other objects.
			if request.Secrets.Scrub(value) != secret.Placeholder || request.Secrets.Contains(value) != strings.HasPrefix(value, "CANARY") {
				t.Errorf("%s is tracked wrongly", value)
			}
		}
	}
}

func TestSensitiveVarsWinAndSpareTheirSource(t *testing.T) {
	request, op := newRequest(t, "  secrets: [{uri: 'op://h/v/absent', items: {password: {mapTo: A}}}]\n  static: {B: low, C: kept}\n"+toSecret)
	request.SensitiveVars = map[string]any{"A": "CANARY-var", "B": 12345678.0, "C": nil, "D": []any{true}}
	got, err := New(nil).Values(t.Context(), request)
	if want := map[string]string{"A": "CANARY-var", "B": "12345678", "C": "kept", "D": "[true]"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
	if len(op.Calls(t)) != 0 || !request.Secrets.Contains("CANARY-var") {
		t.Errorf("calls %q, or the var is not tracked", op.Calls(t))
	}
	request.SensitiveVars["bad key"] = "CANARY"
	if _, err := New(nil).Render(t.Context(), request); err == nil || !strings.Contains(err.Error(), `"bad key"`) {
		t.Errorf("a bad key: %v", err)
	}
}

func TestNoSecretIsReadUnlessAnObjectNeedsIt(t *testing.T) {
	const body = "  secrets: [{uri: 'op://h/my vault/db', items: {password: {mapTo: A}}}]\n"
	for outputs, cluster := range map[string]render.Cluster{toSecret: nil, "  outputs: [{stdout: {}}]\n": anyCluster{}} {
		request, op := newRequest(t, body+outputs)
		request.Cluster = cluster
		if result, err := New(nil).Render(t.Context(), request); err != nil || len(result.Groups) != 0 || len(op.Calls(t)) != 0 {
			t.Errorf("%s: %v, %v, calls %q", outputs, result, err, op.Calls(t))
		}
	}
}

func TestErrorsSayWhereAndWhyButHoldNoValue(t *testing.T) {
	for body, reason := range map[string]string{
		"  provider: flie\n": `"file"`,
		"  secrets: [{uri: 'op://h/my vault/db', items: {pw: {mapTo: A}}}]\n":         "preferLabel: true",
		"  secrets: [{uri: 'op://h/v/absent', items: {pw: {mapTo: A}}}]\n":            "isn't an item",
		"  provider: vault\n  secrets: [{uri: 'op://v/i', items: {a: {mapTo: A}}}]\n": "op://HOST/VAULT/ITEM",
		"  provider: file\n  secrets: [{items: {X: {mapTo: A}, Y: {mapTo: B}}}]\n":    `no key "Y"`,
		"  provider: broken\n  secrets: [{items: {A: {mapTo: A}}}]\n":                 "broken.env:2",
		"  provider: state\n  secrets: [{items: {output.none: {mapTo: A}}}]\n":        "is null",
	} {
		request, _ := newRequest(t, body+toSecret)
		_, err := New(nil).Render(t.Context(), request)
		if err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), "secret.yaml") || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: %v", body, err)
		}
	}
}
