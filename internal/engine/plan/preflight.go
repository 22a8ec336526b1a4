package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// CheckServed refuses an object whose kind or version nothing in this run can provide.
func (s *ChangeSet) CheckServed(o *desired.Object) error {
	t, catalog := o.Key.Type, s.Basis.Catalog
	if crd := s.Desired.CRDs[t]; crd != nil {
		if served := crd.ServedVersions(); !slices.Contains(served, o.Version) {
			return fmt.Errorf("%s: %s is at version %s, and its CRD serves %s", o.Origin(), o.Key, o.Version, strings.Join(served, ", "))
		}
		return nil
	}
	if s.Basis.Access != Connected || s.CRDMayChange(t) {
		return nil
	}
	switch err := catalog.Serves(t, o.Version); {
	case err == nil:
	case catalog.Kinds[t] != nil:
		return fmt.Errorf("%s: %s: %w", o.Origin(), o.Key, err)
	case object.BuiltInGroup(t.Group):
		return fmt.Errorf("%s: %s: %w%s", o.Origin(), o.Key, err, desired.SuggestKind(t, catalog, slices.Collect(maps.Keys(s.Desired.CRDs))))
	}
	return nil
}

// CRDMayChange reports whether this run may add or change a type's CRD: in this stack, or in one planned before it.
func (s *ChangeSet) CRDMayChange(t object.Type) bool {
	if crd := s.Desired.CRDs[t]; crd != nil {
		c := s.Changes[crd.Key()]
		return c == nil || c.Write // A hook has no Change.
	}
	return s.Basis.ChangingTypes[t] || !object.BuiltInGroup(t.Group) && !s.Desired.AllKnown()
}

// MissingNamespace is a namespace that does not exist and that no manifest renders, with the first write that needs it.
type MissingNamespace struct {
	NeededBy *Change
}

func (m MissingNamespace) String() string {
	c := m.NeededBy
	return fmt.Sprintf("%s: %s is in namespace %q, which does not exist and which no manifest renders", c.Desired.Origin(), c.Key, c.Key.Namespace)
}

// CheckVault refuses to apply secrets or charts for a user who may not keep their records.
func (s *ChangeSet) CheckVault() error {
	records := s.Basis.Records
	if records.SecretsHidden && s.needsVault() {
		return fmt.Errorf("the stack has secrets or charts, and this user may not read Secrets in the state namespace %q: grant that, or set state_namespace",
			records.Address.Namespace)
	}
	return nil
}

func (s *ChangeSet) needsVault() bool {
	for _, c := range s.Changes {
		if len(c.Desired.Masked) > 0 {
			return true
		}
	}
	return len(s.Releases) > 0
}

// CheckPrerequisites refuses an apply with a manifest that cannot be rendered, or that
// lacks a namespace or a kind which nothing in an earlier layer could create.
func (s *ChangeSet) CheckPrerequisites(missing []MissingNamespace) error {
	var errs []error
	for _, namespace := range missing {
		if !s.mayCreateObjectsBefore(namespace.NeededBy.Manifest()) {
			errs = append(errs, fmt.Errorf("%s: add the Namespace to a manifest, or create it first", namespace))
		}
	}
	for _, m := range s.Desired.Manifests {
		switch {
		case m.State == desired.AwaitsInput:
			errs = append(errs, fmt.Errorf("manifest %q cannot be rendered: %s", m.Name, m.Reason))
		case m.State == desired.AwaitsKind && !s.mayCreateObjectsBefore(m):
			errs = append(errs, fmt.Errorf("manifest %q: the cluster does not serve %s, and no earlier manifest provides it: "+
				"check the kind's spelling, or install its CRD first%s", m.Name, m.MissingKind, desired.Suggest(m.MissingKind.String(), s.knownKinds())))
		}
	}
	return errors.Join(errs...)
}

func (s *ChangeSet) knownKinds() (names []string) {
	for _, t := range slices.AppendSeq(slices.Collect(maps.Keys(s.Basis.Catalog.Kinds)), maps.Keys(s.Desired.CRDs)) {
		names = append(names, t.String())
	}
	slices.Sort(names)
	return names
}

// mayCreateObjectsBefore reports whether an earlier layer has something, such as an operator, that could create what a manifest lacks.
func (s *ChangeSet) mayCreateObjectsBefore(m *desired.Manifest) bool {
	mayCreate := func(o *desired.Object) bool { return kinds.MayCreateObjects(o.Key.Type) }
	return slices.ContainsFunc(s.Desired.Manifests, func(earlier *desired.Manifest) bool {
		return earlier.Layer < m.Layer && slices.ContainsFunc(earlier.ObjectsAndHooks(), mayCreate)
	})
}
