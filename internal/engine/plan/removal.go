package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Removal is an object that leaves the stack.
type Removal struct {
	Key      object.Key
	Manifest string
	Skip     guard.SkipReason
}

// Deletes reports whether the object is deleted, rather than released.
func (r Removal) Deletes() bool { return r.Skip == "" }

// Disruption is Delete or Release.
func (r Removal) Disruption() model.Disruption {
	if r.Deletes() {
		return model.Delete
	}
	return model.Release
}

// findLeaving uses only Terraform's state and the render, so that both of Terraform's plans agree.
func (d *Draft) findLeaving() {
	s := d.set
	isDecided := func(key object.Key) bool {
		return s.Changes[key] != nil && !s.Undecided.Has(s.Changes[key].Manifest().Name)
	}
	for key := range s.Changes {
		if isDecided(key) {
			d.staying = append(d.staying, key)
		}
	}
	d.leaving = map[object.Key]string{}
	for key, manifest := range s.Basis.Prior.Owners() {
		switch {
		case s.Undecided.Has(manifest) || s.IsSuspended(manifest):
			d.staying = append(d.staying, key)
		case !isDecided(key):
			d.leaving[key] = manifest
		}
	}
}

// mayDeleteOrUninstall reports whether it matters if the leaving objects have only moved.
// An object with the keep policy is not deleted, but its release's delete hooks would still run.
func (d *Draft) mayDeleteOrUninstall() bool {
	guards := d.set.guards()
	guards.kept = nil
	for key, manifest := range d.leaving {
		if guards.skipReason(key, manifest) == "" {
			return true
		}
	}
	return false
}

func (d *Draft) decideRemovals(deselected Deselected) error {
	d.set.moved = deselected.Objects
	guards := d.set.guards()
	d.set.Removals = guards.removals(d.leaving, d.staying)
	leaving := d.set.Leaving()
	return errors.Join(
		guards.refuseEmptyRenders(emptyManifests(d.set.Desired), leaving),
		guards.refuseBlindDeletions(deselected.Failures, leaving),
	)
}

// goesOnRunning reports whether a recorded object is still rendered, or is released for another stack or tool to run.
func (s *ChangeSet) goesOnRunning(key object.Key) bool {
	return s.Changes[key] != nil || s.Basis.Stack.Policy.Keep.Match(key) || s.moved[key] != ""
}

// removals decides for each leaving object. staying are the keys that the stack goes on holding.
func (g guards) removals(leaving map[object.Key]string, staying []object.Key) []Removal {
	removals := make([]Removal, 0, len(leaving))
	for _, key := range object.SortedKeys(leaving) {
		removal := Removal{Key: key, Manifest: leaving[key], Skip: g.skipReason(key, leaving[key])}
		removals = append(removals, removal)
		if !removal.Deletes() {
			staying = append(staying, key)
		}
	}
	for i, removal := range removals {
		if removal.Deletes() {
			removals[i].Skip = g.stillHolds(removal.Key, staying)
		}
	}
	return removals
}

// emptyManifests returns those that render no object of their own, or Everything if the file has no manifest.
func emptyManifests(rendered *desired.Set) (empty desired.Names) {
	if len(rendered.Input.Config.Manifests) == 0 {
		return desired.Names{desired.Everything}
	}
	isOwnObject := func(o *desired.Object) bool { return !o.Implied && o.Hook == nil }
	for _, m := range rendered.Manifests {
		if m.Known() && !slices.ContainsFunc(m.ObjectsAndHooks(), isOwnObject) {
			empty = append(empty, m.Name)
		}
	}
	return empty
}

// refuseEmptyRenders refuses to prune all of a manifest that renders nothing, which is usually a mistake.
func (g guards) refuseEmptyRenders(empty desired.Names, removals []Removal) error {
	example := map[string]object.Key{}
	for _, removal := range slices.Backward(removals) {
		if empty.Has(removal.Manifest) && removal.Deletes() && !g.policy.AllowDelete.Match(removal.Key) {
			example[removal.Manifest] = removal.Key
		}
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(example)) {
		errs = append(errs, fmt.Errorf("manifest %q now renders nothing, so all that it held would be deleted, such as %s. "+
			"If that is meant, remove the manifest from a file that has others, or make allow_delete match all its objects", name, example[name]))
	}
	return errors.Join(errs...)
}

// Prune is what a prune or a destroy takes out of the stack.
type Prune struct {
	Removals []Removal
	// Releases are those to uninstall, by state.Release.Key.
	Releases []string
	// Manifests are those whose records go.
	Manifests []string
}

// IsEmpty reports whether there is nothing to do.
func (p Prune) IsEmpty() bool { return len(p.Removals)+len(p.Releases)+len(p.Manifests) == 0 }

// Prune chooses what to remove once every write has succeeded: only what the approved plan showed as leaving.
// Other leftovers stay recorded for the next plan, unless they are gone already, which it returns as vanished.
func (s *ChangeSet) Prune(receipt *state.Receipt, approved *model.Plan) (prune Prune, vanished []object.Key) {
	shown := slices.Sorted(slices.Values(approved.Deletions))
	chosen := map[object.Key]bool{}
	for _, removal := range s.Removals {
		entry := receipt.Objects[removal.Key]
		_, wasShown := slices.BinarySearch(shown, removal.Key.String())
		if entry != nil && entry.Leftover && (wasShown || !removal.Deletes()) {
			prune.Removals, chosen[removal.Key] = append(prune.Removals, removal), true
		}
	}
	// A manifest or release stays recorded for as long as one of its objects does.
	waitingManifests, waitingReleases := map[string]bool{}, map[string]bool{}
	for key, entry := range receipt.Objects {
		switch {
		case !entry.Leftover || chosen[key]:
		case s.Basis.Current.SawMissing(key):
			vanished = append(vanished, key)
		default:
			waitingManifests[entry.Manifest], waitingReleases[entry.ReleaseKey()] = true, true
		}
	}
	for _, retired := range s.Retired {
		if key := retired.Record.Key(); !waitingReleases[key] {
			prune.Releases = append(prune.Releases, key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(receipt.Manifests)) {
		if _, selected := s.Manifests[name]; !selected && !waitingManifests[name] && !s.IsSuspended(name) {
			prune.Manifests = append(prune.Manifests, name)
		}
	}
	return prune, vanished
}
