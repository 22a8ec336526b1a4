// Package order decides which manifests each manifest of an apply waits for.
package order

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Manifest is what the order depends on.
type Manifest struct {
	Name  string
	Layer int
	// DependsOn is as declared. Uses are the manifests that make its Namespaces, its CRDs, or what its charts look up.
	DependsOn, Uses []string
	// Due is false for a manifest that has nothing to do. It still passes on what it needs to its dependents.
	Due bool
	// AwaitsKind means that it has a kind which some earlier manifest's operator has yet to install.
	AwaitsKind bool
	History    History
}

// History is what earlier applies did with a manifest.
type History struct {
	// Applied means that it has been complete at some time.
	Applied bool
	// Unfinished means that its last run failed or was killed.
	Unfinished bool
}

// Waits has, for each due manifest, the due manifests that have to be complete before it starts. It has no cycle.
type Waits map[string][]string

// InGraph makes each manifest wait only for those that it needs.
func InGraph(manifests []Manifest) Waits {
	needs, waits := declared(manifests), Waits{}
	for _, m := range manifests {
		for _, used := range m.Uses {
			// Where two manifests need each other, the apply writes the Namespace or CRD ahead of its manifest.
			if used != m.Name && !needs.of(used).Has(m.Name) {
				needs[m.Name] = append(needs[m.Name], used)
			}
		}
	}
	all := due(manifests)
	for _, m := range all {
		needed := needs.of(m.Name)
		waits[m.Name] = nil
		for _, other := range all {
			if needed.Has(other.Name) {
				waits[m.Name] = append(waits[m.Name], other.Name)
			}
		}
	}
	return waits
}

// InLayers makes each manifest wait for the layers before it. The exception isolates old failures: a manifest that was applied
// before does not wait, directly or through another, for one that an earlier apply left unfinished and that it does not need.
func InLayers(manifests []Manifest) Waits {
	needs, layers := declared(manifests), map[string]int{}
	for _, m := range manifests {
		layers[m.Name] = m.Layer
	}
	for _, m := range manifests {
		for _, used := range m.Uses {
			if layers[used] < m.Layer {
				needs[m.Name] = append(needs[m.Name], used)
			}
		}
	}
	all := due(manifests)
	slices.SortStableFunc(all, func(a, b Manifest) int { return a.turn() - b.turn() })
	// stalledBy has the unfinished manifests that each one is, or waits for.
	waits, stalledBy := Waits{}, map[string]sets.Set[string]{}
	for i, m := range all {
		needed, stalled := needs.of(m.Name), sets.New[string]()
		waits[m.Name] = nil
		for _, earlier := range all[:i] {
			mayPass := m.History.Applied && !m.AwaitsKind && !needed.Has(earlier.Name)
			if earlier.turn() == m.turn() || mayPass && !needed.IsSuperset(stalledBy[earlier.Name]) {
				continue
			}
			waits[m.Name] = append(waits[m.Name], earlier.Name)
			stalled.Insert(stalledBy[earlier.Name].UnsortedList()...)
		}
		if m.History.Unfinished {
			stalled.Insert(m.Name)
		}
		stalledBy[m.Name] = stalled
	}
	return waits
}

// turn puts the wait for a kind before the rest of its layer, whose charts may render differently once the kind is there.
func (m Manifest) turn() int {
	if m.AwaitsKind {
		return 2*m.Layer - 1
	}
	return 2 * m.Layer
}

func due(manifests []Manifest) []Manifest {
	return slices.DeleteFunc(slices.Clone(manifests), func(m Manifest) bool { return !m.Due })
}

// graph has what each manifest needs directly.
type graph map[string][]string

func declared(manifests []Manifest) graph {
	needs := graph{}
	for _, m := range manifests {
		needs[m.Name] = slices.Clone(m.DependsOn)
	}
	return needs
}

// of returns all that a manifest needs, directly or not.
func (g graph) of(name string) sets.Set[string] {
	found := sets.New[string]()
	for queue := slices.Clone(g[name]); len(queue) > 0; queue = queue[1:] {
		if !found.Has(queue[0]) {
			found.Insert(queue[0])
			queue = append(queue, g[queue[0]]...)
		}
	}
	return found
}
