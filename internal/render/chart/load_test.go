package chart

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

// packaged returns a directory with versions of the chart db, and their index.
func packaged(t *testing.T, versions ...string) string {
	t.Helper()
	dir, args := t.TempDir(), []string{"package"}
	for _, version := range versions {
		args = append(args, writeChart(t, files{"Chart.yaml": chartYAML("db", version), "templates/a.yaml": manifest("Pod", "{{ .Chart.Name }}-{{ .Chart.Version }}", "")}))
	}
	runHelm(t, append(args, "-d", dir)...)
	runHelm(t, "repo", "index", dir)
	return dir
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func publicKey(t *testing.T) string {
	t.Helper()
	key, _, _ := ed25519.GenerateKey(nil)
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func wantSource(t *testing.T, l *Loader, ref Ref, version string) {
	t.Helper()
	if got := mustLoad(t, l, ref).Source(); !strings.HasPrefix(got, "db "+version+" sha256:") {
		t.Errorf("%q gave %s, want %s", ref.Version, got, version)
	}
}

func TestRepositoryChartsAreVerifiedCachedAndShared(t *testing.T) {
	dir := packaged(t, "1.0.0", "1.2.0", "2.0.0", "3.0.0-rc.1")
	var indexes, requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if user, password, _ := r.BasicAuth(); user != "me" || password != "canary" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if strings.HasSuffix(r.URL.Path, "index.yaml") {
			indexes.Add(1)
		}
		http.StripPrefix("/charts", http.FileServer(http.Dir(dir))).ServeHTTP(w, r)
	}) + "/charts"
	repository, l := &Repository{URL: url, Username: "me", Password: "canary"}, &Loader{CacheDir: t.TempDir()}
	picks := map[string]string{"": "2.0.0", "^1": "1.2.0", "1.0.0": "1.0.0", ">=3.0.0-0": "3.0.0-rc.1"}
	var group sync.WaitGroup
	for constraint := range picks {
		group.Go(func() { _, _ = l.Load(t.Context(), Ref{Repository: repository, Name: "db", Version: constraint}) })
	}
	group.Wait()
	direct := Ref{URL: url + "/db-1.2.0.tgz", Repositories: []Repository{*repository}}
	wantSource(t, l, direct, "1.2.0")
	before, offline := requests.Load(), &Loader{CacheDir: l.CacheDir, Offline: true}
	for constraint, want := range picks {
		wantSource(t, offline, Ref{Repository: repository, Name: "db", Version: constraint}, want)
	}
	wantSource(t, offline, direct, "1.2.0")
	_, err := offline.Load(t.Context(), Ref{Repository: repository, Name: "other"})
	if wantError(t, err, "other", "offline"); indexes.Load() != 1 || requests.Load() != before {
		t.Errorf("%d index downloads, %d requests offline", indexes.Load(), requests.Load()-before)
	}
	_, err = l.Load(t.Context(), Ref{Repository: repository, Name: "db", Version: "^9"})
	wantError(t, err, `"^9"`, "newest is 3.0.0-rc.1")
	_, err = l.Load(t.Context(), Ref{Repository: &Repository{URL: strings.Replace(url, "//", "//me:wrong@", 1)}, Name: "db"})
	if wantError(t, err, "401"); strings.Contains(err.Error(), "wrong") {
		t.Error("the error holds the password")
	}
	wantSource(t, l, Ref{Path: filepath.Join(dir, "db-1.0.0.tgz")}, "1.0.0")
	if err := os.Rename(filepath.Join(dir, "db-1.0.0.tgz"), filepath.Join(dir, "db-2.0.0.tgz")); err != nil {
		t.Fatal(err)
	}
	_, err = (&Loader{}).Load(t.Context(), Ref{Repository: repository, Name: "db"})
	wantError(t, err, "the index says")
}

func TestCredentialsStayWithTheRepository(t *testing.T) {
	dir := packaged(t, "1.0.0")
	var sent atomic.Bool
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("Authorization") != "")
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	})
	runHelm(t, "repo", "index", dir, "--url", elsewhere)
	home := httptest.NewTLSServer(http.FileServer(http.Dir(dir)))
	defer home.Close()
	testenv.WriteFiles(t, dir, files{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: home.Certificate().Raw}))})
	for _, pass := range []bool{false, true} {
		repository := &Repository{URL: home.URL, Username: "me", Password: "x", PassCredentials: pass, CAFile: filepath.Join(dir, "ca.pem")}
		if wantSource(t, &Loader{}, Ref{Repository: repository, Name: "db"}, "1.0.0"); sent.Load() != pass {
			t.Errorf("passCredentials %v, sent %v", pass, sent.Load())
		}
	}
}

func TestRegistryChartsAndDependenciesOfEveryKind(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	dir := packaged(t, "1.0.0", "1.1.0+b", "2.0.0")
	web := serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)
	store := strings.Replace(serve(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))).ServeHTTP), "http", "oci", 1) + "/charts"
	for _, version := range []string{"1.1.0+b", "2.0.0"} {
		runHelm(t, "push", filepath.Join(dir, "db-"+version+".tgz"), store, "--plain-http")
	}
	l := &Loader{CacheDir: t.TempDir()}
	for _, l := range []*Loader{l, {CacheDir: l.CacheDir, Offline: true}} {
		wantSource(t, l, Ref{URL: store + "/db", Version: "^1", PlainHTTP: true}, "1.1.0+b")
		wantSource(t, l, Ref{URL: store + "/db:2.0.0", PlainHTTP: true}, "2.0.0")
		wantSource(t, l, Ref{Repository: &Repository{URL: store, PlainHTTP: true}, Name: "db"}, "2.0.0")
	}
	_, err := l.Load(t.Context(), Ref{URL: store + "/db:2.0.0", PlainHTTP: true, Verify: []render.Signature{{Reference: "*", PublicKey: publicKey(t)}}})
	wantError(t, err, "sign")

	root := writeChart(t, files{
		"Chart.yaml": chartYAML("app", "1.0.0") + `dependencies:
- {name: db, alias: locked, version: ^1, repository: "@web"}
- {name: db, alias: pulled, version: ^2, repository: "` + store + `"}
- {name: local, version: "*", repository: "file://lib"}
- {name: absent, version: 1.0.0, repository: "` + web + `", condition: absent.enabled}`,
		"Chart.lock":           "dependencies: [{name: db, version: 1.0.0}, {name: db, version: 2.0.0}, {name: absent, version: 1.0.0}]",
		"values.yaml":          "absent: {enabled: false}",
		"lib/Chart.yaml":       chartYAML("local", "0.1.0") + "dependencies: [{name: db, version: ~1.1, repository: " + web + "}]",
		"lib/templates/a.yaml": manifest("Pod", "local", ""),
	})
	c := mustLoad(t, l, Ref{Path: root, Repositories: []Repository{{Name: "web", URL: web}, {URL: store, PlainHTTP: true}}})
	if got := itemNames(mustRender(t, c, Input{})); !slices.Equal(got, []string{"db-1.1.0+b", "local", "locked-1.0.0", "pulled-2.0.0"}) {
		t.Error(got)
	}
	_, err = tryRender(t, c, Input{Values: yamlValues(t, "absent: {enabled: true}")})
	wantError(t, err, "subchart absent", "no chart called")
	if _, err := os.Stat(filepath.Join(root, "charts")); err == nil {
		t.Error("the chart's directory was written to")
	}
}

func TestSourceFollowsContentAlone(t *testing.T) {
	source := func(text string) string { return newChart(t, files{"templates/a.yaml": text}).Source() }
	if one := source("a: 1"); one != source("a: 1") || one == source("a: 2") {
		t.Error("the source must change with an edit, and not with the directory")
	}
}

func TestNothingOutsideAnArtifactIsRead(t *testing.T) {
	outside := writeChart(t, nil)
	linked := writeChart(t, nil)
	if err := os.Symlink(filepath.Join(outside, "Chart.yaml"), filepath.Join(linked, "file")); err != nil {
		t.Fatal(err)
	}
	depending := writeChart(t, files{"Chart.yaml": chartYAML("top", "1.0.0") + "dependencies: [{name: app, version: 1.0.0, repository: 'file://" + outside + "'}]"})
	for _, dir := range []string{linked, depending} {
		mustLoad(t, &Loader{}, Ref{Path: dir})
		if _, err := (&Loader{}).Load(t.Context(), Ref{Path: dir, Artifact: dir}); !errors.Is(err, render.ErrOutsideArtifact) {
			t.Error(err)
		}
	}
}

func TestRemoteSchemaIsNotFetched(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") })
	c := newChart(t, files{"values.schema.json": `{"properties": {"a": {"$ref": "` + url + `/s.json#/definitions/a"}, "b": {"type": "string"}}}`})
	if out := mustRender(t, c, Input{Values: yamlValues(t, "a: 1")}); len(out.Warnings) != 1 {
		t.Errorf("warnings: %q", out.Warnings)
	}
	_, err := tryRender(t, c, Input{Values: yamlValues(t, "b: 1")})
	wantError(t, err, "/b")
}

func FuzzIndex(f *testing.F) {
	f.Add("apiVersion: v1\nentries:\n  db:\n  - version: 1.0.0\n    urls: [a]\n  other: []\n", "db")
	f.Add(`{"entries": {"db": [{"version": "1.0.0"}]}}`, "db")
	f.Fuzz(func(t *testing.T, text, name string) {
		if entries, err := (&index{text: []byte(text)}).entries(name); err != nil && entries != nil {
			t.Error("entries beside an error")
		}
	})
}

func TestAStackThatGivesUpOnASharedDownloadFailsAlone(t *testing.T) {
	files := http.FileServer(http.Dir(packaged(t, "1.0.0")))
	var requests atomic.Int32
	hanging := make(chan struct{})
	ref := Ref{Name: "db", Repository: &Repository{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			files.ServeHTTP(w, r)
			return
		}
		close(hanging)
		<-r.Context().Done()
	})}}
	l, impatient := &Loader{}, make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := l.Load(ctx, ref)
		impatient <- err
	}()
	select {
	case <-hanging:
	case err := <-impatient:
		t.Fatalf("the download never began: %v", err)
	}
	wantSource(t, l, ref, "1.0.0")
	if err := <-impatient; !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the stack that timed out got %v", err)
	}
}
