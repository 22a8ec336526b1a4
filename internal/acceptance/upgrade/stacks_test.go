package upgrade_test

import (
	"fmt"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// The files below must stay valid for the first release, so they use no later feature.

const stackHCL = `resource "tazuna_stack" "STACK" {
  name              = "STACK"
  path              = "STACK"
  environment       = tazuna_environment.e.name
  state_namespace   = "NS_-STACK-state"
  vars              = { app = { replicas = 1, zones = ["a", "b"] } }
  sensitive_vars_wo = { app = { password = var.password }, login = { token = var.password } }
  triggers          = { app = "first" }
  regenerate        = { "app/web" = "first" }
  patches           = [{ target = "ConfigMap/*/flags", patch = "data: {patched: 'yes'}" }]
  ignore_fields     = [{ target = "Deployment.apps/*", paths = ["/spec/replicas"] }]
  verify            = [{ reference = "*", public_key = file("cosign.pub") }]
  timeouts          = { update = "10m" }
  ARGUMENTS
}
`

const stackYAML = `spec:
  environments: {staging: {context_matches: [sandbox]}}
  manifests:
    - {name: base, type: kustomize, path: base, kustomize: {defaultNamespace: NS_-STACK}}
    - {name: login, type: genesissecret, path: login.yaml, dependsOn: [base]}
    - name: addon
      type: oras
      dependsOn: [base]
      oras: {reference: REGISTRY/addon:v1, plainHTTP: true, delegate: {type: kustomize, kustomize: {defaultNamespace: NS_-STACK}}}
    - name: app
      type: helmfile
      path: helmfile.yaml.gotmpl
      dependsOn: [login, addon]
      tests:
        - type: ExistNonExist
          existNonExist: {resource: {apiVersion: v1, kind: Secret}, namespace: NS_-STACK, name: login, shouldExist: true}
`

const genesisSecretYAML = `apiVersion: tazuna.pepabo.com/v1
kind: GenesisSecret
spec:
  static: {user: shop}
  outputs: [{kubernetesSecret: {name: login, namespace: NS_-STACK}}]
`

const helmfileYAML = `releases:
  - name: web
    namespace: NS_-STACK
    chart: ./chart
    values:
      - image: web:1
        replicas: {{ .Values.replicas }}
        password: {{ quote .Values.password }}
        fromHelmfile: {{ randAlphaNum 24 | quote }}
        id: {{ uuidv4 | quote }}
`

const secretsTemplate = `{{- $authority := genCA "authority" 365 }}
{{- $certificate := genSignedCert "web" nil (list "web.example.org") 365 $authority }}
{{- $old := lookup "v1" "Secret" .Release.Namespace "web" }}
apiVersion: v1
kind: Secret
metadata:
  name: web
  annotations: {issued: {{ now | unixEpoch | quote }} }
data:
  write-only: {{ b64enc .Values.password }}
  from-helmfile: {{ b64enc .Values.fromHelmfile }}
  id-from-helmfile: {{ b64enc .Values.id }}
  from-chart: {{ randAlphaNum 24 | b64enc }}
  looked-up: {{ if $old }}{{ index $old.data "looked-up" }}{{ else }}{{ randAlphaNum 24 | b64enc }}{{ end }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
`

const deploymentTemplate = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum: {{ include (print $.Template.BasePath "/secrets.yaml") . | sha256sum }}
    spec:
      containers:
        - name: main
          image: {{ .Values.image }}
          resources: {requests: {cpu: 0.5}}
          env:
            - {name: DATABASE, value: "db://shop:{{ .Values.password }}@db"}
            - {name: DROPPED, value: later}
`

const hooksTemplate = `{{- range list "pre-install" "post-upgrade" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hook-{{ . }}
  annotations: {helm.sh/hook: {{ . }} }
spec:
  backoffLimit: 0
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: "hook:1", args: [{{ quote $.Values.fromHelmfile }}]}]}
{{- end }}
`

// writeStack writes tazuna_stack.NAME and its source, which has a manifest of every type. Its objects are in NS_-NAME.
func writeStack(c *scenario.Case, name, registry, arguments string) {
	fill := strings.NewReplacer("STACK", name, "REGISTRY", registry, "ARGUMENTS", arguments).Replace
	c.Write(name+".tf", fill(stackHCL))
	for file, text := range map[string]string{
		"tazuna.yaml":                     stackYAML,
		"login.yaml":                      genesisSecretYAML,
		"helmfile.yaml.gotmpl":            helmfileYAML,
		"chart/Chart.yaml":                "{apiVersion: v2, name: web, version: 1.0.0}\n",
		"chart/templates/secrets.yaml":    secretsTemplate,
		"chart/templates/deployment.yaml": deploymentTemplate,
		"chart/templates/hooks.yaml":      hooksTemplate,
		"chart/templates/obsolete.yaml":   scenario.ConfigMap("obsolete", "soon"),
	} {
		c.Write(name+"/"+file, fill(text))
	}
	// Each stack has a CRD of its own.
	custom := strings.NewReplacer("NS_.", "NS_-"+name+".").Replace
	c.Kustomization(name+"/base",
		fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: NS_-%s}}", name),
		scenario.ConfigMap("flags", "on"), scenario.ConfigMap("folded", strings.Repeat("long ", 1000)),
		scenario.Secret("plain", "from-a-file"), scenario.Service("web"), scenario.Job("migrate", "migrate:1"),
		custom(scenario.WidgetCRD("")), custom(scenario.Widget("first", "{colour: red}")))
}

// changeStack edits the Deployment's image, and drops a variable from it and an object from its chart.
func changeStack(c *scenario.Case, name string) {
	c.Edit(name+"/helmfile.yaml.gotmpl", "web:1", "web:2")
	c.Edit(name+"/chart/templates/deployment.yaml", "- {name: DROPPED, value: later}", "")
	c.Remove(name + "/chart/templates/obsolete.yaml")
}
