package object

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestKeysHaveOneTextForm(t *testing.T) {
	for text, want := range map[string]Key{
		"Namespace/shop":                                      {Type: Namespace, Name: "shop"},
		"ConfigMap/shop/flags.v1":                             {ConfigMap, "shop", "flags.v1"},
		"Deployment.apps/shop/web":                            {Type{"apps", "Deployment"}, "shop", "web"},
		"ClusterRole.rbac.authorization.k8s.io/system:reader": {Type: Type{"rbac.authorization.k8s.io", "ClusterRole"}, Name: "system:reader"},
	} {
		if got, err := ParseKey(text); err != nil || got != want || want.String() != text {
			t.Errorf("%s: parsed as %#v (%v), and written as %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "Pod", "Pod/", "/web", "Pod//web", "Pod/a/b/c", ".apps/web", "Pod./web"} {
		if key, err := ParseKey(text); err == nil {
			t.Errorf("%q parsed as %#v", text, key)
		}
	}
}

func TestAKeyHasNoVersion(t *testing.T) {
	key := func(apiVersion string) Key {
		return fromYAML(t, "{apiVersion: "+apiVersion+", kind: Job, metadata: {name: a, namespace: b}}").Key()
	}
	if key("batch/v1") != (Key{Job, "b", "a"}) || key("batch/v2") != key("batch/v1") || key("v1").Group != "" {
		t.Errorf("the keys are %v, %v and %v", key("batch/v1"), key("batch/v2"), key("v1"))
	}
}

func TestSortedKeysFollowTheirText(t *testing.T) {
	want := []Key{{Type{"x.org", "Pod"}, "", "a"}, {Pod, "a", "z"}, {Pod, "b", "a"}}
	if got := SortedKeys(map[Key]bool{want[2]: true, want[0]: true, want[1]: true}); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestPatternsMatchWholeKeys(t *testing.T) {
	key := Key{Type{"apps", "Deployment"}, "shop", "web"}
	for pattern, want := range map[string]bool{
		"*": true, "*/web": true, "Deployment.apps/*": true, "*/shop/*": true, key.String(): true, key.String() + "*": true,
		"": false, "Deployment/*": false, "*/we": false, "Deployment.apps/shop/we?": false, "*web*web": false, "deployment*": false,
	} {
		if got := (Patterns{"Pod/*", pattern}).Match(key); got != want {
			t.Errorf("%q: got %t", pattern, got)
		}
	}
}

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	word := func(letters string) string {
		text := make([]byte, random.IntN(7))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return string(text)
	}
	for range 5000 {
		pattern, text := word("ab/**"), word("ab/")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(text); Match(pattern, text) != want {
			t.Fatalf("Match(%q, %q) is not %t", pattern, text, want)
		}
	}
}

func TestBuiltInGroups(t *testing.T) {
	for group, want := range map[string]bool{
		"": true, "apps": true, "autoscaling": true, "networking.k8s.io": true, "rbac.authorization.k8s.io": true,
		"autoscaling.k8s.io": false, "gateway.networking.k8s.io": false, "policy.k8s.io": false, "networking": false, "example.org": false,
	} {
		if BuiltInGroup(group) != want {
			t.Errorf("BuiltInGroup(%q) is not %t", group, want)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{"Namespace/shop", "Deployment.apps/shop/web", "a..b/c", "//"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := ParseKey(text); err == nil && (key.String() != text || !(Patterns{text}).Match(key)) {
			t.Fatalf("%q came back as %q", text, key)
		}
	})
}
