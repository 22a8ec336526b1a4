package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/render/generated"
	"github.com/tazuna/terraform-provider-tazuna/internal/secret"
)

// maxRounds bounds the renders that reading back and regenerating values may repeat.
const maxRounds = 12 + maxReuseTrials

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
	// recorded holds the generated values of the last applied render, and store those of this one.
	recorded, store generated.Store
	// recovered has each value that was looked for in the cluster. It is empty if none was found.
	recovered   map[string]generated.Recovered
	reuseTrials int
	// decoyRefused means that a shadow render lacked an object of the real one.
	decoyRefused bool
	// public is made on first use, by publicText.
	public      *secret.PublicText
	toldSecrets []func(*secret.Tracker)
	out         Output
}

// Render renders a release. Its error and warnings hold none of the values that have a decoy.
func Render(ctx context.Context, c *Chart, input Input) (Output, error) {
	input.Namespace = cmp.Or(input.Namespace, "default")
	switch {
	case input.Cluster == nil:
	case input.Reuse == render.KeepForApply:
		return c.renderAndKeep(ctx, input)
	case input.Reuse == render.TakeFromPlan:
		if out, found := c.takeKept(ctx, input); found {
			return out, nil
		}
	}
	return newRelease(c, input).output(ctx)
}

func newRelease(c *Chart, input Input) *release {
	return &release{Input: input, loaded: c, view: newView(input.Cluster, input.Namespace), recovered: map[string]generated.Recovered{}}
}

// output renders the release, and takes its secrets out of the messages.
func (r *release) output(ctx context.Context) (Output, error) {
	err := r.render(ctx)
	var secrets secret.Tracker
	if err != nil || len(r.out.Warnings) > 0 {
		secrets.Add(r.knownSecrets())
	}
	if err != nil {
		return Output{}, secrets.ScrubError(err)
	}
	slices.Sort(r.out.Warnings)
	r.out.Warnings = slices.Compact(r.out.Warnings)
	for i, warning := range r.out.Warnings {
		r.out.Warnings[i] = secrets.Scrub(warning)
	}
	return r.out, nil
}

func (r *release) render(ctx context.Context) error {
	if err := r.check(); err != nil {
		return err
	}
	if err := r.readRecord(); err != nil {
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
				// The chart fails without an API that may still be installed, so show it as it would be with it.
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
	r.out.Generated, err = r.writeRecord(actual.generator.Used, r.view.absentOf(entries))
	return cmp.Or(ctx.Err(), err)
}

// check prepares the chart, and validates the values against its schema.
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

// settle renders the chart, and renders it again as long as a render changes its own
// input: the APIs, the hidden objects or the generated values. The pass is returned even if it failed.
func (r *release) settle(ctx context.Context) (*pass, []*entry, error) {
	for range maxRounds {
		actual := r.execute(ctx, nil)
		if actual.generator.Again {
			continue
		}
		if actual.err != nil {
			return actual, nil, r.safeTemplateError(ctx, actual)
		}
		decoded := r.decodeTemplates(actual)
		if decoded.err != nil && r.hasSecrets(actual) {
			return nil, nil, withoutQuotations(decoded.err)
		}
		if decoded.err != nil {
			return nil, nil, decoded.err
		}
		entries := decoded.entries
		again := r.assumeOwnAPIs(ctx, actual, entries)
		if r.State.Regenerate {
			again = r.view.hideGenerated(entries, append(r.recorded.Secrets(), r.Helmfile.Replaced...)) || again
		} else if !again {
			var err error
			if again, err = r.recoverValues(ctx, actual, entries); err != nil {
				return nil, nil, err
			}
		}
		if !again {
			r.out.Warnings = append(r.out.Warnings, decoded.warnings...)
			return actual, entries, nil
		}
	}
	return nil, nil, errors.New("the chart's generated values do not settle; set them in the release's values")
}

func (r *release) warnOfExpiry(actual *pass) {
	for _, id := range actual.generator.Used {
		if c := r.store[id].Certificate(); c != nil && !r.isNew(id) && time.Until(c.NotAfter) < expiryNotice {
			r.out.Warnings = append(r.out.Warnings, fmt.Sprintf(
				"a certificate that the chart generated is valid only until %s; change `regenerate` for this release to renew it",
				c.NotAfter.UTC().Format(time.DateOnly)))
		}
	}
}
