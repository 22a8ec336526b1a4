// Package install_test follows the README's ways to install, outside the
// checkout, with an empty HOME and no network.
package install_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const name = "terraform-provider-tazuna"

// machine is a user's shell. Whatever it would send beyond loopback fails the test.
type machine struct {
	t    *testing.T
	home string
	env  []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	// Not t.TempDir: the path of a plugin's socket must stay short.
	home, err := os.MkdirTemp("", "tazuna-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		t.Errorf("something tried to reach %s", request.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	return &machine{t, home, append(sandbox.CleanEnv(home), "HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL, "CHECKPOINT_DISABLE=1", "TF_INPUT=0")}
}

// withGo lends the machine this one's toolchain and caches.
func (m *machine) withGo() *machine {
	m.t.Helper()
	output, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		m.t.Fatal(err)
	}
	dirs := strings.Split(string(output), "\n")
	m.env = append(m.env, "PATH="+filepath.Join(dirs[0], "bin")+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GOCACHE="+dirs[1], "GOMODCACHE="+dirs[2], "GOTOOLCHAIN=local", "GOPROXY=off")
	return m
}

func (m *machine) run(dir, program string, arguments ...string) string {
	m.t.Helper()
	if !filepath.IsAbs(program) {
		program = testenv.Tool(m.t, program)
	}
	cmd := exec.CommandContext(m.t.Context(), program, arguments...)
	cmd.Dir, cmd.Env = dir, m.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func read(t *testing.T, elem ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// mainJob takes the clone's quick start through init, apply, an empty plan and destroy.
func (m *machine) mainJob(cluster *sandbox.Cluster, clone, tool, source string) {
	t := m.t
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(clone, "examples", "quickstart"))); err != nil {
		t.Fatal(err)
	}
	// The Namespace is left for the next job, which spares the wait for its deletion.
	config := strings.NewReplacer(sandbox.ProviderSource, source, `["Namespace/shop"]`, "[]").Replace(read(t, dir, "main.tf"))
	testenv.WriteFiles(t, dir, map[string]string{"main.tf": config, "kubeconfig": cluster.Kubeconfig()})
	m.env = append(m.env, "KUBE_CONFIG_PATH="+filepath.Join(dir, "kubeconfig"))
	ready := func() string {
		return m.run(dir, "kubectl", "--kubeconfig=kubeconfig", "get", "deployments", "--namespace=shop", "--output=jsonpath={.items[*].status.readyReplicas}")
	}

	m.run(dir, tool, "init")
	m.run(dir, tool, "apply", "-auto-approve")
	if got := ready(); got != "2" {
		t.Fatalf("ready replicas after the apply: %q, want 2", got)
	}
	m.run(dir, tool, "plan", "-detailed-exitcode")
	m.run(dir, tool, "destroy", "-auto-approve")
	if got := ready(); got != "" {
		t.Fatalf("ready replicas after the destroy: %q, want none", got)
	}
}

// The clone has what is committed, not the working tree.
func TestACloneInstallsWithNoRegistry(t *testing.T) {
	testenv.Tool(t, "terraform") // Skip before the build, not after it.
	root, err := testenv.ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
	builder := newMachine(t).withGo()
	clone := filepath.Join(builder.home, name)
	testenv.WriteFiles(t, builder.home, map[string]string{".gitconfig": "[safe]\n\tdirectory = *\n"})
	builder.run(builder.home, "git", "clone", "--quiet", "file://"+root, clone)
	builder.run(clone, "make", "install", "dist", "VERSION=1.2.3")
	cluster := sandbox.StartForTest(t, sandbox.Options{Controllers: true})
	prefix := name + "_1.2.3_"
	zip := prefix + runtime.GOOS + "_" + runtime.GOARCH + ".zip"

	t.Run("the version is linked in, and the checksums hold", func(t *testing.T) {
		if version := newMachine(t).run(clone, filepath.Join(clone, "bin", name), "--version"); !strings.Contains(version, "1.2.3") {
			t.Errorf("--version says %q", version)
		}
		for _, file := range []string{zip, prefix + "manifest.json"} {
			line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, clone, "dist", file))), file)
			if sums := read(t, clone, "dist", prefix+"SHA256SUMS"); !strings.Contains(sums, line) {
				t.Errorf("the checksums lack %q:\n%s", line, sums)
			}
		}
	})

	for tool, registry := range map[string]string{"terraform": "registry.terraform.io", "tofu": "registry.opentofu.org"} {
		t.Run("make install under "+tool, func(t *testing.T) {
			(&machine{t, builder.home, builder.env}).mainJob(cluster, clone, tool, sandbox.ProviderSource)
		})
		t.Run("the zip in a mirror under "+tool, func(t *testing.T) {
			m := newMachine(t)
			testenv.WriteFiles(t, m.home, map[string]string{
				"mirror/" + registry + "/" + sandbox.ProviderSource + "/" + zip: read(t, clone, "dist", zip),
				".terraformrc": fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n    include = [%[2]q]\n  }\n  direct {\n    exclude = [%[2]q]\n  }\n}\n",
					filepath.Join(m.home, "mirror"), sandbox.ProviderSource),
			})
			m.mainJob(cluster, clone, tool, sandbox.ProviderSource)
		})
	}

	t.Run("another namespace", func(t *testing.T) {
		m := newMachine(t).withGo()
		m.run(clone, "make", "install", "NAMESPACE=acme")
		m.mainJob(cluster, clone, "terraform", "acme/tazuna")
	})
}
