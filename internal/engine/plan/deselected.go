package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Deselected is what the manifests that tags does not select hold.
type Deselected struct {
	// Objects has the manifest of each object that they render.
	Objects  map[object.Key]string
	Failures []FailedRender
}

// FailedRender is a deselected manifest whose objects cannot be told.
type FailedRender struct {
	Manifest string
	// OnlySecrets means that a manifest of its type renders nothing else.
	OnlySecrets bool
	Err         error
}

// refuseBlindDeletions refuses to delete an object that may only have moved to a manifest which does not render.
func (g guards) refuseBlindDeletions(failures []FailedRender, removals []Removal) error {
	var errs []error
	for _, failure := range failures {
		// A suspended manifest's source may be broken, and that must not hold up the others.
		if !slices.Contains(g.deselected, failure.Manifest) {
			continue
		}
		mayHaveMoved := func(removal Removal) bool {
			fits := !failure.OnlySecrets || removal.Key.Type == object.Secret
			return fits && removal.Deletes() && !g.policy.AllowDelete.Match(removal.Key)
		}
		if i := slices.IndexFunc(removals, mayHaveMoved); i >= 0 {
			errs = append(errs, fmt.Errorf("%s would be deleted, but may only have moved to manifest %q, which tags does not select and "+
				"which cannot be rendered. Repair that manifest, or make keep or allow_delete match each object that leaves. The failure: %w",
				removals[i].Key, failure.Manifest, failure.Err))
		}
	}
	return errors.Join(errs...)
}
