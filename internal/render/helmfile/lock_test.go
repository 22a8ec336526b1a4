package helmfile

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestTheLockThatHelmfileWritesPinsVersions(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "repository"))))
	defer server.Close()
	testenv.WriteFiles(t, dir, map[string]string{
		"db/Chart.yaml":       "{apiVersion: v2, name: db, version: 0.0.1}",
		"db/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}-{{ .Chart.Version }} }}",
		"apps.yaml.gotmpl": "repositories: [{name: acme, url: '" + server.URL + "'}]\n" +
			"releases: [{name: old, chart: acme/db, version: ^1}, {name: new, chart: acme/db, version: ^2}, {name: local, chart: ./db}]\n",
	})
	run := func(tool string, arguments ...string) {
		command := exec.CommandContext(t.Context(), testenv.Tool(t, tool), arguments...)
		command.Dir, command.Env = dir, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "HELMFILE_UPGRADE_NOTICE_DISABLED=1"}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", tool, err, output)
		}
	}
	publish := func(versions ...string) {
		for _, version := range versions {
			run("helm", "package", "db", "-d", "repository", "--version", version)
		}
		run("helm", "repo", "index", "repository")
	}
	publish("1.0.0", "2.0.0")
	run("helmfile", "--helm-binary", testenv.Tool(t, "helm"), "-f", "apps.yaml.gotmpl", "deps")
	publish("1.1.0", "2.1.0")

	request := project(t, "")
	request.Config.Dir, request.Path = dir, filepath.Join(dir, "apps.yaml.gotmpl")
	var names []string
	for _, group := range rendered(t, request).Groups {
		names = append(names, echoItem(group).Object.Name())
	}
	same(t, []string{"old-1.0.0", "new-2.0.0", "local-0.0.1"}, names)

	testenv.WriteFiles(t, dir, map[string]string{"apps.lock": "dependencies: 3"})
	refused(t, request, "apps.lock:1", "helmfile deps")
}
