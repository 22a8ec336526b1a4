package helmfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// secretsPlugin returns the environment in which helmfile finds a "secrets" plugin. It
// stands for helm-secrets, which also hands the file to the real sops.
func secretsPlugin(t *testing.T, keys *fixture.SOPS) []string {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"secrets/plugin.yaml": "{name: secrets, version: 4.6.0, command: $HELM_PLUGIN_DIR/run}",
		"secrets/run":         "#!/bin/sh\nexec " + testenv.Tool(t, "sops") + ` decrypt "$2"` + "\n",
	})
	if err := os.Chmod(filepath.Join(dir, "secrets", "run"), 0o700); err != nil {
		t.Fatal(err)
	}
	return []string{"HELM_PLUGINS=" + dir, "SOPS_AGE_KEY_FILE=" + keys.KeyFile}
}

func TestSecretsAreDecryptedAsByHelmfileAndMasked(t *testing.T) {
	keys := fixture.NewSOPS(t).Use()
	file := func(name, text string, flags ...string) string {
		return "\n-- " + name + " --\n" + keys.Encrypt(filepath.Base(name), text, flags...)
	}
	request := project(t, templated+`bases: [base.yaml]
environments:
  default:
    missingFileHandler: Debug
    secrets: [absent.yaml, "env/*.yaml"]
    values: [{db: {password: loses, host: public}, ofBase: loses}]
---
`+oneRelease+`    missingFileHandler: Debug
    secrets: ["{{"{{ .Release.Name }}"}}.yaml", absent.yaml, more.json, own.yaml.gotmpl]
    set: [{name: overridden, value: by-set}]
    values:
      - host: {{ .Values.db.host }}
        hash: x{{ sha256sum .Values.db.password }}
        ofBase: {{ .Values.ofBase }}
        token: loses
-- base.yaml --
environments: {default: {secrets: [base.enc.yaml]}}`+
		file("base.enc.yaml", "ofBase: from-the-base\n")+
		file("env/db.yaml", "db: {password: "+canary+"}\n")+
		file("web.yaml", "token: release-token\npin: 1234567\nflag: true\noverridden: x-lost\nlabel_unencrypted: in-clear\n")+
		file("more.json", `{"json": "from-json"}`)+
		file("own.yaml.gotmpl", "url: https://u:in-a-template@{{ .Values.db.host }}\n"))
	result := rendersAsHelmfileDoes(t, request, secretsPlugin(t, keys)...)
	same(t, []string{"flag", "hash", "json", "ofBase", "pin", "token", "url"}, masked(t, result))
	for _, value := range []string{canary, "release-token", "https://u:in-a-template@public"} {
		same(t, true, request.Secrets.Contains(value))
	}
	same(t, false, request.Secrets.Contains("in-clear"))
}

func TestASecretsFileThatCannotBeUsedIsNamedAndNotQuoted(t *testing.T) {
	keys := fixture.NewSOPS(t).Use()
	encrypted := keys.Encrypt("s.yaml", "a: "+canary+"\nb: other\n")
	_, withoutFirstValue, _ := strings.Cut(encrypted, "\n")
	for want, content := range map[string]string{
		"no key opens it":          fixture.NewSOPS(t).Encrypt("s.yaml", "a: "+canary+"\n"),
		"MAC does not match":       withoutFirstValue,
		"sops encrypt --in-place":  "a: " + canary,
		"does not give a YAML map": keys.Encrypt("s.bin", "a: *"+canary+"\n"),
	} {
		for _, user := range []string{oneRelease + "    secrets: [s.yaml]", "\n\n\nenvironments: {default: {secrets: [s.yaml]}}"} {
			if message := refused(t, project(t, user+"\n-- s.yaml --\n"+content), "helmfile.yaml:4: s.yaml: ", want); strings.Contains(message, "canary") {
				t.Errorf("the error holds the secret: %s", message)
			}
		}
	}
	const environment = "environments: {default: {secrets: [s.yaml]}}\n---\n"
	for text, want := range map[string]string{
		"releases: [{name: {{ .Values.a }}, chart: ./echo}]": "comes from a secret",
		"a: *{{ substr 2 11 .Values.a }}":                    "unknown anchor",
	} {
		if message := refused(t, project(t, environment+text+"\n-- s.yaml --\n"+encrypted), want); strings.Contains(message, "canary") {
			t.Errorf("the error holds the secret: %s", message)
		}
	}
}

func TestAnAbsentSecretsFileFollowsTheTopLevelHandler(t *testing.T) {
	const users = "environments: {default: {secrets: [a.yaml]}}\n---\n" + oneRelease + "    secrets: [b.yaml]"
	same(t, []string{`helmfile.yaml:2: no file matches "a.yaml"`, `helmfile.yaml:7: no file matches "b.yaml"`},
		rendered(t, project(t, "missingFileHandler: Warn\n"+users)).Warnings)
	refused(t, project(t, users), `no file matches "a.yaml"`)
}
