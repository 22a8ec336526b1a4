package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// MaxObjects is the most objects that one stack may render.
const MaxObjects = 50_000

// index finds each object's one source, and merges identical repeats.
func (r *rendering) index() error {
	r.deferImplied()
	r.objects = map[object.Key]*desired{}
	var errs []error
	for _, implied := range []bool{false, true} {
		for _, m := range r.manifests {
			for _, g := range m.groups {
				g.objects = slices.DeleteFunc(g.objects, func(d *desired) bool {
					first := r.objects[d.Key]
					switch {
					case d.implied != implied:
						return false
					case first == nil:
						r.objects[d.Key] = d
						return false
					case !implied && !object.Equal(first.body, d.body):
						errs = append(errs, fmt.Errorf("%s is rendered twice, differently: by %s and by %s. Remove one, or patch them to be the same",
							d.Key, first.origin(), d.origin()))
					}
					if len(d.masked) > 0 {
						first.mask(d.masked, r.hashForCLI)
					}
					return true
				})
			}
		}
	}
	// From here on the CRDs are as patched, and one that a patch removed is not ours.
	r.crds = map[object.Type]object.Object{}
	for _, m := range r.manifests {
		for _, g := range m.groups {
			for _, d := range slices.Concat(g.hooks, g.objects) {
				if d.Type == object.CRD {
					r.crds[d.body.Defines()] = d.body
				}
			}
		}
	}
	maps.DeleteFunc(r.objects, func(_ object.Key, d *desired) bool { return d.manifest().unknown != "" })
	if len(r.objects) > MaxObjects {
		errs = append(errs, fmt.Errorf("the stack renders %d objects, over the limit of %d: split it with tags", len(r.objects), MaxObjects))
	}
	return errors.Join(errs...)
}

// deferImplied leaves a manifest unknown if it would be the one to create a
// Namespace, unless an earlier manifest that is unknown turns out to do so.
func (r *rendering) deferImplied() {
	first := slices.IndexFunc(r.manifests, func(m *manifest) bool { return m.unknown != "" && m.result == nil })
	if first < 0 {
		return
	}
	provided := map[string]bool{}
	for i, m := range r.manifests {
		for _, g := range m.groups {
			for _, d := range g.objects {
				if d.Type != object.Namespace {
					continue
				}
				if d.implied && i > first && m.unknown == "" && !provided[d.Name] && r.world.owners[d.Key] != m.Name {
					m.unknown = fmt.Sprintf("it creates %s unless manifest %q does", d.Key, r.manifests[first].Name)
				}
				provided[d.Name] = provided[d.Name] || !d.implied || i < first
			}
		}
	}
}

// checkPatches refuses a patch that matched nothing, though all that it could match was rendered.
func (r *rendering) checkPatches() (err error) {
	for _, patch := range r.patches {
		var keys []string
		judged := false
		for _, m := range r.manifests {
			if patch.Manifest != Everything && patch.Manifest != m.Name {
				continue
			}
			if judged = m.unknown == ""; !judged {
				break
			}
			for _, g := range m.groups {
				for _, d := range g.objects {
					keys = append(keys, d.Key.String())
				}
			}
		}
		if judged && !patch.used.Load() {
			err = errors.Join(err, fmt.Errorf("%s: the target %q matches no object%s", patch, patch.Target, suggest(patch.Target, keys)))
		}
	}
	return err
}
