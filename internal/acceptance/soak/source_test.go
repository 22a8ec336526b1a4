package soak_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
)

var (
	stacks     = []string{"a", "b"}
	deployment = object.Type{Group: "apps", Kind: "Deployment"}
)

// item is a ConfigMap or a Helm release.
type item struct {
	// stack is the one that renders it, or "".
	stack   string
	release bool
	// inDefault puts a ConfigMap in the namespace "default", where only what a stack has created is ever deleted.
	inDefault bool
	// version is a ConfigMap's value, or a release's image tag.
	version int
	// regenerations is the release's entry in regenerate.
	regenerations int
}

// source is the model of a configuration.
type source struct {
	namespace string
	// renames has how often each stack was renamed.
	renames map[string]int
	items   map[string]item
	// takeOver and keep are each stack's patterns, for the moves of one step.
	takeOver, keep map[string][]string
	// last is the stack that depends on the other in this step, or "".
	last string
}

// Each stack always has a release of its own, which is named after it. These items come and go.
var (
	movable   = []string{"web", "flags", "limits"}
	removable = append([]string{"global"}, movable...)
)

func newSource(namespace string) source {
	return source{namespace: namespace, renames: map[string]int{}, items: map[string]item{
		"base-a": {stack: "a", release: true}, "base-b": {stack: "b", release: true}, "web": {stack: "a", release: true},
		"flags": {stack: "b"}, "limits": {}, "global": {stack: "a", inDefault: true},
	}}
}

// clone shares takeOver and keep, which each step replaces.
func (s source) clone() source {
	s.renames, s.items = maps.Clone(s.renames), maps.Clone(s.items)
	return s
}

func (s *source) beginStep() {
	s.takeOver, s.keep, s.last = map[string][]string{}, map[string][]string{}, ""
}

// otherStack returns the first stack for "".
func otherStack(stack string) string { return stacks[(slices.Index(stacks, stack)+1)%len(stacks)] }

func (s source) edit(name string, change func(*item)) {
	edited := s.items[name]
	change(&edited)
	s.items[name] = edited
}

func (s source) keepWhatMoves(before source) {
	for _, name := range movable {
		if from, to := before.items[name].stack, s.items[name].stack; from != "" && to != "" && from != to {
			s.keep[from] = append(s.keep[from], s.patterns(name)...)
		}
	}
}

func (s source) keepsAnything() bool { return len(s.keep) > 0 }

func (s source) stateNamespace() string { return s.namespace + "-state" }

func (s source) stackName(stack string) string { return fmt.Sprintf("%s-%d", stack, s.renames[stack]) }

// keys returns the objects of an item, without its hooks.
func (s source) keys(name string) []object.Key {
	switch one := s.items[name]; {
	case one.release:
		return []object.Key{{Type: object.Secret, Namespace: s.namespace, Name: name}, {Type: deployment, Namespace: s.namespace, Name: name}}
	case one.inDefault:
		return []object.Key{{Type: object.ConfigMap, Namespace: "default", Name: s.namespace}}
	}
	return []object.Key{{Type: object.ConfigMap, Namespace: s.namespace, Name: name}}
}

func (s source) patterns(name string) []string { return []string{"*/" + s.namespace + "/" + name} }

// rendered returns the item of each object that a stack renders.
func (s source) rendered() map[object.Key]item {
	all := map[object.Key]item{}
	for name, one := range s.items {
		for _, key := range s.keys(name) {
			if one.stack != "" {
				all[key] = one
			}
		}
	}
	return all
}

const (
	upgradeHook = "-upgraded"
	deleteHook  = "-uninstalled"
)

func isHook(key object.Key) bool {
	return strings.HasSuffix(key.Name, upgradeHook) || strings.HasSuffix(key.Name, deleteHook)
}

// passwordFields are the keys of a release's Secret that the chart and the helmfile generate.
var passwordFields = []string{"fromChart", "fromHelmfile"}

const templates = `apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }} }
stringData:
  fromChart: {{ randAlphaNum 20 | quote }}
  fromHelmfile: {{ .Values.password | quote }}
  canary: {{ .Values.canary | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  selector: {matchLabels: {app: {{ .Release.Name }} }}
  template:
    metadata: {labels: {app: {{ .Release.Name }} }}
    spec:
      containers:
        - name: main
          image: "app:{{ .Values.tag }}"
          env: [{name: CANARY, value: {{ .Values.canary | quote }} }]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}` + upgradeHook + `
  annotations: {helm.sh/hook: "pre-install,post-upgrade"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}` + deleteHook + `
  annotations: {helm.sh/hook: pre-delete}
`

// files returns the whole configuration.
func (s source) files() map[string]string {
	files := map[string]string{
		"provider.tf": sandbox.RequiredProviders + "provider \"tazuna\" { config_path = \"kubeconfig\" }\n" +
			"variable \"canary\" {\nsensitive = true\nephemeral = true\n}\n",
		"chart/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}\n",
		"chart/values.yaml":        "{tag: 0, password: '', canary: ''}\n",
		"chart/templates/all.yaml": templates,
		"secrets.yaml.gotmpl":      "password: {{ randAlphaNum 20 | quote }}\ncanary: {{ .StateValues.canary | quote }}\n",
	}
	for _, stack := range stacks {
		objects, releases := s.contents(stack)
		files[stack+".tf"] = s.block(stack)
		files[stack+".yaml"] = fmt.Sprintf("spec:\n  manifests:\n"+
			"    - {name: plain-%s, type: kustomize, path: %[1]s}\n"+
			"    - {name: charts-%[1]s, type: helmfile, path: helmfile-%[1]s.yaml}\n", stack)
		files[stack+"/kustomization.yaml"] = "resources: [objects.yaml]\n"
		files[stack+"/objects.yaml"] = objects
		files["helmfile-"+stack+".yaml"] = releases
	}
	return files
}

func (s source) contents(stack string) (objects, releases string) {
	objects, releases = fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", s.namespace), "releases:\n"
	for _, name := range slices.Sorted(maps.Keys(s.items)) {
		switch one, key := s.items[name], s.keys(name)[0]; {
		case one.stack != stack:
		case one.release:
			releases += fmt.Sprintf("  - {name: %s, namespace: %s, chart: ./chart, values: [secrets.yaml.gotmpl, {tag: %d}]}\n",
				name, s.namespace, one.version)
		default:
			objects += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {value: \"%d\"}}\n",
				key.Name, key.Namespace, one.version)
		}
	}
	return objects, releases
}

func (s source) block(stack string) string {
	lines := []string{
		fmt.Sprintf("resource \"tazuna_stack\" %q {", stack),
		"for_each = toset(" + hcl(contexts) + ")",
		"context = each.key",
		"name = " + hcl(s.stackName(stack)),
		"state_namespace = " + hcl(s.stateNamespace()),
		"path = " + hcl(stack+".yaml"),
		`sensitive_vars_wo = { "*" = { canary = var.canary } }`,
	}
	if stack == s.last {
		lines = append(lines, "depends_on = [tazuna_stack."+otherStack(stack)+"]")
	}
	regenerate := map[string]string{}
	for name, one := range s.items {
		if one.stack == stack && one.regenerations > 0 {
			regenerate["charts-"+stack+"/"+name] = fmt.Sprint(one.regenerations)
		}
	}
	if len(regenerate) > 0 {
		lines = append(lines, "regenerate = "+hcl(regenerate))
	}
	if patterns := s.takeOver[stack]; len(patterns) > 0 {
		lines = append(lines, "take_over = "+hcl(patterns))
	}
	if patterns := s.keep[stack]; len(patterns) > 0 {
		lines = append(lines, "keep = "+hcl(patterns))
	}
	return strings.Join(append(lines, "}\n"), "\n")
}

// hcl writes strings, and lists and maps of them, for which JSON is also HCL.
func hcl(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
