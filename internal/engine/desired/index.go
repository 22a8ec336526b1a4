package desired

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// MaxObjects is the most objects that one stack may render.
const MaxObjects = 50_000

// index gathers the prepared manifests into a Set, in which each object has one source.
func (r *Rendering) index() (*Set, error) {
	r.deferImpliedNamespaces()
	set := &Set{Input: r.input, Objects: map[object.Key]*Object{}, CRDs: map[object.Type]object.Object{}, Sources: r.allSources()}
	for _, j := range r.jobs {
		set.Manifests = append(set.Manifests, j.manifest)
	}
	// Implied Namespaces come second, so that they give way to any manifest that renders the same one.
	errs := []error{
		r.addObjects(set, func(o *Object) bool { return !o.Implied }),
		r.addObjects(set, func(o *Object) bool { return o.Implied }),
	}
	for _, m := range set.Manifests {
		for _, g := range m.Groups {
			for _, o := range slices.Concat(g.Hooks, g.Objects) {
				if o.Key.Type == object.CRD {
					set.CRDs[o.Body.Defines()] = o.Body
				}
			}
		}
	}
	maps.DeleteFunc(set.Objects, func(_ object.Key, o *Object) bool { return !o.Manifest().Known() })
	if len(set.Objects) > MaxObjects {
		errs = append(errs, fmt.Errorf("the stack renders %d objects, over the limit of %d: split it with tags", len(set.Objects), MaxObjects))
	}
	return set, errors.Join(errs...)
}

// addObjects adds the objects that include selects. A repeat of an earlier object is dropped
// from its group, and is an error unless the two are the same.
func (r *Rendering) addObjects(set *Set, include func(*Object) bool) error {
	var errs []error
	isRepeat := func(o *Object) bool {
		first := set.Objects[o.Key]
		switch {
		case !include(o):
			return false
		case first == nil:
			set.Objects[o.Key] = o
			return false
		case !o.Implied && !object.Equal(first.Body, o.Body):
			errs = append(errs, fmt.Errorf("%s is rendered twice, differently: by %s and by %s. Remove one, or patch them to be the same",
				o.Key, first.Origin(), o.Origin()))
		}
		if len(o.Masked) > 0 {
			r.mask(first, o.Masked)
		}
		return true
	}
	for _, m := range set.Manifests {
		for _, g := range m.Groups {
			g.Objects = slices.DeleteFunc(g.Objects, isRepeat)
		}
	}
	return errors.Join(errs...)
}

// checkPatches refuses a patch that matched nothing, once all that it could match is rendered.
func (r *Rendering) checkPatches() error {
	var errs []error
	for _, p := range r.input.patches {
		if p.used.Load() || r.input.mayAimAtSuspended(p.patch.Manifest) {
			continue
		}
		if keys, complete := r.keysIn(p.patch.Manifest); complete {
			errs = append(errs, fmt.Errorf("%s: the target %q matches no object%s", p, p.patch.Target, Suggest(p.patch.Target, keys)))
		}
	}
	return errors.Join(errs...)
}

// keysIn lists the objects of one manifest, or of Everything. complete is false if it is unknown or not selected.
func (r *Rendering) keysIn(manifest string) (keys []string, complete bool) {
	for _, j := range r.jobs {
		if manifest != Everything && manifest != j.manifest.Name {
			continue
		}
		if !j.manifest.Known() {
			return nil, false
		}
		complete = true
		for _, g := range j.manifest.Groups {
			for _, o := range g.Objects {
				keys = append(keys, o.Key.String())
			}
		}
	}
	return keys, complete
}
