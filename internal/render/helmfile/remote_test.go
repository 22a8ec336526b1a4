package helmfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// sharedRepository has a base, values, and a helmfile with a chart of its own. Its tag v1 is one commit behind.
func sharedRepository(t *testing.T) *fixture.GitRepository {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	repository := fixture.NewGitRepository(t, map[string]string{
		"base.yaml":                      "environments: {default: {values: [{region: eu}]}}\n",
		"environment.yaml":               "tier: gold\n",
		"values.yaml.gotmpl":             "owner: {{ .Release.Name }}-v1\n",
		"ingress/helmfile.yaml.gotmpl":   "releases: [{name: ingress, chart: ./chart, values: [own.yaml, {replicas: {{ .Values.replicas }}}]}]\n",
		"ingress/own.yaml":               "class: public\n",
		"ingress/chart/Chart.yaml":       "{apiVersion: v2, name: ingress, version: 1.0.0}",
		"ingress/chart/templates/a.yaml": oneConfigMap + "ingress\ndata: {values: {{ toJson .Values | quote }}}\n",
	})
	repository.Run("tag", "v1")
	repository.Commit(map[string]string{"values.yaml.gotmpl": "owner: main\n"})
	return repository
}

func usingShared(at string) string {
	return strings.ReplaceAll(`-- helmfile.yaml.gotmpl --
bases: ["AT_base.yaml?ref=v1"]
---
environments: {default: {values: ["AT_environment.yaml?ref=v1"]}}
---
helmfiles: [{path: "AT_ingress/helmfile.yaml.gotmpl?ref=v1", values: [{replicas: 3}]}]
`+oneRelease+`    values: ["AT_values.yaml.gotmpl?ref=v1", {place: "{{ .Values.region }}-{{ .Values.tier }}"}]
`, "AT_", at)
}

func TestFilesFromGitRenderAsHelmfileDoes(t *testing.T) {
	request := project(t, usingShared("git::"+sharedRepository(t).URL+"@"))
	expectAsHelmfile(t, request)

	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	result := rendered(t, request)
	same(t, map[string]any{"owner": "web-v1", "place": "eu-gold"}, echoed(t, echoItem(result.Groups[1]).Object))
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%s was not removed", left[0].Name())
	}
}

func TestATokenInAGitAddressIsSentOnlyAsItIs(t *testing.T) {
	at := "git::" + strings.Replace(sharedRepository(t).URL, "://", `://{{ requiredEnv "TOKEN" }}@`, 1) + "@"
	request := project(t, "-- helmfile.yaml.gotmpl --\n"+oneRelease+`    values: ['`+at+`environment.yaml', {token: {{ requiredEnv "TOKEN" }}}]`+"\n")
	request.SensitiveEnv = map[string]string{"TOKEN": canary}
	// git ignores the user of a file:// address, and this wrapper notes each.
	bin := t.TempDir()
	script := "#!/bin/sh\necho \"$@\" >>'" + bin + "/log'\nexec '" + testenv.Tool(t, "git") + "' \"$@\"\n"
	if err := os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))

	same(t, []string{"token"}, masked(t, rendered(t, request)))
	log, _ := os.ReadFile(filepath.Join(bin, "log"))
	if all, asGiven := strings.Count(string(log), "file://"), strings.Count(string(log), "file://"+canary+"@"); all == 0 || all != asGiven {
		t.Errorf("git was run as:\n%s", log)
	}
}

func TestAHelmfileFromGitReadsOnlyItsRepository(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.yaml")
	testenv.WriteFiles(t, "", map[string]string{outside: "key: private\n"})
	repository := sharedRepository(t)
	if err := os.Symlink(outside, filepath.Join(repository.Dir, "link.yaml")); err != nil {
		t.Fatal(err)
	}
	at := "git::" + repository.URL + "@"
	const release = "releases: [{name: a, chart: ./ingress/chart, values: ["
	repository.Commit(map[string]string{
		"values.yaml":          release + outside + "]}]\n",
		"read.yaml.gotmpl":     release + `{ {{ readFile "` + outside + `" | trim }} }]}]` + "\n",
		"chart.yaml":           "releases: [{name: a, chart: " + filepath.Dir(outside) + "}]\n",
		"nested.yaml":          release + "'" + at + "environment.yaml']}]\n",
		"broken/helmfile.yaml": "releases:\n  - name: [\n",
	})
	for _, text := range []string{
		"helmfiles: ['" + at + "values.yaml']\n", "helmfiles: ['" + at + "read.yaml.gotmpl']\n", "helmfiles: ['" + at + "chart.yaml']\n",
		oneRelease + "    values: ['" + at + "link.yaml']\n",
	} {
		if _, err := attempt(t, project(t, text)); err == nil || !strings.Contains(err.Error(), render.ErrOutsideArtifact.Error()) {
			t.Errorf("%s: %v", text, err)
		}
	}
	refused(t, project(t, "helmfiles: ['"+at+"nested.yaml']\n"), "may not use git")
	refused(t, project(t, "helmfiles: ['"+at+"broken']\n"), repository.URL+"@broken/helmfile.yaml:")
	refused(t, project(t, "bases: ['"+at+"absent.yaml']\n"), "helmfile.yaml:1", "no file matches", "@absent.yaml")
	// The helmfile that names it is not confined afterwards.
	rendered(t, project(t, "helmfiles: [{path: '"+at+"ingress', values: [{replicas: 1}]}]\n"+oneRelease+"    values: ["+outside+"]\n"))
}

func TestCheckWarnsOfEachFileInGit(t *testing.T) {
	found := Check(t.Context(), project(t, usingShared("git::file:///absent@")), true)
	if len(found.Faults) > 0 || !strings.Contains(found.Warnings.Error(), "helmfile.yaml.gotmpl:1: this file is in git") {
		t.Errorf("faults: %v\nwarnings: %v", found.Faults, found.Warnings)
	}
}

func TestCheckRefusesWhatABaseInGitCannotMend(t *testing.T) {
	const withBase = "-- helmfile.yaml.gotmpl --\nbases: ['git::file:///absent@base.yaml']\n---\n" + oneRelease
	for _, c := range []struct {
		text, want string
		isFault    bool
	}{
		{`    namespace: {{ exec "hostname" (list) }}`, "exec is turned off", true},
		{"    values: [{a: 'ref+vault://x'}]", "ref+ reference", true},
		{"    postRenderer: ./edit", `the key "postRenderer"`, true},
		{"    hooks: [{command: x}]", `the key "hooks"`, true},
		{"    vales: []", `unknown key "vales"`, true},
		{"    inherit: [{template: shared}]", `templates has no entry "shared"`, false},
		{"    namespace: {{ .Values.team.name }}", ".Values.team.name", false},
	} {
		found := Check(t.Context(), project(t, withBase+c.text), true)
		said := found.Warnings
		if c.isFault {
			said = found.Faults
		}
		if !strings.Contains(said.Error(), c.want) || !c.isFault && len(found.Faults) > 0 {
			t.Errorf("%s\nfaults: %v\nwarnings: %v", c.text, found.Faults, found.Warnings)
		}
	}
}
