package upgrade_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tazuna/terraform-provider-tazuna/internal/command"
	"github.com/tazuna/terraform-provider-tazuna/internal/provider"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// attribute is a line of testdata/released.txt.
type attribute struct {
	valueType string
	flags     []string
}

func (a attribute) is(flag string) bool { return slices.Contains(a.flags, flag) }

// attributes are keyed by path, such as resource.tazuna_stack.patches.target.
type attributes map[string]attribute

func (all attributes) add(parent string, list []*tfprotov6.SchemaAttribute) {
	for _, a := range list {
		path := parent + "." + a.Name
		var one attribute
		if a.NestedType != nil {
			one.valueType = "nested:" + strings.ToLower(a.NestedType.Nesting.String())
			all.add(path, a.NestedType.Attributes)
		} else {
			one.valueType = strings.ToLower(strings.ReplaceAll(a.Type.String(), "tftypes.", ""))
		}
		for flag, set := range map[string]bool{
			"required": a.Required, "optional": a.Optional, "computed": a.Computed, "sensitive": a.Sensitive, "write-only": a.WriteOnly,
		} {
			if set {
				one.flags = append(one.flags, flag)
			}
		}
		all[path] = one
	}
}

func currentAttributes(t *testing.T) attributes {
	server := provider.NewServer("test")
	response, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	identities, err := server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{})
	if err != nil {
		t.Fatal(err)
	}
	all := attributes{}
	for kind, schemas := range map[string]map[string]*tfprotov6.Schema{
		"provider": {"tazuna": response.Provider}, "resource": response.ResourceSchemas,
		"data": response.DataSourceSchemas, "ephemeral": response.EphemeralResourceSchemas,
	} {
		for name, schema := range schemas {
			all[kind+"."+name] = attribute{valueType: "block"}
			all.add(kind+"."+name, schema.Block.Attributes)
		}
	}
	for name, identity := range identities.IdentitySchemas {
		all["identity."+name] = attribute{valueType: "block"}
		for _, a := range identity.IdentityAttributes {
			all.add("identity."+name, []*tfprotov6.SchemaAttribute{
				{Name: a.Name, Type: a.Type, Required: a.RequiredForImport, Optional: a.OptionalForImport},
			})
		}
	}
	return all
}

func parseAttributes(text string) attributes {
	all := attributes{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] != "#" {
			all[words[0]] = attribute{words[1], words[2:]}
		}
	}
	return all
}

// breakingChanges lists the changes that would fail a configuration written for the released attributes.
func breakingChanges(released, current attributes) (changes []string) {
	for _, path := range slices.Sorted(maps.Keys(released)) {
		if change := breakingChange(released[path], current[path]); change != "" {
			changes = append(changes, path+" "+change)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(current)) {
		_, parentReleased := released[path[:strings.LastIndex(path, ".")]]
		if parentReleased && current[path].is("required") && !released[path].is("required") {
			changes = append(changes, path+" has become required")
		}
	}
	return changes
}

func breakingChange(was, now attribute) string {
	settable := func(a attribute) bool { return a.is("required") || a.is("optional") }
	switch {
	case now.valueType == "":
		return "is gone"
	case now.valueType != was.valueType:
		return fmt.Sprintf("has changed from %s to %s", was.valueType, now.valueType)
	case settable(was) && !settable(now):
		return "cannot be set"
	case was.is("computed") && !now.is("computed"):
		return "is not computed"
	case was.is("sensitive") != now.is("sensitive"), was.is("write-only") != now.is("write-only"):
		return "has changed in whether it is sensitive or write-only"
	}
	return ""
}

func TestEveryReleasedAttributeKeepsItsType(t *testing.T) {
	released, err := os.ReadFile("testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range breakingChanges(parseAttributes(string(released)), currentAttributes(t)) {
		t.Error(change)
	}
}

func TestOnlyABreakingChangeIsReported(t *testing.T) {
	const block = "r.s block\n"
	released := parseAttributes(block + "r.s.a string optional computed")
	for current, want := range map[string]string{
		"r.s.a string optional computed": "",
		"r.s.a string optional computed\nr.s.b nested:list optional\nr.s.b.c bool required": "",
		"r.s.a string optional computed\nr.t block\nr.t.a string required":                  "",
		"r.s.a string optional computed\nr.s.b bool required":                               "r.s.b has become required",
		"r.s.b string optional computed":                                                    "r.s.a is gone",
		"r.s.a list[string] optional computed":                                              "r.s.a has changed from string to list[string]",
		"r.s.a string computed":                                                             "r.s.a cannot be set",
		"r.s.a string optional":                                                             "r.s.a is not computed",
		"r.s.a string optional computed sensitive":                                          "r.s.a has changed in whether it is sensitive or write-only",
	} {
		if got := strings.Join(breakingChanges(released, parseAttributes(block+current)), "; "); got != want {
			t.Errorf("%q: got %q, want %q", current, got, want)
		}
	}
}

// Each flag is given where it decides the result, so one that is ignored, or takes another kind of value, fails too.
func TestEveryReleasedCommandLineWorks(t *testing.T) {
	const manifests = "  manifests: [{name: app, type: kustomize, path: ../app}]\n"
	t.Chdir(t.TempDir())
	testenv.WriteFiles(t, ".", map[string]string{
		"tazuna.yaml":            "spec:\n  manifests: [{name: app, type: kustomize, path: app}]\n",
		"app/kustomization.yaml": "resources: [flags.yaml]\n",
		"app/flags.yaml":         "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, namespace: shop}}\n",
		"staged/tazuna.yaml":     "spec:\n  environments: {staging: {}}\n" + manifests,
		"loose/tazuna.yaml":      "spec:\n  notAKey: 1\n" + manifests,
		"future/tazuna.yaml":     "spec:\n  minimumSupportedTazunaVersion: 99.0.0\n" + manifests,
	})
	for _, one := range []struct {
		line   string
		status int
		says   string
	}{
		{"check", 0, ""},
		{"check tazuna.yaml staged", 0, ""},
		{"check -- staged", 0, ""},
		{"check -e staging staged", 0, ""},
		{"check -e absent staged", 1, "absent"},
		{"check staged --environment staging", 0, ""},
		{"check --environment=absent staged", 1, "absent"},
		{"check --json loose", 1, `"message"`},
		{"check loose", 1, "notAKey"},
		{"check --strict loose", 1, "notAKey"},
		{"check --strict=false loose", 0, "notAKey"},
		{"check future", 1, "99.0.0"},
		{"check --tazuna-version 99.0.0 future", 0, ""},
		{"check --no-such-flag", 2, ""},
		{"schemas list", 0, "Tazuna"},
		{"schemas show Tazuna", 0, "$schema"},
		{"schemas show GenesisSecret", 0, "$schema"},
		{"schemas show TazunaHint", 0, "$schema"},
		{"schemas show Build", 0, "$schema"},
		{"schemas show Receipt", 0, "$schema"},
		{"schemas export out --check", 1, ""},
		{"schemas export out", 0, ""},
		{"schemas export --check out", 0, ""},
		{"help", 0, "Usage"}, {"-h", 0, "Usage"}, {"-help", 0, "Usage"}, {"--help", 0, "Usage"}, {"check --help", 0, "Usage"},
		{"version", 0, "1.2.3"}, {"-v", 0, "1.2.3"}, {"-version", 0, "1.2.3"}, {"--version", 0, "1.2.3"},
	} {
		var output bytes.Buffer
		status := command.Run(t.Context(), strings.Fields(one.line), &output, &output, "1.2.3")
		if status != one.status || !strings.Contains(output.String(), one.says) {
			t.Errorf("%s: exit status %d, want %d and %q:\n%s", one.line, status, one.status, one.says, &output)
		}
	}
}
