package desired

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Set is a rendered stack. No other package edits it.
type Set struct {
	Input *Input
	// Manifests are the selected ones that are not suspended, in the order of an apply.
	Manifests []*Manifest
	// Objects has the objects of every known manifest, without the hooks.
	Objects map[object.Key]*Object
	// CRDs are the rendered CRDs, hooks included, by the type that they define.
	CRDs map[object.Type]object.Object
	// Sources says what everything was rendered from. It is nil if any part of that is not known yet.
	Sources map[string]string
	// InputDigest covers all that the objects follow from, apart from Input and the ClusterView. It is "" if it was
	// not asked for or cannot be told, and after RenderAgain. It covers secrets and is not keyed, so never show it.
	InputDigest string
}

// State says whether a manifest's objects can be told yet.
type State int

// The values of State.
const (
	Known State = iota
	// AwaitsInput is a manifest that depends on a value, or a cluster, that is not known until apply.
	AwaitsInput
	// AwaitsKind is a manifest with a kind that neither the cluster nor the stack provides yet.
	AwaitsKind
)

// Manifest is one selected manifest.
type Manifest struct {
	Name  string
	Spec  spec.Manifest
	Layer int

	State State
	// Reason explains any State but Known, and MissingKind is the kind of AwaitsKind.
	Reason      string
	MissingKind object.Type

	// Sources is nil while it is not known.
	Sources map[string]string
	// Contexts are those that its releases are meant for.
	Contexts []render.RequiredContext
	// Wait, when not zero, is how long the manifest asks to be waited for.
	Wait time.Duration
	// Lookups are what its charts looked up. A key with no name stands for a list.
	Lookups []object.Key
	// Groups are applied one after another.
	Groups []*Group

	// trialNamespaces has, for an unknown manifest, the Namespaces of each render that was tried with stand-ins.
	trialNamespaces [][]string
}

// Group is a Helm release, or all the objects of any other manifest.
type Group struct {
	Manifest *Manifest
	Index    int
	// Release is nil outside a helmfile.
	Release        *render.Release
	Objects, Hooks []*Object
	// RollbackHooks run only in a rollback. One that has other phases too is also among Hooks.
	RollbackHooks []*Object
}

// Object is one object as it should be.
type Object struct {
	Key     object.Key
	Version string
	Group   *Group
	// File names the file or template that it came from.
	File string
	// Body is what is sent to the cluster. It may hold secrets.
	Body object.Object
	// Masked are the secret fields. Generated are those of them that only generated values feed, and
	// NewValues those that a generated value feeds which neither the vault nor the cluster could supply.
	Masked, Generated, NewValues []object.Pointer
	// SecretLines has, for each masked text that also has public lines, the indexes of the others.
	SecretLines map[object.Pointer][]int
	// Shown is the JSON of Redacted.
	Shown string
	// Hook is set on a Helm hook.
	Hook *render.Hook
	// Implied marks the Namespace of a release's createNamespace.
	Implied bool
	// CLIKey and CLIHash are its entry in the Tazuna CLI's state. Only an apply sets them.
	CLIKey, CLIHash string
}

// Known reports whether the manifest's objects can be told.
func (m *Manifest) Known() bool { return m.State == Known }

// ObjectsAndHooks returns everything that the manifest renders.
func (m *Manifest) ObjectsAndHooks() (all []*Object) {
	for _, g := range m.Groups {
		all = append(append(all, g.Objects...), g.Hooks...)
	}
	return all
}

// ReleaseID is how a release is named in messages and in the receipt.
func ReleaseID(id render.ReleaseID) string { return id.Namespace + "/" + id.Name }

// ReleaseID returns the ID of the group's release, or "" if it is not one.
func (g *Group) ReleaseID() string {
	if g.Release == nil {
		return ""
	}
	return ReleaseID(g.Release.ID)
}

// Ref returns how to read the live object.
func (o *Object) Ref() object.Ref { return object.Ref{Key: o.Key, Version: o.Version} }

// Manifest returns the manifest that renders the object.
func (o *Object) Manifest() *Manifest { return o.Group.Manifest }

// Origin says where the object came from, for messages.
func (o *Object) Origin() string { return fmt.Sprintf("manifest %q (%s)", o.Manifest().Name, o.File) }

// Redacted returns a copy that is safe to show: masked at version 1, and with long values folded.
func (o *Object) Redacted() object.Object {
	// Masked clones the whole object, which is slow for a CRD.
	if len(o.Masked) == 0 {
		return o.Body.Folded()
	}
	return o.Body.Masked(o.Masked).Folded()
}

// Manifest returns a selected manifest, or nil.
func (s *Set) Manifest(name string) *Manifest {
	if i := slices.IndexFunc(s.Manifests, func(m *Manifest) bool { return m.Name == name }); i >= 0 {
		return s.Manifests[i]
	}
	return nil
}

// FirstUnknown returns the first manifest whose objects cannot be told, or nil.
func (s *Set) FirstUnknown() *Manifest {
	if i := slices.IndexFunc(s.Manifests, func(m *Manifest) bool { return !m.Known() }); i >= 0 {
		return s.Manifests[i]
	}
	return nil
}

// AllKnown reports whether every manifest's objects can be told.
func (s *Set) AllKnown() bool { return s.FirstUnknown() == nil }

// CheckFields finds an object's misspelled and mistyped fields, with no request.
func (s *Set) CheckFields(o *Object) error {
	if crd := s.CRDs[o.Key.Type]; crd != nil {
		if unknown := o.Body.UnknownFields(crd); len(unknown) > 0 {
			return fmt.Errorf("%s: %s has fields that its CRD does not declare: %s", o.Origin(), o.Key, strings.Join(unknown, ", "))
		}
		return nil
	}
	if err := kinds.CheckFields(o.Body); err != nil {
		return fmt.Errorf("%s: %s: %s", o.Origin(), o.Key, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return nil
}
