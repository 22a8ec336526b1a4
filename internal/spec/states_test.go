package spec

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const stateHeader = "spec:\n  tfstates: [{name: net, backend: {type: local, local: {path: net.tfstate}}}]\n  manifests:\n"

func withState(t *testing.T, manifests string) (*Config, Faults) {
	t.Helper()
	project(t, map[string]string{FileName: stateHeader + manifests, "more.yaml": `spec: {manifests: [{name: b, type: kustomize, path: {{ tfstate "net" "output.dir" }} }]}`,
		"net.tfstate": `{"version": 4, "outputs": {
			"dir": {"value": "app"}, "zones": {"value": ["a", "b"]}, "nothing": {"value": null},
			"password": {"value": "CANARY(", "sensitive": true},
			"lines": {"value": "x\n      CANARY-A: b\n      tags: [!CANARY-B c]", "sensitive": true},
			"pair": {"value": {"CANARY-KEY": "CANARY-C"}, "sensitive": true}}}`})
	return Inspect(t.Context(), ".", Options{})
}

func TestTemplatesReadStateAndRecordItsSecrets(t *testing.T) {
	config, faults := withState(t, `    - name: a
      type: kustomize
      path: {{ tfstate "net" "output.dir" }}
      tags: {{ tfstateJSON "net" "output.zones" }}
      dependsOn: {{ tfstateJSON "net" "output.nothing" }}
      description: {{ tfstateJSON "net" "output.password" }}
    - includes: [path: more.yaml]
`)
	expectFaults(t, faults)
	if m := config.Manifests[0]; m.Path != "app" || !slices.Equal(m.Tags, []string{"a", "b"}) || m.Description != "CANARY(" || config.Manifests[1].Path != "app" {
		t.Errorf("%+v", config.Manifests)
	}
	if !slices.Equal(config.Secrets, []string{"CANARY("}) {
		t.Errorf("secrets: %q", config.Secrets)
	}
}

func TestEachFailedLookupIsOneFault(t *testing.T) {
	_, faults := withState(t, `    - name: {{ tfstate "nte" "output.dir" }}
      type: kustomize
      path: {{ tfstate "net" "output.nothing" }}
      tgas: []
    - {name: b, type: helmfile, path: ., helmfile: {vars: {v: {from: tfstate, tfstate: {source: net, address: "output..a"}}}}}
`)
	expectFaults(t, faults, `:4:...did you mean "net"?`, ":6:...null", ":7:...tgas", ":8:...address")
}

func TestNoFaultQuotesASensitiveStateValue(t *testing.T) {
	const start = "    - type: helmfile\n      path: .\n"
	for _, text := range []string{
		start + `      name: {{ tfstate "net" "output.password" }}`,
		start + `      name: {{ slice (tfstate "net" "output.password") 0 6 }}`,
		start + "{{ $p := tfstate \"net\" \"output.password\" }}\n      name: a\n      dependsOn: [{{ slice $p 0 6 }}]",
		start + `      name: {{ tfstate "net" "output.lines" }}`,
		start + "      name: a\n" + `      helmfile: {{ tfstateJSON "net" "output.pair" }}`,
		start + "      name: a\n" + `      helmfile: {vars: {{ tfstateJSON "net" "output.pair" }} }`,
		start + `      name: *{{ slice (tfstate "net" "output.password") 0 6 }}`,
		start + `      name: {{ range slice (tfstate "net" "output.password") 0 6 }}{{ end }}`,
		start + `      name: {{ tfstate "net" (slice (tfstate "net" "output.password") 0 6) }}`,
		`    - includes: [path: {{ tfstate "net" "output.password" }}]`,
		`  context_matches: ["{{ tfstate "net" "output.password" }}"]`,
	} {
		config, faults := withState(t, text)
		if said := fmt.Sprint(faults, config.Warnings); len(faults) == 0 || strings.Contains(said, "CANARY") {
			t.Errorf("%s\ngave %s", text, said)
		}
	}
}

func TestAStateCannotBeLocatedByAnother(t *testing.T) {
	project(t, map[string]string{"a.tfstate": `{"version": 4, "outputs": {"path": {"value": "b.tfstate"}}}`, FileName: `spec:
  tfstates:
    - {name: a, backend: {type: local, local: {path: a.tfstate}}}
    - {name: b, backend: {type: local, local: {path: "{{ tfstate "a" "output.path" }}"}}}
`})
	_, err := Load(t.Context(), ".", Options{})
	expectFaults(t, err, ":4:...path: is required")
}
