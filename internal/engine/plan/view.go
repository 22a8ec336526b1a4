package plan

import (
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
)

// Plan returns what Terraform shows of the change.
func (s *ChangeSet) Plan() *model.Plan {
	plan := &model.Plan{View: s.View(), Deletions: []string{}, Blind: s.Basis.isBlindUpdate()}
	if s.Basis.identityDependsOnRights() {
		plan.View.ClusterUID = ""
	}
	for _, removal := range s.Removals {
		if removal.Deletes() {
			plan.Deletions = append(plan.Deletions, removal.Key.String())
		}
	}
	everythingKnown := s.Desired.AllKnown() && len(s.Basis.Stack.Source.ChartsPending) == 0
	if s.Basis.Access == Connected && everythingKnown {
		plan.Disruptions = s.Disruptions()
	}
	return plan
}

// identityDependsOnRights reports whether the cluster is known only by a receipt that Terraform's state does not name yet,
// such as a failed create's. An apply whose user may read kube-system records that UID instead.
func (b *Basis) identityDependsOnRights() bool {
	isRecorded := b.Prior != nil && b.Prior.View.ClusterUID == b.Records.ClusterUID
	return strings.HasPrefix(b.Records.ClusterUID, model.ReceiptIdentity) && !isRecorded
}

// View returns the stack as it will be after the change.
func (s *ChangeSet) View() model.View {
	summary := s.Basis.Stack.Summary
	view := model.View{
		Objects: model.Objects{}, Hooks: s.suspendedHooks(),
		Sources: s.Sources(), Layers: s.Desired.Input.LayerNames(), ClusterUID: s.Basis.Records.ClusterUID,
	}
	for _, release := range s.Releases {
		model.AddHooks(view.Hooks, release.Next.Hooks, summary)
	}
	for _, m := range s.Desired.Manifests {
		if m.Known() {
			view.Objects[m.Name] = map[string]string{}
			continue
		}
		view.Objects[m.Name] = nil
		if m.MayHaveCharts() {
			view.Hooks = nil
		}
	}
	for key, c := range s.Changes {
		shown := model.Abbreviate(c.Shown, summary)
		// With no record to compare with, mask versions and the values of ignored fields cannot be told.
		// Nor can it be told whether a CRD may lose a version.
		if s.Basis.isBlindUpdate() && (c.showsRecordedValues() || c.mayDropVersion(s.Basis.Prior.View.Objects[c.Manifest().Name][key.String()])) {
			shown = ""
		}
		view.Objects[c.Manifest().Name][key.String()] = shown
	}
	s.showSuspended(&view)
	view.Outputs = s.outputValues()
	if releasesKnown := view.Hooks != nil; releasesKnown {
		view.Releases = s.releaseInfos()
	}
	return view
}
