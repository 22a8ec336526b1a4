package plan

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
)

func (s *ChangeSet) warnOfIdleReadyRules() {
	stack := s.Basis.Stack
	if len(stack.ReadyWhen) == 0 || !s.Desired.AllKnown() || len(stack.Source.Suspended) > 0 {
		return
	}
	var used []model.ReadyRule
	for _, m := range s.Desired.Manifests {
		used = append(used, stack.ReadyRulesOf(m)...)
	}
	for i, rule := range stack.ReadyWhen {
		if !slices.Contains(used, rule) {
			s.warn(report.Input, "ready_when[%d]: the target %q decides for no object that is waited for. Check it, and that wait is set", i, rule.Target)
		}
	}
}
