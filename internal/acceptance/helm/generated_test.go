package helm_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

const (
	drawnSecret = `{apiVersion: v1, kind: Secret, metadata: {name: drawn}, stringData: {password: {{ randAlphaNum 24 | quote }} }}`

	lookedUpSecret = `{{- $old := lookup "v1" "Secret" .Release.Namespace "looked-up" }}
apiVersion: v1
kind: Secret
metadata: {name: looked-up}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 24 | b64enc }}{{ end }}`

	// The webhook has no rules, so nothing ever calls it.
	certificate = `{{- $ca := genCA "authority" 365 }}
{{- $cert := genSignedCert "web" nil (list "web.example.org") 365 $ca }}
apiVersion: v1
kind: Secret
metadata:
  name: tls
  annotations: {issued: {{ now | unixEpoch | quote }} }
data: {tls.crt: {{ $cert.Cert | b64enc }}, tls.key: {{ $cert.Key | b64enc }} }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: NS_}
webhooks:
  - name: web.example.org
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: NS_, name: web}
      caBundle: {{ $ca.Cert | b64enc }}`

	checksummed = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum/drawn: {{ include (print $.Template.BasePath "/drawn.yaml") . | sha256sum }}
    spec:
      containers:
        - name: main
          image: web:1
          env:
            - {name: STAYS, value: here}
            - {name: GOES, value: soon}`
)

func generating(c *scenario.Case, more ...string) {
	release(c, append(more, settings, lookedUpSecret, certificate, checksummed)...)
	c.Write("chart/templates/drawn.yaml", drawnSecret)
}

// generated returns every generated value in the cluster, once the certificate is seen to match its bundle.
func generated(c *scenario.Case) map[string]string {
	c.T.Helper()
	webhook := c.Get("ValidatingWebhookConfiguration.admissionregistration.k8s.io/NS_").Items("webhooks")[0]
	bundle, _ := base64.StdEncoding.DecodeString(webhook.Text("clientConfig", "caBundle"))
	pair, err := tls.X509KeyPair([]byte(secretData(c, "tls", "tls.crt")), []byte(secretData(c, "tls", "tls.key")))
	if err != nil {
		c.T.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "web.example.org"}); err != nil {
		c.T.Fatalf("the certificate does not match its bundle: %v", err)
	}
	return map[string]string{
		"drawn": secretData(c, "drawn", "password"), "looked-up": secretData(c, "looked-up", "password"),
		"key": secretData(c, "tls", "tls.key"), "bundle": string(bundle),
		"checksum": podTemplate(c).Annotation("checksum/drawn"), "issued": c.Get("Secret/NS_/tls").Annotation("issued"),
	}
}

func wantKept(c *scenario.Case, before map[string]string) {
	c.T.Helper()
	for name, value := range generated(c) {
		if value != before[name] {
			c.T.Fatalf("the generated value %q changed", name)
		}
	}
}

func wantRenewed(c *scenario.Case, before map[string]string) map[string]string {
	c.T.Helper()
	now := generated(c)
	for name, value := range now {
		if value == before[name] && name != "issued" {
			c.T.Fatalf("the generated value %q is the same as before", name)
		}
	}
	return now
}

func TestGeneratedValuesAreMadeOnceAndRenewedOnlyOnRequest(t *testing.T) {
	c := scenario.New(t)
	generating(c)
	c.Plan().Saying("(sensitive #1)")
	c.Converge(scenario.PlanFile)
	first := generated(c)
	for name, value := range first {
		if state := c.Read("terraform.tfstate"); strings.Contains(state, value) || strings.Contains(state, base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("the state holds the generated value %q", name)
		}
	}

	c.Write("values.yaml", "value: two\n")
	c.Plan().Saying(`"one" -> "two"`).NotSaying("(sensitive #2)")
	c.Converge(scenario.PlanFile)
	wantKept(c, first)

	c.Kubectl("-n", "NS_", "delete", "secret", "drawn", "looked-up", "tls")
	c.Converge()
	wantKept(c, first)

	c.Stack(`regenerate = { "app/wbe" = "1" }`)
	c.PlanFails().Saying(`"app/wbe"`, `"app/web"`)
	c.Stack(`regenerate = { "app/web" = "1" }`)
	c.Plan().Saying("(sensitive #2)")
	wantDisruptions(c, "Deployment.apps/NS_/web restart")
	c.Converge(scenario.PlanFile)
	second := wantRenewed(c, first)

	c.Stack()
	c.Converge()
	wantKept(c, second)

	// The same names in the same cluster give other values, so there is no seed to guess.
	c.Destroy()
	c.Apply()
	wantRenewed(c, first)
}

func TestAReleaseKeepsItsPasswordsInARenamedManifest(t *testing.T) {
	c := scenario.New(t)
	generating(c, hook("any", "pre-install,pre-upgrade,pre-delete"))
	c.Apply()
	wantHooks(c, "any")
	before, unchanged := generated(c), c.Pin("Secret/NS_/drawn", "Deployment.apps/NS_/web")

	c.Edit("tazuna.yaml", "name: app", "name: shop")
	c.Plan()
	wantDisruptions(c)
	c.Apply(scenario.PlanFile)
	wantHooks(c)
	c.PlanEmpty()

	c.Write("values.yaml", "value: two\n")
	c.Apply()
	wantHooks(c, "any")
	wantKept(c, before)
	unchanged()
}

func TestReleasesOfOneNameInTwoManifestsShareNoHistory(t *testing.T) {
	c := scenario.New(t)
	release(c, `{apiVersion: v1, kind: Secret, metadata: {name: {{ .Values.value }} }, stringData: {password: {{ randAlphaNum 24 | quote }} }}`,
		hook("{{ .Values.value }}-install", "pre-install"), hook("{{ .Values.value }}-upgrade", "pre-upgrade"))
	c.Apply()
	wantHooks(c, "one-install")
	c.Write("other.yaml", strings.Replace(webRelease, "values.yaml", "{value: two}", 1))
	c.Manifests(appManifest, "{name: other, type: helmfile, path: other.yaml}")
	c.Apply()
	wantHooks(c, "two-install")
	c.PlanEmpty()
}

func TestALaterChartFollowsWhatAnEarlierOneGenerates(t *testing.T) {
	c := scenario.New(t)
	release(c, drawnSecret, settings)
	c.Write("reader/Chart.yaml", "{apiVersion: v2, name: reader, version: 1.0.0}\n")
	c.Write("reader/templates/copy.yaml", `apiVersion: v1
kind: Secret
metadata: {name: copy}
data:
  password: {{ (lookup "v1" "Secret" .Release.Namespace "drawn").data.password }}
  value: {{ (lookup "v1" "ConfigMap" .Release.Namespace "settings").data.value | b64enc }}`)
	c.Write("reader.yaml", "releases: [{name: reader, namespace: NS_, chart: ./reader}]\n")
	c.Manifests(appManifest, "{name: reader, type: helmfile, path: reader.yaml}")
	var passwords []string
	for _, arguments := range []string{"", `regenerate = { "app/web" = "1" }`} {
		c.Stack(arguments, `patches = [{ manifest = "app", target = "ConfigMap/*", patch = "data: {value: patched}" }]`)
		c.Converge()
		passwords = append(passwords, secretData(c, "copy", "password"))
		if passwords[len(passwords)-1] != secretData(c, "drawn", "password") || secretData(c, "copy", "value") != "patched" {
			t.Fatalf("with %q, the copy is not what the earlier chart wrote", arguments)
		}
	}
	if passwords[0] == passwords[1] {
		t.Error("the password was not renewed")
	}
}
