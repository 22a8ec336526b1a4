package provider

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func factories() map[string]func() (tfprotov6.ProviderServer, error) {
	return map[string]func() (tfprotov6.ProviderServer, error){"tazuna": providerserver.NewProtocol6WithError(New("test")())}
}

// workspace is a new cluster, and a tazuna.yaml whose manifest "app" has one ConfigMap.
type workspace struct {
	t       *testing.T
	dir     string
	cluster *sandbox.Cluster
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	// With a path given, the test framework downloads no Terraform.
	t.Setenv("TF_ACC_TERRAFORM_PATH", testenv.Tool(t, "terraform"))
	t.Setenv("CHECKPOINT_DISABLE", "1")
	w := &workspace{t: t, dir: t.TempDir(), cluster: sandbox.StartForTest(t, sandbox.Options{})}
	t.Setenv("HOME", w.dir)
	t.Setenv("TF_CLI_CONFIG_FILE", os.DevNull)
	for _, variable := range variables() {
		t.Setenv(variable, "")
	}
	testenv.WriteFiles(t, w.dir, map[string]string{
		"kubeconfig": w.cluster.Kubeconfig(), "app/kustomization.yaml": "resources: [flags.yaml]\n",
		"tazuna.yaml": "spec:\n  environments: {staging: {}}\n  manifests: [{name: app, type: kustomize, path: app, tags: [web], kustomize: {defaultNamespace: default}}]\n",
	})
	w.setValue("one")
	return w
}

func (w *workspace) setValue(value string) {
	testenv.WriteFiles(w.t, w.dir, map[string]string{"app/flags.yaml": scenario.ConfigMap("flags", value)})
}

// config adds the provider's block, and local.path, to a configuration.
func (w *workspace) config(text string) string {
	return fmt.Sprintf("provider \"tazuna\" {\nconfig_path = %q\ncache_dir = %q\n}\nlocals { path = %q }\n%s",
		filepath.Join(w.dir, "kubeconfig"), filepath.Join(w.dir, "cache"), w.dir, text)
}

// noConfigMaps fails if a namespace has any.
func (w *workspace) noConfigMaps(namespaces ...string) error {
	for _, namespace := range namespaces {
		if left, err := w.cluster.Kubectl(w.t.Context(), "", "get", "configmaps", "-n", namespace, "-o", "name"); err != nil {
			return err
		} else if left != "" {
			return fmt.Errorf("namespace %s still has %s", namespace, left)
		}
	}
	return nil
}

func TestEveryAttributeHasADescription(t *testing.T) {
	server := providerserver.NewProtocol6(New("test")())()
	response, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(response.Diagnostics) > 0 {
		t.Fatal(err, response.Diagnostics)
	}
	described := func(name, description string) {
		if !strings.HasSuffix(strings.TrimSpace(description), ".") {
			t.Errorf("%s is not described in whole sentences: %q", name, description)
		}
	}
	var walk func(string, []*tfprotov6.SchemaAttribute)
	walk = func(parent string, attributes []*tfprotov6.SchemaAttribute) {
		for _, attribute := range attributes {
			if described(parent+"."+attribute.Name, attribute.Description); attribute.NestedType != nil {
				walk(parent+"."+attribute.Name, attribute.NestedType.Attributes)
			}
		}
	}
	for _, schemas := range []map[string]*tfprotov6.Schema{
		{"provider": response.Provider}, response.ResourceSchemas, response.DataSourceSchemas, response.EphemeralResourceSchemas,
	} {
		for name, schema := range schemas {
			described(name, schema.Block.Description)
			walk(name, schema.Block.Attributes)
		}
	}
	identities, err := server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{})
	if err != nil || len(identities.IdentitySchemas) != len(response.ResourceSchemas) {
		t.Fatalf("%v: not every resource has an identity", err)
	}
	for name, identity := range identities.IdentitySchemas {
		for _, attribute := range identity.IdentityAttributes {
			described(name+"'s identity "+attribute.Name, attribute.Description)
		}
	}
}
