package git

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

func TestAddressesAreReadInEachSpelling(t *testing.T) {
	for address, want := range map[string]string{
		"git::https://example.com/a/b.git@charts/web?ref=v1":        "git::https://example.com/a/b.git@charts/web?ref=v1",
		"git::https://me:token@example.com/b.git//charts?depth=1":   "git::https://example.com/b.git@charts",
		"git::ssh://git@example.com:22/b.git//charts@web?ref=fix/a": "git::ssh://example.com:22/b.git@charts/web?ref=fix/a",
		"git+https://example.com/b@/charts/?ref=v1&sparse=0":        "git::https://example.com/b@charts?ref=v1",
		"git::file:///srv/b":                           "git::file:///srv/b@.",
		"git::git@example.com:a/b.git":                 "write a git address as",
		"git::ext::program":                            "write a git address as",
		"git::https://example.com/b@../up":             "must stay inside its repository",
		"git::https://example.com/b?ref=--help":        "must be a branch, a tag or a commit",
		"git::ssh://git@example.com/b?sshkey=c2VjcmV0": "may not hold an sshkey",
	} {
		source, err := Parse(address)
		if !IsAddress(address) || err == nil && source.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", address, source, err, want)
		}
	}
}

// versionAt returns the content of the file "version", or the error.
func versionAt(t *testing.T, client *Client, address string) (version string) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	source, err := Parse(address)
	if err == nil {
		err = client.Checkout(t.Context(), source, func(root string) error {
			content, err := os.ReadFile(filepath.Join(root, source.Path, "version"))
			version = string(content)
			return err
		})
	}
	if err != nil {
		return err.Error()
	}
	return version
}

func TestRefChoosesTheCommit(t *testing.T) {
	repository := fixture.NewGitRepository(t, map[string]string{"a/version": "1", ".gitattributes": "a export-ignore\n"})
	repository.Run("tag", "--annotate", "--message", "One", "v1")
	second := repository.Commit(map[string]string{"a/version": "2"})
	repository.Run("branch", "fix/two")
	repository.Commit(map[string]string{"a/version": "3"})
	for ref, want := range map[string]string{"": "3", "main": "3", "v1": "1", "fix/two": "2", second: "2", second[:8]: "2"} {
		if got := versionAt(t, &Client{}, "git::"+repository.URL+"@a?ref="+ref); got != want {
			t.Errorf("ref %q: got %s, want %s", ref, got, want)
		}
	}
	for suffix, want := range map[string]string{"@a?ref=two": `has no branch or tag "two"`, "@b": repository.URL + "/b/version: no such file"} {
		if got := versionAt(t, &Client{}, "git::"+repository.URL+suffix); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", suffix, got, want)
		}
	}
}

func TestBranchIsFollowedBetweenRunsAndCachedForOffline(t *testing.T) {
	repository := fixture.NewGitRepository(t, map[string]string{"version": "1"})
	cache, address := render.NewCache(t.TempDir()), "git::"+repository.URL+"?ref="
	source, _ := Parse(address)
	if err := (&Client{Cache: cache, Offline: true}).Checkout(t.Context(), source, nil); !errors.Is(err, render.ErrNotCached) {
		t.Fatalf("offline, with an empty cache: %v", err)
	}
	run := &Client{Cache: cache}
	got := versionAt(t, run, address+"main")
	commit := repository.Commit(map[string]string{"version": "2"})
	got += versionAt(t, run, address+"main") + versionAt(t, &Client{Cache: cache}, address+"main")
	if err := os.RemoveAll(repository.Dir); err != nil {
		t.Fatal(err)
	}
	got += versionAt(t, &Client{Cache: cache, Offline: true}, address+"main") + versionAt(t, &Client{Cache: cache}, address+commit)
	if got != "11222" {
		t.Fatalf("got the versions %s, want 11222", got)
	}
}

func TestPasswordIsSentAndNeverShown(t *testing.T) {
	repository := fixture.NewGitRepository(t, map[string]string{"version": "1"})
	backend := &cgi.Handler{
		Path: testenv.Tool(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repository.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right-token" {
			w.Header().Set("WWW-Authenticate", "Basic")
			http.Error(w, "denied", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	as := func(user string) string {
		return versionAt(t, &Client{}, fmt.Sprintf("git::http://%s@%s/.git", user, server.Listener.Addr()))
	}
	if got := as("me:right-token"); got != "1" {
		t.Errorf("with the password: %s", got)
	}
	for _, user := range []string{"me:wrong-token", "wrong-token"} {
		if got := as(user); !strings.Contains(got, "git failed") || strings.Contains(got, "wrong-token") {
			t.Errorf("as %s: %s", user, got)
		}
	}
}

func FuzzParsedAddressIsSafeToPassOn(f *testing.F) {
	f.Add("git::https://me:token@example.com/b.git//charts@web?ref=v1")
	f.Fuzz(func(t *testing.T, address string) {
		if source, err := Parse(address); err == nil && (!filepath.IsLocal(source.Path) || strings.HasPrefix(source.Ref, "-")) {
			t.Fatalf("%+v", source)
		}
	})
}
