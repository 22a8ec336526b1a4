package desired

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// chartView shows one manifest's charts the cluster as it will be at their turn:
// with the CRDs, Secrets and ConfigMaps of earlier layers already in it.
type chartView struct {
	rendering *Rendering
	job       *job
	// secretDenied is set once a lookup has found nothing only because Secrets may not be read.
	secretDenied atomic.Bool
	// asked is set once a chart has asked anything.
	asked atomic.Bool
	// mu guards the manifest's Lookups.
	mu sync.Mutex
}

// earlier returns the jobs of earlier layers, once they are rendered.
func (v *chartView) earlier() []*job {
	jobs := v.rendering.jobs
	jobs = jobs[:slices.IndexFunc(jobs, func(j *job) bool { return j.manifest.Layer == v.job.manifest.Layer })]
	for _, j := range jobs {
		<-j.rendered
	}
	return jobs
}

// Capabilities implements render.Cluster.
func (v *chartView) Capabilities(ctx context.Context) (render.Capabilities, error) {
	v.asked.Store(true)
	view, source := v.rendering.view, &v.rendering.input.Source
	base, err := view.capabilities(ctx)
	if err != nil {
		return render.Capabilities{}, err
	}
	result := render.Capabilities{
		KubeVersion: base.KubeVersion, APIVersions: slices.Clone(base.APIVersions), Offline: !view.connected(),
		Provisional: view.Purpose.IsPlan() && view.Refreshed == nil,
	}
	if source.KubeVersion != "" {
		result.KubeVersion, result.Pinned = source.KubeVersion, true
	}
	if source.APIVersions != nil {
		result.APIVersions, result.Offline, result.Provisional = slices.Clone(source.APIVersions), true, false
	}
	for _, j := range v.earlier() {
		// A manifest that cannot be rendered yet may install CRDs.
		if view.Purpose.IsPlan() && !j.manifest.Known() {
			result.Provisional = true
		}
		for crd := range j.rawObjects(object.CRD) {
			result.APIVersions = append(result.APIVersions, crd.ServedAPIs()...)
		}
	}
	return result, nil
}

// Lookup implements render.Cluster.
func (v *chartView) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (found object.Object, err error) {
	v.asked.Store(true)
	view := v.rendering.view
	group, version := object.SplitAPIVersion(apiVersion)
	key := object.Key{Type: object.Type{Group: group, Kind: kind}, Namespace: namespace, Name: name}
	v.noteLookup(key)
	switch ref := (object.Ref{Key: key, Version: version}); {
	case !view.connected() || view.Catalog.Kinds[key.Type] == nil:
	case name == "":
		items, err := view.Reader.List(ctx, ref)
		return asList(apiVersion, kind, items), err
	case namespace != "" || !view.Catalog.Kinds[key.Type].Namespaced:
		found, err = view.Reader.Get(ctx, ref)
	}
	if apierrors.IsForbidden(err) && key.Type == object.Secret && view.Purpose.IsPlan() {
		v.rendering.report.Add(report.SecretsHidden)
		v.secretDenied.Store(true)
		err = nil
	}
	if err == nil && (key.Type == object.Secret || key.Type == object.ConfigMap) {
		found = v.withEarlierData(key, found)
	}
	return found, err
}

func (v *chartView) noteLookup(key object.Key) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if m := v.job.manifest; !slices.Contains(m.Lookups, key) {
		m.Lookups = append(m.Lookups, key)
	}
}

func asList(apiVersion, kind string, objects []object.Object) object.Object {
	items := make([]any, len(objects))
	for i, o := range objects {
		items[i] = map[string]any(o)
	}
	return object.Object{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{}, "items": items}
}

// withEarlierData lets a chart see the data that an earlier manifest is about to write.
func (v *chartView) withEarlierData(key object.Key, live object.Object) object.Object {
	item, found := v.renderedEarlier(key)
	switch {
	case !found:
	case live.Map("data") == nil:
		return item.Object
	default:
		maps.Copy(live.Map("data"), item.Object.Map("data"))
	}
	return live
}

// SecretFields tells a chart which fields of an earlier manifest's object hold a secret.
func (v *chartView) SecretFields(o object.Object) (fields []object.Pointer) {
	item, _ := v.renderedEarlier(o.Key())
	for _, shadow := range shadowsOf(item) {
		fields = append(fields, object.Differences(item.Object, shadow)...)
	}
	return object.Outermost(append(fields, v.rendering.view.SuspendedMasks[o.Key()]...))
}

// renderedEarlier returns a copy of an item, as an earlier manifest is about to write it.
func (v *chartView) renderedEarlier(key object.Key) (_ render.Item, found bool) {
	for _, j := range v.earlier() {
		if j.result == nil {
			continue
		}
		for _, g := range j.result.Groups {
			for _, item := range g.Items {
				rendered := item.Object.Key()
				inNamespace := key.Namespace == "" || cmp.Or(rendered.Namespace, j.defaultNamespace(g.Release)) == key.Namespace
				if rendered.Type == key.Type && rendered.Name == key.Name && inNamespace && !item.Hook.RollbackOnly() {
					v.job.readsEarlier.Store(true)
					return v.patched(j.manifest.Name, key, item)
				}
			}
		}
	}
	return render.Item{}, false
}

// patched returns a copy of an item, patched and normalised. It finds none if a patch removes
// the object, or after a fault, which is reported for the manifest that has it.
func (v *chartView) patched(manifest string, key object.Key, item render.Item) (_ render.Item, found bool) {
	item.NewValueShadow = nil
	item = item.Clone()
	for _, patch := range v.rendering.input.patches {
		if patch.matches(manifest, key) && (patch.applyToItem(&item) != nil || item.Object == nil) {
			return render.Item{}, false
		}
	}
	for _, form := range append(shadowsOf(item), item.Object) {
		if key.Namespace != "" {
			form.SetMeta("namespace", key.Namespace)
		}
	}
	for _, shadow := range shadowsOf(item) {
		_, _ = kinds.Normalise(shadow) // One that cannot be normalised differs in more fields, which only masks more.
	}
	_, err := kinds.Normalise(item.Object)
	return item, err == nil
}
