package oci

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

func TestLoginsComeFromTheFileThenTheProviderThenDocker(t *testing.T) {
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{Username: "ci", Password: "CANARY-right"})
	registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	docker, cache := t.TempDir(), t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)
	for _, c := range []struct {
		file, provider, docker string
		works                  bool
	}{
		{"", "", "", false}, {"right", "wrong", "wrong", true}, {"wrong", "right", "", false},
		{"", "right", "wrong", true}, {"", "wrong", "right", false}, {"", "", "right", true},
	} {
		oras, options, config := plain(registry, "app:v1"), Options{Cache: render.NewCache(cache), Logins: []Login{{"other.example", "ci", "CANARY-right"}}}, "not JSON"
		if c.file != "" {
			oras.Auth = &spec.ORASAuth{Username: "ci", Password: "CANARY-" + c.file}
		}
		if c.provider != "" {
			options.Logins = append(options.Logins, Login{"oci://" + registry.Host + "/", "ci", "CANARY-" + c.provider})
		}
		if c.docker != "" {
			config = fmt.Sprintf(`{"auths":{%q:{"username":"ci","password":"CANARY-%s"}}}`, registry.Host, c.docker)
		}
		testenv.WriteFiles(t, docker, map[string]string{"config.json": config})
		if _, _, err := pull(t, options, oras); (err == nil) != c.works {
			t.Errorf("%+v: %v", c, err)
		} else if !c.works {
			wantError(t, err, "give a working login")
		}
	}
	cached, _ := filepath.Glob(filepath.Join(cache, "*", "*"))
	for _, path := range cached {
		if data, err := os.ReadFile(path); err != nil || bytes.Contains(data, []byte("CANARY")) {
			t.Errorf("%s holds the password, or %v", path, err)
		}
	}
	registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		sent := request.Header.Get("Authorization")
		if sent != "" {
			http.Error(w, `{"errors":[{"code":"DENIED","message":"expired: `+sent+`"}]}`, http.StatusForbidden)
		}
		return sent != ""
	})
	_, _, err := pull(t, Options{}, plain(registry, "app:v1"))
	wantError(t, err, "expired: Basic (sensitive)")
}

func TestTLSIsRequiredUnlessTurnedOff(t *testing.T) {
	t.Parallel()
	open, untrusted := fixture.NewRegistry(t, fixture.RegistryOptions{}), fixture.NewRegistry(t, fixture.RegistryOptions{TLS: true})
	untrusted.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	_, _, err := pull(t, Options{}, spec.ORAS{Reference: open.Host + "/app:v1"})
	wantError(t, err, "set plainHTTP")
	_, _, err = pull(t, Options{}, spec.ORAS{Reference: untrusted.Host + "/app:v1"})
	wantError(t, err, "insecureSkipVerify")
	if _, _, err := pull(t, Options{}, spec.ORAS{Reference: untrusted.Host + "/app:v1", InsecureSkipVerify: true}); err != nil {
		t.Error(err)
	}
}

// demandTokens makes a registry work as the public ones do: a login buys a
// token, and each token is good for one request.
func demandTokens(registry *fixture.Registry, password string) {
	var serial atomic.Int64
	registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		_, given, _ := request.BasicAuth()
		current := serial.Load()
		token := fmt.Sprint("CANARY-token-", current)
		switch sent := request.Header.Get("Authorization"); {
		case request.URL.Path == "/token" && given == password:
			_, _ = fmt.Fprintf(w, `{"token":%q}`, token)
		case sent != "Bearer "+token:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+registry.Host+`/token",service="fixture"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(request.URL.Path, "/denied"):
			http.Error(w, `{"errors":[{"code":"DENIED","message":"no access for `+sent+`"}]}`, http.StatusForbidden)
		default:
			serial.CompareAndSwap(current, current+1)
			return false
		}
		return true
	})
}

func TestALoginBuysTokensThatStaySecret(t *testing.T) {
	t.Parallel()
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	demandTokens(registry, "right")
	login := func(password string) Options { return Options{Logins: []Login{{registry.Host, "ci", password}}} }
	if files, _, err := pull(t, login("right"), plain(registry, "app:v1")); err != nil || files["a"] != "one" {
		t.Errorf("%q, %v", files, err)
	}
	_, _, err := pull(t, login("wrong"), plain(registry, "app:v1"))
	wantError(t, err, "give a working login")
	_, _, err = pull(t, login("right"), plain(registry, "app:denied"))
	wantError(t, err, "no access for Bearer (sensitive)")
}

func TestDockersCredentialHelperGivesTheLogin(t *testing.T) {
	registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
	registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	demandTokens(registry, "right")
	docker := t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)
	t.Setenv("PATH", docker)
	helper := "#!/bin/sh\necho '{\"Username\":\"ci\",\"Secret\":\"right\"}'\n"
	if err := os.WriteFile(filepath.Join(docker, "docker-credential-present"), []byte(helper), 0o700); err != nil {
		t.Fatal(err)
	}
	use := func(helper string) error {
		testenv.WriteFiles(t, docker, map[string]string{"config.json": fmt.Sprintf(`{"credHelpers":{%q:%q}}`, registry.Host, helper)})
		_, _, err := pull(t, Options{}, plain(registry, "app:v1"))
		return err
	}
	if err := use("present"); err != nil {
		t.Error(err)
	}
	wantError(t, use("absent"), "docker-credential-absent, which is not on PATH")

	testenv.WriteFiles(t, docker, map[string]string{"config.json": fmt.Sprintf(`{"auths":{%q:{"auth":"Q0FOQVJZ"}}}`, registry.Host)})
	_, _, err := pull(t, Options{}, plain(registry, "app:v1"))
	if wantError(t, err, "Docker's config is not valid"); strings.Contains(fmt.Sprint(err), "CANARY") {
		t.Errorf("the error quotes the login: %v", err)
	}
}

func TestAClientCertificateIsPresented(t *testing.T) {
	t.Parallel()
	registry, dir := fixture.NewRegistry(t, fixture.RegistryOptions{}), t.TempDir()
	digest := registry.PushFiles(t, "app:v1", map[string]string{"a": "one"})
	server := httptest.NewUnstartedServer(registry.Handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	// The server's own pair serves as the client's.
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, dir, map[string]string{
		"tls.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	ref, files := Reference{Host: server.Listener.Addr().String(), Repository: "app", Tag: "v1"}, render.TLSFiles{CA: filepath.Join(dir, "tls.crt")}
	if _, err := NewClient(Options{}).Resolve(t.Context(), ref, Access{TLSFiles: files}); err == nil {
		t.Error("the registry asked for no certificate")
	}
	files.Certificate, files.Key = files.CA, filepath.Join(dir, "tls.key")
	if artifact, err := NewClient(Options{}).Resolve(t.Context(), ref, Access{TLSFiles: files}); err != nil || artifact.Digest != digest {
		t.Errorf("with the certificate: %v", err)
	}
}
