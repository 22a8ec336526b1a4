package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
)

// maxRounds bounds the renders that adoption and regeneration may repeat.
const maxRounds = 12

// expiryNotice is how long before a generated certificate ends a plan warns.
const expiryNotice = 30 * 24 * time.Hour

// release is the state of one call of Render.
type release struct {
	Input
	loaded       *Chart
	chart        *prepared
	capabilities *chartutil.Capabilities
	// offline and provisional are those of render.Capabilities.
	offline, provisional bool
	view                 *view
	// recalled is the store of the last applied render, and store this one's.
	recalled, store generated.Store
	// adopted holds the values that were looked for in the cluster, by draw.
	adopted map[string]generated.Value
	out     Output
}

// Render renders a release. An error may quote one of Input.Values, so scrub it.
func Render(ctx context.Context, c *Chart, input Input) (Output, error) {
	input.Namespace = cmp.Or(input.Namespace, "default")
	r := &release{Input: input, loaded: c, view: newView(input.Cluster, input.Namespace), adopted: map[string]generated.Value{}}
	if err := r.render(ctx); err != nil {
		for _, value := range r.store.Values() {
			r.view.secrets.Add(value)
		}
		return Output{}, r.view.secrets.ScrubError(err)
	}
	slices.Sort(r.out.Warnings)
	r.out.Warnings = slices.Compact(r.out.Warnings)
	return r.out, nil
}

func (r *release) render(ctx context.Context) error {
	if err := r.check(); err != nil {
		return err
	}
	if err := r.recall(); err != nil {
		return err
	}
	crds, err := r.crds()
	if err != nil {
		return err
	}
	if err := r.loadCapabilities(ctx, crds); err != nil {
		return err
	}
	actual, entries, err := r.settle(ctx)
	if r.provisional && actual != nil && ctx.Err() == nil {
		if api, missing := r.awaitedAPI(ctx, actual); api != "" {
			r.out.Unsettled = fmt.Sprintf("the chart renders differently once the API %s is installed", api)
			if err != nil {
				// The chart insists on what may yet come: show it as it would then be.
				r.capabilities.APIVersions = append(r.capabilities.APIVersions, missing...)
				actual, entries, err = r.settle(ctx)
			}
		}
	}
	if err != nil {
		return err
	}
	if err := r.addShadows(ctx, actual, entries); err != nil {
		return err
	}
	r.warnOfExpiry(actual)
	for _, e := range slices.Concat(crds, installOrder(entries)) {
		r.out.Items = append(r.out.Items, e.Item)
	}
	r.out.Generated, err = encodeRecord(r.store, actual.generator.Used, r.view.absentOf(entries))
	return cmp.Or(ctx.Err(), err)
}

// check prepares the chart and holds the values to it.
func (r *release) check() (err error) {
	if err := chartutil.ValidateReleaseName(r.Name); err != nil {
		return fmt.Errorf("release name %q: %w", r.Name, err)
	}
	if isLibrary(r.loaded.root) {
		return fmt.Errorf("%s is a library chart, which can only be a dependency", r.loaded.root.Name())
	}
	if r.chart, err = r.loaded.prepare(r.Values); err != nil {
		return err
	}
	r.out.Warnings = misspellings(r.chart.root, r.Values)
	if r.SkipSchema {
		return nil
	}
	return r.validate(r.chart.root, r.chart.values)
}

// settle renders until nothing that a render reveals calls for another. The
// pass is returned even if it failed.
func (r *release) settle(ctx context.Context) (*pass, []*entry, error) {
	for range maxRounds {
		actual := r.execute(ctx, nil)
		if actual.generator.Again {
			continue
		}
		if actual.err != nil {
			return actual, nil, r.withoutDerived(ctx, actual)
		}
		var entries []*entry
		var warnings []string
		for _, name := range slices.Sorted(maps.Keys(actual.texts)) {
			found, notes, err := decodeTemplate(name, actual.texts[name])
			if err != nil {
				return nil, nil, err
			}
			entries, warnings = append(entries, found...), append(warnings, notes...)
		}
		again := r.assumeOwnAPIs(ctx, actual, entries)
		if r.State.Regenerate {
			again = r.view.hideGenerated(entries, r.recalled) || again
		} else if !again {
			var err error
			if again, err = r.adopt(ctx, actual, entries); err != nil {
				return nil, nil, err
			}
		}
		if !again {
			r.out.Warnings = append(r.out.Warnings, warnings...)
			return actual, entries, nil
		}
	}
	return nil, nil, errors.New("the chart's generated values do not settle; set them in the release's values")
}

// fresh reports whether a draw was made by this call, and so would be another
// in the next.
func (r *release) fresh(id string) bool {
	value := r.store[id].Value
	return value != r.adopted[id].Value && (r.State.Regenerate || value != r.recalled[id].Value)
}

func (r *release) warnOfExpiry(actual *pass) {
	for _, id := range actual.generator.Used {
		if c := r.store[id].Certificate(); c != nil && !r.fresh(id) && time.Until(c.NotAfter) < expiryNotice {
			r.out.Warnings = append(r.out.Warnings, fmt.Sprintf(
				"a certificate that the chart generated is valid only until %s; change `regenerate` for this release to renew it",
				c.NotAfter.UTC().Format(time.DateOnly)))
		}
	}
}
