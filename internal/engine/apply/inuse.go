package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/guard"
	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

const (
	// collectionTimeout is how long the garbage collector gets to remove the resources that belonged to deleted ones.
	collectionTimeout = 15 * time.Second
	// maxNamespacedLists is the number of Namespaces up to which listing each is cheaper than listing the whole cluster.
	maxNamespacedLists = 3
)

// inUseCheck looks in the cluster for what deleting Namespaces or CRDs would take with it.
type inUseCheck struct {
	pruner  *pruner
	client  *cluster.Client
	catalog *kinds.Catalog

	mu sync.Mutex
	// reasons has one reason for each Namespace or CRD that has to stay.
	reasons map[object.Key]guard.SkipReason
}

// withoutInUse returns those of some Namespaces, or some CRDs, whose deletion takes nothing else with it, and releases the rest.
func (p *pruner) withoutInUse(ctx context.Context, t object.Type, objects []cluster.Awaited) ([]cluster.Awaited, error) {
	if len(objects) == 0 {
		return objects, nil
	}
	keys := make([]object.Key, len(objects))
	for i, o := range objects {
		keys[i] = o.Key
	}
	catalog, err := p.run.Client.Rediscover(ctx)
	if err != nil {
		return nil, err
	}
	check := &inUseCheck{pruner: p, client: p.run.Client, catalog: catalog, reasons: map[object.Key]guard.SkipReason{}}
	if t == object.CRD {
		err = cluster.Each(check.client.Parallelism(), keys, func(key object.Key) error { return check.crd(ctx, key) })
	} else {
		err = check.namespaces(ctx, keys)
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(objects, func(o cluster.Awaited) bool {
		reason := check.reasons[o.Key]
		if reason != "" {
			p.release(o.Key, reason)
		}
		return reason != ""
	}), nil
}

// keep records a reason. Of several it keeps the greatest, so that the message does not depend on timing.
func (c *inUseCheck) keep(key object.Key, reason guard.SkipReason) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reasons[key] = max(c.reasons[key], reason)
}

func (c *inUseCheck) keepf(key object.Key, format string, arguments ...any) {
	c.keep(key, guard.SkipReason(fmt.Sprintf(format, arguments...)))
}

func (c *inUseCheck) crd(ctx context.Context, key object.Key) error {
	defined := c.catalog.DefinedBy(key)
	if reason := c.pruner.others.Use(key, defined); reason != "" {
		c.keep(key, reason)
		return nil
	}
	if defined.Kind == "" {
		crd, err := c.client.Get(ctx, object.Ref{Key: key})
		if kinds.Assess(crd).Ready {
			c.keep(key, "it serves no version, so its resources cannot be looked for")
		}
		return err
	}
	for backoff, started := cluster.Polling(), time.Now(); ; {
		page, err := c.client.ListMeta(ctx, cluster.Query{Type: defined, Limit: 500})
		if cannotList(err) {
			c.keepf(key, "its resources cannot be listed: %v", err)
			return nil
		}
		if err != nil || len(page.Items) == 0 {
			return err
		}
		for _, instance := range object.SortedKeys(page.Items) {
			meta := page.Items[instance]
			mayYetGo := len(meta.OwnerReferences) > 0 || meta.DeletionTimestamp != nil
			if !mayYetGo || time.Since(started) > collectionTimeout {
				c.keepf(key, "it still holds %s", instance)
				return nil
			}
		}
		if err := backoff.Sleep(ctx); err != nil {
			return err
		}
	}
}

func cannotList(err error) bool { return cluster.IsForbidden(err) || cluster.IsWebhookDown(err) }

func (c *inUseCheck) namespaces(ctx context.Context, keys []object.Key) error {
	others, policy := c.pruner.others, c.pruner.run.Policy
	for _, key := range keys {
		c.keep(key, others.Use(key, object.Type{}))
	}
	if !others.Complete {
		return nil // They all stay for that reason.
	}
	return cluster.Each(c.client.Parallelism(), c.contentQueries(keys), func(query cluster.Query) error {
		page, err := c.client.ListMeta(ctx, query)
		for key, meta := range page.Items {
			c.keep(object.Key{Type: object.Namespace, Name: key.Namespace}, policy.BlocksNamespaceDeletion(key, meta, c.pruner.released[key]))
		}
		if !cannotList(err) {
			return err
		}
		for _, key := range keys {
			if query.Namespace == "" || query.Namespace == key.Name {
				c.keepf(key, "its objects of kind %s cannot be listed", query.Type)
			}
		}
		return nil
	})
}

// contentQueries lists every kind that a Namespace can hold, in each of a few Namespaces or else in the whole cluster.
func (c *inUseCheck) contentQueries(namespaces []object.Key) (queries []cluster.Query) {
	if len(namespaces) > maxNamespacedLists {
		namespaces = []object.Key{{}}
	}
	for t, served := range c.catalog.Kinds {
		if !served.Namespaced || !served.Stored || t.Kind == "Event" {
			continue
		}
		for _, namespace := range namespaces {
			queries = append(queries, cluster.Query{Type: t, Namespace: namespace.Name})
		}
	}
	return queries
}
