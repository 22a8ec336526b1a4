package order

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// parse reads manifests, each written as "NAME LAYER WORD...". One is due and was applied before, unless its words say otherwise.
func parse(text string) (manifests []Manifest) {
	for line := range strings.SplitSeq(text, ";") {
		words := strings.Fields(line)
		m := Manifest{Name: words[0], Due: !slices.Contains(words, "idle"), AwaitsKind: slices.Contains(words, "awaits")}
		m.Layer, _ = strconv.Atoi(words[1])
		m.History = History{Applied: !slices.Contains(words, "new"), Unfinished: slices.Contains(words, "broken")}
		for _, word := range words {
			if name, ok := strings.CutPrefix(word, "needs:"); ok {
				m.DependsOn = append(m.DependsOn, name)
			} else if name, ok := strings.CutPrefix(word, "uses:"); ok {
				m.Uses = append(m.Uses, name)
			}
		}
		manifests = append(manifests, m)
	}
	return manifests
}

func TestWhoWaitsForWhom(t *testing.T) {
	for name, c := range map[string]struct{ manifests, layers, graph string }{
		"new work keeps its order":      {"a 0; b 0; c 1 needs:b", "a:[] b:[] c:[a b]", "a:[] b:[] c:[b]"},
		"an old failure is passed":      {"a 0 broken; b 0; c 1 needs:b", "a:[] b:[] c:[b]", "a:[] b:[] c:[b]"},
		"but not by a first install":    {"a 0 broken; b 1 new", "a:[] b:[a]", "a:[] b:[]"},
		"nor by its dependent":          {"a 0 broken; b 1 needs:a", "a:[] b:[a]", "a:[] b:[a]"},
		"nor through an idle manifest":  {"a 0 broken; b 1 idle needs:a; c 2 needs:b", "a:[] c:[a]", "a:[] c:[a]"},
		"nor by a user of its CRD":      {"a 0 broken; b 1 uses:a", "a:[] b:[a]", "a:[] b:[a]"},
		"what it holds up is passed":    {"a 0 broken; b 1 needs:a; c 1; d 2", "a:[] b:[a] c:[] d:[c]", "a:[] b:[a] c:[] d:[]"},
		"unless both wait for it":       {"a 0 broken; b 1 needs:a; c 2 needs:a", "a:[] b:[a] c:[a b]", "a:[] b:[a] c:[a]"},
		"a later layer has a Namespace": {"a 0 uses:b; b 1", "a:[] b:[a]", "a:[b] b:[]"},
		"two need each other":           {"a 0 uses:b; b 1 needs:a", "a:[] b:[a]", "a:[] b:[a]"},
		"a kind is awaited first":       {"a 0; b 1; c 1 awaits needs:a", "a:[] b:[a c] c:[a]", "a:[] b:[] c:[a]"},
		"a kind that never came":        {"a 0 idle; b 1 new broken awaits; c 2", "b:[] c:[]", "b:[] c:[]"},
	} {
		for want, got := range map[string]Waits{"layers " + c.layers: InLayers(parse(c.manifests)), "graph " + c.graph: InGraph(parse(c.manifests))} {
			if mode, text, _ := strings.Cut(want, " "); fmt.Sprint(got) != "map["+text+"]" {
				t.Errorf("%s, in %s: got %v, want %s", name, mode, got, text)
			}
		}
	}
}

func TestNoOrderDeadlocksOrDropsADependency(t *testing.T) {
	for seed := range uint64(300) {
		random, manifests := rand.New(rand.NewPCG(seed, 0)), make([]Manifest, 8)
		chance := func() bool { return random.IntN(3) == 0 }
		for i := range manifests {
			m := Manifest{Name: strconv.Itoa(i), Layer: i / 2, Due: !chance(), AwaitsKind: chance(), History: History{!chance(), chance()}}
			if m.Layer > 0 && chance() {
				m.DependsOn = []string{strconv.Itoa(random.IntN(2 * m.Layer))}
			}
			m.Uses = []string{strconv.Itoa(random.IntN(len(manifests)))}
			manifests[i] = m
		}
		for _, waits := range []Waits{InLayers(manifests), InGraph(manifests)} {
			for _, m := range due(manifests) {
				before := graph(waits).of(m.Name)
				if before.Has(m.Name) {
					t.Fatalf("seed %d: %s waits for itself: %v", seed, m.Name, waits)
				}
				for needed := range declared(manifests).of(m.Name) {
					if _, isDue := waits[needed]; isDue && !before.Has(needed) {
						t.Fatalf("seed %d: %s does not wait for %s: %v", seed, m.Name, needed, waits)
					}
				}
			}
		}
	}
}
