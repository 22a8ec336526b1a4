package spec

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func layerNames(layers [][]Manifest) string {
	var parts []string
	for _, layer := range layers {
		names := ""
		for _, m := range layer {
			names += m.Name
		}
		parts = append(parts, names)
	}
	return strings.Join(parts, " ")
}

func TestSelectKeepsOrderAndFollowsDependencies(t *testing.T) {
	config := &Config{File: FileName, Manifests: []Manifest{
		{Name: "d", DependsOn: []string{"c", "e"}, Tags: []string{"apps"}},
		{Name: "a", Tags: []string{"base"}},
		{Name: "b", DependsOn: []string{"a"}},
		{Name: "c", DependsOn: []string{"b"}, Tags: []string{"network"}},
		{Name: "e", Tags: []string{"base"}},
	}}
	for _, c := range [][3]string{
		{"", "", "ae b c d"},
		{"apps base", "", "ae d"},
		{"network", "dependencies", "a b c"},
		{"network", "dependents", "c d"},
		{"network", "dependents dependencies", "a b c d"},
		{"netwrok", "", `no manifest of tazuna.yaml has the tag "netwrok"; did you mean "network"?`},
		{"", "up", `cannot follow "up"; the choices are dependencies, dependents`},
	} {
		layers, err := config.Select(strings.Fields(c[0]), strings.Fields(c[1]))
		if got := layerNames(layers); got != c[2] && fmt.Sprint(err) != c[2] {
			t.Errorf("%q: %q, %v", c, got, err)
		}
	}
	layers, _ := config.Select([]string{"network"}, []string{FollowDependents})
	if got := Mermaid(layers); got != "flowchart TD\n  m0[\"c\"]\n  m1[\"d\"]\n  m0 --> m1\n" {
		t.Error(got)
	}
	layers, _ = (&Config{Manifests: []Manifest{{Name: "b"}, {Name: "a"}}}).Select(nil, nil)
	if layerNames(layers) != "b a" || !strings.Contains(Mermaid(layers), "m0 -.-> m1") {
		t.Errorf("declaration order: %s", Mermaid(layers))
	}
}

func TestEveryManifestFollowsWhatItNeeds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		config := &Config{}
		for _, i := range random.Perm(12) {
			m := Manifest{Name: fmt.Sprint(i), Tags: []string{fmt.Sprint(i % 4)}}
			for range random.IntN(min(i, 3) + 1) {
				m.DependsOn = append(m.DependsOn, fmt.Sprint(random.IntN(i)))
			}
			config.Manifests = append(config.Manifests, m)
		}
		layers, err := config.Select([]string{"3"}, []string{FollowDependencies})
		if err != nil || len(layers) == 0 {
			t.Fatal(layers, err)
		}
		done := map[string]bool{}
		for _, layer := range layers {
			for _, m := range layer {
				for _, name := range m.DependsOn {
					if !done[name] {
						t.Fatalf("%s runs before %s in %+v", m.Name, name, config.Manifests)
					}
				}
			}
			for _, m := range layer {
				done[m.Name] = true
			}
		}
	}
}

func TestContextPatternsMatchTheWholeName(t *testing.T) {
	const advice = ". Choose another context or environment, or add a pattern to tazuna.yaml"
	for _, c := range []struct {
		patterns   string
		all        bool
		name, want string
	}{
		{"", false, "", ""},
		{"a staging-.*", false, "staging-tokyo", ""},
		{"prod-.* .*-tokyo", true, "prod-tokyo", ""},
		{"prod-.* .*-tokyo", true, "prod-osaka", `does not match ".*-tokyo". Patterns match the whole name` + advice},
		{"^staging-", false, "staging-tokyo", `write "staging-.*"` + advice},
		{"staging-*", false, "staging-tokyo", `write "staging-.*"` + advice},
		{"-tokyo$", false, "staging-tokyo", `write ".*-tokyo"` + advice},
		{"prod", false, "preprod", "Patterns match the whole name" + advice},
		{"a|b", false, "ax", "Patterns match the whole name" + advice},
		{".*", false, "", "`context_name`"},
	} {
		err := ContextRules{Patterns: strings.Fields(c.patterns), All: c.all}.Check(c.name)
		if (err == nil) != (c.want == "") || !strings.HasSuffix(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestNearestSuggestsOnlyWhatIsNear(t *testing.T) {
	candidates := []string{"replicas", "name", "a", "dependsOn", "web-2", "web-1"}
	for name, want := range map[string]string{
		"replica": "replicas", "nmae": "name", "DEPENDS_ON": "dependsOn", "web-3": "web-1", "web-2": "web-2", "b": "", "image": "", "": "",
	} {
		if got := Nearest(name, candidates); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
