package desired

import (
	"errors"
	"fmt"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// HelmfileInputs are the arguments that reach every helmfile of a stack.
type HelmfileInputs struct {
	// Env and SensitiveEnv are the environment variables that templates see.
	Env, SensitiveEnv map[string]string
	// UnknownEnv names the variables whose values are not known until apply.
	UnknownEnv []string
	// Pending means that not even the names are known yet, or that Hooks is not.
	Pending bool
	Hooks   render.HookPolicy
}

// CheckContexts refuses a connection whose context is not the kubeContext of every release.
func (s *Set) CheckContexts(context string) error {
	var errs []error
	for _, m := range s.Manifests {
		for _, required := range m.Contexts {
			if err := CheckContext(required, context); err != nil {
				errs = append(errs, report.InManifest(m.Name, fmt.Errorf("%s: %w", required.At, err)))
			}
		}
	}
	return errors.Join(errs...)
}

// CheckContext compares one kubeContext with the name of a connection's context, which may have none.
func CheckContext(required render.RequiredContext, context string) error {
	switch context {
	case required.Name:
		return nil
	case "":
		return fmt.Errorf("kubeContext is %q, but the connection has no context name to check: set the provider's context_name = %[1]q",
			required.Name)
	}
	return fmt.Errorf("kubeContext is %q, but the stack's context is %q: choose another environment, or set the stack's context = %[1]q",
		required.Name, context)
}
