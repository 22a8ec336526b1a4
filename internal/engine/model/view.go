package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/outputs"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Objects is manifest name, then object key, then the object as shown. In a
// plan, a nil map or an empty string is not known until apply.
type Objects map[string]map[string]string

// View is what Terraform shows of a stack. In a plan, a nil or empty field is
// not known until apply.
type View struct {
	Objects Objects
	// Hooks has the Helm hooks by key, shown as objects are.
	Hooks      map[string]string
	Sources    map[string]string
	Layers     [][]string
	ClusterUID string
	Releases   map[string]ReleaseInfo
	Outputs    map[string]outputs.Value
	// IsCollapsed means that the view is as Collapsed gives it.
	IsCollapsed bool
}

// Plan is the part of a ChangeSet that Terraform shows, stores, and hands back to the apply.
type Plan struct {
	View View
	// Disruptions is by object key. Nil is not known until apply.
	Disruptions map[string]Disruption
	// Deletions are the only keys that the apply may prune. They are always known.
	Deletions []string
	// Blind means that the cluster of an existing stack could not be looked at.
	Blind bool
}

// View returns the stack as it is: as its receipt has it, with a snapshot's drift.
func (r Records) View(snapshot *Snapshot, summary bool) View {
	receipt := r.Receipt
	view := View{Objects: Objects{}, Hooks: map[string]string{}, Sources: receipt.Sources, Layers: receipt.Layers, ClusterUID: r.ClusterUID}
	for _, name := range slices.Concat(receipt.Layers...) {
		view.Objects[name] = map[string]string{}
	}
	for key, entry := range receipt.Objects {
		shown := snapshot.Shown(key, entry)
		if shown == "" {
			continue
		}
		if view.Objects[entry.Manifest] == nil {
			view.Objects[entry.Manifest] = map[string]string{}
		}
		view.Objects[entry.Manifest][key.String()] = Abbreviate(shown, summary)
	}
	for _, release := range receipt.Releases {
		AddHooks(view.Hooks, release.Hooks, summary)
	}
	view.Releases, view.Outputs = ReleaseInfos(receipt.Releases, receipt.Sources), map[string]outputs.Value{}
	if view.Sources == nil {
		view.Sources = map[string]string{}
	}
	if view.Layers == nil {
		view.Layers = [][]string{}
	}
	return view
}

// Abbreviate returns an object's JSON as it is, or in a summary as one short line.
func Abbreviate(shown string, summary bool) string {
	if !summary || shown == "" {
		return shown
	}
	return "sha256:" + object.Digest(shown)
}

// AddHooks numbers a key that is already taken, because one name can serve several phases.
func AddHooks(into, hooks map[string]string, summary bool) {
	for _, key := range slices.Sorted(maps.Keys(hooks)) {
		free := key
		for n := 2; into[free] != ""; n++ {
			free = fmt.Sprintf("%s #%d", key, n)
		}
		into[free] = Abbreviate(hooks[key], summary)
	}
}

// CheckStill refuses a newer view that differs from any known value of this planned one.
func (v View) CheckStill(now View) error {
	if v.IsCollapsed {
		now = now.Collapsed()
	}
	if what := v.firstDifference(now); what != "" {
		return fmt.Errorf("%s is no longer as the plan showed it: a file, a tag or the cluster has changed since. Plan again", what)
	}
	return nil
}

func (v View) firstDifference(now View) string {
	for _, name := range slices.Sorted(maps.Keys(v.Objects)) {
		before := v.Objects[name]
		after, selected := now.Objects[name]
		bothKnown := before != nil && after != nil
		if !selected || bothKnown && len(before) != len(after) {
			return fmt.Sprintf("manifest %q", name)
		}
		for key, shown := range before {
			becameKnown := shown == "" && after[key] != ""
			if bothKnown && after[key] != shown && !becameKnown {
				return describeKey(name, key)
			}
		}
	}
	switch {
	case v.Layers != nil && !slices.EqualFunc(v.Layers, now.Layers, slices.Equal):
		return "the order of the manifests"
	case v.Sources != nil && !maps.Equal(v.Sources, now.Sources):
		return "a source"
	case v.Hooks != nil && now.Hooks != nil && !maps.Equal(v.Hooks, now.Hooks):
		return "a hook"
	}
	return ""
}
