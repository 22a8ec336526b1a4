package engine

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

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
		err = nil
	}
	if err == nil && (key.Type == object.Secret || key.Type == object.ConfigMap) {
		found = v.withEarlierData(key, found)
	}
	return found, err
}

// withEarlierData lets a chart see the data that an earlier manifest is about to write.
func (v *chartView) withEarlierData(key object.Key, live object.Object) object.Object {
	for _, m := range v.earlier() {
		for o := range m.raw(key.Type) {
			if o.Name() != key.Name || o.Namespace() != key.Namespace && (o.Namespace() != "" || m.result.DefaultNamespace != key.Namespace) {
				continue
			}
			o = o.Clone()
			o.SetMeta("namespace", key.Namespace)
			if _, err := o.Normalise(); err != nil || live == nil || live.Map("data") == nil {
				return o
			}
			maps.Copy(live.Map("data"), o.Map("data"))
		}
	}
	return live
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
	if crd := r.crds[t]; crd != nil {
		return crd.Text("spec", "scope") != "Cluster", true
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
