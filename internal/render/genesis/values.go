package genesis

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
	"github.com/tazuna/terraform-provider-tazuna/internal/tfstate"
)

// values merges, from low to high, the secrets entries in order, the static
// values and the sensitive vars.
func (r *Renderer) values(ctx context.Context, request render.Request, file spec.GenesisSpec) (map[string]string, error) {
	open, err := r.provider(request, file.Provider)
	if err != nil {
		return nil, err
	}
	overrides, err := overrides(request)
	if err != nil {
		return nil, err
	}
	request.Secrets.Hide(file.Static)
	values := map[string]string{}
	var faults spec.Faults
	fail := func(source spec.SecretSource, err error) {
		faults = append(faults, spec.Fault{At: source.At, Message: request.Secrets.Scrub(err.Error())})
	}
	for _, source := range file.Secrets {
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(source.Items)), func(key string) bool {
			_, overridden := overrides[source.Items[key].MapTo]
			return overridden
		})
		if len(keys) == 0 {
			continue
		}
		get, err := open(ctx, source)
		if err != nil {
			// The next entry would most likely fail, or time out, in the same way.
			fail(source, err)
			break
		}
		for _, key := range keys {
			if values[source.Items[key].MapTo], err = get(key); err != nil {
				fail(source, err)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(faults) > 0 {
		return nil, slices.Compact(faults)
	}
	maps.Copy(values, file.Static)
	maps.Copy(values, overrides)
	return values, nil
}

// overrides gives the sensitive vars as text. A null var counts as unset, as it
// does elsewhere in Terraform.
func overrides(request render.Request) (map[string]string, error) {
	request.Secrets.Add(request.SensitiveVars)
	values := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(request.SensitiveVars)) {
		value := request.SensitiveVars[key]
		if value == nil {
			continue
		}
		if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
			return nil, fmt.Errorf("sensitive_vars_wo: %q is not a valid Secret key: %s", key, strings.Join(problems, "; "))
		}
		text, err := tfstate.Value{Data: value}.Text()
		if err != nil {
			return nil, fmt.Errorf("sensitive_vars_wo: %q: %w", key, err)
		}
		values[key] = text
	}
	return values, nil
}
