// Package render defines the one interface of every manifest type: a manifest
// in, objects out. Its subpackages implement it.
package render

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Renderer turns manifests into objects. It is safe for concurrent use, and
// never writes to a cluster.
type Renderer interface {
	Render(ctx context.Context, request Request) (*Result, error)
}

// Request is one manifest to render.
type Request struct {
	Config   *spec.Config
	Manifest spec.Manifest
	// Path is the manifest's file or directory, absolute.
	Path string
	// Artifact, when set, is the directory of the unpacked artifact that holds
	// Path. Its content is not trusted: nothing outside it may be read.
	Artifact string
	// Vars and SensitiveVars come from Terraform, as JSON values. They override
	// the manifest's own vars, SensitiveVars last.
	Vars, SensitiveVars map[string]any
	// Env and SensitiveEnv are all that a helmfile's env and requiredEnv see.
	// SensitiveEnv wins, and its values are secrets.
	Env, SensitiveEnv map[string]string
	// UnknownEnv names variables that have no value yet. To read one gives ErrUnknownEnv.
	UnknownEnv []string
	// HelmfileHooks says what to do with a helmfile's own hooks. Empty means RefuseHooks.
	HelmfileHooks HookPolicy
	// Verify lists the signatures that artifacts and OCI charts must carry.
	Verify []Signature
	// Secrets is told of every secret value, before the value is used.
	Secrets *secret.Tracker
	// Cluster is what charts see. Nil asks only for Result.Sources and the
	// settings: no chart is rendered.
	Cluster Cluster
	// Release says how to render a Helm release. Nil means a first install of each.
	Release func(id ReleaseID) ReleaseState
	// Want says what a helmfile has to give. Other manifests always give their objects.
	Want  Want
	Reuse Reuse
}

// Want chooses between a helmfile's objects and Result.InputDigest.
type Want int

// The values of Want.
const (
	ObjectsOnly Want = iota
	ObjectsAndDigest
	// DigestOnly renders no chart.
	DigestOnly
)

// Reuse passes the renders of charts from a plan to the apply that follows it in the same process.
type Reuse int

// The values of Reuse.
const (
	NoReuse Reuse = iota
	KeepForApply
	// TakeFromPlan renders a chart anew unless its input, and every answer of the cluster, are as they were in the plan.
	TakeFromPlan
)

// ErrUnknownEnv means that a manifest reads a variable of Request.UnknownEnv.
var ErrUnknownEnv = errors.New("it reads an environment variable that is not known yet")

// HookPolicy says what to do with a helmfile's hooks, which would run programs.
// It has nothing to do with the hooks of a chart.
type HookPolicy string

// The values of a stack's helmfile_hooks.
const (
	RefuseHooks HookPolicy = "refuse"
	SkipHooks   HookPolicy = "skip"
)

// RequiredContext is a kubeContext that a helmfile gives one or more of its releases.
type RequiredContext struct {
	Name string
	// At is the first line that asks for it.
	At spec.Position
}

// Signature requires OCI references that match a pattern to be signed by a key.
type Signature struct {
	Reference string
	// PublicKey is PEM text.
	PublicKey string
}

// Cluster is the read-only view that charts have of a cluster.
type Cluster interface {
	Capabilities(ctx context.Context) (Capabilities, error)
	// Lookup is Helm's lookup: an object, a list when name is empty, or nil.
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (object.Object, error)
}

// SecretLocator is a Cluster that knows of secrets in objects other than Secrets.
type SecretLocator interface {
	// SecretFields returns the fields of a looked-up object that hold a secret.
	SecretFields(o object.Object) []object.Pointer
}

// Capabilities is what a cluster serves.
type Capabilities struct {
	// KubeVersion is the server's version. Empty means unknown.
	KubeVersion string
	// Pinned makes KubeVersion win over a manifest's own kubeVersion.
	Pinned bool
	// APIVersions holds "group/version" and "group/version/Kind".
	APIVersions []string
	// Offline means that no cluster was asked, so Helm's default set applies too.
	Offline bool
	// Provisional means that CRDs may appear before the apply. The renderer
	// then reports in Result.Unsettled an absent API that would change its output.
	Provisional bool
}

// Result is a rendered manifest. The caller owns its objects and may change them.
type Result struct {
	// Groups are applied one after another.
	Groups []Group
	// Sources says what was rendered: under "" for the manifest (an artifact's
	// digest) and under a release's name for its chart. It holds no secret, no
	// hash of one and no path of this machine.
	Sources map[string]string
	// DefaultNamespace is for the caller to set on namespaced objects that have none.
	DefaultNamespace string
	// Wait, when not zero, is how long to wait for the objects to be ready.
	Wait time.Duration
	// Contexts lists the distinct contexts that the manifest's releases are meant
	// for. The caller must refuse a connection whose context differs from any.
	Contexts []RequiredContext
	// Kustomized means that a kustomization was built in place of a chart. It may have copied
	// a Secret's data into other objects, which no shadow reveals.
	Kustomized bool
	// UnreadVars are the names in Request.Vars and SensitiveVars that nothing reads.
	UnreadVars []string
	// Unsettled, when set, says why a later render of the same request may give
	// other objects, beyond the fields that the shadows reveal.
	Unsettled string
	Warnings  []string
	// InputDigest covers all that a helmfile's objects follow from, apart from what its charts ask of the cluster. It is ""
	// for other manifests, and where that cannot be told beforehand. It covers secrets and is not keyed, so never show it.
	InputDigest string
}

// Group is a Helm release, or all the objects of any other manifest.
type Group struct {
	Release *Release
	Items   []Item
}

// Item is one rendered object, as it was written: not normalised, and with no
// namespace added.
type Item struct {
	Object object.Object
	// Source names the file or template, for messages.
	Source string
	// SecretShadow is the object as it renders with a decoy for every secret, and
	// GeneratedShadow as it renders with other generated and looked-up secret
	// values. A field that differs from a shadow is masked. Nil means no difference.
	SecretShadow, GeneratedShadow object.Object
	// StrictShadow is set where those two may miss a field: a template refused a
	// decoy, or may show a secret's keys. It can differ in fields that no secret
	// feeds, in their names, and in the object's own name.
	StrictShadow object.Object
	// NewValueShadow differs only in the fields that are fed by a generated value
	// which neither the record nor the cluster could supply.
	NewValueShadow object.Object
	// Hook is set on a Helm hook.
	Hook *Hook
	// Implied marks the Namespace of createNamespace. It gives way to any
	// manifest that renders the same Namespace.
	Implied bool
}

// Clone returns a copy that shares nothing with the item.
func (i Item) Clone() Item {
	for _, form := range []*object.Object{&i.Object, &i.SecretShadow, &i.GeneratedShadow, &i.StrictShadow, &i.NewValueShadow} {
		*form = form.Clone()
	}
	if i.Hook != nil {
		i.Hook = new(*i.Hook)
		i.Hook.Phases = slices.Clone(i.Hook.Phases)
	}
	return i
}
