package cluster

import (
	"context"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	// discoveryInterval is the least time between the discoveries that all the waits for new CRDs share.
	discoveryInterval = 150 * time.Millisecond
	// discoveryTimeout is how long a new CRD may be missing from discovery before it is read, to learn why.
	discoveryTimeout = 15 * time.Second
)

// WaitEstablished waits until the resources of a CRD that was just written can be written too.
func (c *Client) WaitEstablished(ctx context.Context, crd object.Object) error {
	if !kinds.Assess(crd).Ready && !c.entersDiscovery(ctx, crd) {
		if err := c.WaitReady(ctx, []Awaited{AwaitedOf(crd)}, kinds.Assess); err != nil {
			return err
		}
	}
	if err := c.waitRescoped(ctx, crd.Defines(), crd.DefinesNamespaced()); err != nil {
		return err
	}
	for _, version := range crd.ServedVersions() {
		if err := c.WaitServed(ctx, crd.Defines(), version); err != nil {
			return err
		}
	}
	return nil
}

// entersDiscovery reports whether a CRD's kind is new to discovery, and soon appears there. Only an established CRD
// does. One discovery answers for all of a chart's CRDs, where to poll each would have the server encode it again and again.
func (c *Client) entersDiscovery(ctx context.Context, crd object.Object) bool {
	t := crd.Defines()
	catalog, err := c.Catalog(ctx)
	// A kind that is listed already may be that of a CRD which this one replaces, or conflicts with.
	if err != nil || catalog.Kinds[t] != nil || len(crd.ServedVersions()) == 0 {
		return false
	}
	pause := Backoff{Next: 20 * time.Millisecond, Max: discoveryInterval}
	for deadline := time.Now().Add(discoveryTimeout); time.Now().Before(deadline) && pause.Sleep(ctx) == nil; {
		if catalog, err = c.catalogSince(ctx, time.Now().Add(-pause.Next)); err != nil {
			return false
		}
		if served := catalog.Kinds[t]; served != nil {
			return served.CRD(t) == crd.Key()
		}
	}
	return false
}

// waitRescoped waits until discovery no longer shows a type with another scope,
// as it does for a moment after its CRD is recreated.
func (c *Client) waitRescoped(ctx context.Context, t object.Type, namespaced bool) error {
	catalog, err := c.Catalog(ctx)
	for backoff := Polling(); err == nil && catalog.Kinds[t] != nil && catalog.Kinds[t].Namespaced != namespaced; {
		if err = backoff.Sleep(ctx); err == nil {
			catalog, err = c.Rediscover(ctx)
		}
	}
	return err
}
