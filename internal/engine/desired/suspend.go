package desired

import (
	"errors"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
)

func (in *Input) checkSuspended() error {
	var errs []error
	for _, name := range in.Source.Suspended {
		errs = append(errs, in.CheckManifest("suspend", name))
	}
	return errors.Join(errs...)
}

// mayAimAtSuspended reports whether a patch or a var for this target could be meant for a manifest that is not rendered.
func (in *Input) mayAimAtSuspended(target string) bool {
	return target == Everything && len(in.Source.Suspended) > 0
}

// leaveToSuspended drops the objects that a suspended manifest holds and another one renders too, such as a shared Namespace.
func (r *Rendering) leaveToSuspended(m *Manifest) {
	for _, g := range m.Groups {
		g.Objects = slices.DeleteFunc(g.Objects, func(o *Object) bool {
			owner := r.view.Owners[o.Key]
			suspended := r.input.Source.Suspended.Has(owner)
			if suspended && !o.Implied {
				r.report.Warn(report.Suspended, "manifest %q renders %s too, which stays as it is while manifest %q is suspended", m.Name, o.Key, owner)
			}
			return suspended
		})
	}
}
