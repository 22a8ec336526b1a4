package kustomize

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

func renderWithVars(t *testing.T, r *Renderer, dir string, vars, sensitive map[string]any) *render.Result {
	t.Helper()
	result, err := r.Render(t.Context(), render.Request{Path: dir, Vars: vars, SensitiveVars: sensitive, Secrets: &secret.Tracker{}})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOnlyDeclaredVarsAreFilledAndStayText(t *testing.T) {
	vars := map[string]any{
		"NAME": "web", "PORT": int64(8080), "ON": true, "LIST": []any{"a&b"},
		"YAML": "a\n---\nkind: Secret", "AGAIN": "${NAME}", "ESCAPED": "x", "UNUSED": "x",
	}
	cases := map[string]string{
		"${NAME}-${NAME}":             "web-web",
		"${PORT}":                     "8080",
		"${ON}":                       "true",
		"${LIST}":                     `["a&b"]`,
		"${YAML}":                     "a\n---\nkind: Secret",
		"${AGAIN}":                    "${NAME}",
		"$${ESCAPED}":                 "${ESCAPED}",
		"${HOME} $${HOME} $NAME $$ $": "${HOME} $${HOME} $NAME $$ $",
		"${NAME:-x} ${X:-${NAME}}":    "${NAME:-x} ${X:-web}",
	}
	text, want := configMap+"data:\n  ${NAME}: key\n", map[string]any{"${NAME}": "key"}
	for written, filled := range cases {
		key := fmt.Sprint("k", len(want))
		text, want[key] = text+fmt.Sprintf("  %s: '%s'\n", key, written), filled
	}
	result := renderWithVars(t, offlineRenderer(nil), write(t, tree{top: listsA, "a.yaml": text}), vars, nil)
	if diff := cmp.Diff(want, objectsIn(result)[0].Map("data")) + cmp.Diff([]string{"ESCAPED", "UNUSED"}, result.UnreadVars); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestVarsBuildAsIfTheirValuesWereWritten(t *testing.T) {
	files := tree{
		top: listsA + "namespace: ${NS}\nimages: [{name: web, newTag: 'v${N}'}]\n" +
			"configMapGenerator: [{name: flags, literals: ['n=${N}']}]\nsecretGenerator: [{name: db, literals: ['user=${NS}']}]\n",
		"a.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ${N}
  paused: ${ON}
  template:
    spec:
      containers:
      - name: web
        image: web
        env: [{name: N, value: "${N}"}]
        envFrom: [{configMapRef: {name: flags}}, {secretRef: {name: db}}]
        livenessProbe:
          tcpSocket:
            port: ${N}
`,
	}
	result := renderWithVars(t, offlineRenderer(nil), write(t, files), map[string]any{"NS": "shop", "N": int64(3), "ON": "true"}, nil)
	for name, text := range files {
		files[name] = strings.NewReplacer("${NS}", "shop", "${N}", "3", "${ON}", "true").Replace(text)
	}
	want, err := binaryBuild(t, write(t, files))
	if diff := cmp.Diff(want, objectsIn(result)); diff != "" {
		t.Errorf("error %v (-binary +ours):\n%s", err, diff)
	}
}

func TestSensitiveVarIsMaskedAndReachesNoNameOrCache(t *testing.T) {
	dir, cacheDir := write(t, tree{
		top:      listsA + "configMapGenerator: [{name: made, literals: ['url=db://${USER}:${PIN}@host', 'user=${USER}']}]\n",
		"a.yaml": configMap + "  annotations: {" + substituteAnnotation + ": disabled}\ndata: {script: '${PIN}'}\n",
	}), t.TempDir()
	renderer := offlineRenderer(render.NewCache(cacheDir))
	var names []string
	for _, pin := range []string{canary, "7"} {
		result := renderWithVars(t, renderer, dir, map[string]any{"USER": "app", "PIN": "loses"}, map[string]any{"PIN": pin})
		objects := objectsIn(result)
		got := fmt.Sprint(objects[0].Map("data"), objects[1].Map("data"), masksIn(result))
		if want := "map[script:${PIN}] map[url:db://app:" + pin + "@host user:app] [ConfigMap/data/url]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		names = append(names, objects[1].Name())
	}
	saved, err := os.ReadFile(cacheFiles(t, cacheDir)[0])
	if err != nil || strings.Contains(string(saved), canary) || names[0] != names[1] {
		t.Errorf("the names are %v, and the cache holds %s; error %v", names, saved, err)
	}
}
