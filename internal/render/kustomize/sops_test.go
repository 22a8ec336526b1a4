package kustomize

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/sops"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

const (
	secretHead   = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"
	canarySecret = secretHead + "stringData:\n  password: " + canary + "\n"
	// usesSecret refers to the Secret db.
	usesSecret = `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - name: web
    envFrom: [{secretRef: {name: db}}]
    env: [{name: TOKEN, value: none}]
`
)

func itemsIn(result *render.Result) (items []render.Item) {
	for _, group := range result.Groups {
		items = append(items, group.Items...)
	}
	return items
}

func objectsIn(result *render.Result) (objects []object.Object) {
	for _, it := range itemsIn(result) {
		objects = append(objects, it.Object)
	}
	return objects
}

// masksIn lists, as Kind/pointer, the fields that differ from a shadow.
func masksIn(result *render.Result) (masks []string) {
	for _, it := range itemsIn(result) {
		for _, shadow := range Forms(it)[1:] {
			for _, at := range object.Differences(it.Object, shadow) {
				masks = append(masks, it.Object.Kind()+string(at))
			}
		}
	}
	slices.Sort(masks)
	return slices.Compact(masks)
}

func TestEncryptedFilesBuildAsTheirPlainTextDoes(t *testing.T) {
	program := fixture.NewSOPS(t).Use()
	const (
		env      = "PASSWORD=" + canary + "\n"
		otherOne = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: other\ndata:\n  key: c2Vjb25kIHZhbHVl\n"
		patch    = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  annotations:\n    token: " + canary + "\n"
		copies   = "replacements:\n- source: {kind: Secret, fieldPath: stringData.password}\n" +
			"  targets: [{select: {kind: Pod}, fieldPaths: [spec.containers.0.env.0.value]}]\n"
	)
	inJSON := `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "` + canary + `"}}`
	holding := func(file string) string {
		return secretHead + "data:\n  app.env: " + base64.StdEncoding.EncodeToString([]byte(file)) + "\n"
	}
	for name, test := range map[string]struct {
		kustomization, plain, encrypted string
		masks                           []string
	}{
		"a resource": {"resources: [file]\nnamePrefix: x-\n", canarySecret, program.EncryptData(canarySecret), []string{"Secret/stringData/password"}},
		"a resource in JSON": {
			"resources: [file]", inJSON, program.Encrypt("a.json", inJSON, "--encrypted-regex", "^stringData$"), []string{"Secret/stringData/password"},
		},
		"documents encrypted together": {
			"resources: [file]", canarySecret + "---\n" + otherOne, program.EncryptData(canarySecret + "---\n" + otherOne),
			[]string{"Secret/data/key", "Secret/stringData/password"},
		},
		"files that were joined": {
			"resources: [file]", canarySecret + "---\n" + deployment + "---\n" + otherOne,
			"---\n" + program.EncryptData(canarySecret) + "---\n" + deployment + "---\n" + program.EncryptData(otherOne),
			[]string{"Secret/data/key", "Secret/stringData/password"},
		},
		"a value that is copied": {
			"resources: [file, pod.yaml]\n" + copies, canarySecret, program.EncryptData(canarySecret),
			[]string{"Pod/spec/containers/0/env/0/value", "Secret/stringData/password"},
		},
		"a patch, all of it encrypted": {
			"resources: [pod.yaml]\npatches: [{path: file}]", patch, program.Encrypt("p.yaml", patch), []string{"Pod/metadata/annotations/token"},
		},
		"a generator's env file": {
			"resources: [pod.yaml]\nsecretGenerator: [{name: db, envs: [file]}]", env, program.Encrypt("a.env", env), []string{"Secret/data/PASSWORD"},
		},
		"a generator's binary file": {
			"secretGenerator: [{name: db, files: [key=file]}]", "\xff\r\n" + canary, program.Encrypt("key", "\xff\r\n"+canary), []string{"Secret/data/key"},
		},
		"a file in a Secret's data": {"resources: [file]", holding(env), holding(program.Encrypt("a.env", env)), []string{"Secret/data/app.env"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{top: test.kustomization, "pod.yaml": usesSecret, "file": test.plain}
			want, err := binaryBuild(t, write(t, files))
			if err != nil {
				t.Fatal(err)
			}
			files["file"] = test.encrypted
			dir, cacheDir := write(t, files), t.TempDir()
			renderer := offlineRenderer(render.NewCache(cacheDir))
			// The second render is another stack's, and reuses the first build.
			for range 2 {
				secrets := &secret.Tracker{}
				result, err := renderer.Render(t.Context(), render.Request{Path: dir, Secrets: secrets})
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, objectsIn(result)) + cmp.Diff(test.masks, masksIn(result)); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
				if !secrets.Contains("\xff\r\n"+canary) || secrets.Scrub("Pod web") != "Pod web" {
					t.Error("the tracker does not know just the secret values")
				}
			}
			if saved := cacheFiles(t, cacheDir); len(saved) > 0 {
				t.Errorf("cached %v", saved)
			}
		})
	}
}

// A plan shows the lines of a masked text that are the same in all its shadows.
func TestNoLineOfASecretConfigFileIsTakenForPublic(t *testing.T) {
	const text = "tenants:\n  acme:\n    tier: gold"
	encrypted := fixture.NewSOPS(t).Use().EncryptData(configMap + fmt.Sprintf("data: {a: %q}\n", text))
	for name, request := range map[string]render.Request{
		"SOPS":  {Path: write(t, tree{top: listsA, "a.yaml": encrypted})},
		"a var": {Path: write(t, tree{top: listsA, "a.yaml": configMap + "data: {a: '${A}'}"}), SensitiveVars: map[string]any{"A": text}},
	} {
		var shadows []string
		for _, shadow := range Forms(itemsIn(renderCharts(t, request))[0])[1:] {
			shadows = append(shadows, shadow.Text("data", "a"))
		}
		if fed := secret.FedLines(text, shadows...); len(fed) != 3 {
			t.Errorf("%s: only the lines %v are secret", name, fed)
		}
	}
}

func TestCiphertextIsNeverAValue(t *testing.T) {
	program := fixture.NewSOPS(t).Use()
	encrypted := program.EncryptData(canarySecret)
	withoutMetadata, _, _ := strings.Cut(encrypted, "sops:")
	_, value, _ := strings.Cut(strings.TrimSpace(withoutMetadata), "password: ")
	for name, test := range map[string]struct{ kustomization, file, want string }{
		"another key":        {"resources: [file]", fixture.NewSOPS(t).EncryptData(canarySecret), "file: SOPS cannot decrypt it: no key opens it"},
		"a changed name":     {"resources: [file]", strings.Replace(encrypted, "name: db", "name: other", 1), "MAC does not match"},
		"no metadata":        {"resources: [file]", withoutMetadata, "file: Secret db: /stringData/password is still encrypted with SOPS"},
		"a literal":          {"secretGenerator: [{name: db, literals: ['a=" + value + "']}]", "", "/data/a is still encrypted with SOPS"},
		"an encrypted name":  {"resources: [file]", program.Encrypt("a.yaml", canarySecret), "--encrypted-regex '^(data|stringData)$'"},
		"a ConfigMap's file": {"configMapGenerator: [{name: c, envs: [file]}]", program.Encrypt("a.env", "A=b\n"), "list it in a secretGenerator"},
		"copied into a name": {
			"resources: [file, pod.yaml]\nreplacements: [{source: {kind: Secret, fieldPath: stringData.password}, " +
				"targets: [{select: {kind: Pod}, fieldPaths: [metadata.name]}]}]", encrypted, "decides the name",
		},
		"tested by a patch": {
			"resources: [file]\npatches: [{target: {kind: Secret}, patch: '- {op: test, path: /stringData/password, value: " + canary + "}'}]",
			encrypted, "only with the real values",
		},
	} {
		_, err := objectsOf(t.Context(), offlineRenderer(nil), write(t, tree{top: test.kustomization, "file": test.file, "pod.yaml": usesSecret}))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), canary) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
		if name == "another key" && !errors.Is(err, sops.ErrNoKey) {
			t.Errorf("%v is not ErrNoKey", err)
		}
	}
}

func TestKeyServiceIsNotContactedOfflineOrForAnArtifact(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	t.Setenv("VAULT_TOKEN", "test")
	t.Setenv("VAULT_AGENT_ADDR", "")
	vaultKey := "    hc_vault: [{vault_address: '" + server.URL + "', engine_path: transit, key_name: a, " +
		"created_at: '2020-01-01T00:00:00Z', enc: a}]\n"
	dir := write(t, tree{top: listsA, "a.yaml": fixture.NewSOPS(t).EncryptData(canarySecret) + vaultKey})
	fixture.NewSOPS(t).Use()

	_, offlineErr := objectsOf(t.Context(), offlineRenderer(nil), dir)
	_, artifactErr := onlineRenderer(nil).Render(t.Context(), render.Request{Path: dir, Artifact: dir})
	if !errors.Is(offlineErr, sops.ErrNoKey) || !errors.Is(artifactErr, sops.ErrNoKey) || requests.Load() > 0 {
		t.Fatalf("%v; %v; %d requests", offlineErr, artifactErr, requests.Load())
	}
	if _, err := objectsOf(t.Context(), onlineRenderer(nil), dir); requests.Load() == 0 {
		t.Fatalf("a local file did not reach its key service either: %v", err)
	}
}

func TestObjectsThatTheClusterDecryptsStayEncrypted(t *testing.T) {
	program := fixture.NewSOPS(t)
	const keep = "annotations: {" + decryptAnnotation + ": disabled}"
	if !expectAsBinary(t, write(t, tree{
		top:      "resources: [a.yaml, b.yaml]\nconfigMapGenerator: [{name: c, files: [c.env], options: {" + keep + "}}]",
		"a.yaml": program.EncryptData("apiVersion: example.com/v1\nkind: SopsSecret\nmetadata: {name: a}\nspec: {stringData: {a: b}}\n"),
		"b.yaml": program.EncryptData(fmt.Sprintf("%s  %s\nstringData: {a: b}\n", secretHead, keep)),
		"c.env":  program.Encrypt("c.env", "A=b\n"),
	})) {
		t.Fatal("the input does not build")
	}
}
