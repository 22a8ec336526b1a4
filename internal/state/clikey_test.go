package state

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestKeysAreSpelledAsTheCLISpellsThem(t *testing.T) {
	for key, encoded := range map[string]string{
		"shop//v1/ConfigMap/store/flags":                                         "shop____v1__ConfigMap__store__flags",
		"shop/demo.example.org/v1/Banner/store/top":                              "shop__demo.example.org__v1__Banner__store__top",
		"rbac/rbac.authorization.k8s.io/v1/ClusterRole/system:shop_reader":       "rbac__rbac.authorization.k8s.io__v1__ClusterRole__system_x3ashop_x5freader",
		"rbac/rbac.authorization.k8s.io/v1/ClusterRole/store/system:shop_reader": "rbac__rbac.authorization.k8s.io__v1__ClusterRole__store__system_x3ashop_x5freader",
		"creds//v1/Secret/store/db":                                              "creds____v1__Secret__store__db",
		"rbac/rbac.authorization.k8s.io/v1/Role/store/café":                      "rbac__rbac.authorization.k8s.io__v1__Role__store__caf_xc3_xa9",
	} {
		_, rest, _ := strings.Cut(key, "/")
		ref, err := ParseCLIKey(rest)
		if err != nil || CLIKey(ref) != rest || encodeDataKey(key) != encoded || decodeDataKey(encoded) != key {
			t.Errorf("%s: parsed as %v (%v), encoded as %s, decoded as %s", key, ref, err, encodeDataKey(key), decodeDataKey(encoded))
		}
	}
}

func TestOlderAndForeignEntriesAreRead(t *testing.T) {
	const entry = `{"contentHash":"h","later":1}`
	got := decodeCLI("app", map[string]any{
		"app__g__v1__Kind__pod_reader": entry, "app__g__v1__Kind__a_x3Ab": entry, "app__g__v1__Kind__a_xyz_x": entry,
		"_metadata": `{}`, "other____v1__ConfigMap__a__b": entry, "app__v1__Kind": entry, "app__g__v1__Kind__garbled": "text",
	})
	if diff := cmp.Diff(CLIState{"g/v1/Kind/pod_reader": "h", "g/v1/Kind/a:b": "h", "g/v1/Kind/a_xyz_x": "h"}, got); diff != "" {
		t.Fatal(diff)
	}
}

func FuzzDataKey(f *testing.F) {
	for _, seed := range []string{"", "a//v1/Kind/b", "_/_", "_x5f", "__x", "\xff:é", "a_x"} {
		f.Add(seed)
	}
	allowed := regexp.MustCompile(`^[-._a-zA-Z0-9]*$`)
	f.Fuzz(func(t *testing.T, key string) {
		if encoded := encodeDataKey(key); !allowed.MatchString(encoded) || decodeDataKey(encoded) != key {
			t.Fatalf("%q becomes %q, and then %q", key, encoded, decodeDataKey(encoded))
		}
		if decoded := decodeDataKey(key); len(decoded) > len(key) {
			t.Fatalf("%q decodes to %q", key, decoded)
		}
	})
}

// A key that is misread would have a prune delete another object.
func FuzzCLIKey(f *testing.F) {
	for _, seed := range []string{"/v1/ConfigMap/a/b", "g/v1/Kind/b", "/v1/Kind//b", "/v1/A.b/c", "//Kind/b", "a/b/c/d/e/f", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, key string) {
		if ref, err := ParseCLIKey(key); err == nil && CLIKey(ref) != key {
			t.Fatalf("%q is read as %q", key, CLIKey(ref))
		}
	})
}
