package secrets_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// canaryChart puts every value into a Secret, an env var, a URL, a long file, a hook and a checksum.
const canaryChart = `{{- $values := merge (dict "file" (dig "data" "file" "" (lookup "v1" "Secret" .Release.Namespace "from-file") | b64dec)) .Values }}
apiVersion: v1
kind: Secret
metadata: {name: chart}
stringData: {{ toJson $values }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: long
  labels: {about: fine}
data:
  file: {{ print (repeat 5000 "#") (toYaml $values) | quote }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "post-install,pre-upgrade,pre-delete"}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "migrate:1", args: {{ values $values | toJson }} }]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        {{- range $name, $value := $values }}
        checksum/{{ $name }}: {{ sha256sum $value }}
        {{- end }}
    spec:
      containers:
        - name: main
          image: web:1
          env:
            {{- range $name, $value := $values }}
            - {name: {{ $name }}, value: {{ quote $value }} }
            - {name: {{ $name }}_url, value: {{ print "db://u:" $value "@db" | b64enc | quote }} }
            {{- end }}`

// canaries is a stack with a secret from each source.
type canaries struct {
	*watch
	op *fixture.Op
	// now has the current value of each source.
	now map[string]string
}

func newCanaries(c *scenario.Case) *canaries {
	k := &canaries{watch: newWatch(c), op: withOp(c)}
	release(c, canaryChart)
	c.Kustomization("base", scenario.Namespace)
	c.Manifests("base",
		genesis(c, "from-op", opItem),
		genesis(c, "from-file", "provider: file, secrets: [{items: {TOKEN: {mapTo: file}}}]"),
		genesis(c, "from-state", "provider: infra, secrets: [{items: {output.token: {mapTo: state}}}]"),
		`{name: app, type: helmfile, path: helmfile.yaml, helmfile: {vars: {env: {from: env, env: CANARY}, `+
			`op: {from: op, op: {vault: shop, item: db, key: label, field: password}}, `+
			`state: {from: tfstate, tfstate: {source: infra, address: output.token}}}}}`)
	c.Write("tazuna.yaml", c.Read("tazuna.yaml")+`  providers:
    - {name: file, type: envfile, envfile: {path: .env}}
    - {name: infra, type: tfstate, tfstate: {source: infra}}
  tfstates:
    - {name: infra, backend: {type: local, local: {path: infra.json}}}
`)
	c.Stack(writeOnly)
	k.rotate()
	return k
}

func (k *canaries) rotate() {
	k.now = map[string]string{}
	for _, source := range []string{"password", "env", "op", "file", "state"} {
		k.now[source] = "canary" + rand.Text()
		k.values = append(k.values, k.now[source])
	}
	setPassword(k.c, k.now["password"])
	k.c.TF.Env = append(k.c.TF.Env, "CANARY="+k.now["env"])
	k.op.Set(k.c.T, "shop", "db", map[string]string{"password": k.now["op"], "user": "shop"})
	k.c.Write(".env", "export TOKEN="+k.now["file"]+"\n")
	k.c.Write("infra.json", fmt.Sprintf(`{"version": 4, "outputs": {"token": {"value": %q, "type": "string", "sensitive": true}}}`, k.now["state"]))
}

func (k *canaries) wantApplied() {
	k.c.T.Helper()
	deployment := k.c.Get("Deployment.apps/NS_/web").JSON()
	for source, value := range k.now {
		wantSecret(k.c, "chart", source, value)
		if !strings.Contains(deployment, value) {
			k.c.T.Fatalf("the Deployment lacks the secret from %s: %s", source, deployment)
		}
	}
	wantSecret(k.c, "from-op", "password", k.now["op"])
	wantSecret(k.c, "from-state", "state", k.now["state"])
}

func TestNoCanaryLeaksInTheLifeOfAStack(t *testing.T) {
	c := scenario.New(t)
	k := newCanaries(c)
	k.after(c.Plan()).Saying("(sensitive #1)", `"web:1"`)
	k.after(c.Apply(scenario.PlanFile))
	k.wantApplied()

	k.rotate()
	k.after(c.Plan()).Saying(`"checksum/op" = "(sensitive #1)" -> "(sensitive #2)"`)
	k.after(c.Apply(scenario.PlanFile))
	k.wantApplied()

	// A hand edit can move a secret into a field that never held one.
	byHand := "hand" + rand.Text()
	k.values = append(k.values, byHand)
	c.Kubectl("-n", "NS_", "set", "env", "deployment/web", "op="+byHand)
	c.Kubectl("-n", "NS_", "set", "image", "deployment/web", "main="+k.now["env"])
	c.Kubectl("-n", "NS_", "patch", "secret", "from-op", "-p", `{"stringData": {"password": "`+byHand+`"}}`)
	k.after(c.Plan()).Saying(`value = "(changed)" -> "(sensitive #3)"`, `password = "(changed)" -> "(sensitive #3)"`, `"(changed)" -> "web:1"`)
	k.after(c.Apply(scenario.PlanFile))
	k.wantApplied()

	c.Remove("terraform.tfstate")
	k.after(c.Expect(0, c.TF.Run(t.Context(), "import", "tazuna_stack.s", c.Expand("NS_-state/NS_"))))
	c.Proxy.Clear()
	k.after(c.Apply())
	if writes := c.ObjectWrites(); len(writes) > 0 {
		t.Errorf("the apply after the import wrote %v", writes)
	}
	c.Write("data.tf", `data "tazuna_build" "all" { path = "tazuna.yaml" }
data "tazuna_config" "all" { path = "tazuna.yaml" }
data "tazuna_status" "all" {
name = "NS_"
state_namespace = "NS_-state"
}`)
	k.after(c.PlanEmpty()).Saying("data.tazuna_build.all: Read complete")

	c.Remove(".env", "infra.json", "chart", "data.tf")
	k.after(c.Destroy("-refresh=false"))
	c.Absent("Secret/NS_/chart", "Secret/NS_/from-op")
}

// quoteBack refuses the writes of an object as a talkative webhook would.
func quoteBack(c *scenario.Case, name string) {
	c.Proxy.SetHook(func(request sandbox.Request) sandbox.Fault {
		if request.Write() && request.Method == http.MethodPatch && strings.HasSuffix(request.Path, "/"+name) {
			return sandbox.Fault{Status: http.StatusForbidden, Message: "against policy: " + string(request.Body)}
		}
		return sandbox.Fault{}
	})
}

func TestNoCanaryLeaksFromAFailure(t *testing.T) {
	c := scenario.New(t)
	k := newCanaries(c)
	const template, everyValue = "chart/templates/all.yaml", `{about: {{ values $values | join "!" | quote }} }`

	// With the Namespace still to be made there is no dry run, so this fails in the apply.
	c.Edit(template, "{about: fine}", everyValue)
	k.after(c.ApplyFails()).Saying("ConfigMap/NS_/long", "must be no more than 63")
	k.after(c.PlanFails()).Saying("ConfigMap/NS_/long", "must be no more than 63")
	c.Edit(template, everyValue, "{about: fine}")
	k.after(c.Apply())

	k.rotate()
	quoteBack(c, "web")
	k.after(c.ApplyFails()).Saying("Deployment.apps/NS_/web", "against policy")
	k.after(c.Plan())
	quoteBack(c, "migrate")
	k.after(c.DestroyFails("-refresh=false")).Saying("pre-delete hook", "against policy")
	c.Proxy.SetHook(nil)

	c.Write("chart/templates/check.yaml", `{{ fail (print "too weak: " .Values.password " " (b64enc .Values.op) " " (sha256sum .Values.env) " " (.Values.state | b64enc | b64enc)) }}`)
	k.after(c.PlanFails()).Saying("check.yaml", "too weak")
	c.Remove("chart/templates/check.yaml")

	unseen := "unseen" + rand.Text()
	k.values = append(k.values, unseen)
	c.Write(".env", "# The next line has no name.\n"+unseen+"\n")
	k.after(c.PlanFails()).Saying(".env:2")
}

func TestASecretStaysMaskedInAChartThatLooksItUp(t *testing.T) {
	c := scenario.New(t)
	password := "canary" + rand.Text()
	w := newWatch(c, password)
	setPassword(c, password)
	release(c, `{apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {url: "db://u:{{ .Values.password }}@db", host: db.example.org}}`)
	c.Write("reader/Chart.yaml", "{apiVersion: v2, name: reader, version: 1.0.0}\n")
	c.Write("reader/templates/copy.yaml", `{{- $data := (lookup "v1" "ConfigMap" .Release.Namespace "first").data }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {url: {{ quote $data.url }}, sum: {{ sha256sum $data.url }}, copied: {{ $data.host }} }}`)
	c.Write("reader.yaml", "releases: [{name: reader, namespace: NS_, chart: ./reader}]\n")
	c.Manifests(appManifest, "{name: reader, type: helmfile, path: reader.yaml}")
	c.Stack(writeOnly)
	w.values = append(w.values, "db://u:"+password+"@db")
	w.after(c.Apply()).Saying(`copied = "db.example.org"`)
	w.after(c.PlanEmpty())
	if url := c.Get("ConfigMap/NS_/copy").Text("data", "url"); !strings.Contains(url, password) {
		t.Errorf("the copy is %q", url)
	}
}
