package desired

import (
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// statusVersions returns the versions at which a CRD makes status a subresource.
func statusVersions(crd object.Object) []string {
	versions := []string{}
	for _, version := range crd.Items("spec", "versions") {
		if version.Field("subresources", "status") != nil {
			versions = append(versions, version.Text("name"))
		}
	}
	return versions
}

// keepsStatus reports whether an object has a status that an apply would store: one
// of a custom resource whose CRD has no status subresource. An empty one states nothing.
func (r *Rendering) keepsStatus(o *Object) bool {
	t := o.Key.Type
	if object.BuiltInGroup(t.Group) || len(object.Uncovered("", o.Body["status"], nil)) == 0 {
		return false
	}
	if versions, rendered := r.statusVersions[t]; rendered {
		return !slices.Contains(versions, o.Version)
	}
	if r.view.connected() && r.view.Catalog.Kinds[t] != nil {
		return !slices.Contains(r.view.Catalog.Kinds[t].StatusVersions, o.Version)
	}
	if m := o.Manifest(); m.Known() {
		if r.awaitKind(m, t); !m.Known() {
			m.Reason = fmt.Sprintf("whether the status of %s is stored depends on the cluster, which is not known yet", o.Key)
		}
	}
	return false
}
