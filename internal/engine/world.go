package engine

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// world is what a render may know of the cluster.
type world struct {
	// client and catalog are nil when there is no cluster to ask.
	client  *cluster.Client
	catalog *cluster.Catalog
	// planning means that what may differ by the apply has to be left unknown.
	planning bool
	// replacing means that the stack is destroyed before it is applied.
	replacing bool
	// owners has the manifest of each object in Terraform's state, and is nil for a new stack.
	owners map[object.Key]string
	// scopes has, for each type that the stack applied before, whether it is namespaced.
	scopes map[object.Type]bool
	// fixed, when set, is the capabilities that the refresh saw.
	fixed *capabilities

	once sync.Once
	live *capabilities
	err  error
}

func readCapabilities(ctx context.Context, client *cluster.Client) (*capabilities, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	version, err := client.KubeVersion(ctx)
	return &capabilities{version, catalog.APIVersions}, err
}

func (w *world) capabilities(ctx context.Context) (*capabilities, error) {
	switch {
	case w.fixed != nil:
		return w.fixed, nil
	case w.client == nil:
		return &capabilities{}, nil
	}
	w.once.Do(func() { w.live, w.err = readCapabilities(ctx, w.client) })
	return w.live, w.err
}

// raw yields a manifest's rendered objects of one type.
func (m *manifest) raw(t object.Type) iter.Seq[object.Object] {
	return func(yield func(object.Object) bool) {
		if m.result == nil {
			return
		}
		for _, g := range m.result.Groups {
			for _, item := range g.Items {
				if item.Object.Key().Type == t && !yield(item.Object) {
					return
				}
			}
		}
	}
}

// chartView shows one manifest's charts the cluster as it will be at their turn.
type chartView struct {
	*rendering
	of *manifest
	// denied is set once a lookup has found nothing only because Secrets may not be read.
	denied atomic.Bool
}

// earlier returns the manifests of earlier layers, once they are rendered.
func (v *chartView) earlier() []*manifest {
	i := slices.IndexFunc(v.manifests, func(m *manifest) bool { return m.layer == v.of.layer })
	for _, m := range v.manifests[:i] {
		<-m.rendered
	}
	return v.manifests[:i]
}

func (v *chartView) Capabilities(ctx context.Context) (render.Capabilities, error) {
	base, err := v.world.capabilities(ctx)
	if err != nil {
		return render.Capabilities{}, err
	}
	result := render.Capabilities{
		KubeVersion: base.KubeVersion, APIVersions: slices.Clone(base.APIVersions), Offline: v.world.client == nil,
		Provisional: v.world.planning && v.world.fixed == nil,
	}
	if v.KubeVersion != "" {
		result.KubeVersion, result.Pinned = v.KubeVersion, true
	}
	if v.APIVersions != nil {
		result.APIVersions, result.Offline, result.Provisional = slices.Clone(v.APIVersions), true, false
	}
	for _, m := range v.earlier() {
		// A manifest that cannot be rendered yet may install CRDs.
		result.Provisional = result.Provisional || v.world.planning && m.unknown != ""
		for crd := range m.raw(object.CRD) {
			for _, version := range servedVersions(crd) {
				groupVersion := crd.Defines().Group + "/" + version
				result.APIVersions = append(result.APIVersions, groupVersion, groupVersion+"/"+crd.Defines().Kind)
			}
		}
	}
	return result, nil
}

func servedVersions(crd object.Object) (versions []string) {
	for _, version := range crd.Items("spec", "versions") {
		if version["served"] == true {
			versions = append(versions, version.Text("name"))
		}
	}
	return versions
}

func (v *chartView) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (found object.Object, err error) {
	group, version := object.SplitAPIVersion(apiVersion)
	key := object.Key{Type: object.Type{Group: group, Kind: kind}, Namespace: namespace, Name: name}
	switch client := v.world.client; {
	case client == nil || v.world.catalog.Kinds[key.Type] == nil:
	case name == "":
		return listAsObject(ctx, client, cluster.Query{Type: key.Type, Version: version, Namespace: namespace}, apiVersion)
	case namespace != "" || !v.world.catalog.Kinds[key.Type].Namespaced:
		found, err = client.Get(ctx, cluster.Ref{Key: key, Version: version})
	}
	if cluster.IsForbidden(err) && key.Type == object.Secret && v.world.planning {
		v.report.warn(topicUnchecked, "%s", secretsHidden)
		v.denied.Store(true)
		err = nil
	}
	if err == nil && (key.Type == object.Secret || key.Type == object.ConfigMap) {
		found = v.withEarlierData(key, found)
	}
	return found, err
}

// renderedEarlier returns an object and its shadows as an earlier manifest is about to write them.
func (v *chartView) renderedEarlier(key object.Key) (forms []object.Object) {
	for _, m := range v.earlier() {
		if m.result == nil {
			continue
		}
		for _, g := range m.result.Groups {
			fallback := m.result.DefaultNamespace
			if g.Release != nil {
				fallback = cmp.Or(g.Release.ID.Namespace, fallback)
			}
			for _, item := range g.Items {
				if o := item.Object; o.Name() == key.Name && o.Key().Type == key.Type && (key.Namespace == "" || cmp.Or(o.Namespace(), fallback) == key.Namespace) {
					v.of.readsEarlier.Store(true)
					return v.patched(m, key, o, item.SecretShadow, item.GeneratedShadow)
				}
			}
		}
	}
	return nil
}

// patched returns copies of the forms, patched and normalised. It gives none
// after a fault, which is reported for the manifest that has it.
func (v *chartView) patched(m *manifest, key object.Key, forms ...object.Object) (patched []object.Object) {
	for _, o := range slices.DeleteFunc(forms, func(o object.Object) bool { return o == nil }) {
		o = o.Clone()
		var err error
		for _, patch := range v.patches {
			if patch.matches(m.Name, key) && o != nil && err == nil {
				o, err = patch.apply(o)
			}
		}
		if o == nil || err != nil {
			return nil
		}
		if key.Namespace != "" {
			o.SetMeta("namespace", key.Namespace)
		}
		if _, err := o.Normalise(); err != nil {
			return nil
		}
		patched = append(patched, o)
	}
	return patched
}

// withEarlierData lets a chart see the data that an earlier manifest is about to write.
func (v *chartView) withEarlierData(key object.Key, live object.Object) object.Object {
	forms := v.renderedEarlier(key)
	switch {
	case forms == nil:
	case live.Map("data") == nil:
		return forms[0]
	default:
		maps.Copy(live.Map("data"), forms[0].Map("data"))
	}
	return live
}

// SecretFields implements render.SecretLocator for the objects of earlier manifests.
func (v *chartView) SecretFields(o object.Object) (fields []object.Pointer) {
	forms := v.renderedEarlier(o.Key())
	for _, shadow := range forms {
		fields = append(fields, object.Differences(forms[0], shadow)...)
	}
	return object.Outermost(fields)
}

func listAsObject(ctx context.Context, client *cluster.Client, query cluster.Query, apiVersion string) (object.Object, error) {
	page, err := client.List(ctx, query)
	items := make([]any, 0, len(page.Items))
	for _, key := range object.SortedKeys(page.Items) {
		items = append(items, map[string]any(page.Items[key]))
	}
	return object.Object{"apiVersion": apiVersion, "kind": query.Type.Kind + "List", "metadata": map[string]any{}, "items": items}, err
}

// namespaced says whether a type has a namespace. Where nothing tells, known
// is false and the answer is a guess from the object.
func (r *rendering) namespaced(o object.Object, defaultNamespace string) (namespaced, known bool) {
	t := o.Key().Type
	if namespaced, ok := r.scopes[t]; ok {
		return namespaced, true
	}
	if catalog := r.world.catalog; catalog != nil && catalog.Kinds[t] != nil {
		return catalog.Kinds[t].Namespaced, true
	}
	if object.BuiltInGroup(t.Group) {
		return !object.BuiltInClusterScoped(t), true
	}
	if namespaced, ok := r.world.scopes[t]; ok && r.world.planning {
		return namespaced, true
	}
	return (o.Namespace() != "" || defaultNamespace != "") && !strings.HasPrefix(t.Kind, "Cluster"), false
}
