package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// collectionPatience is how long the garbage collector gets to remove the
// resources that belonged to deleted ones.
const collectionPatience = 15 * time.Second

// vacant returns the objects, all of one type, whose deletion takes nothing else with it, and releases the rest.
func (r *remover) vacant(ctx context.Context, objects []cluster.Awaited) ([]cluster.Awaited, error) {
	if len(objects) == 0 || objects[0].Type != object.Namespace && objects[0].Type != object.CRD {
		return objects, nil
	}
	keys := make([]object.Key, len(objects))
	for i, one := range objects {
		keys[i] = one.Key
	}
	catalog, err := r.client.Rediscover(ctx)
	if err != nil {
		return nil, err
	}
	held := &holdings{reasons: map[object.Key]string{}}
	if keys[0].Type == object.CRD {
		err = cluster.Each(r.client.Parallelism(), keys, func(key object.Key) error { return r.inspectCRD(ctx, key, catalog, held) })
	} else {
		err = r.inspectNamespaces(ctx, keys, catalog, held)
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(objects, func(one cluster.Awaited) bool {
		if held.reasons[one.Key] != "" {
			r.leave(one.Key, held.reasons[one.Key])
		}
		return held.reasons[one.Key] != ""
	}), nil
}

// holdings keeps one reason for each Namespace or CRD that has to stay.
type holdings struct {
	mu      sync.Mutex
	reasons map[object.Key]string
}

func (h *holdings) add(key object.Key, reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if reason != "" && (h.reasons[key] == "" || reason > h.reasons[key]) {
		h.reasons[key] = reason
	}
}

func (r *remover) inspectCRD(ctx context.Context, key object.Key, catalog *cluster.Catalog, held *holdings) error {
	var defined object.Type
	for t, kind := range catalog.Kinds {
		if kind.Resource+"."+t.Group == key.Name {
			defined = t
		}
	}
	if reason := r.others.holds(key, defined); reason != "" {
		held.add(key, reason)
		return nil
	}
	if defined.Kind == "" {
		crd, err := r.client.Get(ctx, cluster.Ref{Key: key})
		if cluster.Assess(crd).Ready {
			held.add(key, "it serves no version, so its resources cannot be looked for")
		}
		return err
	}
	for backoff, started := cluster.Polling(), time.Now(); ; {
		page, err := r.client.ListMeta(ctx, cluster.Query{Type: defined, Limit: 500})
		if unlistable(err) {
			held.add(key, fmt.Sprintf("its resources cannot be listed: %v", err))
			return nil
		}
		if err != nil || len(page.Items) == 0 {
			return err
		}
		for _, instance := range object.SortedKeys(page.Items) {
			meta := page.Items[instance]
			if leaving := len(meta.OwnerReferences) > 0 || meta.DeletionTimestamp != nil; !leaving || time.Since(started) > collectionPatience {
				held.add(key, fmt.Sprintf("it still holds %s", instance))
				return nil
			}
		}
		if err := backoff.Sleep(ctx); err != nil {
			return err
		}
	}
}

func unlistable(err error) bool { return cluster.IsForbidden(err) || cluster.IsWebhookDown(err) }

func (r *remover) inspectNamespaces(ctx context.Context, keys []object.Key, catalog *cluster.Catalog, held *holdings) error {
	scopes := []string{""}
	if len(keys) <= 3 {
		scopes = nil
	}
	for _, key := range keys {
		held.add(key, r.others.holds(key, object.Type{}))
		if len(keys) <= 3 {
			scopes = append(scopes, key.Name)
		}
	}
	var queries []cluster.Query
	for t, kind := range catalog.Kinds {
		for _, scope := range scopes {
			if kind.Namespaced && kind.Stored && t.Kind != "Event" && r.others.everywhere {
				queries = append(queries, cluster.Query{Type: t, Namespace: scope})
			}
		}
	}
	return cluster.Each(r.client.Parallelism(), queries, func(query cluster.Query) error {
		page, err := r.client.ListMeta(ctx, query)
		for key, meta := range page.Items {
			held.add(object.Key{Type: object.Namespace, Name: key.Namespace}, anchors(key, meta, r.policy.AllowDelete, r.released[key]))
		}
		if !unlistable(err) {
			return err
		}
		for _, key := range keys {
			if query.Namespace == "" || query.Namespace == key.Name {
				held.add(key, fmt.Sprintf("its objects of kind %s cannot be listed", query.Type))
			}
		}
		return nil
	})
}

// anchors says why an object keeps its Namespace from being deleted, or "".
// By now the stack's own are gone, so what bears our manager was released, or is another's.
func anchors(key object.Key, meta *cluster.Meta, allowed object.Patterns, released bool) string {
	switch {
	case meta.DeletionTimestamp != nil:
		return ""
	case meta.Annotations[object.KeepAnnotation] == "keep" && len(meta.OwnerReferences) == 0:
		return fmt.Sprintf("it still holds %s, which has the keep policy", key)
	case key.Type == object.Claim && !allowed.Match(key):
		return fmt.Sprintf("it still holds %s, which allow_delete does not match", key)
	case released:
		return fmt.Sprintf("it still holds %s, which was released", key)
	case writtenByUs(meta) && !strings.Contains(meta.Annotations["helm.sh/hook"], "-"):
		return fmt.Sprintf("it still holds %s, which a stack released or manages", key)
	}
	return ""
}
