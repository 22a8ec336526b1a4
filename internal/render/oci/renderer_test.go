package oci

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err == nil {
		err = errors.Join(os.Setenv("HOME", home), os.Unsetenv("DOCKER_CONFIG"))
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	m.Run()
}

type renderFunc func(render.Request) (*render.Result, error)

func (f renderFunc) Render(_ context.Context, request render.Request) (*render.Result, error) {
	return f(request)
}

// listFiles is a delegate that gives each file as an item.
func listFiles(request render.Request) (*render.Result, error) {
	var items []render.Item
	err := filepath.WalkDir(request.Path, func(path string, entry fs.DirEntry, err error) error {
		// The renderer adds a kustomization to a directory of plain manifests.
		if err != nil || entry.IsDir() || entry.Name() == "kustomization.yaml" {
			return err
		}
		data, err := os.ReadFile(path)
		items = append(items, render.Item{Source: path, Object: object.Object{"text": string(data)}})
		return err
	})
	return &render.Result{Groups: []render.Group{{Items: items}}}, err
}

func requestFor(options spec.ORAS) render.Request {
	if options.Delegate.Type == "" {
		options.Delegate.Type = spec.TypeKustomize
	}
	return render.Request{Config: &spec.Config{}, Manifest: spec.Manifest{Name: "app", Type: spec.TypeORAS, ORAS: &options}, Secrets: &secret.Tracker{}}
}

// pull renders with a new client, as a new run would.
func pull(t *testing.T, options Options, oras spec.ORAS, rules ...render.Signature) (files map[string]string, digest string, err error) {
	t.Helper()
	request := requestFor(oras)
	request.Verify = rules
	result, err := NewRenderer(NewClient(options), renderFunc(listFiles), nil).Render(t.Context(), request)
	if err != nil {
		return nil, "", err
	}
	files = map[string]string{}
	for _, item := range result.Groups[0].Items {
		files[item.Source] = item.Object.Text("text")
	}
	return files, result.Sources[""], nil
}

func plain(registry *fixture.Registry, name string) spec.ORAS {
	return spec.ORAS{Reference: registry.Host + "/" + name, PlainHTTP: true}
}

func wantError(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("want an error with %q, got %v", reason, err)
	}
}

func TestEveryWayOfPushingGivesItsFiles(t *testing.T) {
	t.Parallel()
	registry, dir := fixture.NewRegistry(t, fixture.RegistryOptions{}), t.TempDir()
	archive := string(tarGz(t, entry{"./", tar.TypeDir, ""}, entry{"base/a.yaml", tar.TypeReg, "packed"}))
	testenv.WriteFiles(t, dir, map[string]string{"app/a.yaml": "a", "app/sub/b.yaml": "b", "c.yaml": "c", "all.tar.gz": archive, "config.json": "{}"})
	for name, c := range map[string]struct {
		args   []string
		target string
		want   map[string]string
	}{
		"directory": {[]string{"app"}, "", map[string]string{"app/a.yaml": "a", "app/sub/b.yaml": "b"}},
		"target":    {[]string{"app/"}, "/app/sub", map[string]string{"app/sub/b.yaml": "b"}},
		"archive":   {[]string{"all.tar.gz"}, "", map[string]string{"base/a.yaml": "packed"}},
		"one-file":  {[]string{"c.yaml"}, "c.yaml", map[string]string{"c.yaml": "c"}},
		"loose":     {[]string{"c.yaml", "app/a.yaml", "app/sub", "all.tar.gz"}, "", map[string]string{"c.yaml": "c", "app/a.yaml": "a", "app/sub/b.yaml": "b", "all.tar.gz": archive}},
		"flux": {
			[]string{"--config", "config.json:application/vnd.cncf.flux.config.v1+json", "all.tar.gz:application/vnd.cncf.flux.content.v1.tar+gzip"},
			"base", map[string]string{"base/a.yaml": "packed"},
		},
	} {
		pushed := registry.Push(t, "app:"+name, dir, c.args...)
		oras := plain(registry, "app:"+name)
		oras.Target = c.target
		if files, digest, err := pull(t, Options{}, oras); err != nil || digest != pushed || !maps.Equal(files, c.want) {
			t.Errorf("%s: %q, %s, %v", name, files, digest, err)
		}
	}
	for target, reason := range map[string]string{"../x": "outside the artifact", "//etc": "outside the artifact", "ap": `holds ["app/"]`} {
		oras := plain(registry, "app:directory")
		oras.Target = target
		_, _, err := pull(t, Options{}, oras)
		wantError(t, err, reason)
	}
}

func TestTheDelegateGetsItsOptionsAndLeavesNoTemporaryPath(t *testing.T) {
	t.Parallel()
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	registry.PushFiles(t, "app:v1", map[string]string{"deploy/helmfile.yaml": ""})
	oras := plain(registry, "app:v1")
	oras.Delegate = spec.Delegate{Type: spec.TypeHelmfile, Helmfile: &spec.Helmfile{Wait: true}}
	var seen render.Request
	_, err := NewRenderer(NewClient(Options{}), nil, renderFunc(func(request render.Request) (*render.Result, error) {
		seen = request
		return nil, fmt.Errorf("%s:3: %w", filepath.Join(request.Path, "deploy", "helmfile.yaml"), fs.ErrInvalid)
	})).Render(t.Context(), requestFor(oras))
	wantError(t, err, "app:v1: deploy/helmfile.yaml:3: invalid argument; the artifact holds one directory, so try target: deploy")
	if m := seen.Manifest; !errors.Is(err, fs.ErrInvalid) || m.Name != "app" || m.Type != spec.TypeHelmfile || !m.Helmfile.Wait || seen.Artifact != seen.Path {
		t.Errorf("request: %+v", seen)
	}
	if _, err := os.Stat(seen.Artifact); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the unpacked files stay: %v", err)
	}
}

func TestAMovedTagIsSeenByTheNextRunAndBreaksAPin(t *testing.T) {
	t.Parallel()
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	options := Options{Cache: render.NewCache(t.TempDir())}
	old := registry.PushFiles(t, "app:v1", map[string]string{"a": "old"})
	running, ref := NewClient(options), Reference{Host: registry.Host, Repository: "app", Tag: "v1"}
	if _, err := running.Resolve(t.Context(), ref, Access{}); err != nil {
		t.Fatal(err)
	}
	if _, _, err := pull(t, options, plain(registry, "app:v1@"+old)); err != nil {
		t.Fatal(err)
	}
	moved := registry.PushFiles(t, "app:v1", map[string]string{"a": "new"})
	if artifact, err := running.Resolve(t.Context(), ref, Access{}); err != nil || artifact.Digest != old {
		t.Errorf("the tag moved within a run: %v", err)
	}
	if files, digest, err := pull(t, options, plain(registry, "app:v1")); err != nil || digest != moved || files["a"] != "new" {
		t.Errorf("the next run: %q, %s, %v", files, digest, err)
	}
	_, _, err := pull(t, options, plain(registry, "app:v1@"+old))
	wantError(t, err, "the tag now points to "+moved)
	registry.Requests()
	if files, _, err := pull(t, options, plain(registry, "app@"+old)); err != nil || files["a"] != "old" || len(registry.Requests()) != 0 {
		t.Errorf("a cached digest: %q, %v", files, err)
	}
	_, _, err = pull(t, options, plain(registry, "app:v2"))
	wantError(t, err, "not found in the registry")
	_, _, err = pull(t, options, plain(registry, "app"))
	wantError(t, err, "needs a :tag")
}

func TestTamperingIsRefused(t *testing.T) {
	t.Parallel()
	registry, dir := fixture.NewRegistry(t, fixture.RegistryOptions{}), t.TempDir()
	digest := registry.PushFiles(t, "app:v1", map[string]string{"a": "good"})
	options := Options{Cache: render.NewCache(dir)}
	for _, part := range []string{"/manifests/", "/blobs/"} {
		registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
			if !strings.Contains(request.URL.Path, part) {
				return false
			}
			answer := httptest.NewRecorder()
			registry.Handler.ServeHTTP(answer, request)
			maps.Copy(w.Header(), answer.Header())
			_, _ = w.Write(append(answer.Body.Bytes()[1:], ' '))
			return true
		})
		for _, name := range []string{"app:v1", "app@" + digest} {
			_, _, err := pull(t, options, plain(registry, name))
			wantError(t, err, "tampered with")
		}
	}
	registry.Intercept(nil)
	if _, _, err := pull(t, options, plain(registry, "app:v1")); err != nil {
		t.Fatalf("bad bytes were cached: %v", err)
	}
	cached, _ := filepath.Glob(filepath.Join(dir, "blobs", "*"))
	if len(cached) != 2 {
		t.Fatalf("cached: %q", cached)
	}
	for _, path := range cached {
		testenv.WriteFiles(t, filepath.Dir(path), map[string]string{filepath.Base(path): "evil"})
		_, _, err := pull(t, options, plain(registry, "app:v1"))
		wantError(t, err, path+" does not match its digest")
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		if files, _, err := pull(t, options, plain(registry, "app:v1")); err != nil || files["a"] != "good" {
			t.Errorf("after the advised fix: %q, %v", files, err)
		}
	}
}

func TestOfflineUsesTheCacheAlone(t *testing.T) {
	t.Parallel()
	registry, dir := fixture.NewRegistry(t, fixture.RegistryOptions{}), t.TempDir()
	digest := registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	online, offline := Options{Cache: render.NewCache(dir)}, Options{Cache: render.NewCache(dir), Offline: true}
	_, _, err := pull(t, offline, plain(registry, "app:v1"))
	wantError(t, err, "run once without offline")
	for _, options := range []Options{online, offline} {
		registry.Requests()
		for _, name := range []string{"app:v1", "app@" + digest, "app:v1@" + digest} {
			if files, got, err := pull(t, options, plain(registry, name)); err != nil || got != digest || files["a"] != "one" {
				t.Errorf("%s: %q, %v", name, files, err)
			}
		}
		if tags, err := NewClient(options).Tags(t.Context(), Reference{Host: registry.Host, Repository: "app"}, Access{}); err != nil || fmt.Sprint(tags) != "[v1]" {
			t.Errorf("tags: %q, %v", tags, err)
		}
	}
	if requests := registry.Requests(); len(requests) != 0 {
		t.Errorf("offline requests: %q", requests)
	}
}

func TestConcurrentStacksShareOneDownload(t *testing.T) {
	t.Parallel()
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	registry.Requests()
	renderer := NewRenderer(NewClient(Options{Cache: render.NewCache(t.TempDir())}), renderFunc(listFiles), nil)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			if _, err := renderer.Render(t.Context(), requestFor(plain(registry, "app:v1"))); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if requests := registry.Requests(); len(requests) != 2 {
		t.Errorf("requests: %q", requests)
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	t.Parallel()
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	var failed sync.Map
	registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		for _, code := range []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusOK} {
			if _, again := failed.LoadOrStore(fmt.Sprint(code, request.URL), true); !again {
				// The good status has a body that breaks off.
				answer := httptest.NewRecorder()
				registry.Handler.ServeHTTP(answer, request)
				maps.Copy(w.Header(), answer.Header())
				w.WriteHeader(code)
				_, _ = w.Write(answer.Body.Bytes()[:10])
				return true
			}
		}
		return false
	})
	if files, _, err := pull(t, Options{}, plain(registry, "app:v1")); err != nil || files["a"] != "one" {
		t.Errorf("%q, %v", files, err)
	}
}
