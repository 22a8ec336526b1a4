package genesis

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// A provider opens one secrets entry, and its getter reads one key of that
// entry and reports the value to the request's tracker.
type (
	provider func(ctx context.Context, source spec.SecretSource) (getter, error)
	getter   func(key string) (string, error)
)

func (r *Renderer) provider(request render.Request, name string) (provider, error) {
	if name == spec.DefaultProvider {
		return r.onePassword(request), nil
	}
	names := []string{spec.DefaultProvider}
	for _, declared := range request.Config.Providers {
		switch {
		case declared.Name != name:
			names = append(names, declared.Name)
		case declared.Type == "envfile" && declared.EnvFile != nil:
			return envFile(request, declared.EnvFile.Path), nil
		case declared.Type == "tfstate" && declared.TFState != nil:
			return state(request, declared.TFState.Source), nil
		case declared.Type == "onepassword":
			return r.onePassword(request), nil
		}
	}
	message := fmt.Sprintf("spec.provider: %q is not in spec.providers of %s; the providers are %q", name, request.Config.File, names)
	return nil, spec.Faults{{At: spec.Position{File: request.Path}, Message: message}}
}

func (r *Renderer) onePassword(request render.Request) provider {
	return func(ctx context.Context, source spec.SecretSource) (getter, error) {
		vault, item, err := spec.ParseOpURI(source.URI)
		if err != nil {
			return nil, err
		}
		fields, err := r.op.Item(ctx, vault, item)
		if err != nil {
			return nil, err
		}
		return func(key string) (string, error) {
			value, err := lastField(fields, key, source.PreferLabel)
			if err != nil {
				return "", fmt.Errorf("1Password item %q in vault %q: %w", item, vault, err)
			}
			request.Secrets.Add(value)
			return value, nil
		}, nil
	}
}

func lastField(fields []secret.Field, key string, byLabel bool) (string, error) {
	var names []string
	hint := ""
	for _, field := range slices.Backward(fields) {
		if field.Name(byLabel) == key {
			return field.Value, nil
		}
		if field.Name(!byLabel) == key {
			hint = fmt.Sprintf("; preferLabel: %t would find it", !byLabel)
		}
		names = append(names, field.Name(byLabel))
	}
	slices.Sort(names)
	what := "id"
	if byLabel {
		what = "label"
	}
	return "", fmt.Errorf("no field has the %s %q; the %[1]ss are %[3]q%s", what, key, names, hint)
}

func envFile(request render.Request, path string) provider {
	if !filepath.IsAbs(path) {
		path = filepath.Join(request.Config.Dir, path)
	}
	return func(context.Context, spec.SecretSource) (getter, error) {
		values, err := secret.ReadEnvFile(path)
		return func(key string) (string, error) {
			value, ok := values[key]
			if !ok {
				// The file's keys are not listed: a wrapped value reads as a key.
				return "", fmt.Errorf("%s has no key %q; add it there, or give the value in sensitive_vars_wo", path, key)
			}
			request.Secrets.Add(value)
			return value, nil
		}, err
	}
}

func state(request render.Request, source string) provider {
	return func(ctx context.Context, _ spec.SecretSource) (getter, error) {
		return func(address string) (string, error) {
			value, err := request.Config.States.Lookup(ctx, source, address)
			if err != nil {
				return "", err
			}
			text, err := value.Text()
			if err != nil {
				return "", fmt.Errorf("tfstate source %q: %s: %w", source, address, err)
			}
			if value.Sensitive {
				request.Secrets.Add(text, value.Data)
			} else {
				request.Secrets.Hide(text)
			}
			return text, nil
		}, nil
	}
}
