package secrets_test

import (
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

func TestASecretIsMaskedWhereAChartRefusesTheDecoyOrPrintsItsKeys(t *testing.T) {
	c := scenario.New(t)
	const first, second = "kR7vQ2xN9pLw4sTb", "Zq5mW8cY3hJd6fGn"
	w := newWatch(c, first, second)
	release(c, `{{ if hasPrefix "base64:" .Values.password }}
`+strings.Replace(scenario.Deployment("web", "web:1"), "image:", `args: [{{ trimPrefix "base64:" .Values.password }}]`+"\n          image:", 1)+`
{{ end }}`)
	c.Write("chart/templates/keys.yaml", `apiVersion: v1
kind: Pod
metadata: {name: keys}
spec:
  containers:
    - name: main
      image: keys:1
      env: [{{ range $token, $role := .Values.tokens }}{name: {{ $token }}, value: {{ $role }} }{{ end }}]`)
	c.Manifests(appManifest)
	c.Stack(`sensitive_vars_wo = { app = { password = "base64:${var.password}", tokens = { (var.password) = "admin" } } }`)
	setPassword(c, first)
	w.after(c.Plan()).Saying("what they feed cannot be told", `env = "(sensitive #1)"`, `image = "web:1"`)
	w.after(c.Apply(scenario.PlanFile))
	c.PlanEmpty()

	setPassword(c, second)
	w.after(c.Apply()).Saying(`"(sensitive #1)" -> "(sensitive #2)"`)
	c.PlanEmpty()
}

func TestAnUnquotedSecretThatBreaksAChartIsNotQuotedBack(t *testing.T) {
	c := scenario.New(t)
	const word = "kR7vQ2xN9pLw4sTb"
	w := newWatch(c, word)
	release(c, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  password: {{ .Values.password }}")
	c.Manifests(appManifest)
	c.Stack(writeOnly)
	for value, reason := range map[string]string{
		"*" + word:               "starts with *",
		"{" + word + "}":         "password",
		"x1\n" + word:            "could not find expected ':'",
		"x1\n" + word + ": some": "into the name of a field",
	} {
		setPassword(c, value)
		w.after(c.PlanFails()).Saying("web/templates/all.yaml", reason)
	}
}

func TestAFieldThatTheStateShowsAlreadyIsMaskedAtItsNextChange(t *testing.T) {
	c := scenario.New(t)
	release(c, `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {names: {{ keys .Values.tokens | join "-" }} }}`)
	c.Manifests(appManifest)
	c.Stack(`vars = { app = { tokens = { first = "a" } } }`)
	c.Apply().Saying(`names = "first"`)
	c.Stack(`sensitive_vars_wo = { app = { tokens = { first = "a" } } }`)
	c.Converge().NotSaying("(sensitive #1)")
	c.Stack(`sensitive_vars_wo = { app = { tokens = { first = "a", second = "b" } } }`)
	c.Converge().Saying(`"first" -> "(sensitive #1)"`).NotSaying("first-second")
}
