package engine

import (
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// DefaultStateNamespace is where a stack's records are unless it says otherwise.
const DefaultStateNamespace = state.DefaultNamespace

// Everything stands for all manifests, in place of a name.
const Everything = "*"

// Unknown stands for a var, or a part of one, that is not known until apply.
type Unknown struct{}

// Source says what to render.
type Source struct {
	Path, Environment string
	Tags, Follow      []string
	// Lenient turns unknown keys in input files into warnings.
	Lenient bool
	// Vars and SensitiveVars are by manifest, then by name.
	Vars, SensitiveVars map[string]map[string]any
	Patches             []Patch
	Verify              []Signature
	// KubeVersion and APIVersions stand in for the cluster's where they are set.
	KubeVersion string
	APIVersions []string
	NoHooks     bool

	// Opaque names the manifests whose vars are not known even by name, and
	// Pending those that wait for a patch.
	Opaque, Pending []string
	// ChartsPending names those whose charts and Jobs wait for a trigger or a capability.
	ChartsPending []string
}

// Patch changes rendered objects.
type Patch struct {
	// Index is its place among the patches, for messages.
	Index    int
	Manifest string
	Target   string
	// Text is a strategic-merge patch or a JSON patch.
	Text string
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

// Place says where a stack or an environment is recorded.
type Place struct {
	Name, StateNamespace, Context string
}

func (p Place) address() state.Address {
	return state.Address{Namespace: p.StateNamespace, Name: p.Name}
}

// Policy says what an apply may do to what exists.
type Policy struct {
	// NoPrune releases what is no longer rendered.
	NoPrune                                            bool
	AllowDelete, AllowRecreate, AllowRestart, TakeOver object.Patterns
}

// Stack is a stack as its user declares it.
type Stack struct {
	Place
	Source
	Policy
	Ignore               []Ignore
	Wait                 bool
	Tests                Tests
	Triggers, Regenerate map[string]string
	// Summary shows each object as one short line.
	Summary bool
	// Unplaced means that its name, state namespace or context is not known until apply.
	Unplaced bool
}

// Objects is manifest name, then object key, then the object as shown. In a
// plan, a nil map or an empty string is not known until apply.
type Objects map[string]map[string]string

// View is what Terraform shows of a stack. In a plan, a nil or empty field is
// not known until apply.
type View struct {
	Objects Objects
	// Hooks has the Helm hooks by key, shown as objects are.
	Hooks      map[string]string
	Sources    map[string]string
	Layers     [][]string
	ClusterUID string
}

// Prior is a stack as Terraform's state has it.
type Prior struct {
	Place
	View
	Summary bool
	// Snapshot is nil for a stack that is being imported.
	Snapshot *Snapshot
}

// Disruption is what a change does to something that is running.
type Disruption string

// The kinds of Disruption.
const (
	Restart  Disruption = "restart"
	Recreate Disruption = "recreate"
	Delete   Disruption = "delete"
	Release  Disruption = "release"
	Hook     Disruption = "hook"
)

// Plan is what an apply will do.
type Plan struct {
	View
	// Disruptions is by object key. Nil is not known until apply.
	Disruptions map[string]Disruption
	// Deletions are the only keys that the apply may prune. They are always known.
	Deletions []string
	// Blind means that the cluster could not be looked at.
	Blind bool
}
