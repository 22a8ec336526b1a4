package engine

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/model"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan/outputs"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/oci"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// The types of lower packages that callers fill in or read, so that they need import only this one.
type (
	// Connection says how to reach a cluster.
	Connection = cluster.Connection
	// Exec is a credential plugin.
	Exec = cluster.Exec
	// Login is a registry's credentials.
	Login = oci.Login
	// Signature requires matching OCI references to be signed by a key.
	Signature = render.Signature

	// Source says what to render.
	Source = desired.Source
	// Patch changes rendered objects.
	Patch = desired.Patch
	// Unknown stands for a var, or a part of one, that is not known until apply.
	Unknown = desired.Unknown

	// Stack is a stack as its user declares it.
	Stack = model.Stack
	// Place says where a stack or an environment is recorded.
	Place = model.Place
	// Policy says what an apply may do to what exists.
	Policy = guard.Policy
	// Ignore leaves fields to others once their objects exist.
	Ignore = model.Ignore
	// Tests says which tests an apply runs.
	Tests = model.Tests
	// Ordering says when a manifest may start.
	Ordering = model.Ordering
	// OnFailure says what becomes of a manifest whose update fails.
	OnFailure = model.OnFailure
	// ReadyRule replaces the readiness rule of the objects that its target matches.
	ReadyRule = model.ReadyRule
	// Output is one live field of one of a stack's objects.
	Output = outputs.Output
	// OutputValue is an Output's value.
	OutputValue = outputs.Value
	// ReleaseInfo says which chart a release runs.
	ReleaseInfo = model.ReleaseInfo
	// Teardown says how a stack is destroyed.
	Teardown = plan.Teardown
	// Prior is a stack as Terraform's state has it.
	Prior = model.Prior
	// Snapshot is what a refresh saw of the cluster.
	Snapshot = model.Snapshot
	// View is what Terraform shows of a stack.
	View = model.View
	// Objects is manifest name, then object key, then the object as shown.
	Objects = model.Objects
	// Plan is what an apply will do.
	Plan = model.Plan
	// Disruption is what a change does to something that is running.
	Disruption = model.Disruption

	// Report collects a run's warnings, and keeps secrets out of them and its error.
	Report = report.Report
)

// The constants of lower packages that callers need.
const (
	// DefaultStateNamespace is where a stack's records are unless it says otherwise.
	DefaultStateNamespace = state.DefaultNamespace
	// Everything stands for all manifests, in place of a name.
	Everything = desired.Everything

	AllTests      = model.AllTests
	ManifestTests = model.ManifestTests
	NoTests       = model.NoTests

	InLayers = model.InLayers
	InGraph  = model.InGraph

	Resume   = model.Resume
	Rollback = model.Rollback
)

// StandInSnapshot takes the place of a snapshot that Terraform has lost.
func StandInSnapshot() *Snapshot { return model.StandInSnapshot() }

// DecodeSnapshot is the inverse of Snapshot.Encode. No text gives nil.
func DecodeSnapshot(text []byte) (*Snapshot, error) { return model.DecodeSnapshot(text) }
