package chart

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const (
	imageManifestType = "application/vnd.oci.image.manifest.v1+json"
	imageIndexType    = "application/vnd.oci.image.index.v1+json"
)

// chartRegistry holds versions of the chart db, pushed by Helm. The environment is left with no login.
func chartRegistry(t *testing.T, versions ...string) (registry *fixture.Registry, address string) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	for _, variable := range []string{"DOCKER_CONFIG", "HELM_REGISTRY_CONFIG", "HELM_CONFIG_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}
	registry, dir := fixture.NewRegistry(t, fixture.RegistryOptions{}), packaged(t, versions...)
	for _, version := range versions {
		runHelm(t, "push", filepath.Join(dir, "db-"+version+".tgz"), "oci://"+registry.Host, "--plain-http")
	}
	return registry, "oci://" + registry.Host + "/db"
}

func getManifest(registry *fixture.Registry, tag string) []byte {
	answer := httptest.NewRecorder()
	registry.Handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/v2/db/manifests/"+tag, nil))
	return answer.Body.Bytes()
}

// putManifest returns a descriptor of the manifest, for an index.
func putManifest(t *testing.T, registry *fixture.Registry, tag, mediaType string, data []byte) map[string]any {
	t.Helper()
	request, answer := httptest.NewRequest(http.MethodPut, "/v2/db/manifests/"+tag, bytes.NewReader(data)), httptest.NewRecorder()
	request.Header.Set("Content-Type", mediaType)
	if registry.Handler.ServeHTTP(answer, request); answer.Code != http.StatusCreated {
		t.Fatal(answer.Body)
	}
	return map[string]any{"mediaType": mediaType, "digest": render.Digest(data), "size": len(data)}
}

func TestAShortVersionIsFirstATag(t *testing.T) {
	registry, address := chartRegistry(t, "1.0.0", "1.0.7", "2.0.3")
	for _, tag := range []string{"1.0", "1", "v1.0"} {
		putManifest(t, registry, tag, imageManifestType, getManifest(registry, "1.0.0"))
	}
	online := &Loader{CacheDir: t.TempDir()}
	for _, l := range []*Loader{online, {CacheDir: online.CacheDir, Offline: true}} {
		for version, want := range map[string]string{"1.0": "1.0.0", "1": "1.0.0", "v1.0": "1.0.0", "~1.0": "1.0.7", "2.0": "2.0.3"} {
			wantSource(t, l, Ref{URL: address, Version: version}, want)
		}
	}
}

func TestAChartIsFoundBehindAnIndex(t *testing.T) {
	registry, address := chartRegistry(t, "1.0.0", "2.0.0")
	index := func(tag string, entries ...map[string]any) map[string]any {
		data, _ := json.Marshal(map[string]any{"schemaVersion": 2, "mediaType": imageIndexType, "manifests": entries})
		return putManifest(t, registry, tag, imageIndexType, data)
	}
	one := putManifest(t, registry, "one", imageManifestType, getManifest(registry, "1.0.0"))
	two := putManifest(t, registry, "two", imageManifestType, getManifest(registry, "2.0.0"))
	image := putManifest(t, registry, "image", imageManifestType,
		bytes.ReplaceAll(getManifest(registry, "2.0.0"), []byte(chartMediaType), []byte("application/vnd.oci.image.layer.v1.tar+gzip")))
	image["platform"] = map[string]string{"os": "linux", "architecture": "amd64"}
	index("nested", index("alone", one))
	index("beside-an-image", image, one)
	index("twice", one, one)
	digest := index("signed", one)["digest"].(string)
	online := &Loader{CacheDir: t.TempDir()}
	for _, l := range []*Loader{online, {CacheDir: online.CacheDir, Offline: true}} {
		for _, tag := range []string{"alone", "nested", "beside-an-image", "twice"} {
			wantSource(t, l, Ref{URL: address + ":" + tag}, "1.0.0")
		}
	}
	index("both", one, two)
	_, err := online.Load(t.Context(), Ref{URL: address + ":both"})
	wantError(t, err, one["digest"].(string), two["digest"].(string), "by digest")
	index("no-chart", image)
	_, err = online.Load(t.Context(), Ref{URL: address + ":no-chart"})
	wantError(t, err, "index", chartMediaType)

	// cosign signs the digest that the tag names, which is the index's.
	key := fixture.NewKey(t, fixture.ECDSA)
	signed := Ref{URL: address + ":signed", Verify: []render.Signature{{Reference: "*", PublicKey: key.Public}}}
	_, err = (&Loader{}).Load(t.Context(), signed)
	wantError(t, err, "not signed")
	registry.Sign(t, "db@"+digest, key, fixture.Bundle)
	wantSource(t, &Loader{}, signed, "1.0.0")
}

func TestALoginFromHelmIsUsed(t *testing.T) {
	registry, address := chartRegistry(t, "1.0.0")
	registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if _, password, _ := request.BasicAuth(); password == "right" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	saved := filepath.Join(t.TempDir(), "config.json")
	// With any entry in the file, Helm does not look for the system's keychain.
	testenv.WriteFiles(t, filepath.Dir(saved), files{"config.json": `{"auths": {"other.example": {}}}`})
	runHelm(t, "registry", "login", registry.Host, "--plain-http", "-u", "ci", "-p", "right", "--registry-config", saved)
	right, err := os.ReadFile(saved)
	if err != nil {
		t.Fatal(err)
	}
	wrong := fmt.Sprintf(`{"auths": {%q: {"username": "ci", "password": "expired"}}}`, registry.Host)
	for name, one := range map[string]struct{ variable, value, file, helm, docker string }{
		"XDG_CONFIG_HOME":       {"XDG_CONFIG_HOME", "", "helm/registry/config.json", string(right), "{}"},
		"HELM_CONFIG_HOME":      {"HELM_CONFIG_HOME", "", "registry/config.json", string(right), "{}"},
		"before Docker's":       {"HELM_REGISTRY_CONFIG", "helm.json", "helm.json", string(right), wrong},
		"beside a broken file":  {"HELM_REGISTRY_CONFIG", "helm.json", "helm.json", string(right), "not JSON"},
		"empty, then Docker's":  {"HELM_REGISTRY_CONFIG", "helm.json", "helm.json", "", string(right)},
		"expired then Docker's": {"HELM_REGISTRY_CONFIG", "helm.json", "helm.json", wrong, string(right)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testenv.WriteFiles(t, dir, files{one.file: one.helm, "docker/config.json": one.docker})
			t.Setenv(one.variable, filepath.Join(dir, one.value))
			t.Setenv("DOCKER_CONFIG", filepath.Join(dir, "docker"))
			wantSource(t, &Loader{}, Ref{URL: address, Version: "1.0.0"}, "1.0.0")
		})
	}
	_, err = (&Loader{}).Load(t.Context(), Ref{URL: address, Version: "1.0.0"})
	wantError(t, err, "helm registry login")
}

// The policy itself is tested in package retry, on a simulated clock.
func TestBothKindsOfRepositoryAreLeftAloneForAsLongAsTheyAsk(t *testing.T) {
	registry, address := chartRegistry(t, "1.0.0")
	files := http.FileServer(http.Dir(packaged(t, "1.0.0")))
	limitOnce := func() func(http.ResponseWriter, *http.Request) bool {
		var mu sync.Mutex
		var limitedAt time.Time
		return func(w http.ResponseWriter, _ *http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			if limitedAt.IsZero() {
				limitedAt = time.Now()
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
				return true
			}
			if time.Since(limitedAt) < time.Second {
				t.Error("a request came before the time that Retry-After gave")
			}
			return false
		}
	}
	registry.Intercept(limitOnce())
	wantSource(t, &Loader{}, Ref{URL: address, Version: "1.0.0"}, "1.0.0")
	limited := limitOnce()
	repository := &Repository{URL: serve(t, func(w http.ResponseWriter, request *http.Request) {
		if !limited(w, request) {
			files.ServeHTTP(w, request)
		}
	})}
	wantSource(t, &Loader{}, Ref{Repository: repository, Name: "db"}, "1.0.0")

	registry.Requests()
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "21600")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	_, err := (&Loader{}).Load(t.Context(), Ref{URL: address, Version: "1.0.0"})
	if wantError(t, err, "429", "6h0m0s"); len(registry.Requests()) != 1 {
		t.Error("a spent quota was tried again")
	}
}

func TestAWrongDigestInAnIndexCanBeOverruledByAPin(t *testing.T) {
	dir := packaged(t, "1.0.0", "2.0.0")
	digestOf := func(version string) string {
		archive, err := os.ReadFile(filepath.Join(dir, "db-"+version+".tgz"))
		if err != nil {
			t.Fatal(err)
		}
		return render.Digest(archive)
	}
	repository := &Repository{URL: serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)}
	at := func(version string) Ref { return Ref{Repository: repository, Name: "db", Version: version} }
	pinned := "2.0.0@" + digestOf("2.0.0")
	for name, listed := range map[string]string{
		"unrelated": strings.Repeat("a", 64), "not SHA-256": "d41d8cd98f00b204e9800998ecf8427e", "that of a cached version": digestOf("1.0.0"),
	} {
		t.Run(name, func(t *testing.T) {
			testenv.WriteFiles(t, dir, files{"index.yaml": fmt.Sprintf(
				"entries: {db: [{version: 1.0.0, urls: [db-1.0.0.tgz]}, {version: 2.0.0, urls: [db-2.0.0.tgz], digest: %q}]}", listed)})
			online := &Loader{CacheDir: t.TempDir()}
			offline := &Loader{CacheDir: online.CacheDir, Offline: true}
			wantSource(t, online, at("1.0.0"), "1.0.0")
			_, err := online.Load(t.Context(), at("^2"))
			wantError(t, err, "the index says", `version: "`+pinned+`"`)
			wantSource(t, online, at(pinned), "2.0.0")
			wantSource(t, offline, at(pinned), "2.0.0")
			// The pin accepts that archive for that release alone.
			_, err = offline.Load(t.Context(), at("2.0.0"))
			wantError(t, err, "offline")
			_, err = online.Load(t.Context(), at("2.0.0@"+digestOf("1.0.0")))
			wantError(t, err, "not the pinned")
			_, err = online.Load(t.Context(), at("2.0.0@latest"))
			wantError(t, err, "64 hex digits")
		})
	}
}
