package order

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Of orders a change set. history is by manifest.
func Of(changes *plan.ChangeSet, history map[string]History) Waits {
	makers := makersOf(changes)
	var manifests []Manifest
	for _, declared := range changes.Desired.Input.Config.Manifests {
		// A suspended manifest counts as complete, whatever becomes of those that it needs.
		if changes.IsSuspended(declared.Name) {
			continue
		}
		m := Manifest{Name: declared.Name, DependsOn: declared.DependsOn, Due: changes.Manifests[declared.Name].Run, History: history[declared.Name]}
		if rendered := changes.Desired.Manifest(m.Name); rendered != nil {
			m.Layer, m.AwaitsKind, m.Uses = rendered.Layer, !rendered.Known(), makers.usedBy(rendered)
		}
		manifests = append(manifests, m)
	}
	if changes.Basis.Stack.Ordering == model.InGraph {
		return InGraph(manifests)
	}
	return InLayers(manifests)
}

// makers says which manifest makes each object, hooks included.
type makers struct {
	ofObject map[object.Key]*desired.Manifest
	crds     map[object.Type]object.Object
}

func makersOf(changes *plan.ChangeSet) makers {
	found := makers{ofObject: map[object.Key]*desired.Manifest{}, crds: changes.Desired.CRDs}
	for _, m := range changes.Desired.Manifests {
		for _, o := range m.ObjectsAndHooks() {
			// Once it exists, the Namespace of a createNamespace ties no other manifest to that release.
			c := changes.Changes[o.Key]
			onlyAskedFor := o.Implied && c != nil && c.Exists()
			if found.ofObject[o.Key] == nil && !onlyAskedFor {
				found.ofObject[o.Key] = m
			}
		}
	}
	return found
}

func (k makers) usedBy(m *desired.Manifest) []string {
	used := sets.New[string]()
	for _, o := range m.ObjectsAndHooks() {
		for _, key := range []object.Key{{Type: object.Namespace, Name: o.Key.Namespace}, k.crds[o.Key.Type].Key()} {
			if maker := k.ofObject[key]; maker != nil {
				used.Insert(maker.Name)
			}
		}
	}
	if len(m.Lookups) > 0 {
		for key, maker := range k.ofObject {
			// A chart is shown only what earlier layers are about to write.
			if maker.Layer < m.Layer && slices.ContainsFunc(m.Lookups, func(lookup object.Key) bool { return finds(lookup, key) }) {
				used.Insert(maker.Name)
			}
		}
	}
	return sets.List(used.Delete(m.Name))
}

// finds follows Helm's lookup: no name means a list, and no namespace means all of them.
func finds(lookup, key object.Key) bool {
	inNamespace := lookup.Namespace == "" || key.Namespace == "" || lookup.Namespace == key.Namespace
	return lookup.Type == key.Type && inNamespace && (lookup.Name == "" || lookup.Name == key.Name)
}
