package oci

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestSignaturesAreFoundHoweverTheReferrersAPIIsRefused(t *testing.T) {
	t.Parallel()
	registry, key := fixture.NewRegistry(t, fixture.RegistryOptions{NoReferrersAPI: true}), fixture.NewKey(t, fixture.ECDSA)
	registry.Sign(t, "app@"+registry.PushFiles(t, "app:signed", map[string]string{"a": "one"}), key, fixture.Bundle)
	registry.PushFiles(t, "app:unsigned", map[string]string{"a": "two"})
	for code, body := range map[int]string{
		http.StatusBadRequest: "", http.StatusNotAcceptable: "", http.StatusMethodNotAllowed: "", http.StatusNotImplemented: "",
		http.StatusNotFound: `{"errors": [{"code": "NAME_UNKNOWN"}]}`, http.StatusOK: "<html>",
	} {
		registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
			refused := strings.Contains(request.URL.Path, "/referrers/")
			if refused {
				http.Error(w, body, code)
			}
			return refused
		})
		if _, _, err := pull(t, Options{}, plain(registry, "app:signed"), signedBy(key)); err != nil {
			t.Errorf("%d: %v", code, err)
		}
		_, _, err := pull(t, Options{}, plain(registry, "app:unsigned"), signedBy(key))
		wantError(t, err, "not signed")
	}
}

// Docker Hub counts each GET of a manifest as a pull, and no HEAD.
func TestACachedManifestIsNotFetchedAgain(t *testing.T) {
	t.Parallel()
	registry, key := fixture.NewRegistry(t, fixture.RegistryOptions{NoReferrersAPI: true}), fixture.NewKey(t, fixture.ECDSA)
	digest := registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	registry.Sign(t, "app@"+digest, key, fixture.Bundle)
	registry.Sign(t, "app@"+digest, key, fixture.SigTag)
	options := Options{Cache: render.NewCache(t.TempDir())}
	run := func() (fetched []string) {
		registry.Requests()
		if _, got, err := pull(t, options, plain(registry, "app:v1"), signedBy(key)); err != nil || got != digest {
			t.Errorf("%s, %v", got, err)
		}
		return slices.DeleteFunc(registry.Requests(), func(request string) bool { return !strings.HasPrefix(request, "GET /v2/app/manifests/") })
	}
	if first, second := run(), run(); len(first) == 0 || len(second) > 0 {
		t.Errorf("the first run fetched %q, and the second %q", first, second)
	}
	// Some registries do not answer HEAD, or leave the digest out.
	for _, code := range []int{http.StatusMethodNotAllowed, http.StatusNotFound, http.StatusInternalServerError, http.StatusOK} {
		registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
			if request.Method == http.MethodHead {
				w.WriteHeader(code)
			}
			return request.Method == http.MethodHead
		})
		run()
	}
}

func TestAnArtifactIsFoundBehindAnIndex(t *testing.T) {
	t.Parallel()
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	entry := func(text, more string) string {
		digest := registry.PushFiles(t, "app:"+text, map[string]string{"a": text})
		return fmt.Sprintf(`{"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": %q, "size": 1%s}`, digest, more)
	}
	index := func(tag string, entries ...string) (digest string) {
		data := []byte(`{"schemaVersion": 2, "manifests": [` + strings.Join(entries, ",") + "]}")
		request := httptest.NewRequest(http.MethodPut, "/v2/app/manifests/"+tag, bytes.NewReader(data))
		request.Header.Set("Content-Type", "application/vnd.oci.image.index.v1+json")
		registry.Handler.ServeHTTP(httptest.NewRecorder(), request)
		return render.Digest(data)
	}
	files := entry("files", `, "platform": {"os": "linux", "architecture": "amd64"}`)
	want := index("attested", entry("report", `, "annotations": {"vnd.docker.reference.type": "attestation-manifest"}`), files)
	if got, digest, err := pull(t, Options{}, plain(registry, "app:attested")); err != nil || got["a"] != "files" || digest != want {
		t.Errorf("%q, %s, %v", got, digest, err)
	}
	index("two", files, entry("other", `, "platform": {"os": "linux", "architecture": "arm64"}`))
	_, _, err := pull(t, Options{}, plain(registry, "app:two"))
	wantError(t, err, "name one by digest")
}

func TestABrokenCredentialHelperRunsOnce(t *testing.T) {
	registry, docker := fixture.NewRegistry(t, fixture.RegistryOptions{}), t.TempDir()
	registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	demandTokens(registry, "")
	t.Setenv("DOCKER_CONFIG", docker)
	t.Setenv("PATH", docker)
	runs := filepath.Join(docker, "runs")
	testenv.WriteFiles(t, docker, map[string]string{"config.json": `{"credsStore": "broken"}`})
	if err := os.WriteFile(filepath.Join(docker, "docker-credential-broken"), []byte("#!/bin/sh\necho run >>'"+runs+"'\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, _, err := pull(t, Options{}, plain(registry, "app:v1")); err != nil {
		t.Errorf("a public artifact: %v", err)
	}
	if log, err := os.ReadFile(runs); string(log) != "run\n" {
		t.Errorf("the helper's runs: %q, %v", log, err)
	}
}
