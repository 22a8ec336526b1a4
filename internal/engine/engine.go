// Package engine turns a tazuna.yaml into objects in a cluster. It has a file for
// each verb: refresh, plan, apply, destroy, build and status. A verb only calls
// the packages below this one, through which data flows one way:
//
//	desired    files and vars to objects
//	model      a stack, as declared and as remembered
//	guard      what may be deleted, and what is another stack's
//	plan       every decision, as pure functions
//	review     the account of a change, as text, Markdown and JSON
//	inventory  the stack's records in the cluster
//	ssa        one object made live
//	apply      order, hooks, waits, tests and pruning
package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/caller"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/desired"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/handover"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/notes"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/chart"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/genesis"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/helmfile"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/kustomize"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/oci"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// Options configure an Engine.
type Options struct {
	// Connection is the default one, and Clusters are named ones. Nil stands
	// for a connection that is not known yet.
	Connection *Connection
	Clusters   map[string]*Connection
	// ClustersUnknown means that even the names in Clusters are not known yet.
	ClustersUnknown bool

	Logins []Login
	// LoginsUnknown means that what comes from a registry cannot be rendered yet.
	LoginsUnknown bool

	CacheDir    string
	Offline     bool
	Parallelism int
	// Version is what minimumSupportedTazunaVersion is compared with.
	Version string
	// LeaseDuration is state.LeaseDuration unless set.
	LeaseDuration time.Duration
	// Progress is told what a long run is doing. It gets no secret.
	Progress func(ctx context.Context, message string)
	// ProgressFile, if set, is where an apply or a destroy appends its progress.
	ProgressFile string
	// ReportDir, if set, is where each plan writes its account.
	ReportDir string
}

// Engine is shared by all the stacks of one provider. It is safe for concurrent use.
type Engine struct {
	options   Options
	cache     *render.Cache
	notes     *notes.Notes
	handovers *handover.Tracker
	command   *caller.Command
	renderers desired.Renderers
	genesis   *genesis.Renderer

	mu       sync.Mutex
	sessions map[string]*session
	// plannedActions has the PlannedAction of each stackIdentity that this process has planned.
	plannedActions sync.Map
}

// New returns an Engine. It reads no file and sends no request.
func New(options Options) *Engine {
	options.Version = cmp.Or(options.Version, spec.DefaultVersion)
	options.LeaseDuration = cmp.Or(options.LeaseDuration, state.LeaseDuration)
	if options.Progress == nil {
		options.Progress = func(context.Context, string) {}
	}
	cacheDir := cmp.Or(cluster.ExpandHome(options.CacheDir), render.DefaultCacheDir())
	cache := render.NewCache(cacheDir)
	registries := oci.NewClient(oci.Options{Cache: cache, Offline: options.Offline, Logins: options.Logins})
	op := &secret.OnePassword{}
	charts := &chart.Loader{CacheDir: cacheDir, Offline: options.Offline, OCI: registries}
	helmfiles := helmfile.New(charts, op)
	secrets := genesis.New(op)
	planNotes := notes.New(cacheDir)
	return &Engine{
		options: options, cache: cache, notes: planNotes, handovers: handover.NewTracker(planNotes), genesis: secrets, sessions: map[string]*session{},
		command: caller.NewCommand(cache, cacheDir),
		renderers: desired.Renderers{LoginsUnknown: options.LoginsUnknown, ByType: map[spec.ManifestType]render.Renderer{
			spec.TypeKustomize:     kustomize.New(cache, charts),
			spec.TypeHelmfile:      helmfiles,
			spec.TypeGenesisSecret: secrets,
			// An artifact unpacks to a new path each time, so its build would never be found again.
			spec.TypeORAS: oci.NewRenderer(registries, kustomize.New(nil, charts), helmfiles),
		}},
	}
}
