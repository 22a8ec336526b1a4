// Package model is a stack as its user declares it, and as Terraform and the cluster remember it. It is pure.
package model

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/outputs"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Stack is a stack as its user declares it.
type Stack struct {
	Place Place
	// Unplaced means that a part of Place is not known until apply.
	Unplaced  bool
	Source    desired.Source
	Policy    guard.Policy
	Ignore    []Ignore
	Wait      bool
	Tests     Tests
	ReadyWhen []ReadyRule
	Outputs   map[string]outputs.Output
	// Ordering and OnFailure may be empty, which means InLayers and Resume.
	Ordering  Ordering
	OnFailure OnFailure
	// Triggers is by manifest, and Regenerate by manifest/release.
	Triggers, Regenerate map[string]string
	// Summary shows each object as one short line. Review implies it, and prints the whole account of the change.
	Summary, Review bool
}

// Place says where a stack or an environment is recorded.
type Place struct {
	Name, StateNamespace, Context string
}

// Address is where in its cluster the records are.
func (p Place) Address() state.Address {
	return state.Address{Namespace: p.StateNamespace, Name: p.Name}
}

// ID is the place as one text, in the form that an import takes.
func (p Place) ID() string {
	id := p.Name
	if p.StateNamespace != state.DefaultNamespace {
		id = p.StateNamespace + "/" + id
	}
	if p.Context != "" {
		id += "@" + p.Context
	}
	return id
}

// Ignore leaves fields to others once their objects exist.
type Ignore struct {
	Target string
	Paths  []string
}

// Tests says which tests an apply runs.
type Tests string

// The values of Tests.
const (
	AllTests      Tests = "all"
	ManifestTests Tests = "manifests"
	NoTests       Tests = "none"
)

// Ordering says when a manifest may start.
type Ordering string

// The values of Ordering.
const (
	InLayers Ordering = "layers"
	InGraph  Ordering = "graph"
)

// OnFailure says what becomes of a manifest whose update fails.
type OnFailure string

// The values of OnFailure.
const (
	Resume   OnFailure = "resume"
	Rollback OnFailure = "rollback"
)

// Prior is a stack as Terraform's state has it.
type Prior struct {
	Place Place
	View  View
	// Summary and Review are as in Stack.
	Summary, Review bool
	// Outputs are those whose values View has.
	Outputs map[string]outputs.Output
	// Snapshot is nil for a stack that is being imported.
	Snapshot *Snapshot
}

// Owners returns the manifest of each object in Terraform's state, or nil for a new stack.
func (p *Prior) Owners() map[object.Key]string {
	if p == nil {
		return nil
	}
	owners := map[object.Key]string{}
	for manifest, objects := range p.View.Objects {
		for text := range objects {
			if key, err := object.ParseKey(text); err == nil {
				owners[key] = manifest
			}
		}
	}
	return owners
}
