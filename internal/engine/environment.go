package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// destroyGrace lets stacks that one destroy removes alongside their environment begin.
const destroyGrace = 3 * time.Second

// Environment marks a cluster as hosting an environment.
type Environment struct {
	Place
	DisplayName, Owner string
	Values             map[string]string
	// ClusterUID is "" where kube-system may not be read.
	ClusterUID string
	Marking
	// Stacks is set by Environments alone.
	Stacks []string
}

// Marking says which cluster was marked, for when its UID has changed or cannot be read.
type Marking struct {
	// Server is "" after a refresh with a connection that was not known yet.
	Server    string `json:"server,omitempty"`
	MarkerUID string `json:"markerUID,omitempty"`
}

// checkEnvironment refuses a stack on a cluster that hosts only other environments.
func checkEnvironment(ctx context.Context, s *session, stack *Stack, planning bool, report *Report) error {
	markers, scope, err := state.Environments(ctx, s.Client, stack.StateNamespace, planning)
	if ignoreForbidden(err) != nil {
		return onCluster(s.Client, err)
	}
	if err != nil || !scope.Everywhere {
		warnOfUnseenMarkers(scope, report)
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
	if len(hosted) == 0 || slices.Contains(hosted, stack.Environment) {
		return nil
	}
	return fmt.Errorf("%s hosts the environments %q, and stack %q is of environment %q. Correct its environment or its context, "+
		"or add a tazuna_environment that the stack depends on", s, slices.Compact(slices.Sorted(slices.Values(hosted))), stack.Name, stack.Environment)
}

func warnOfUnseenMarkers(scope state.Scope, report *Report) {
	report.warn(topicUnchecked, "ConfigMaps may not be listed in all namespaces, so environment markers outside the namespaces %q were not checked.", scope.Namespaces)
}

// PlanEnvironment checks an environment, and lets the stacks planned after it count on it.
func (e *Engine) PlanEnvironment(ctx context.Context, environment *Environment, replacing bool, report *Report) error {
	if !e.ConnectionKnown(environment.Context) {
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
	s.plannedEnvironments.Store(environment.Name, true)
	if found.marker != nil {
		return nil
	}
	stacks, _, err := state.Stacks(ctx, s.Client, environment.StateNamespace)
	markers, _, markersErr := state.Environments(ctx, s.Client, environment.StateNamespace, true)
	for _, stack := range stacks {
		_, planned := s.plannedEnvironments.Load(stack.Receipt.Environment)
		if !planned && !slices.ContainsFunc(markers, func(m *state.Environment) bool { return m.Name == stack.Receipt.Environment }) {
			report.warn(topicRecords, "Stack %q was last applied as environment %q. From now on it is refused, unless its environment becomes %q or the cluster hosts both.",
				stack.Address.String(), stack.Receipt.Environment, environment.Name)
		}
	}
	return errors.Join(ignoreForbidden(err), ignoreForbidden(markersErr))
}

// site is a cluster as an environment finds it.
type site struct {
	*session
	systemUID string
	// marker has the environment's name, if there is one.
	marker *state.Environment
	// marked means that this is the cluster that Terraform's state has marked.
	marked bool
}

// identify looks at an environment's cluster. It refuses any but the marked one, or a new one in its place.
func (e *Engine) identify(ctx context.Context, environment *Environment) (*site, error) {
	s, err := e.session(environment.Context)
	if err != nil {
		return nil, &connectionError{err}
	}
	found := &site{session: s}
	if err := all(
		func() (err error) { found.systemUID, err = systemUID(ctx, s.Client); return err },
		func() (err error) {
			found.marker, err = state.LoadEnvironment(ctx, s.Client, environment.address())
			return err
		},
	); err != nil {
		return nil, onCluster(s.Client, err)
	}
	found.marked = found.systemUID != "" && found.systemUID == environment.ClusterUID || found.marker != nil && found.marker.UID == environment.MarkerUID
	if !found.marked && environment.Server != "" && s.Server != environment.Server {
		return nil, strangerError(s.Client, environment.Server)
	}
	return found, nil
}

// checkFree refuses to write over a marker that someone else made.
func (s *site) checkFree(environment *Environment) error {
	if s.marker == nil || s.marked {
		return nil
	}
	return fmt.Errorf("%s already hosts environment %q: take it with an `import` block (id = %q), or add a `moved` block if its address changed",
		s, environment.Name, environment.ID())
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
	environment.ClusterUID, environment.Server = found.clusterUID(environment), found.Server
	environment.MarkerUID, err = state.SaveEnvironment(ctx, found.Client, state.Environment{
		Name: environment.Name, Namespace: environment.StateNamespace,
		DisplayName: environment.DisplayName, Owner: environment.Owner, Values: environment.Values,
	})
	return onCluster(found.Client, err)
}

// clusterUID keeps what was recorded, so that users with other rights see the same identity.
func (s *site) clusterUID(prior *Environment) string {
	if s.marked {
		return prior.ClusterUID
	}
	return s.systemUID
}

// ReadEnvironment returns the marker as the cluster has it, or nil if it is definitely gone.
// A connection that the plan may yet correct is only a warning, and gives the prior one back.
func (e *Engine) ReadEnvironment(ctx context.Context, prior *Environment, report *Report) (*Environment, error) {
	importing := prior.MarkerUID == ""
	found, err := e.identify(ctx, prior)
	var unusable *connectionError
	switch {
	case errors.Is(err, ErrUnknownConnection) && !importing:
		// With no server recorded, a new cluster at any address is a rebuild.
		blind := *prior
		blind.Server = ""
		return &blind, nil
	case (errors.As(err, &unusable) || errors.Is(err, errStranger)) && !importing:
		report.warn(topicUnchecked, "Environment %q was not refreshed: %v", prior.Name, err)
		return prior, nil
	case err != nil || found.marker == nil || !found.marked && !importing:
		return nil, err
	}
	environment := environmentOf(found.marker, prior.Context)
	environment.ClusterUID, environment.Marking = found.clusterUID(prior), Marking{found.Server, found.marker.UID}
	return environment, nil
}

func environmentOf(marker *state.Environment, contextName string) *Environment {
	return &Environment{
		Place:       Place{Name: marker.Name, StateNamespace: marker.Namespace, Context: contextName},
		DisplayName: marker.DisplayName, Owner: marker.Owner, Values: marker.Values,
	}
}

// DeleteEnvironment removes the marker. Without force it refuses while stacks use the environment.
func (e *Engine) DeleteEnvironment(ctx context.Context, environment *Environment, force bool, report *Report) error {
	s, err := e.identify(ctx, environment)
	if err != nil || !s.marked || s.marker == nil {
		return err
	}
	for backoff, busy := cluster.Polling(), time.Now(); !force; {
		if s.destroying.Load() > 0 {
			busy = time.Now()
		}
		stacks, scope, err := state.Stacks(ctx, s.Client, environment.StateNamespace)
		if err != nil {
			return onCluster(s.Client, err)
		}
		if !scope.Everywhere {
			report.warn(topicUnchecked, "Stacks recorded outside namespace %q were not looked for.", environment.StateNamespace)
		}
		users := stacksOf(environment.Name, stacks)
		if len(users) == 0 {
			break
		}
		if time.Since(busy) > destroyGrace || backoff.Sleep(ctx) != nil {
			return fmt.Errorf("environment %q is still used by these stacks: %s. Destroy them first, or apply force_destroy = true. "+
				"To rename it along with its stacks, give it create_before_destroy", environment.Name, strings.Join(users, ", "))
		}
	}
	return onCluster(s.Client, state.RemoveEnvironment(ctx, s.Client, s.marker))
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
func (e *Engine) Environments(ctx context.Context, place Place, report *Report) ([]*Environment, error) {
	s, err := e.session(place.Context)
	if err != nil {
		return nil, err
	}
	markers, scope, err := state.Environments(ctx, s.Client, place.StateNamespace, false)
	if err != nil {
		return nil, onCluster(s.Client, err)
	}
	if !scope.Everywhere {
		warnOfUnseenMarkers(scope, report)
		report.warn(topicUnchecked, "Stacks recorded outside namespace %q were not looked for.", place.StateNamespace)
	}
	stacks, _, err := state.Stacks(ctx, s.Client, place.StateNamespace)
	environments := make([]*Environment, len(markers))
	for i, marker := range markers {
		environments[i] = environmentOf(marker, place.Context)
		environments[i].Stacks = stacksOf(marker.Name, stacks)
	}
	return environments, onCluster(s.Client, ignoreForbidden(err))
}
