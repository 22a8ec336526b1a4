// Package engine turns a tazuna.yaml into objects in a cluster. It has a file
// for each verb: build, plan, apply, destroy and observe. What to do is decided
// by pure functions, apart from the code that does it.
package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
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

// The types of lower packages that callers fill in.
type (
	// Connection says how to reach a cluster.
	Connection = cluster.Connection
	// Exec is a credential plugin.
	Exec = cluster.Exec
	// Login is a registry's credentials.
	Login = oci.Login
	// Signature requires matching OCI references to be signed by a key.
	Signature = render.Signature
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
	// Progress is told what a long run is doing. It gets identities, never values.
	Progress func(ctx context.Context, message string)
}

// Engine is shared by all the stacks of one provider. It is safe for concurrent use.
type Engine struct {
	options   Options
	cache     *render.Cache
	renderers map[spec.ManifestType]render.Renderer
	genesis   *genesis.Renderer

	mu       sync.Mutex
	sessions map[string]*session
	// refreshed has the IDs of the stacks that this process has read.
	refreshed map[string]bool
	// fates has the Fate that this process has planned for each stack.
	fates sync.Map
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
	helmfiles := helmfile.New(&chart.Loader{CacheDir: cacheDir, Offline: options.Offline, OCI: registries}, op)
	secrets := genesis.New(op)
	return &Engine{
		options: options, cache: cache, genesis: secrets, sessions: map[string]*session{}, refreshed: map[string]bool{},
		renderers: map[spec.ManifestType]render.Renderer{
			spec.TypeKustomize:     kustomize.New(cache, options.Offline),
			spec.TypeHelmfile:      helmfiles,
			spec.TypeGenesisSecret: secrets,
			// An artifact unpacks to a new path each time, so its build would never be found again.
			spec.TypeORAS: oci.NewRenderer(registries, kustomize.New(nil, options.Offline), helmfiles),
		},
	}
}
