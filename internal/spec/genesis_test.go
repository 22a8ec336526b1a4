package spec

import (
	"fmt"
	"strings"
	"testing"
)

func TestAGenesisSecretFaultQuotesNoValue(t *testing.T) {
	const outputs = "  outputs: [stdout: {}]\n"
	for _, c := range [][2]string{
		{outputs + "  static: CANARY", ":3:...must be a map"},
		{outputs + "  static: {A: [CANARY]}", "static.A: must be a string"},
		{outputs + "  static: {A: *CANARY}", ":3:...quote a value that starts with *"},
		{outputs + "  static:\n    A: &CANARY", ":4:...quote a value that starts with &"},
		{outputs + "  static:\n    A: !CANARY", ":4:...quote a value that starts with !"},
		{outputs + "  static:\n    A: CANARY: b", ":4: invalid YAML"},
		{outputs + "  static:\n    A: \"CANARY", ":4: invalid YAML"},
		{outputs + "  static: {A=CANARY}", "static.*: is not a valid Secret key"},
		{outputs + "  static: {A: CANARY, A: CANARY}", `the key "A" is repeated`},
		{outputs + "  CANARY:", ":3:...unknown key (sensitive)"},
		{outputs + "  statc: {A: CANARY}", `unknown key "statc"; did you mean "static"?`},
		{outputs + "  secrets: [uri: op://CANARY/item]", "op://HOST/VAULT/ITEM"},
		{outputs + "  secrets: [{uri: op://h/v/i, items: {a: }}]", "mapTo: is required"},
		{outputs + "  secrets: [{uri: op://h/v/i, items: {a: {mapTo: CANARY/}}}]", "not a valid Secret key"},
		{outputs + "  secrets: [{uri: op://h/v/i, items: {a: {mapTo: K}, b: {mapTo: K}}}]", "the same Secret key as line 3"},
		{"  outputs: [stdout: ]", "exactly one of"},
		{"  outputs: [{stdout: {}, kubernetesSecret: {name: a, namespace: b}}]", "exactly one of"},
		{"  outputs: [kubernetesSecret: {name: a}]", "namespace: is required"},
		{"  outputs: [kubernetesSecret: {name: CANARY, namespace: a}]", "not a valid name"},
		{"  outputs: [&a {kubernetesSecret: {name: a, namespace: a}}, *a]", "the same Secret as line 2"},
	} {
		t.Run(c[1], func(t *testing.T) {
			project(t, map[string]string{"db.yaml": "spec:\n" + c[0]})
			_, warnings, err := LoadGenesisSecret("db.yaml", false)
			expectFaults(t, err, c[1])
			if said := fmt.Sprint(warnings, err); strings.Contains(said, "CANARY") {
				t.Error(said)
			}
		})
	}
}

func TestABareSecretIsKeptAsTypedAndNotQuoted(t *testing.T) {
	project(t, map[string]string{"db.yaml": "spec:\n  static: {PIN: 0777,777b}\n"})
	file, warnings, err := LoadGenesisSecret("db.yaml", false)
	if err != nil || file.Spec.Static["PIN"] != "0777" || file.Spec.Provider != DefaultProvider {
		t.Fatal(file, err)
	}
	expectFaults(t, Faults(warnings), "no Secret is made", ":2:...reads it differently", "static.*: has no value")
	if said := fmt.Sprint(warnings); strings.Contains(said, "777") || strings.Contains(said, "511") {
		t.Error(said)
	}
}

func TestCheckFilesKnowsEachProvidersNeeds(t *testing.T) {
	project(t, map[string]string{
		FileName: stateHeader + `    - {name: a, type: genesissecret, path: a.yaml}
    - {name: b, type: genesissecret, path: b.yaml}
  providers: [{name: op, type: onepassword}, {name: state, type: tfstate, tfstate: {source: net}}]`,
		"a.yaml": "spec: {provider: op, secrets: [items: {a: {mapTo: a}}]}",
		"b.yaml": "spec: {provider: state, secrets: [items: {password: {mapTo: a}}]}",
	})
	config, err := Load(t.Context(), ".", Options{})
	if err != nil {
		t.Fatal(err)
	}
	_, faults := config.CheckFiles()
	expectFaults(t, faults, "a.yaml:1:...uri: not a 1Password URI", "b.yaml:1:...not a state address")
}

func TestOpURIsHaveAHostAVaultAndAnItem(t *testing.T) {
	if vault, item, err := ParseOpURI("op://my.1password.com/運用/My%20db"); vault != "運用" || item != "My db" || err != nil {
		t.Error(vault, item, err)
	}
	for _, uri := range []string{"", "op://vault/item", "op:///v/i", "op://h/v/i/field", "op://h/v/", "https://h/v/i", "op://h/v/a;b", "op://h/v/%zz"} {
		if _, _, err := ParseOpURI(uri); err == nil {
			t.Errorf("%q is accepted", uri)
		}
	}
}
