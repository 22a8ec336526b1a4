package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/inventory"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// destroyGrace lets stacks that one destroy removes alongside their environment begin.
const destroyGrace = 3 * time.Second

// Environment marks a cluster as hosting an environment.
type Environment struct {
	Place              Place
	DisplayName, Owner string
	Values             map[string]string
	// ClusterUID is "" where kube-system may not be read.
	ClusterUID string
	Marking    Marking
	// Stacks is set by Environments alone.
	Stacks []string
}

// Marking says which cluster was marked, for when its UID has changed or cannot be read.
type Marking struct {
	// Server is "" after a refresh with a connection that was not known yet.
	Server    string `json:"server,omitempty"`
	MarkerUID string `json:"markerUID,omitempty"`
	// Lost means that the environment was applied, and that Terraform has dropped the private state which held the above.
	Lost bool `json:"-"`
}

// checkEnvironment refuses a stack on a cluster that hosts only other environments.
func checkEnvironment(ctx context.Context, s *session, stack *Stack, planning bool, out *Report) error {
	markers, scope, err := state.Environments(ctx, s.client, stack.Place.StateNamespace, planning)
	if cluster.IgnoreForbidden(err) != nil {
		return s.client.Blame(err)
	}
	if err != nil || !scope.Everywhere {
		warnOfUnseenMarkers(scope, out)
	}
	var hosted []string
	for _, marker := range markers {
		hosted = append(hosted, marker.Name)
	}
	if planning {
		for name := range s.plannedEnvironments.Range {
			hosted = append(hosted, fmt.Sprint(name))
		}
	}
	if len(hosted) == 0 || slices.Contains(hosted, stack.Source.Environment) {
		return nil
	}
	return fmt.Errorf("%s hosts the environments %q, and stack %q is of environment %q. Correct its environment or its context, "+
		"or add a tazuna_environment that the stack depends on", s.client, slices.Compact(slices.Sorted(slices.Values(hosted))), stack.Place.Name, stack.Source.Environment)
}

func warnOfUnseenMarkers(scope state.Scope, out *Report) {
	out.Warn(report.Unchecked, "ConfigMaps may not be listed in all namespaces, so environment markers outside the namespaces %q were not checked.", scope.Namespaces)
}

func warnOfUnreadableStacks(scope state.Scope, out *Report) {
	for address, cause := range scope.Unreadable {
		out.Warn(report.Unchecked, "The environment of stack %q is not known: %v", address.String(), cause)
	}
}

// PlanEnvironment checks an environment, and lets the stacks planned after it count on it.
func (e *Engine) PlanEnvironment(ctx context.Context, environment *Environment, replacing bool, out *Report) error {
	if !e.ConnectionKnown(environment.Place.Context) {
		return nil
	}
	found, err := e.identify(ctx, environment)
	if err == nil && !replacing {
		err = found.checkFree(environment)
	}
	if err != nil {
		return err
	}
	s := found.session
	s.plannedEnvironments.Store(environment.Place.Name, true)
	if found.marker != nil {
		return nil
	}
	stacks, _, err := state.Stacks(ctx, s.client, environment.Place.StateNamespace)
	markers, _, markersErr := state.Environments(ctx, s.client, environment.Place.StateNamespace, true)
	for _, stack := range stacks {
		_, planned := s.plannedEnvironments.Load(stack.Receipt.Environment)
		if !planned && !slices.ContainsFunc(markers, func(m *state.Environment) bool { return m.Name == stack.Receipt.Environment }) {
			out.Warn(report.Records, "Stack %q was last applied as environment %q. From now on it is refused, unless its environment becomes %q or the cluster hosts both.",
				stack.Address.String(), stack.Receipt.Environment, environment.Place.Name)
		}
	}
	return errors.Join(cluster.IgnoreForbidden(err), cluster.IgnoreForbidden(markersErr))
}

// environmentHost is a cluster as an environment finds it.
type environmentHost struct {
	session   *session
	systemUID string
	// marker has the environment's name, if there is one.
	marker *state.Environment
	// isOurs means that this is the cluster that Terraform's state has marked.
	isOurs bool
}

// identify looks at an environment's cluster. It refuses any but the marked one, or a new one in its place.
func (e *Engine) identify(ctx context.Context, environment *Environment) (*environmentHost, error) {
	s, err := e.session(environment.Place.Context)
	if err != nil {
		return nil, &connectionError{err}
	}
	found := &environmentHost{session: s}
	if err := cluster.All(
		func() (err error) { found.systemUID, err = s.client.SystemUID(ctx); return err },
		func() (err error) {
			found.marker, err = state.LoadEnvironment(ctx, s.client, environment.Place.Address())
			return err
		},
	); err != nil {
		return nil, s.client.Blame(err)
	}
	sameCluster := found.systemUID != "" && found.systemUID == environment.ClusterUID
	sameMarker := found.marker != nil && found.marker.UID == environment.Marking.MarkerUID
	found.isOurs = sameCluster || sameMarker
	// Only the recorded address can tell a rebuilt cluster from another one.
	moved := environment.Marking.Lost || environment.Marking.Server != "" && s.client.Server != environment.Marking.Server
	if found.isOurs || !moved {
		return found, nil
	}
	occupant := ""
	if found.marker != nil {
		occupant = environment.Place.ID()
	}
	return nil, inventory.OtherClusterError(s.client, environment.Marking.Server, environment.ClusterUID, occupant)
}

// checkFree refuses to write over a marker that someone else made.
func (s *environmentHost) checkFree(environment *Environment) error {
	if s.marker == nil || s.isOurs {
		return nil
	}
	return fmt.Errorf("%s already hosts environment %q: take it with an `import` block (id = %q), or add a `moved` block if its address changed",
		s.session.client, environment.Place.Name, environment.Place.ID())
}

// SaveEnvironment writes the marker, and sets which cluster that was.
func (e *Engine) SaveEnvironment(ctx context.Context, environment *Environment) error {
	found, err := e.identify(ctx, environment)
	if err == nil {
		err = found.checkFree(environment)
	}
	if err != nil {
		return err
	}
	environment.ClusterUID, environment.Marking.Server = found.clusterUID(environment), found.session.client.Server
	environment.Marking.MarkerUID, err = state.SaveEnvironment(ctx, found.session.client, state.Environment{
		Name: environment.Place.Name, Namespace: environment.Place.StateNamespace,
		DisplayName: environment.DisplayName, Owner: environment.Owner, Values: environment.Values,
	})
	return found.session.client.Blame(err)
}

// clusterUID keeps what was recorded, so that users with other rights see the same identity.
func (s *environmentHost) clusterUID(prior *Environment) string {
	if s.isOurs {
		return prior.ClusterUID
	}
	return s.systemUID
}

// ReadEnvironment returns the marker as the cluster has it, or nil if it is definitely gone.
// A connection that the plan may yet correct is only a warning, and gives the prior one back.
func (e *Engine) ReadEnvironment(ctx context.Context, prior *Environment, out *Report) (*Environment, error) {
	importing := prior.Marking.MarkerUID == "" && !prior.Marking.Lost
	found, err := e.identify(ctx, prior)
	switch {
	case errors.Is(err, ErrUnknownConnection) && !importing:
		// With no server recorded, a new cluster at any address is a rebuild.
		blind := *prior
		blind.Marking.Server = ""
		return &blind, nil
	case planMayCorrect(err) && !importing:
		out.Warn(report.Unchecked, "Environment %q was not refreshed: %v", prior.Place.Name, err)
		return prior, nil
	case err != nil || found.marker == nil || !found.isOurs && !importing:
		return nil, err
	}
	environment := environmentOf(found.marker, prior.Place.Context)
	environment.ClusterUID, environment.Marking = found.clusterUID(prior), Marking{Server: found.session.client.Server, MarkerUID: found.marker.UID}
	return environment, nil
}

func environmentOf(marker *state.Environment, contextName string) *Environment {
	return &Environment{
		Place:       Place{Name: marker.Name, StateNamespace: marker.Namespace, Context: contextName},
		DisplayName: marker.DisplayName, Owner: marker.Owner, Values: marker.Values,
	}
}

// DeleteEnvironment removes the marker. Without force it refuses while stacks use the environment.
func (e *Engine) DeleteEnvironment(ctx context.Context, environment *Environment, force bool, out *Report) error {
	found, err := e.identify(ctx, environment)
	if err != nil || !found.isOurs || found.marker == nil {
		return err
	}
	s := found.session
	for backoff, busy := cluster.Polling(), time.Now(); !force; {
		if s.destroying.Load() > 0 {
			busy = time.Now()
		}
		stacks, scope, err := state.Stacks(ctx, s.client, environment.Place.StateNamespace)
		if err != nil {
			return s.client.Blame(err)
		}
		if !scope.Everywhere {
			out.Warn(report.Unchecked, "Stacks recorded outside namespace %q were not looked for.", environment.Place.StateNamespace)
		}
		warnOfUnreadableStacks(scope, out)
		users := stacksOf(environment.Place.Name, stacks)
		if len(users) == 0 {
			break
		}
		if time.Since(busy) > destroyGrace || backoff.Sleep(ctx) != nil {
			return fmt.Errorf("environment %q is still used by these stacks: %s. Destroy them first, or apply force_destroy = true. "+
				"To rename it along with its stacks, give it create_before_destroy", environment.Place.Name, strings.Join(users, ", "))
		}
	}
	return s.client.Blame(state.RemoveEnvironment(ctx, s.client, found.marker))
}

// stacksOf returns the import ids of an environment's stacks.
func stacksOf(environment string, stacks []state.Stack) []string {
	users := []string{}
	for _, stack := range stacks {
		if stack.Receipt.Environment == environment {
			users = append(users, Place{Name: stack.Name, StateNamespace: stack.Namespace}.ID())
		}
	}
	return users
}

// Environments returns the environments that a cluster hosts, with their stacks.
func (e *Engine) Environments(ctx context.Context, place Place, out *Report) ([]*Environment, error) {
	s, err := e.session(place.Context)
	if err != nil {
		return nil, err
	}
	markers, scope, err := state.Environments(ctx, s.client, place.StateNamespace, false)
	if err != nil {
		return nil, s.client.Blame(err)
	}
	if !scope.Everywhere {
		warnOfUnseenMarkers(scope, out)
		out.Warn(report.Unchecked, "Stacks recorded outside namespace %q were not looked for.", place.StateNamespace)
	}
	stacks, scope, err := state.Stacks(ctx, s.client, place.StateNamespace)
	warnOfUnreadableStacks(scope, out)
	environments := make([]*Environment, len(markers))
	for i, marker := range markers {
		environments[i] = environmentOf(marker, place.Context)
		environments[i].Stacks = stacksOf(marker.Name, stacks)
	}
	return environments, s.client.Blame(cluster.IgnoreForbidden(err))
}
