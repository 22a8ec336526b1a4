package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// ChangeSet is everything that an apply will do. A plan shows it, and an apply carries it out.
type ChangeSet struct {
	Basis   *Basis
	Desired *desired.Set

	// Changes has every desired object. Writes are those that need a write, in the order of their keys.
	Changes map[object.Key]*Change
	Writes  []*Change
	// Manifests is by name.
	Manifests map[string]ManifestChange
	// Releases are the rendered Helm releases, and Retired the recorded ones that are no longer rendered.
	Releases []*ReleaseChange
	Retired  []RetiredRelease
	// Removals are the objects that leave the stack, in the order of their keys.
	Removals []Removal
	// Undecided are the manifests from which nothing is pruned, because they are or were unknown.
	Undecided desired.Names
	// moved has the objects that deselected manifests render, with their manifests.
	moved map[object.Key]string

	// Others is what other stacks record. It is empty if nothing depended on that.
	Others *guard.OtherStacks
	// Claim is what the stack is about to hold for the first time.
	Claim    guard.Claim
	Warnings []report.Line
}

// ManifestChange is what an apply has to do about one manifest, apart from its objects.
type ManifestChange struct {
	// Run means that its writes, hooks, waits or tests have to run.
	Run bool
	// Settings is the digest of what its waits and tests depend on.
	Settings string
	// Trigger is the digest to record of its entry in triggers.
	Trigger string
}

// IsEmpty reports whether an apply would have nothing to do. Such a change was decided without reading any live object.
func (s *ChangeSet) IsEmpty() bool {
	for _, manifest := range s.Manifests {
		if manifest.Run {
			return false
		}
	}
	return len(s.Writes)+len(s.Removals)+len(s.Retired)+len(s.Undecided) == 0 && s.Claim.IsEmpty()
}

// ReleaseOf returns the change of a group's release, or nil if the group is not a release.
func (s *ChangeSet) ReleaseOf(g *desired.Group) *ReleaseChange {
	if i := slices.IndexFunc(s.Releases, func(release *ReleaseChange) bool { return release.Group == g }); i >= 0 {
		return s.Releases[i]
	}
	return nil
}

// Leaving returns the removals of objects that no manifest renders. The rest have
// only moved to a manifest that the reviewed plan could not show.
func (s *ChangeSet) Leaving() []Removal {
	return slices.DeleteFunc(slices.Clone(s.Removals), func(removal Removal) bool { return s.Changes[removal.Key] != nil })
}

// Disruptions returns what the change does to what is running, by object key.
func (s *ChangeSet) Disruptions() map[string]model.Disruption {
	disruptions := map[string]model.Disruption{}
	for _, release := range s.Releases {
		for _, hook := range release.DueHooks() {
			disruptions[hook.Key.String()] = model.Hook
		}
	}
	for _, retired := range s.Retired {
		if retired.Uninstall && model.RunsDeleteHooks(&retired.Record, s.Basis.Stack.Source.NoHooks) {
			for _, key := range retired.Record.DeleteHooks {
				disruptions[key.String()] = model.Hook
			}
		}
	}
	for _, removal := range s.Leaving() {
		disruptions[removal.Key.String()] = removal.Disruption()
	}
	for _, c := range s.Writes {
		if c.Disruption != model.InPlace {
			disruptions[c.Key.String()] = c.Disruption
		}
	}
	return disruptions
}

func (s *ChangeSet) warn(topic report.Topic, format string, arguments ...any) {
	s.Warnings = append(s.Warnings, report.Linef(topic, format, arguments...))
}
