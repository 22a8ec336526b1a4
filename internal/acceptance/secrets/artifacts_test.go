package secrets_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/scenario"
)

// pushSettings pushes a kustomization of the ConfigMap "settings" as shop:v1, and returns its digest.
func pushSettings(c *scenario.Case, registry *fixture.Registry, value string) string {
	return registry.PushFiles(c.T, "shop:v1", map[string]string{
		"kustomization.yaml": "resources: [settings.yaml]\n", "settings.yaml": scenario.ConfigMap("settings", value),
	})
}

func artifact(name, reference, delegate string) string {
	return fmt.Sprintf("{name: %s, type: oras, oras: {reference: %q, plainHTTP: true, delegate: {type: %s, %[3]s: {defaultNamespace: NS_}}}}", name, reference, delegate)
}

func artifactStack(c *scenario.Case, reference string) {
	c.Kustomization("base", scenario.Namespace)
	c.Manifests("base", artifact("shop", reference, "kustomize"))
	c.Stack()
}

func wantSettings(c *scenario.Case, want string) {
	c.T.Helper()
	if got := c.Get("ConfigMap/NS_/settings").Text("data", "value"); got != want {
		c.T.Fatalf("the value is %q, want %q", got, want)
	}
}

func TestAllFourManifestTypesApplyAsOneStack(t *testing.T) {
	c := scenario.New(t)
	registry, key := fixture.NewRegistry(t, fixture.RegistryOptions{}), fixture.NewKey(t, fixture.ECDSA)
	digest := pushSettings(c, registry, "one")
	packed := registry.PushFiles(t, "packed:v1", map[string]string{
		"helmfile.yaml":            `releases: [{name: packed, chart: ./chart, values: [{password: "{{ .StateValues.password }}"}]}]`,
		"chart/Chart.yaml":         "{apiVersion: v2, name: packed, version: 1.0.0}",
		"chart/templates/all.yaml": passwordSecret,
	})
	release(c, scenario.Deployment("web", "web:1"))
	c.Kustomization("base", scenario.Namespace)
	c.Manifests("base", genesis(c, "static", "static: {user: shop}"), appManifest,
		artifact("shop", registry.Host+"/shop:v1", "kustomize"), artifact("packed", registry.Host+"/packed:v1", "helmfile"))
	const password = "packed-correct-horse"
	w := newWatch(c, password)
	setPassword(c, password)
	c.Write("cosign.pub", key.Public)
	c.Stack("wait = true", "sensitive_vars_wo = { packed = { password = var.password } }", `verify = [{ reference = "*", public_key = file("cosign.pub") }]`)
	registry.Sign(t, "shop@"+digest, key, fixture.Bundle)
	registry.Sign(t, "packed@"+packed, fixture.NewKey(t, fixture.ECDSA), fixture.SigTag)
	c.PlanFails().Saying(`manifest "packed"`, "sign").NotSaying(`manifest "shop"`)

	registry.Sign(t, "packed@"+packed, key, fixture.SigTag)
	w.after(c.Plan()).Saying(digest, packed)
	w.after(c.Apply(scenario.PlanFile))
	c.PlanEmpty()
	wantSettings(c, "one")
	wantSecret(c, "static", "user", "shop")
	wantSecret(c, "db", "password", password)
	c.Get("Deployment.apps/NS_/web")

	registry.Close()
	c.Destroy("-refresh=false")
	c.Absent("ConfigMap/NS_/settings", "Secret/NS_/static", "Secret/NS_/db", "Deployment.apps/NS_/web")
}

func TestOnlyTheArtifactThatWasPlannedIsApplied(t *testing.T) {
	c := scenario.New(t)
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	first := pushSettings(c, registry, "one")
	artifactStack(c, registry.Host+"/shop:v1")
	c.Apply()

	second := pushSettings(c, registry, "two")
	c.Plan().Saying(first, second, `"one" -> "two"`)
	third := pushSettings(c, registry, "three")
	c.ApplyFails(scenario.PlanFile).Saying("inconsistent final plan")
	if writes := c.Proxy.Writes(); len(writes) > 0 {
		t.Errorf("the refused apply wrote %v", writes)
	}

	artifactStack(c, registry.Host+"/shop:v1@"+second)
	c.PlanFails().Saying(second, third)
	artifactStack(c, registry.Host+"/shop:v1@"+third)
	c.Apply()
	wantSettings(c, "three")
}

func TestTamperedBytesAreRefused(t *testing.T) {
	c := scenario.New(t)
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	pushSettings(c, registry, "one")
	artifactStack(c, registry.Host+"/shop:v1")
	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"cache\"")
	registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if strings.Contains(request.URL.Path, "/blobs/") {
			registry.Handler.ServeHTTP(flipping{w}, request)
			return true
		}
		return false
	})
	c.PlanFails().Saying("digest")
	registry.Intercept(nil)
	c.Plan()

	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"cache\"\noffline = true")
	registry.Close()
	c.Plan().Saying(`"one"`)
	err := filepath.WalkDir(filepath.Join(c.TF.Dir, "cache"), func(name string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(name); bytes.HasPrefix(data, []byte("\x1f\x8b")) {
			return os.WriteFile(name, append(data, 0), 0o600)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	c.PlanFails().Saying("damaged or tampered with")
}

// flipping changes the last byte of each write.
type flipping struct{ http.ResponseWriter }

func (f flipping) Write(data []byte) (int, error) {
	data = bytes.Clone(data)
	data[len(data)-1] ^= 1
	return f.ResponseWriter.Write(data)
}

func TestARotatedRegistryPasswordIsNoChange(t *testing.T) {
	c := scenario.New(t)
	const first, second = "first-registry-password", "second-registry-password"
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{Username: "ci", Password: first})
	pushSettings(c, registry, "one")
	artifactStack(c, registry.Host+"/shop:v1")
	w := newWatch(c, first, second)
	c.Provider(fmt.Sprintf("config_path = \"kubeconfig\"\ncache_dir = \"cache\"\nregistries = [{ host = %q, username = \"ci\", password = var.password }]", registry.Host))
	setPassword(c, first)
	w.after(c.Apply())

	registry.SetPassword(second)
	w.after(c.PlanFails()).Saying("give a working login")
	setPassword(c, second)
	w.after(c.PlanEmpty())

	// Nor is it a change for the login to move into the file.
	c.Provider("config_path = \"kubeconfig\"\ncache_dir = \"cache\"")
	c.Edit("tazuna.yaml", "plainHTTP: true", "plainHTTP: true, auth: {username: ci, password: "+second+"}")
	w.after(c.PlanEmpty())
}

func TestAnArtifactReachesNothingOutsideItself(t *testing.T) {
	c := scenario.New(t)
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	const private = "only-the-runner-knows-this"
	w := newWatch(c, private)
	c.Write("outside/private.yaml", scenario.ConfigMap("private", private))
	c.TF.Env = append(c.TF.Env, "PRIVATE="+private)
	outside := filepath.Join(c.TF.Dir, "outside")

	var manifests, refusals []string
	refuse := func(name, delegate string) {
		manifests, refusals = append(manifests, artifact(name, registry.Host+"/"+name+":v1", delegate)), append(refusals, fmt.Sprintf("manifest %q", name))
	}
	for name, header := range map[string]tar.Header{
		"parent":   {Name: strings.Repeat("../", 20) + outside[1:] + "/written"},
		"absolute": {Name: outside + "/written"},
		"link":     {Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside},
	} {
		var archive bytes.Buffer
		compressor := gzip.NewWriter(&archive)
		files := tar.NewWriter(compressor)
		const kustomization = "{namespace: any, configMapGenerator: [{name: harmless}]}"
		_ = files.WriteHeader(&header)
		_ = files.WriteHeader(&tar.Header{Name: "kustomization.yaml", Size: int64(len(kustomization))})
		_, _ = files.Write([]byte(kustomization))
		_, _ = files.Close(), compressor.Close()
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "files.tar.gz"), archive.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		registry.Push(t, name+":v1", dir, "files.tar.gz")
		refuse(name, "kustomize")
	}
	registry.PushFiles(t, "resource:v1", map[string]string{"kustomization.yaml": "resources: [" + outside + "/private.yaml]"})
	refuse("resource", "kustomize")
	for name, values := range map[string]string{
		"read-file":   `{password: {{ readFile "` + outside + `/private.yaml" | quote }} }`,
		"environment": `{password: {{ requiredEnv "PRIVATE" | quote }} }`,
		"values-file": outside + "/private.yaml",
	} {
		registry.PushFiles(t, name+":v1", map[string]string{
			"helmfile.yaml":    "releases: [{name: " + name + ", chart: ./chart, values: [" + values + "]}]",
			"chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		})
		refuse(name, "helmfile")
	}
	c.Manifests(manifests...)
	c.Stack()
	w.after(c.PlanFails()).Saying(refusals...).Saying("is outside the artifact", "leads outside the artifact", "requiredEnv needs PRIVATE")
	if files, err := os.ReadDir(outside); err != nil || len(files) != 1 {
		t.Errorf("outside the artifacts are now %v: %v", files, err)
	}
}
