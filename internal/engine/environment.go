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
	// ClusterUID and Server say which cluster was marked. ClusterUID is "" where kube-system may not be read.
	ClusterUID, Server string
	// Stacks is set by Environments alone.
	Stacks []string
}

// checkEnvironment refuses a stack on a cluster that hosts only other environments.
func checkEnvironment(ctx context.Context, s *session, stack *Stack, planning bool, report *Report) error {
	markers, scope, err := state.Environments(ctx, s.Client, stack.StateNamespace, planning)
	if ignoreForbidden(err) != nil {
		return err
	}
	if err != nil || !scope.Everywhere {
		report.warn(topicUnchecked, "ConfigMaps may not be listed in all namespaces, so environment markers outside namespace %q were not checked.", stack.StateNamespace)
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

// PlanEnvironment checks a new environment, and lets the stacks planned after it count on it.
func (e *Engine) PlanEnvironment(ctx context.Context, environment *Environment, replacing bool, report *Report) error {
	s, err := e.session(environment.Context)
	if errors.Is(err, ErrUnknownConnection) {
		return nil
	}
	if err == nil && !replacing {
		err = checkUnmarked(ctx, s, environment)
	}
	if err != nil {
		return err
	}
	s.plannedEnvironments.Store(environment.Name, true)
	stacks, _, err := state.Stacks(ctx, s.Client, environment.StateNamespace)
	markers, _, markersErr := state.Environments(ctx, s.Client, environment.StateNamespace, true)
	for _, stack := range stacks {
		_, planned := s.plannedEnvironments.Load(stack.Receipt.Environment)
		if !planned && !slices.ContainsFunc(markers, func(m *state.Environment) bool { return m.Name == stack.Receipt.Environment }) {
			report.warn(topicRecords, "Stack %q is of environment %q, and is refused from now on unless the cluster hosts that too.",
				stack.Address.String(), stack.Receipt.Environment)
		}
	}
	return errors.Join(ignoreForbidden(err), ignoreForbidden(markersErr))
}

func checkUnmarked(ctx context.Context, s *session, environment *Environment) error {
	existing, err := state.LoadEnvironment(ctx, s.Client, environment.address())
	if existing != nil {
		return fmt.Errorf("%s already hosts environment %q: take it with an `import` block (id = %q), or add a `moved` block if its address changed",
			s, environment.Name, environment.ID())
	}
	return err
}

// identify returns a marked cluster's session, and whether it is a new cluster in the old one's place.
func (e *Engine) identify(ctx context.Context, environment *Environment) (s *session, uid string, rebuilt bool, err error) {
	if s, err = e.session(environment.Context); err != nil {
		return nil, "", false, err
	}
	if uid, err = systemUID(ctx, s.Client); err != nil || uid == "" || environment.ClusterUID == "" || uid == environment.ClusterUID {
		return s, uid, false, err
	}
	if environment.Server != "" && s.Server != environment.Server {
		return s, uid, false, strangerError(s.Client, uid, environment.ClusterUID, environment.Server)
	}
	return s, uid, true, nil
}

// SaveEnvironment writes the marker, and sets which cluster that was.
func (e *Engine) SaveEnvironment(ctx context.Context, environment *Environment, create bool) error {
	s, uid, _, err := e.identify(ctx, environment)
	if err == nil && create {
		err = checkUnmarked(ctx, s, environment)
	}
	if err != nil {
		return err
	}
	environment.ClusterUID, environment.Server = uid, s.Server
	return state.SaveEnvironment(ctx, s.Client, state.Environment{
		Name: environment.Name, Namespace: environment.StateNamespace,
		DisplayName: environment.DisplayName, Owner: environment.Owner, Values: environment.Values,
	})
}

// ReadEnvironment returns the marker as the cluster has it, or nil if it is definitely gone.
func (e *Engine) ReadEnvironment(ctx context.Context, prior *Environment) (*Environment, error) {
	s, uid, _, err := e.identify(ctx, prior)
	if err != nil {
		return nil, err
	}
	marker, err := state.LoadEnvironment(ctx, s.Client, prior.address())
	if err != nil || marker == nil {
		return nil, err
	}
	environment := environmentOf(marker, prior.Context)
	environment.ClusterUID, environment.Server = uid, s.Server
	if uid == "" {
		environment.ClusterUID = prior.ClusterUID
	}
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
	s, _, rebuilt, err := e.identify(ctx, environment)
	if err != nil || rebuilt {
		return err
	}
	for backoff, busy := cluster.Polling(), time.Now(); !force; {
		if s.destroying.Load() > 0 {
			busy = time.Now()
		}
		stacks, scope, err := state.Stacks(ctx, s.Client, environment.StateNamespace)
		if err != nil {
			return err
		}
		if !scope.Everywhere {
			report.warn(topicUnchecked, "Stacks recorded outside namespace %q were not looked for.", environment.StateNamespace)
		}
		users := stacksOf(environment.Name, stacks)
		if len(users) == 0 {
			break
		}
		if time.Since(busy) > destroyGrace || backoff.Sleep(ctx) != nil {
			return fmt.Errorf("environment %q is still used by these stacks: %s. Destroy them first, or apply force_destroy = true",
				environment.Name, strings.Join(users, ", "))
		}
	}
	return state.RemoveEnvironment(ctx, s.Client, environment.address())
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
		return nil, err
	}
	if !scope.Everywhere {
		report.warn(topicUnchecked, "ConfigMaps may not be listed in all namespaces, so only namespace %q was searched.", place.StateNamespace)
	}
	stacks, _, err := state.Stacks(ctx, s.Client, place.StateNamespace)
	environments := make([]*Environment, len(markers))
	for i, marker := range markers {
		environments[i] = environmentOf(marker, place.Context)
		environments[i].Stacks = stacksOf(marker.Name, stacks)
	}
	return environments, err
}
