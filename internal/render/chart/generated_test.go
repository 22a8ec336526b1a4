package chart

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/bcrypt"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

func upgradeFrom(out Output) render.ReleaseState {
	return render.ReleaseState{Generated: out.Generated, Revision: 2}
}

func TestEveryGeneratedValueIsMadeOnceAndMasked(t *testing.T) {
	var body strings.Builder
	var want []string
	for i, expression := range []string{
		`randAlphaNum 20`, `randAlpha 20 | lower | trunc 1`, `randNumeric 20`, `randAscii 20`, `randBytes 20 | b64dec | sha1sum`, `randInt 0 1000000`, `uuidv4`,
		`shuffle "abcdefghijklmnop"`, `bcrypt "x"`, `htpasswd "u" "x"`, `encryptAES "k" "x"`, `genPrivateKey "ecdsa"`, `now`, `now | date "2006"`,
		`now | unixEpoch`, `date "05" "not a date"`, `ago 5`, `tpl "{{ randAlphaNum 20 }}" .`, `(genCAWithKey "c" 99 (genPrivateKey "ed25519")).Cert`,
		`(genSelfSignedCert "c" nil nil 99).Key`,
	} {
		fmt.Fprintf(&body, "  k%02d: {{ %s | toString | toJson }}\n", i, expression)
		want = append(want, fmt.Sprintf("all /data/k%02d", i))
	}
	c := newChart(t, files{"templates/a.yaml": manifest("ConfigMap", "all", "data:\n  keys: {{ keys (dict `b` 1 `a` 2 `c` 3) | join `` }}\n"+body.String())})
	var tracker secret.Tracker
	first, other := mustRender(t, c, Input{Secrets: &tracker}), mustRender(t, c, Input{})
	again := mustRender(t, c, Input{State: upgradeFrom(first)})
	if diff := cmp.Diff(objectsOf(first), objectsOf(again)) + cmp.Diff(want, maskedFields(first)) + cmp.Diff(want, maskedFields(again)); diff != "" {
		t.Error(diff)
	}
	data := first.Items[0].Object.Map("data")
	if data["k00"] == other.Items[0].Object.Text("data", "k00") || !tracker.Contains(data["k00"].(string)) || data["keys"] != "abc" || first.Unsettled != "" {
		t.Errorf("a value is guessable, untracked or unordered, or the render is unsettled: %q", first.Unsettled)
	}
}

func TestEditsNeitherRotateNorSwapValues(t *testing.T) {
	// Each layout gives the password of every name, in any order and selection.
	layouts := map[string]func(names []string) (files, string){
		"keys": func(names []string) (files, string) {
			body := "stringData:\n"
			for _, name := range names {
				body += "  " + name + ": {{ include `pw` . }}\n"
			}
			return files{"templates/s.yaml": manifest("Secret", "s", body)}, ""
		},
		"documents": func(names []string) (files, string) {
			text := ""
			for _, name := range names {
				text += "{{- $pw := randAlpha 16 }}\n" + manifest("Secret", name, "stringData:\n  "+name+": {{ $pw }}\n  password: {{ randAlpha 16 }}")
			}
			return files{"templates/s.yaml": text}, ""
		},
		"list items": func(names []string) (files, string) {
			return files{"templates/s.yaml": "{{ range .Values.users }}{{ $pw := randAlpha 16 }}\n" + manifest("Secret", "{{ .name }}", "stringData: {password: {{ $pw }} }") + "{{ end }}"},
				"users: [{name: " + strings.Join(names, "}, {name: ") + "}]"
		},
		"map items": func(names []string) (files, string) {
			return files{"templates/s.yaml": manifest("Secret", "s", "stringData:\n{{ range $k, $_ := .Values.users }}\n  {{ $k }}: {{ template `pw` }}\n{{ end }}")},
				"users: {" + strings.Join(names, ": 1, ") + ": 1}"
		},
	}
	for layout, build := range layouts {
		t.Run(layout, func(t *testing.T) {
			random, last, known := rand.New(rand.NewPCG(1, 2)), Output{}, map[string]any{}
			for range 25 {
				names := []string{"ann", "bob", "cy", "di", "ed"}
				random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
				content, values := build(names[:1+random.IntN(len(names))])
				content["templates/_h.tpl"] = `{{ define "pw" }}{{ randAlpha 16 }}{{ end }}`
				last = mustRender(t, newChart(t, content), Input{Values: yamlValues(t, values), State: upgradeFrom(last)})
				for _, o := range objectsOf(last) {
					for key, value := range o.Map("stringData") {
						key = o.Name() + "/" + key
						for otherKey, otherValue := range known {
							if (otherKey == key) != (otherValue == value) {
								t.Fatalf("%s was rotated, or shares a value with %s", key, otherKey)
							}
						}
						known[key] = value
					}
				}
			}
		})
	}
}

var webhookChart = files{"values.yaml": "{host: a.svc, password: first}", "templates/tls.yaml": `{{ $ca := genCA "ca" 365 }}{{ $cert := genSignedCert "hook" nil (list .Values.host) 365 $ca }}
` + manifest("Secret", "tls", "data:\n  crt: {{ b64enc $cert.Cert }}\n  key: {{ b64enc $cert.Key }}") +
	manifest("Webhook", "hook", "caBundle: {{ b64enc $ca.Cert }}") +
	manifest("Secret", "login", "stringData:\n  url: db://u:{{ randAlphaNum 12 }}@db\n  hash: {{ bcrypt .Values.password }}"),
	"templates/pod.yaml": manifest("Pod", "pod", `sum: {{ include (print .Template.BasePath "/tls.yaml") . | sha256sum }}`),
}

func checkCertificate(t *testing.T, out Output, host string) (bundle string) {
	t.Helper()
	s, bundle := item(t, out, "Secret", "tls").Object, fromBase64(item(t, out, "Webhook", "hook").Object.Text("caBundle"))
	pair, err := tls.X509KeyPair([]byte(fromBase64(s.Text("data", "crt"))), []byte(fromBase64(s.Text("data", "key"))))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host}); err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestCertificateFollowsItsNamesUnderTheSameAuthority(t *testing.T) {
	c := newChart(t, webhookChart)
	first := mustRender(t, c, Input{})
	changed := mustRender(t, c, Input{Values: yamlValues(t, "{host: b.svc, password: second}"), State: upgradeFrom(first), Cluster: applied(first)})
	if checkCertificate(t, first, "a.svc") != checkCertificate(t, changed, "b.svc") {
		t.Error("the authority was replaced")
	}
	before, after := item(t, first, "Secret", "login").Object, item(t, changed, "Secret", "login").Object
	if before.Text("stringData", "url") != after.Text("stringData", "url") || bcrypt.CompareHashAndPassword([]byte(after.Text("stringData", "hash")), []byte("second")) != nil {
		t.Error("the password was rotated, or the hash did not follow its argument")
	}
	want := []string{"hook /caBundle", "login /stringData/hash", "login /stringData/url", "pod /sum", "tls /data/crt", "tls /data/key"}
	if diff := cmp.Diff(want, maskedFields(changed)); diff != "" {
		t.Error(diff)
	}
}

func TestAdoptionKeepsLiveValuesWithNoLookup(t *testing.T) {
	c := newChart(t, webhookChart)
	live := mustRender(t, c, Input{})
	adopted := mustRender(t, c, Input{Cluster: applied(live)})
	if diff := cmp.Diff(objectsOf(live), objectsOf(adopted)); diff != "" {
		t.Fatal(diff)
	}
	// The authority's key was never stored, so a new name needs a new authority.
	for _, state := range []render.ReleaseState{upgradeFrom(adopted), {}} {
		checkCertificate(t, mustRender(t, c, Input{Values: yamlValues(t, "host: b.svc"), State: state, Cluster: applied(live)}), "b.svc")
	}
}

func TestValuesFollowARenamedTemplate(t *testing.T) {
	first := mustRender(t, newChart(t, files{"templates/old.yaml": webhookChart["templates/tls.yaml"], "values.yaml": webhookChart["values.yaml"]}), Input{})
	renamed := newChart(t, files{"templates/new.yaml": webhookChart["templates/tls.yaml"], "values.yaml": webhookChart["values.yaml"]})
	if diff := cmp.Diff(objectsOf(first), objectsOf(mustRender(t, renamed, Input{State: upgradeFrom(first), Cluster: applied(first)}))); diff != "" {
		t.Error(diff)
	}
}

var lookupChart = files{
	"templates/_h.tpl":      `{{ define "pw" }}{{ with lookup "v1" "Secret" "ns" "s" }}{{ .data.pw }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}{{ end }}`,
	"templates/secret.yaml": manifest("Secret", "s", "data:\n  user: {{ b64enc `administrator` }}\n  pw: {{ include `pw` . }}"),
	"templates/pod.yaml":    manifest("Pod", "p", "user: administrator\nsum: {{ include `pw` . | sha256sum }}"),
}

func TestLookupOfOwnSecretChangesNothingUntilRegenerate(t *testing.T) {
	c := newChart(t, lookupChart)
	first := mustRender(t, c, Input{})
	var tracker secret.Tracker
	for name, state := range map[string]render.ReleaseState{"upgrade": upgradeFrom(first), "adoption": {}, "replay": {Generated: first.Generated, Replay: true}} {
		out := mustRender(t, c, Input{State: state, Cluster: applied(first), Secrets: &tracker})
		if diff := cmp.Diff(objectsOf(first), objectsOf(out)) + cmp.Diff([]string{"p /sum", "s /data/pw"}, maskedFields(out)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	old := item(t, first, "Secret", "s").Object.Text("data", "pw")
	if !tracker.Contains(old) || tracker.Contains("administrator") {
		t.Error("the password must be tracked, and the user name must not")
	}
	renewed := mustRender(t, c, Input{State: render.ReleaseState{Generated: first.Generated, Regenerate: true}, Cluster: applied(first)})
	replay := mustRender(t, c, Input{State: render.ReleaseState{Generated: renewed.Generated, Replay: true}, Cluster: applied(first)})
	if item(t, renewed, "Secret", "s").Object.Text("data", "pw") == old || !cmp.Equal(objectsOf(renewed), objectsOf(replay)) {
		t.Error("regenerate must make a new value, and keep it")
	}
}

func TestReplayHidesOnlyOwnObjectsThatWereAbsent(t *testing.T) {
	c := newChart(t, files{"templates/a.yaml": manifest("Claim", "own", `seen: "{{ range (lookup "v1" "Claim" "ns" "").items }}{{ .metadata.name }} {{ end }}{{ len (lookup "v1" "Claim" "ns" "own") }}"`)})
	first := mustRender(t, c, Input{Cluster: &memoryCluster{}})
	cluster := applied(first)
	cluster.objects = append(cluster.objects, map[string]any{"kind": "Claim", "metadata": map[string]any{"name": "foreign"}})
	for replay, want := range map[bool]string{true: "foreign 0", false: "own foreign 4"} {
		out := mustRender(t, c, Input{Cluster: cluster, State: render.ReleaseState{Generated: first.Generated, Replay: replay}})
		if got := out.Items[0].Object.Text("seen"); got != want {
			t.Errorf("replay %v: saw %q, want %q", replay, got, want)
		}
	}
}

func TestGeneratedNameIsUnsettledOnlyOnce(t *testing.T) {
	job := manifest("Job", "job-{{ randAlphaNum 10 | lower }}", "")
	first := mustRender(t, newChart(t, files{"templates/a.yaml": job}), Input{})
	next := mustRender(t, newChart(t, files{"templates/a.yaml": job, "templates/b.yaml": manifest("Secret", "s", "pw: {{ randAlpha 9 }}")}), Input{State: upgradeFrom(first)})
	if !strings.Contains(first.Unsettled, "app/templates/a.yaml") || next.Unsettled != "" || !slices.Equal(maskedFields(next), []string{"s /pw"}) {
		t.Errorf("unsettled %q, then %q, with masks %q", first.Unsettled, next.Unsettled, maskedFields(next))
	}
}

func TestSecretValuesAreFoundWhereverTheyLead(t *testing.T) {
	values := map[string]any{"pw": "correct-horse-battery", "public": "x"}
	input := Input{Values: values, Decoy: map[string]any{"pw": secret.Decoy(values["pw"]), "public": "x"}}
	body := manifest("Pod", "p", "plain: a {{ .Values.pw }}\nencoded: {{ print `a=` .Values.pw | b64enc }}\nsum: {{ sha256sum .Values.pw }}\npublic: {{ .Values.public }}")
	for name, template := range map[string]string{
		"shadow":         body,
		"shadow fails":   `{{ if not (hasPrefix "correct" .Values.pw) }}{{ fail "no" }}{{ end }}` + "\n" + body,
		"shadow differs": `{{ if hasPrefix "correct" .Values.pw }}` + "\n" + body + "{{ end }}",
	} {
		c := newChart(t, files{"templates/a.yaml": template, "values.schema.json": `{"properties": {"pw": {"pattern": "^correct"}}}`})
		if diff := cmp.Diff([]string{"p /encoded", "p /plain", "p /sum"}, maskedFields(mustRender(t, c, input))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	_, err := tryRender(t, newChart(t, files{"templates/a.yaml": manifest("Pod", "p-{{ .Values.pw }}", "")}), input)
	if wantError(t, err, "app/templates/a.yaml", "name or namespace"); strings.Contains(err.Error(), "horse") {
		t.Error("the error holds the secret")
	}
}

func TestErrorsHoldNoLookedUpSecret(t *testing.T) {
	live := mustRender(t, newChart(t, lookupChart), Input{})
	c := newChart(t, files{"templates/a.yaml": `{{ fail (print "bad " (lookup "v1" "Secret" "ns" "s").data.pw) }}`})
	_, err := tryRender(t, c, Input{Cluster: applied(live)})
	wantError(t, err, "bad "+secret.Placeholder)
}

func TestAnUnreadableRecordRotatesNothing(t *testing.T) {
	c := newChart(t, lookupChart)
	for record, want := range map[string]string{`{"version": 99}`: "newer provider", `{"draws`: "damaged"} {
		_, err := tryRender(t, c, Input{State: render.ReleaseState{Generated: []byte(record)}})
		wantError(t, err, want)
	}
}

func TestCertificateNearItsEndGivesAWarning(t *testing.T) {
	c := newChart(t, files{"templates/a.yaml": manifest("Secret", "s", `crt: {{ (genCAWithKey "c" 5 (genPrivateKey "ecdsa")).Cert | b64enc }}`)})
	if out := mustRender(t, c, Input{State: upgradeFrom(mustRender(t, c, Input{}))}); len(out.Warnings) != 1 || !strings.Contains(out.Warnings[0], "regenerate") {
		t.Errorf("warnings: %q", out.Warnings)
	}
}

func TestTrackingOneCertificateMarksNoOther(t *testing.T) {
	var tracker secret.Tracker
	c := newChart(t, webhookChart)
	own, other := mustRender(t, c, Input{Secrets: &tracker}), mustRender(t, c, Input{})
	key := func(out Output) string { return item(t, out, "Secret", "tls").Object.Text("data", "key") }
	if !tracker.Contains(key(own)) || tracker.Contains(key(other)) || tracker.Contains(checkCertificate(t, other, "a.svc")) {
		t.Error("the tracker must know this release's key, and nothing of another's")
	}
}

func TestSeparateCallsNeverShareAValue(t *testing.T) {
	out := mustRender(t, newChart(t, files{
		"templates/_h.tpl":  `{{ define "pw" }}{{ randAlpha 16 }}{{ end }}`,
		"templates/_pw.tpl": `{{ randAlpha 16 }}`,
		"templates/a.yaml": manifest("Secret", "s", `data:
  a: {{ include "pw" . | sha256sum }}
  b: {{ include "pw" . | sha256sum }}
  c: {{ include "app/templates/_pw.tpl" . }}
  d: {{ include "app/templates/_pw.tpl" . }}
{{- range $i, $_ := list "same" "same" }}
  e{{ $i }}: {{ include "pw" . }}
{{- end }}`),
	}), Input{})
	distinct := map[any]bool{}
	for _, value := range out.Items[0].Object.Map("data") {
		distinct[value] = true
	}
	if len(distinct) != 6 {
		t.Errorf("%d distinct values of 6", len(distinct))
	}
}
