package spec

import (
	"slices"
	"strings"
)

// checkGraph checks the names and dependencies of the expanded list.
func (l *loader) checkGraph() {
	var names []string
	first, indexes := map[string]Position{}, map[string]int{}
	for i, m := range l.config.Manifests {
		if m.Name == "" {
			continue
		}
		checkUnique(m.Name, first, l.locations[i].at("name"))
		if _, ok := indexes[m.Name]; !ok {
			indexes[m.Name] = i
			names = append(names, m.Name)
		}
	}
	for i, m := range l.config.Manifests {
		for j, name := range m.DependsOn {
			loc := l.locations[i].at("dependsOn").index(j)
			switch _, known := indexes[name]; {
			case known || loc.faulty || l.atFaultLimit():
			case slices.Contains(l.placeholders, name):
				loc.fail("%s only includes files: depend on the manifests in them", value(name))
			case !l.partial:
				loc.fail("no manifest is named %s; %s", value(name), advice(name, names))
			}
		}
	}
	l.checkCycles(indexes)
}

// checkCycles reports each dependency that closes a cycle, with the path.
func (l *loader) checkCycles(indexes map[string]int) {
	var path []string
	done, onPath := map[int]bool{}, map[int]int{}
	var visit func(i int)
	visit = func(i int) {
		m := l.config.Manifests[i]
		done[i], onPath[i] = true, len(path)
		path = append(path, m.Name)
		for j, name := range m.DependsOn {
			next, known := indexes[name]
			switch start, cyclic := onPath[next]; {
			case !known || l.atFaultLimit():
			case cyclic:
				l.locations[i].at("dependsOn").index(j).fail("a dependency cycle: %s -> %s", strings.Join(path[start:], " -> "), name)
			case !done[next]:
				visit(next)
			}
		}
		path = path[:len(path)-1]
		delete(onPath, i)
	}
	for i := range l.config.Manifests {
		if !done[i] {
			visit(i)
		}
	}
}
