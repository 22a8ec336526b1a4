package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// preflight makes every check that can be made before the first write.
func (r *run) preflight(ctx context.Context, a *assessment) error {
	if err := a.assess(ctx); err != nil {
		return err
	}
	if r.secretsHidden && (len(a.rollouts) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(a.objects)), func(d *desired) bool { return len(d.masked) > 0 })) {
		return fmt.Errorf("the stack has secrets or charts, and this user may not read Secrets in the state namespace %q: grant that, or set state_namespace", r.store.Namespace)
	}
	// The second plan has validated what it could show.
	errs := []error{r.matchesPlan(a), a.validate(ctx, func(m *manifest) bool { return r.plan.Objects[m.Name] == nil })}
	if _, err := a.absentNamespaces(ctx, a.writes()); err != nil {
		return err
	}
	for _, m := range a.manifests {
		if m.unserved != nil {
			a.lacking = append(a.lacking, lack{m, fmt.Sprintf("manifest %q: the cluster does not serve %s, and no earlier manifest provides it: "+
				"check the kind's spelling, or install its CRD first%s", m.Name, m.unserved, a.suggestKind(*m.unserved))})
		} else if m.unknown != "" {
			errs = append(errs, fmt.Errorf("manifest %q cannot be rendered: %s", m.Name, m.unknown))
		}
	}
	for _, one := range a.lacking {
		if !a.actsBefore(one.manifest) {
			errs = append(errs, errors.New(one.message))
		}
	}
	return errors.Join(errs...)
}

func (a *assessment) suggestKind(t object.Type) string {
	var kinds []string
	for known := range a.world.catalog.Kinds {
		kinds = append(kinds, known.String())
	}
	for known := range a.crds {
		kinds = append(kinds, known.String())
	}
	slices.Sort(kinds)
	return suggest(t.String(), kinds)
}

// actsBefore reports whether an earlier layer has something that could create what a manifest lacks.
func (a *assessment) actsBefore(m *manifest) bool {
	for _, earlier := range a.manifests {
		for _, g := range earlier.groups {
			if earlier.layer < m.layer && slices.ContainsFunc(slices.Concat(g.objects, g.hooks), func(d *desired) bool { return acts(d.Type) }) {
				return true
			}
		}
	}
	return false
}

// matchesPlan refuses to apply anything but the known values that were shown.
func (r *run) matchesPlan(a *assessment) error {
	now, planned := a.show(), r.plan.View
	stale := func(what string) error {
		return fmt.Errorf("%s is no longer as the plan showed it: a file, a tag or the cluster has changed since. Plan again", what)
	}
	for _, name := range slices.Sorted(maps.Keys(planned.Objects)) {
		objects, selected := now.Objects[name]
		if !selected || objects != nil && planned.Objects[name] != nil && len(objects) != len(planned.Objects[name]) {
			return stale(fmt.Sprintf("manifest %q", name))
		}
		for key, shown := range planned.Objects[name] {
			if objects != nil && objects[key] != shown && (shown != "" || objects[key] == "") {
				return stale(key)
			}
		}
	}
	switch {
	case planned.Layers != nil && !slices.EqualFunc(planned.Layers, now.Layers, slices.Equal):
		return stale("the order of the manifests")
	case planned.Sources != nil && !maps.Equal(planned.Sources, now.Sources):
		return stale("a source")
	case planned.Hooks != nil && now.Hooks != nil && !maps.Equal(planned.Hooks, now.Hooks):
		return stale("a hook")
	}
	return nil
}
