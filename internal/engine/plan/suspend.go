package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// IsSuspended reports whether a manifest is left exactly as it is.
func (s *ChangeSet) IsSuspended(manifest string) bool {
	return s.Basis.Stack.Source.Suspended.Has(manifest)
}

// SuspendedMasks returns the secret fields of the suspended manifests' objects, which no render can reveal.
func (b *Basis) SuspendedMasks() map[object.Key][]object.Pointer {
	masks := map[object.Key][]object.Pointer{}
	for key, entry := range b.Records.Receipt.Objects {
		if len(entry.Masked) > 0 && b.Stack.Source.Suspended.Has(entry.Manifest) {
			masks[key] = entry.Masked
		}
	}
	return masks
}

// checkSuspended warns of each suspended manifest, and refuses to move a release out of one.
func (s *ChangeSet) checkSuspended() error {
	for _, name := range s.Basis.Stack.Source.Suspended {
		s.warn(report.Suspended, "manifest %q is suspended: its edits are not applied and its drift is not repaired until it leaves suspend", name)
	}
	var errs []error
	for _, release := range s.Releases {
		if prior := release.Prior; prior != nil && s.IsSuspended(prior.Manifest) {
			errs = append(errs, fmt.Errorf("manifest %q has release %q, which belongs to the suspended manifest %q: resume that one to move it",
				release.Next.Manifest, prior.ID, prior.Manifest))
		}
	}
	return errors.Join(errs...)
}

// Sources returns what everything was rendered from, or nil if that is not known. A suspended manifest keeps what it had.
func (s *ChangeSet) Sources() map[string]string {
	sources := maps.Clone(s.Desired.Sources)
	if sources == nil || s.Basis.Prior == nil {
		return sources
	}
	for key, source := range s.Basis.Prior.View.Sources {
		if manifest, _, _ := strings.Cut(key, "/"); s.IsSuspended(manifest) {
			sources[key] = source
		}
	}
	return sources
}

// showSuspended shows the suspended manifests as Terraform's state has them, drift included, so that they cause no change.
func (s *ChangeSet) showSuspended(view *model.View) {
	prior, selected := s.Basis.Prior, slices.Concat(view.Layers...)
	for _, name := range s.Basis.Stack.Source.Suspended {
		if slices.Contains(selected, name) {
			view.Objects[name] = map[string]string{}
		}
		if prior != nil && prior.View.Objects[name] != nil {
			view.Objects[name] = prior.View.Objects[name]
		}
		// Its hooks are in the receipt, which cannot be read yet.
		if s.Basis.isBlindUpdate() && s.mayHaveRecordedHooks(name) {
			view.Hooks = nil
		}
	}
}

// mayHaveRecordedHooks reports whether a manifest is a helmfile, or had a release when it was last applied, as one with helmCharts has.
func (s *ChangeSet) mayHaveRecordedHooks(manifest string) bool {
	if prior := s.Basis.Prior; prior != nil {
		for key := range prior.View.Sources {
			if strings.HasPrefix(key, manifest+"/") {
				return true
			}
		}
	}
	return desired.UsesHelmfile(*s.Desired.Input.Manifest(manifest))
}

// suspendedHooks returns the recorded hooks of the suspended manifests. They come first in a receipt, and so in a view.
func (s *ChangeSet) suspendedHooks() map[string]string {
	hooks := map[string]string{}
	for _, release := range s.Basis.Records.Receipt.Releases {
		if s.Basis.Prior != nil && s.IsSuspended(release.Manifest) {
			model.AddHooks(hooks, release.Hooks, s.Basis.Stack.Summary)
		}
	}
	return hooks
}
