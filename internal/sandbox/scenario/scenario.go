// Package scenario drives the built provider with real Terraform against the
// sandbox, as a user would. The acceptance tests are written with it.
package scenario

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// Placeholder is replaced, in every text given to a Case, by the Case's own
// name. So tests that share a cluster keep out of each other's way.
const Placeholder = "NS_"

var shared struct {
	once    sync.Once
	cluster *sandbox.Cluster
	err     error
	cases   atomic.Int64
}

// Main runs a package's tests, and stops the cluster that they shared.
func Main(m *testing.M) {
	code := m.Run()
	if shared.cluster != nil {
		shared.cluster.Stop()
	}
	os.Exit(code)
}

// Shared returns the package's cluster, which has controllers.
func Shared(t testing.TB) *sandbox.Cluster {
	t.Helper()
	options := sandbox.Options{Controllers: true}
	for _, tool := range options.Tools() {
		testenv.Tool(t, tool)
	}
	shared.once.Do(func() { shared.cluster, shared.err = sandbox.Start(context.Background(), options) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.cluster
}

// Options choose a Case's surroundings.
type Options struct {
	// Tool is "terraform" unless this or TAZUNA_TEST_TOOL is set.
	Tool string
	// Cluster is the shared one unless set.
	Cluster *sandbox.Cluster
}

// Case is one Terraform directory. Its provider reaches the cluster through
// Proxy, by the file "kubeconfig", and the test reaches it directly.
type Case struct {
	T       *testing.T
	Name    string
	TF      *sandbox.Terraform
	Cluster *sandbox.Cluster
	Proxy   *sandbox.Proxy
	Client  *cluster.Client
}

// New starts a parallel test on the shared cluster.
func New(t *testing.T) *Case {
	t.Helper()
	t.Parallel()
	return With(t, Options{})
}

// With returns a Case, and leaves it to the test to be parallel.
func With(t *testing.T, options Options) *Case {
	t.Helper()
	if options.Cluster == nil {
		options.Cluster = Shared(t)
	}
	options.Tool = cmp.Or(options.Tool, os.Getenv("TAZUNA_TEST_TOOL"), "terraform")
	client, err := cluster.New(cluster.Connection{ConfigContent: options.Cluster.Kubeconfig()}, 0)
	if err != nil {
		t.Fatal(err)
	}
	c := &Case{
		T: t, Name: fmt.Sprintf("case%dx", shared.cases.Add(1)), Cluster: options.Cluster, Client: client,
		Proxy: sandbox.ProxyForTest(t, options.Cluster), TF: sandbox.TerraformForTest(t, options.Tool, nil),
	}
	c.Write("kubeconfig", c.Proxy.Kubeconfig())
	c.Provider(`config_path = "kubeconfig"`)
	return c
}

// Expand replaces the Placeholder.
func (c *Case) Expand(text string) string { return strings.ReplaceAll(text, Placeholder, c.Name) }

// Write writes a file in the directory.
func (c *Case) Write(name, text string) {
	c.T.Helper()
	testenv.WriteFiles(c.T, c.TF.Dir, map[string]string{name: c.Expand(text)})
}

// Read returns a file of the directory.
func (c *Case) Read(name string) string {
	c.T.Helper()
	text, err := os.ReadFile(filepath.Join(c.TF.Dir, name))
	if err != nil {
		c.T.Fatal(err)
	}
	return string(text)
}

// Edit replaces text that a file must hold.
func (c *Case) Edit(name, old, replacement string) {
	c.T.Helper()
	text := c.Read(name)
	if !strings.Contains(text, c.Expand(old)) {
		c.T.Fatalf("%s does not hold %q", name, old)
	}
	c.Write(name, strings.ReplaceAll(text, c.Expand(old), replacement))
}

// Remove deletes files and directories.
func (c *Case) Remove(names ...string) {
	c.T.Helper()
	for _, name := range names {
		if err := os.RemoveAll(filepath.Join(c.TF.Dir, name)); err != nil {
			c.T.Fatal(err)
		}
	}
}

// Provider writes provider.tf with these arguments.
func (c *Case) Provider(arguments string) {
	c.T.Helper()
	c.Write("provider.tf", sandbox.RequiredProviders+"provider \"tazuna\" {\n"+arguments+"\n}\n")
}

// Stack writes main.tf: tazuna_stack.s, named NS_, with its records in
// NS_-state, from tazuna.yaml, and with these further arguments.
func (c *Case) Stack(arguments ...string) {
	c.T.Helper()
	c.Write("main.tf", `resource "tazuna_stack" "s" {
name = "NS_"
path = "tazuna.yaml"
state_namespace = "NS_-state"
`+strings.Join(arguments, "\n")+"\n}\n")
}

// Manifests writes tazuna.yaml with these entries of spec.manifests, each in
// YAML's flow style. A bare name is the kustomization of that name, in namespace NS_.
func (c *Case) Manifests(entries ...string) {
	c.T.Helper()
	text := "spec:\n  manifests:\n"
	for _, entry := range entries {
		if !strings.HasPrefix(entry, "{") {
			entry = fmt.Sprintf("{name: %s, type: kustomize, path: %[1]s, kustomize: {defaultNamespace: NS_}}", entry)
		}
		text += "    - " + entry + "\n"
	}
	c.Write("tazuna.yaml", text)
}

// Kustomization writes dir/objects.yaml with the documents, and a kustomization of it.
func (c *Case) Kustomization(dir string, documents ...string) {
	c.T.Helper()
	c.Write(dir+"/kustomization.yaml", "resources: [objects.yaml]\n")
	c.Write(dir+"/objects.yaml", strings.Join(documents, "\n---\n")+"\n")
}

// App is a stack of one manifest, "app": the Namespace NS_ and the documents.
func (c *Case) App(documents ...string) {
	c.T.Helper()
	c.Manifests("app")
	c.Kustomization("app", append([]string{Namespace}, documents...)...)
}

// Kubectl runs kubectl as the administrator, and returns its output.
func (c *Case) Kubectl(arguments ...string) string {
	c.T.Helper()
	return c.KubectlWith("", arguments...)
}

// KubectlWith is Kubectl with standard input.
func (c *Case) KubectlWith(stdin string, arguments ...string) string {
	c.T.Helper()
	expanded := make([]string, len(arguments))
	for i, argument := range arguments {
		expanded[i] = c.Expand(argument)
	}
	output, err := c.Cluster.Kubectl(c.T.Context(), c.Expand(stdin), expanded...)
	if err != nil {
		c.T.Fatal(err)
	}
	return output
}

// Find returns the live object with a key, or nil.
func (c *Case) Find(key string) object.Object {
	c.T.Helper()
	parsed, err := object.ParseKey(c.Expand(key))
	if err != nil {
		c.T.Fatal(err)
	}
	live, err := c.Client.Get(c.T.Context(), object.Ref{Key: parsed})
	if err != nil {
		c.T.Fatal(err)
	}
	return live
}

// Get returns a live object that must exist and not be terminating.
func (c *Case) Get(key string) object.Object {
	c.T.Helper()
	live := c.Find(key)
	if live == nil || live.Terminating() {
		c.T.Fatalf("%s does not exist, or is being deleted", c.Expand(key))
	}
	return live
}

// Absent fails if any of the objects exists.
func (c *Case) Absent(keys ...string) {
	c.T.Helper()
	for _, key := range keys {
		if c.Find(key) != nil {
			c.T.Fatalf("%s exists", c.Expand(key))
		}
	}
}

// Pin returns a check that the objects still exist with the UIDs that they have now.
func (c *Case) Pin(keys ...string) (unchanged func()) {
	c.T.Helper()
	uids := make([]string, len(keys))
	for i, key := range keys {
		uids[i] = c.Get(key).UID()
	}
	return func() {
		c.T.Helper()
		for i, key := range keys {
			if c.Get(key).UID() != uids[i] {
				c.T.Fatalf("%s was deleted and created again", c.Expand(key))
			}
		}
	}
}
