package oci

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
)

func signedBy(key fixture.Key) render.Signature {
	return render.Signature{Reference: "*", PublicKey: key.Public}
}

func TestWhatCosignSignsIsAccepted(t *testing.T) {
	t.Parallel()
	for algorithm, options := range map[fixture.Algorithm]fixture.RegistryOptions{
		fixture.ECDSA: {NoReferrersAPI: true}, fixture.ECDSA384: {}, fixture.RSA: {Username: "ci", Password: "password"}, fixture.Ed25519: {},
	} {
		t.Run(string(algorithm), func(t *testing.T) {
			t.Parallel()
			registry, key := fixture.NewRegistry(t, options), fixture.NewKey(t, algorithm)
			for _, layout := range []fixture.Layout{fixture.Bundle, fixture.SigTag} {
				name := string(layout)
				registry.Sign(t, name+"@"+registry.PushFiles(t, name+":v1", map[string]string{"a": name}), key, layout)
				dir := t.TempDir()
				for _, offline := range []bool{false, true} {
					registry.Requests()
					client := Options{Cache: render.NewCache(dir), Offline: offline, Logins: []Login{{registry.Host, options.Username, options.Password}}}
					if _, _, err := pull(t, client, plain(registry, name+":v1"), signedBy(key)); err != nil || offline && len(registry.Requests()) > 0 {
						t.Errorf("%s, offline %t: %v", layout, offline, err)
					}
				}
			}
		})
	}
}

func TestUnsignedAndWronglySignedArtifactsAreRefused(t *testing.T) {
	t.Parallel()
	key, other := fixture.NewKey(t, fixture.ECDSA), fixture.NewKey(t, fixture.ECDSA)
	for _, layout := range []fixture.Layout{fixture.Bundle, fixture.SigTag} {
		registry := fixture.NewRegistry(t, fixture.RegistryOptions{})
		good := registry.PushFiles(t, "app:good", map[string]string{"a": "good"})
		evil := registry.PushFiles(t, "app:evil", map[string]string{"a": "evil"})
		registry.Sign(t, "app@"+good, key, layout)
		online := Options{Cache: render.NewCache(t.TempDir())}
		offline := Options{Cache: online.Cache, Offline: true}
		refused := func(options Options, tag, reason string, rules ...render.Signature) {
			t.Helper()
			_, _, err := pull(t, options, plain(registry, "app:"+tag), rules...)
			wantError(t, err, reason)
		}
		if _, _, err := pull(t, online, plain(registry, "app:evil"), render.Signature{Reference: "*/other", PublicKey: key.Public}); err != nil {
			t.Errorf("a rule for another repository applies: %v", err)
		}
		refused(offline, "evil", "offline", signedBy(key))
		refused(online, "evil", "not signed", signedBy(key))
		refused(online, "good", "valid for this public key", signedBy(other))
		refused(offline, "good", "valid for this public key", signedBy(other))
		refused(online, "good", "valid for this public key", signedBy(key), signedBy(other))
		refused(online, "good", "not a public key", render.Signature{Reference: "*", PublicKey: "cosign.pub"})

		// The registry offers the good artifact's signature as the evil one's.
		registry.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
			request.URL.Path = strings.NewReplacer("referrers/"+evil, "referrers/"+good, evil[7:]+".sig", good[7:]+".sig").Replace(request.URL.Path)
			return false
		})
		refused(online, "evil", "valid for this public key", signedBy(key))

		// The signature is withdrawn.
		registry.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
			request.URL.Path = strings.NewReplacer("referrers/"+good, "referrers/"+evil, good[7:]+".sig", evil[7:]+".sig").Replace(request.URL.Path)
			return false
		})
		refused(online, "good", "not signed", signedBy(key))
	}
}

func TestAnAttestationIsNotASignature(t *testing.T) {
	t.Parallel()
	registry, key := fixture.NewRegistry(t, fixture.RegistryOptions{}), fixture.NewKey(t, fixture.ECDSA)
	registry.Attest(t, "app@"+registry.PushFiles(t, "app:v1", map[string]string{"a": "one"}), key)
	_, _, err := pull(t, Options{}, plain(registry, "app:v1"), signedBy(key))
	wantError(t, err, `verify "*"`)
}

func TestSpellingCannotDodgeAPattern(t *testing.T) {
	digest, another := render.Digest([]byte("a")), render.Digest([]byte("b"))
	for _, c := range []struct {
		pattern, reference string
		want               bool
	}{
		{"r.example/team/*", "oci://R.Example:443/team/app:v1", true},
		{"oci://R.EXAMPLE/team/*", "r.example./team/app:v1", true},
		{"r.example:5000/app", "r.example:05000/app:v1", true},
		{"docker.io/team/*", "registry-1.docker.io/team/app:v1", true},
		{"r.example/app", "r.example/app@" + digest, true},
		{"r.example/app:*", "r.example/app@" + digest, true},
		{"r.example/app:v1", "r.example/app@" + digest, true},
		{"r.example/app:v1", "r.example/app:v1@" + digest, true},
		{"r.example/app@*", "r.example/app:v1", true},
		{"r.example/app:v1@" + digest, "r.example/app:alias", true},
		{"r.example/app:v1@" + another, "r.example/app:v1", true},
		{"r.example/app:1.0.0+a", "r.example/app:1.0.0_a", true},
		{"r.example/app:v1*", "r.example/app:v2", false},
		{"r.example/app", "r.example/app-two:v1", false},
		{"r.example/*", "r.example:5000/app:v1", false},
		{"r.example/app@" + another, "r.example/app:v1", false},
	} {
		ref, err := ParseReference(c.reference)
		if got := (&Artifact{Reference: ref, Digest: digest}).Matches(c.pattern); err != nil || got != c.want {
			t.Errorf("%s on %s: %t, %v", c.pattern, c.reference, got, err)
		}
	}
}

func TestMalformedReferencesAreRefused(t *testing.T) {
	for _, text := range []string{"", "app:v1", "r.example/App:v1", "r.example/app@sha256:12", "r.example/app@", "https://r.example/app:v1", "ci:CANARY@r.example/app:v1", "r.example/../app:v1"} {
		if _, err := ParseReference(text); err == nil || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
