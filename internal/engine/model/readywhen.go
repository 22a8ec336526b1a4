package model

import (
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// ReadyRule replaces the readiness rule of the objects that its target matches.
type ReadyRule struct {
	Target string
	// Expression is CEL, over the live object.
	Expression string
}

// ReadyRuleOf returns the index in ReadyWhen of the first rule that matches an object, or -1.
func (s *Stack) ReadyRuleOf(key object.Key) int {
	return slices.IndexFunc(s.ReadyWhen, func(rule ReadyRule) bool { return object.Match(rule.Target, key.String()) })
}

// WaitsFor reports whether an apply waits for a group's objects to be ready.
func (s *Stack) WaitsFor(g *desired.Group) bool {
	return s.Wait || g.Manifest.Wait > 0 || g.Release != nil && g.Release.Wait > 0
}

// ReadyRulesOf returns the rules that a manifest's waits use, in the order of its objects.
func (s *Stack) ReadyRulesOf(m *desired.Manifest) (used []ReadyRule) {
	if len(s.ReadyWhen) == 0 {
		return nil
	}
	for _, g := range m.Groups {
		for _, o := range g.Objects {
			if i := s.ReadyRuleOf(o.Key); i >= 0 && s.WaitsFor(g) && !slices.Contains(used, s.ReadyWhen[i]) {
				used = append(used, s.ReadyWhen[i])
			}
		}
	}
	return used
}

// WaitSettings is the digest of what a manifest's waits and tests depend on. It is stored, so
// ready_when adds to it only where it is used.
func (s *Stack) WaitSettings(m *desired.Manifest) string {
	settings := []any{m.Sources, s.Wait, s.Tests == NoTests}
	if rules := s.ReadyRulesOf(m); rules != nil {
		settings = append(settings, rules)
	}
	return object.Digest(settings)
}
