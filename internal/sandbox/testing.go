package sandbox

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// StartForTest starts a cluster that stops with the test. Missing tools are
// treated as by testenv.Tool.
func StartForTest(t testing.TB, options Options) *Cluster {
	t.Helper()
	for _, tool := range options.Tools() {
		testenv.Tool(t, tool)
	}
	cluster, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return cluster
}

// ProxyForTest starts a proxy that closes with the test.
func ProxyForTest(t testing.TB, cluster *Cluster) *Proxy {
	t.Helper()
	proxy, err := NewProxy(cluster)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	return proxy
}

// TerraformForTest prepares "terraform" or "tofu" to run this provider in a
// temporary directory that holds files.
func TerraformForTest(t testing.TB, tool string, files map[string]string) *Terraform {
	t.Helper()
	testenv.Tool(t, tool)
	tf, err := NewTerraform(tool, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tf.Close)
	testenv.WriteFiles(t, tf.Dir, files)
	return tf
}
