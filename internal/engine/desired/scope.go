package desired

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// defaultNamespace is where a group's objects go if they name no namespace. release may be nil.
func (j *job) defaultNamespace(release *render.Release) string {
	if release != nil {
		return cmp.Or(release.ID.Namespace, j.result.DefaultNamespace)
	}
	return j.result.DefaultNamespace
}

// keyOf returns the key that an object will have in the cluster.
func (r *Rendering) keyOf(j *job, g *Group, o object.Object) (object.Key, error) {
	key, err := o.Key(), checkIdentity(o)
	key.Namespace = cmp.Or(key.Namespace, j.defaultNamespace(g.Release))
	namespaced, known := r.scopeOf(key.Type)
	if !known {
		namespaced = key.Namespace != "" && !strings.HasPrefix(key.Kind, "Cluster") // A guess.
	}
	switch {
	case !namespaced:
		key.Namespace = ""
	case key.Namespace == "" && err == nil:
		err = fmt.Errorf("%s has no namespace, and none is assumed: set metadata.namespace, or %s", key, namespaceAdvice(j.manifest.Spec))
	}
	return key, err
}

// scopeOf says whether a type is namespaced, if the stack's CRDs, the cluster or the last apply can tell.
func (r *Rendering) scopeOf(t object.Type) (namespaced, known bool) {
	if namespaced, ok := r.namespaced[t]; ok {
		return namespaced, true
	}
	if r.view.connected() && r.view.Catalog.Kinds[t] != nil {
		return r.view.Catalog.Kinds[t].Namespaced, true
	}
	if object.BuiltInGroup(t.Group) {
		return !kinds.Of(t).ClusterScoped, true
	}
	if r.view.Purpose.IsPlan() {
		namespaced, known = r.appliedScopes[t]
	}
	return namespaced, known
}

func namespaceAdvice(m spec.Manifest) string {
	if UsesHelmfile(m) {
		return "the release's namespace, or helmfile.defaultNamespace in tazuna.yaml"
	}
	return "namespace in the kustomization, or kustomize.defaultNamespace in tazuna.yaml"
}

// checkIdentity refuses an object that a later run could not find again.
func checkIdentity(o object.Object) error {
	key := o.Key()
	_, namespaceIsText := o.Field("metadata", "namespace").(string)
	switch {
	case object.RefOf(o).Version == "":
		return fmt.Errorf("%s has no apiVersion: add it", key)
	case key.Name == "" && o.Text("metadata", "generateName") != "":
		return fmt.Errorf("a %s has only generateName, so no later run could find it: set metadata.name, and use triggers to run a Job again", key.Type)
	case key.Name == "":
		return fmt.Errorf("a %s has no name: set metadata.name to a string", key.Type)
	case !namespaceIsText && o.Field("metadata", "namespace") != nil:
		return fmt.Errorf("the namespace of %s is not a string: put it in quotes", key)
	case !isUsableKey(key):
		return fmt.Errorf("%q is not a valid kind, namespace and name", key.String())
	}
	return nil
}

// isUsableKey reports whether a key reads back from its text, and is safe in a request's path.
func isUsableKey(key object.Key) bool {
	parsed, err := object.ParseKey(key.String())
	readsBack := err == nil && parsed == key
	return readsBack && !strings.ContainsAny(key.Name+key.Namespace, "%\n") && strings.Trim(key.Name, ".") != ""
}

// awaitKind leaves a manifest unknown while the scope of one of its kinds is. A build or a preview guesses instead.
func (r *Rendering) awaitKind(m *Manifest, t object.Type) {
	guesses := !r.view.connected() && (r.view.Purpose == ForBuild || r.input.Source.describesCluster())
	if guesses || m.State == AwaitsKind {
		return
	}
	m.State, m.MissingKind = AwaitsKind, t
	switch catalog := r.view.Catalog; {
	case !r.view.connected():
		m.Reason = fmt.Sprintf("whether %s is namespaced depends on the cluster, which is not known yet", t)
	case catalog.Unavailable[t.Group]:
		m.Reason = fmt.Sprintf("it has a %s, and %v; the apply fails unless that answers by then", t.Kind, catalog.Serves(t, ""))
	default:
		m.Reason = fmt.Sprintf("neither the cluster nor this stack has a CRD for %s yet; the apply fails unless something installs it first%s",
			t, SuggestKind(t, catalog, slices.Collect(maps.Keys(r.namespaced))))
	}
}

// SuggestKind ends a message about a type that is not served. It chooses among
// the served and the rendered types that share its group or its kind.
func SuggestKind(t object.Type, catalog *kinds.Catalog, rendered []object.Type) string {
	var similar []string
	for _, known := range slices.AppendSeq(rendered, maps.Keys(catalog.Kinds)) {
		if known.Group == t.Group || known.Kind == t.Kind {
			similar = append(similar, known.String())
		}
	}
	slices.Sort(similar)
	return Suggest(t.String(), slices.Compact(similar))
}
