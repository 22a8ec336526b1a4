package model

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Uninstall is a release with delete hooks, as a refresh saw it. Another stack's takeover can remove the
// release or its objects from the receipt between Terraform's two plans, which have to show the same hooks.
type Uninstall struct {
	Manifest string       `json:"manifest"`
	ID       string       `json:"id"`
	Hooks    []object.Key `json:"hooks"`
	// Objects leaves out the protected kinds, as LivesOn does.
	Objects []object.Key `json:"objects,omitempty"`
}

// Record returns the release as a receipt has it.
func (u Uninstall) Record() *state.Release {
	return &state.Release{Manifest: u.Manifest, ID: u.ID, DeleteHooks: u.Hooks}
}

// UninstallsOf returns a receipt's releases that have delete hooks.
func UninstallsOf(receipt *state.Receipt) (uninstalls []Uninstall) {
	objects := map[string][]object.Key{}
	for key, entry := range receipt.Objects {
		if !kinds.Of(key.Type).Protected {
			objects[entry.ReleaseKey()] = append(objects[entry.ReleaseKey()], key)
		}
	}
	for _, release := range receipt.Releases {
		if RunsDeleteHooks(release, false) {
			keys := slices.SortedFunc(slices.Values(objects[release.Key()]), object.CompareKeys)
			uninstalls = append(uninstalls, Uninstall{Manifest: release.Manifest, ID: release.ID, Hooks: release.DeleteHooks, Objects: keys})
		}
	}
	return uninstalls
}

// HasToRun reports whether a release has yet to finish the hooks of a phase.
func HasToRun(release *state.Release, phase render.Phase) bool {
	return slices.Contains(release.Todo, string(phase))
}

// RunsDeleteHooks is false for a release that never got past its pre-install hooks.
func RunsDeleteHooks(release *state.Release, noHooks bool) bool {
	return !noHooks && len(release.DeleteHooks) > 0 && !HasToRun(release, render.PreInstall)
}
