package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// What a selection by tags can follow.
const (
	FollowDependencies = "dependencies"
	FollowDependents   = "dependents"
)

// AllTags returns every tag once, sorted.
func (c *Config) AllTags() []string {
	tags := []string{}
	for _, m := range c.Manifests {
		tags = append(tags, m.Tags...)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// Select returns the manifests that have any of the tags, or all for no tags,
// as layers to apply in order. The manifests of a layer may run at once.
func (c *Config) Select(tags, follow []string) ([][]Manifest, error) {
	if err := c.checkSelection(tags, follow); err != nil {
		return nil, err
	}
	var tagged []string
	needs, neededBy := map[string][]string{}, map[string][]string{}
	for _, m := range c.Manifests {
		if len(tags) == 0 || slices.ContainsFunc(m.Tags, func(tag string) bool { return slices.Contains(tags, tag) }) {
			tagged = append(tagged, m.Name)
		}
		needs[m.Name] = m.DependsOn
		for _, name := range m.DependsOn {
			neededBy[name] = append(neededBy[name], m.Name)
		}
	}
	selected := reachable(tagged, nil)
	for direction, edges := range map[string]map[string][]string{FollowDependencies: needs, FollowDependents: neededBy} {
		if slices.Contains(follow, direction) {
			maps.Copy(selected, reachable(tagged, edges))
		}
	}
	layers, depths := make([][]Manifest, len(c.Manifests)+1), map[string]int{}
	for i, m := range c.Manifests {
		// With no dependsOn anywhere, the manifests are applied one by one, as they are declared.
		layer := i
		if len(neededBy) > 0 {
			layer = depth(m.Name, needs, depths)
		}
		if selected[m.Name] {
			layers[layer] = append(layers[layer], m)
		}
	}
	return slices.DeleteFunc(layers, func(layer []Manifest) bool { return len(layer) == 0 }), nil
}

func (c *Config) checkSelection(tags, follow []string) error {
	var errs []error
	known, directions := c.AllTags(), []string{FollowDependencies, FollowDependents}
	for _, tag := range tags {
		if !slices.Contains(known, tag) {
			errs = append(errs, fmt.Errorf("no manifest of %s has the tag %q; %s", c.File, tag, advice(tag, known)))
		}
	}
	for _, direction := range follow {
		if !slices.Contains(directions, direction) {
			errs = append(errs, fmt.Errorf("cannot follow %q; %s", direction, advice(direction, directions)))
		}
	}
	return errors.Join(errs...)
}

func reachable(from []string, edges map[string][]string) map[string]bool {
	found := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if !found[queue[0]] {
			found[queue[0]] = true
			queue = append(queue, edges[queue[0]]...)
		}
	}
	return found
}

// depth is the length of a manifest's longest chain of dependencies.
func depth(name string, needs map[string][]string, known map[string]int) int {
	if _, ok := known[name]; !ok {
		known[name] = 0
		deepest := 0
		for _, needed := range needs[name] {
			deepest = max(deepest, depth(needed, needs, known)+1)
		}
		known[name] = deepest
	}
	return known[name]
}

// Mermaid draws layers as a flowchart. A solid arrow leads from a manifest to
// one that depends on it; dotted arrows show declaration order.
func Mermaid(layers [][]Manifest) string {
	lines := []string{"flowchart TD"}
	// Nodes are numbered, since a name such as "end" is a Mermaid keyword.
	ids := map[string]int{}
	all := slices.Concat(layers...)
	for i, m := range all {
		ids[m.Name] = i
		lines = append(lines, fmt.Sprintf("  m%d[%q]", i, m.Name))
	}
	inOrder := len(all) == len(layers) && !slices.ContainsFunc(all, func(m Manifest) bool { return len(m.DependsOn) > 0 })
	for i, m := range all {
		if inOrder && i > 0 {
			lines = append(lines, fmt.Sprintf("  m%d -.-> m%d", i-1, i))
		}
		for _, name := range m.DependsOn {
			if from, ok := ids[name]; ok {
				lines = append(lines, fmt.Sprintf("  m%d --> m%d", from, i))
			}
		}
	}
	return strings.Join(lines, "\n") + "\n"
}
