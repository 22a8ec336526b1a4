package desired

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// The Namespace that a release implies belongs to the first manifest that renders it. Terraform's two plans have to
// agree on which that is, so the first has to tell which Namespaces a manifest that it cannot render yet will have.

// textStandIn is tried in place of an unknown var.
const textStandIn = "unknown"

// tryNamespaces renders an unknown manifest with stand-ins, if a later release may need to know its Namespaces.
// It keeps their names, with "*" for a part that is not known.
func (r *Rendering) tryNamespaces(ctx context.Context, m *Manifest, request render.Request) {
	i := slices.IndexFunc(r.jobs, func(j *job) bool { return j.manifest == m })
	selected := slices.Concat(r.input.Layers...)
	position := slices.IndexFunc(selected, func(other spec.Manifest) bool { return other.Name == m.Name })
	if r.chartsUnknown() != "" || !slices.ContainsFunc(selected[position+1:], UsesHelmfile) {
		return
	}
	request.Cluster = &chartView{rendering: r, job: r.jobs[i]}
	result, err := r.renderers.ByType[m.Spec.Type].Render(ctx, request)
	if err != nil {
		return
	}
	names := []string{}
	for _, g := range result.Groups {
		for _, item := range g.Items {
			if key := item.Object.Key(); key.Type == object.Namespace && item.Hook == nil {
				names = append(names, strings.ReplaceAll(key.Name, textStandIn, "*"))
			}
		}
	}
	m.trialNamespaces = append(m.trialNamespaces, names)
}

// rendersNamespace says what the trials tell of a manifest that could not be rendered. With none, anything may be.
func (m *Manifest) rendersNamespace(name string) (may, will bool) {
	may, will = len(m.trialNamespaces) == 0, len(m.trialNamespaces) > 0
	for _, names := range m.trialNamespaces {
		may = may || slices.ContainsFunc(names, func(pattern string) bool { return object.Match(pattern, name) })
		will = will && slices.Contains(names, name)
	}
	return may, will
}

// deferImpliedNamespaces leaves a release's new Namespace to an earlier, unknown manifest that will render it too.
// If one only may, the release's manifest is unknown as well.
func (r *Rendering) deferImpliedNamespaces() {
	var unrendered []*Manifest
	provided := map[object.Key]bool{}
	for _, j := range r.jobs {
		m := j.manifest
		if !m.Known() && j.result == nil {
			unrendered = append(unrendered, m)
			continue
		}
		for _, g := range m.Groups {
			g.Objects = slices.DeleteFunc(g.Objects, func(o *Object) bool {
				if o.Key.Type != object.Namespace {
					return false
				}
				wouldCreate := o.Implied && !provided[o.Key] && r.view.Owners[o.Key] != m.Name
				provided[o.Key] = provided[o.Key] || !o.Implied || len(unrendered) == 0
				return wouldCreate && m.Known() && m.givesWay(o.Key, unrendered)
			})
		}
	}
}

// givesWay reports whether one of the unrendered manifests will have a Namespace. If that cannot be told, it makes m unknown.
func (m *Manifest) givesWay(namespace object.Key, unrendered []*Manifest) bool {
	var rival *Manifest
	for _, earlier := range slices.Backward(unrendered) {
		may, will := earlier.rendersNamespace(namespace.Name)
		if will {
			return true
		}
		if may {
			rival = earlier
		}
	}
	if rival != nil {
		m.awaitInput(fmt.Sprintf("it creates %s unless manifest %q does", namespace, rival.Name))
	}
	return false
}
