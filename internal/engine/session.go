package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/plan"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// ErrUnknownConnection means that the connection depends on something that is not applied yet.
var ErrUnknownConnection = errors.New("the cluster's connection is not known until apply")

// session is one cluster's client, and what this process has planned there.
type session struct {
	client *cluster.Client
	// Terraform plans a resource after those it depends on, in one process. So
	// these hold what will exist by the time a later stack is applied.
	plannedEnvironments sync.Map // name
	plannedCRDs         sync.Map // the object.Type that an added or changed CRD defines
	// destroying counts the stacks that are being destroyed.
	destroying atomic.Int32
}

// notePlannedCRDs tells the stacks that are planned later of the CRDs that this one writes.
func (s *session) notePlannedCRDs(changes *plan.ChangeSet) {
	for _, c := range changes.Writes {
		if c.Key.Type == object.CRD {
			s.plannedCRDs.Store(c.Desired.Body.Defines(), true)
		}
	}
}

// plannedTypes returns the types that notePlannedCRDs has been told of so far.
func (s *session) plannedTypes() map[object.Type]bool {
	types := map[object.Type]bool{}
	for t := range s.plannedCRDs.Range {
		types[t.(object.Type)] = true
	}
	return types
}

// session returns the connection that a context names; "" is the provider's own.
func (e *Engine) session(contextName string) (*session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	connection, err := e.options.connection(contextName)
	if err != nil {
		return nil, err
	}
	if s := e.sessions[contextName]; s != nil {
		return s, nil
	}
	client, err := cluster.New(connection, e.options.Parallelism)
	switch {
	case connection.Alias != "" && errors.Is(err, cluster.ErrNoConnection):
		return nil, fmt.Errorf("clusters[%q] names no cluster: set its config_path, config_content or host", contextName)
	case connection.Alias != "" && err != nil:
		return nil, fmt.Errorf("clusters[%q]: %w", contextName, err)
	case err != nil:
		return nil, err
	}
	s := &session{client: client}
	// The provider's own context is one connection, whether a resource names it or not.
	if _, named := e.options.Clusters[client.Context]; !named {
		s = cmp.Or(e.sessions[client.Context], s)
		e.sessions[client.Context] = s
	}
	e.sessions[contextName] = s
	return s, nil
}

// ConnectionKnown reports whether the connection that a context names is known yet.
func (e *Engine) ConnectionKnown(contextName string) bool {
	_, err := e.options.connection(contextName)
	return !errors.Is(err, ErrUnknownConnection)
}

func (o Options) connection(contextName string) (Connection, error) {
	named, isNamed := o.Clusters[contextName]
	switch {
	case isNamed && named != nil:
		connection := *named
		connection.Alias = contextName
		return connection, nil
	case isNamed || o.Connection == nil || contextName != "" && o.ClustersUnknown:
		return Connection{}, ErrUnknownConnection
	}
	connection := *o.Connection
	isOwnName := contextName != "" && contextName == connection.ContextName
	namesServer := connection.Host != "" || connection.InCluster
	switch {
	case connection.HasKubeconfig() && contextName == "":
	case connection.HasKubeconfig() && connection.Host != "":
		return connection, fmt.Errorf("context %q would be sent to the provider's host: remove host, or use clusters", contextName)
	case connection.HasKubeconfig():
		connection.ConfigContext = contextName
	case isOwnName:
	case len(o.Clusters) > 0 && (contextName != "" || !namesServer):
		return connection, fmt.Errorf("context is %q: set it to a key of the provider's clusters: %s",
			contextName, strings.Join(slices.Sorted(maps.Keys(o.Clusters)), ", "))
	case contextName != "":
		connection.ConfigContext = contextName
	}
	return connection, nil
}

// connectionError is a connection that cannot even be set up.
type connectionError struct{ cause error }

func (e *connectionError) Error() string { return e.cause.Error() }

func (e *connectionError) Unwrap() error { return e.cause }

// planMayCorrect reports whether a refresh failed for its context. A refresh uses the context of the
// last apply, and the plan that follows may have a corrected one. If it has not, that plan refuses.
func planMayCorrect(err error) bool {
	_, unusable := errors.AsType[*connectionError](err)
	return unusable || errors.Is(err, inventory.ErrOtherCluster)
}

// IsClusterAbsent reports whether err means that a stack's cluster cannot be used at all.
func IsClusterAbsent(err error) bool {
	return planMayCorrect(err) || cluster.IsUnreachable(err) || cluster.IsUnauthenticated(err)
}

// MayBeGone reports whether err could mean that a cluster no longer exists. An expired login does not.
func MayBeGone(err error) bool { return IsClusterAbsent(err) && !cluster.NeedsLogin(err) }
