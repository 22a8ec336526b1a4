package desired

import (
	"context"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Purpose says what a render is for.
type Purpose int

// The values of Purpose.
const (
	// ForBuild asks no cluster, and guesses what only a cluster could tell.
	ForBuild Purpose = iota
	// ForPlan leaves unknown whatever may differ by the time of the apply.
	ForPlan
	// ForReplace is ForPlan for a stack that is destroyed before it is applied.
	ForReplace
	ForApply
)

// IsPlan reports whether the render is shown rather than applied or printed.
func (p Purpose) IsPlan() bool { return p == ForPlan || p == ForReplace }

// ClusterView is what a render may know of the cluster. The zero value is a build's.
type ClusterView struct {
	Purpose Purpose
	// Reader and Catalog are set if there is a cluster to ask.
	Reader  Reader
	Catalog *kinds.Catalog
	// Owners has the manifest of each object in Terraform's state. It is nil for a new stack.
	Owners map[object.Key]string
	// SuspendedMasks has the secret fields of the objects of suspended manifests, which a chart may look up.
	SuspendedMasks map[object.Key][]object.Pointer
	// Receipt, if set, says how the stack has shown its objects so far.
	Receipt *state.Receipt
	// Refreshed, if set, is used in place of the live capabilities, so that both of Terraform's plans see the same.
	Refreshed *Capabilities
	// Want can ask for Set.InputDigest.
	Want  render.Want
	Reuse render.Reuse
}

func (v ClusterView) connected() bool { return v.Reader != nil }

// Reader reads a cluster for charts. Its methods are called from many goroutines.
type Reader interface {
	Capabilities(ctx context.Context) (*Capabilities, error)
	// Get returns nil for an object that does not exist.
	Get(ctx context.Context, ref object.Ref) (object.Object, error)
	// List returns the objects of the ref's type and namespace, in the order of their keys.
	List(ctx context.Context, ref object.Ref) ([]object.Object, error)
}

// Capabilities is what charts see of a cluster's version and APIs. It is stored in snapshots.
type Capabilities struct {
	KubeVersion string   `json:"kubeVersion"`
	APIVersions []string `json:"apiVersions"`
}

func (v ClusterView) capabilities(ctx context.Context) (*Capabilities, error) {
	switch {
	case v.Refreshed != nil:
		return v.Refreshed, nil
	case !v.connected():
		return &Capabilities{}, nil
	}
	return v.Reader.Capabilities(ctx)
}
