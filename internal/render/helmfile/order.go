package helmfile

import (
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// need is an entry of needs: NAME, NAMESPACE/NAME or CONTEXT/NAMESPACE/NAME.
type need struct {
	at   spec.Position
	name string
}

func qualified(id render.ReleaseID) string { return strings.TrimPrefix(id.Namespace+"/"+id.Name, "/") }

// inOrder returns the installed releases, each as early in file order as its needs allow.
func inOrder(all []*release) ([]*release, error) {
	var faults spec.Faults
	var waiting, ordered []*release
	needs, seen := map[*release][]*release{}, map[render.ReleaseID]*release{}
	for _, r := range all {
		if !r.installed {
			continue
		}
		if first := seen[r.id]; first != nil {
			faults = append(faults, failAt(r.at, "the release %q is already declared at %s", qualified(r.id), first.at).Fault)
		}
		seen[r.id], waiting = r, append(waiting, r)
		for _, n := range r.needs {
			needed, err := n.resolve(r, all)
			faults, needs[r] = append(faults, faultsOf(err)...), append(needs[r], needed...)
		}
	}
	if len(faults) > 0 {
		return nil, faults
	}
	done := map[*release]bool{}
	blocks := func(r *release) bool { return r.installed && !done[r] }
	for len(waiting) > 0 {
		i := slices.IndexFunc(waiting, func(r *release) bool { return !slices.ContainsFunc(needs[r], blocks) })
		if i < 0 {
			return nil, cycleFrom(waiting[0], func(r *release) *release { return needs[r][slices.IndexFunc(needs[r], blocks)] })
		}
		done[waiting[i]], ordered = true, append(ordered, waiting[i])
		waiting = slices.Delete(waiting, i, i+1)
	}
	return ordered, nil
}

// resolve finds what a need names. A bare name is looked for first in the
// namespace of the release that has the need, and then in all.
func (n need) resolve(from *release, all []*release) ([]*release, error) {
	parts := strings.Split(n.name, "/")
	want := render.ReleaseID{Namespace: from.id.Namespace, Name: parts[len(parts)-1]}
	if len(parts) > 1 {
		want.Namespace = parts[len(parts)-2]
	}
	var exact, named []*release
	var known []string
	for _, r := range all {
		known = append(known, qualified(r.id), r.id.Name)
		if r.id == want {
			exact = append(exact, r)
		} else if r.id.Name == want.Name && len(parts) == 1 {
			named = append(named, r)
		}
	}
	switch {
	case len(exact) > 0:
		return exact, nil
	case len(named) == 0:
		return nil, failAt(n.at, "needs names %q, which is not a release%s", n.name, suggestion(n.name, known))
	case len(named) > 1:
		return nil, failAt(n.at, "needs names %q, which is in several namespaces: write it as %q", n.name, qualified(named[0].id))
	}
	return named, nil
}

// cycleFrom follows next from a release until it comes back to one, and names the cycle.
func cycleFrom(r *release, next func(*release) *release) error {
	var path []*release
	for ; !slices.Contains(path, r); r = next(r) {
		path = append(path, r)
	}
	var names []string
	for _, step := range append(path[slices.Index(path, r):], r) {
		names = append(names, qualified(step.id))
	}
	return failAt(r.at, "the releases need each other: %s", strings.Join(names, " -> "))
}
