package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// group is a Helm release, or all the objects of any other manifest.
type group struct {
	manifest *manifest
	index    int
	release  *render.Release
	objects  []*desired
	hooks    []*desired
}

// desired is one object as it should be.
type desired struct {
	cluster.Ref
	group  *group
	source string
	// body is what is sent. It may hold secrets.
	body object.Object
	// masked are the secret fields, of which generated come from a chart's own values.
	masked, generated []object.Pointer
	hook              *render.Hook
	implied           bool
	cliKey, cliHash   string
	// plain is the JSON of template.
	plain string
}

func (d *desired) manifest() *manifest { return d.group.manifest }

// origin says where an object came from.
func (d *desired) origin() string {
	return fmt.Sprintf("manifest %q (%s)", d.manifest().Name, d.source)
}

// prepare turns a manifest's rendered items into desired objects.
func (r *rendering) prepare(m *manifest) error {
	if m.result == nil {
		return nil
	}
	var errs []error
	for i, rendered := range m.result.Groups {
		g := &group{manifest: m, index: i, release: rendered.Release}
		m.groups = append(m.groups, g)
		for _, item := range rendered.Items {
			if item.Hook != nil && (r.NoHooks || g.release.NoHooks) {
				r.passOver(g, item.Object)
				continue
			}
			d, err := r.prepareItem(g, item)
			switch {
			case err != nil:
				errs = append(errs, fmt.Errorf("%s: %w", item.Source, err))
			case d == nil:
			case d.hook == nil:
				g.objects = append(g.objects, d)
			default:
				g.hooks = append(g.hooks, d)
			}
		}
	}
	r.maskCopies(m)
	return errors.Join(errs...)
}

// passOver keeps the patches of a hook that is left out from counting as idle.
func (r *rendering) passOver(g *group, hook object.Object) {
	key, _, _ := r.keyOf(g, hook)
	for _, patch := range r.patches {
		if patch.matches(g.manifest.Name, key) {
			patch.used.Store(true)
		}
	}
}

// prepareItem returns nil for an object that a patch removes.
func (r *rendering) prepareItem(g *group, item render.Item) (*desired, error) {
	m := g.manifest
	// The shadows go through every step too, so that they differ only in their secrets.
	forms := []object.Object{item.Object, item.SecretShadow, item.GeneratedShadow}
	// A patch may mend or remove an object that could not be applied as it is rendered.
	key, scoped, fault := r.keyOf(g, item.Object)
	for _, patch := range r.patches {
		if !patch.matches(m.Name, key) {
			continue
		}
		patch.used.Store(true)
		for i, form := range forms {
			var err error
			if forms[i], err = patch.apply(form); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
		if forms[0] == nil {
			return nil, nil
		}
		key, scoped, fault = r.keyOf(g, forms[0])
	}
	if fault != nil {
		return nil, fault
	}
	if !scoped {
		r.noteUnserved(m, key.Type)
	}
	d := &desired{group: g, source: item.Source, body: forms[0], hook: item.Hook, implied: item.Implied}
	d.Ref = cluster.RefOf(d.body)
	d.Key = key
	if r.hashForCLI {
		d.cliKey, d.cliHash = cliIdentity(d, m.result.DefaultNamespace)
	}
	for i, form := range forms {
		if form == nil {
			continue
		}
		delete(form.Map("metadata"), "namespace")
		if key.Namespace != "" {
			form.SetMeta("namespace", key.Namespace)
		}
		notes, err := form.Normalise()
		if i > 0 {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		for _, note := range notes {
			r.report.warn(topicInput, "%s: %s: %s", d.origin(), key, note)
		}
	}
	return d, d.findMasks(forms[1], forms[2])
}

// cliIdentity gives the key and hash that the Tazuna CLI would, which sets the
// default namespace whatever an object's scope.
func cliIdentity(d *desired, defaultNamespace string) (key, hash string) {
	converted := maps.Clone(d.body)
	converted["metadata"] = maps.Clone(d.body.Map("metadata"))
	if namespace := cmp.Or(defaultNamespace, d.Namespace); converted.Field("metadata", "namespace") == nil && namespace != "" {
		converted.SetMeta("namespace", namespace)
	}
	ref := d.Ref
	if ref.Namespace == "" {
		ref.Namespace = converted.Namespace()
	}
	return state.CLIKey(ref), converted.ContentHash()
}

// keyOf returns the key that an object will have in the cluster. Unless
// scoped, it is a guess whether that has a namespace.
func (r *rendering) keyOf(g *group, o object.Object) (key object.Key, scoped bool, err error) {
	fallback := g.manifest.result.DefaultNamespace
	if g.release != nil {
		fallback = cmp.Or(g.release.ID.Namespace, fallback)
	}
	namespaced, scoped := r.namespaced(o, fallback)
	key, err = o.Key(), checkIdentity(o)
	key.Namespace = cmp.Or(key.Namespace, fallback)
	switch {
	case !namespaced:
		key.Namespace = ""
	case key.Namespace == "" && err == nil:
		err = fmt.Errorf("%s has no namespace, and none is assumed: set metadata.namespace, or %s", key, namespaceAdvice(g.manifest.Manifest))
	}
	return key, scoped, err
}

func namespaceAdvice(m spec.Manifest) string {
	if usesHelmfile(m) {
		return "the release's namespace, or helmfile.defaultNamespace in tazuna.yaml"
	}
	return "namespace in the kustomization, or kustomize.defaultNamespace in tazuna.yaml"
}

func checkIdentity(o object.Object) error {
	key := o.Key()
	_, version := object.SplitAPIVersion(o.APIVersion())
	_, namespaceIsText := o.Field("metadata", "namespace").(string)
	switch {
	case version == "":
		return fmt.Errorf("%s has no apiVersion: add it", key)
	case key.Name == "" && o.Text("metadata", "generateName") != "":
		return fmt.Errorf("a %s has only generateName, so no later run could find it: set metadata.name, and use triggers to run a Job again", key.Type)
	case key.Name == "":
		return fmt.Errorf("a %s has no name: set metadata.name to a string", key.Type)
	case !namespaceIsText && o.Field("metadata", "namespace") != nil:
		return fmt.Errorf("the namespace of %s is not a string: put it in quotes", key)
	}
	if again, err := object.ParseKey(key.String()); err != nil || again != key || strings.ContainsAny(key.Name+key.Namespace, "%\n") || strings.Trim(key.Name, ".") == "" {
		return fmt.Errorf("%q is not a valid kind, namespace and name", key.String())
	}
	return nil
}

// noteUnserved leaves a manifest unknown while the scope of one of its kinds
// is, unless a preview was asked for.
func (r *rendering) noteUnserved(m *manifest, t object.Type) {
	preview := r.world.client == nil && (!r.world.planning || r.KubeVersion != "" || r.APIVersions != nil)
	if preview || m.unserved != nil {
		return
	}
	m.unserved = &t
	switch catalog := r.world.catalog; {
	case r.world.client == nil:
		m.unknown = fmt.Sprintf("whether %s is namespaced depends on the cluster, which is not known yet", t)
	case catalog.Unavailable[t.Group]:
		m.unknown = fmt.Sprintf("it has a %s, and %v; the apply fails unless that answers by then", t.Kind, catalog.Serves(t, ""))
	default:
		m.unknown = fmt.Sprintf("neither the cluster nor this stack has a CRD for %s yet; the apply fails unless something installs it first%s",
			t, suggest(t.String(), r.kindsLike(t)))
	}
}

// kindsLike returns the known types that share a type's group or its kind.
func (r *rendering) kindsLike(t object.Type) (kinds []string) {
	for _, known := range slices.AppendSeq(slices.Collect(maps.Keys(r.scopes)), maps.Keys(r.world.catalog.Kinds)) {
		if known.Group == t.Group || known.Kind == t.Kind {
			kinds = append(kinds, known.String())
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// known returns the manifests whose objects can be told.
func (r *rendering) known() []*manifest {
	return slices.DeleteFunc(slices.Clone(r.manifests), func(m *manifest) bool { return m.unknown != "" })
}
