package cluster

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// manyCRDs is how many make a list pay. To list CRDs the server decodes all of them, and they are large.
const manyCRDs = 65

// Survey returns the metadata of those objects that exist, in few requests.
func (c *Client) Survey(ctx context.Context, refs []object.Ref) (map[object.Key]*object.Meta, error) {
	return c.SurveyExpecting(ctx, refs, nil)
}

// SurveyExpecting is Survey for a caller that knows what most objects look like. It lists CRDs from the server's watch
// cache, which may be a moment behind, and reads from etcd only those that are missing there or not as expected.
// Before Kubernetes 1.31, or with an old etcd, any other list has the server decode every CRD, which takes most of a refresh.
func (c *Client) SurveyExpecting(
	ctx context.Context, refs []object.Ref, isExpected func(object.Key, *object.Meta) bool,
) (map[object.Key]*object.Meta, error) {
	exists := func(m *object.Meta) bool { return m != nil }
	g := &gatherer[*object.Meta]{client: c, list: c.ListMeta, get: c.GetMeta, exists: exists, isExpected: isExpected, listFrom: 2, listCRDsFrom: manyCRDs}
	return g.run(ctx, refs)
}

// GetAll returns those objects that exist, in few requests.
func (c *Client) GetAll(ctx context.Context, refs []object.Ref) (map[object.Key]object.Object, error) {
	return c.objectGatherer().run(ctx, refs)
}

// GetAllExpecting is GetAll for a caller that can tell whether a CRD is up to date. It takes each CRD from the server's watch
// cache, where it is decoded already, and reads from etcd only one that is missing there or not as expected.
func (c *Client) GetAllExpecting(ctx context.Context, refs []object.Ref, isExpected func(crd object.Object) bool) (map[object.Key]object.Object, error) {
	g := c.objectGatherer()
	// A list from the cache has no limit, so it would bring every CRD of a crowded cluster.
	g.listCRDsFrom = math.MaxInt
	g.get = func(ctx context.Context, ref object.Ref) (object.Object, error) {
		if ref.Type == object.CRD {
			crd, err := c.get(ctx, ref, metav1.GetOptions{ResourceVersion: fromWatchCache})
			if err != nil || crd != nil && isExpected(crd) {
				return crd, err
			}
		}
		return c.Get(ctx, ref)
	}
	return g.run(ctx, refs)
}

func (c *Client) objectGatherer() *gatherer[object.Object] {
	exists := func(o object.Object) bool { return o != nil }
	return &gatherer[object.Object]{client: c, list: c.List, get: c.Get, exists: exists, listFrom: 5, listCRDsFrom: manyCRDs}
}

// gatherer reads many objects by the widest list that pays: the cluster, then
// a namespace, then one by one. Each list has a limit, so that a small stack
// does not pay for a crowded cluster, and a forbidden one falls to the next.
type gatherer[T any] struct {
	client *Client
	list   func(context.Context, Query) (Page[T], error)
	get    func(context.Context, object.Ref) (T, error)
	exists func(T) bool
	// isExpected is that of SurveyExpecting, or nil.
	isExpected func(object.Key, T) bool
	// listFrom is the number of objects from which a list beats gets, and listCRDsFrom is that for CRDs.
	listFrom, listCRDsFrom int

	mu    sync.Mutex
	found map[object.Key]T
}

func (g *gatherer[T]) run(ctx context.Context, refs []object.Ref) (map[object.Key]T, error) {
	g.found = make(map[object.Key]T, len(refs))
	catalog, err := g.client.Catalog(ctx)
	if err == nil && slices.ContainsFunc(refs, func(ref object.Ref) bool { return catalog.Kinds[ref.Type] == nil }) {
		// One discovery answers for every missing kind.
		catalog, err = g.client.Rediscover(ctx)
	}
	if err != nil {
		return nil, err
	}
	served := slices.DeleteFunc(slices.Clone(refs), func(ref object.Ref) bool { return kinds.IsNotServed(catalog.Serves(ref.Type, "")) })
	byType := groupBy(served, func(ref object.Ref) object.Ref {
		return object.Ref{Key: object.Key{Type: ref.Type}, Version: ref.Version}
	})
	return g.found, Each(len(byType), byType, func(refs []object.Ref) error { return g.ofType(ctx, refs) })
}

func (g *gatherer[T]) ofType(ctx context.Context, refs []object.Ref) (err error) {
	namespaceOf := func(ref object.Ref) string { return ref.Namespace }
	if len(groupBy(refs, namespaceOf)) > 2 {
		if refs, err = g.byList(ctx, refs, ""); err != nil {
			return err
		}
	}
	return Each(g.client.Parallelism(), groupBy(refs, namespaceOf), func(refs []object.Ref) error {
		rest, err := g.byList(ctx, refs, refs[0].Namespace)
		if err != nil {
			return err
		}
		return Each(g.client.Parallelism(), rest, func(ref object.Ref) error {
			value, err := g.get(ctx, ref)
			if err == nil && g.exists(value) {
				g.keep(ref.Key, value)
			}
			return err
		})
	})
}

// byList returns the refs that the list left open.
func (g *gatherer[T]) byList(ctx context.Context, refs []object.Ref, namespace string) (rest []object.Ref, _ error) {
	if len(refs) < g.listFrom || refs[0].Type == object.CRD && len(refs) < g.listCRDsFrom {
		return refs, nil
	}
	cached := refs[0].Type == object.CRD && g.isExpected != nil
	page, err := g.list(ctx, Query{Type: refs[0].Type, Version: refs[0].Version, Namespace: namespace, Limit: int64(2*len(refs) + 100), Cached: cached})
	if IsForbidden(err) {
		return refs, nil
	}
	for _, ref := range refs {
		switch value, listed := page.Items[ref.Key]; {
		case listed && (!cached || g.isExpected(ref.Key, value)):
			g.keep(ref.Key, value)
		case cached || page.Partial:
			rest = append(rest, ref)
		}
	}
	return rest, err
}

func (g *gatherer[T]) keep(key object.Key, value T) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.found[key] = value
}

func groupBy[K comparable](refs []object.Ref, keyOf func(object.Ref) K) (groups [][]object.Ref) {
	index := map[K]int{}
	for _, ref := range refs {
		i, ok := index[keyOf(ref)]
		if !ok {
			i = len(groups)
			index[keyOf(ref)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], ref)
	}
	return groups
}

// Each runs do for every item, width at a time, and joins the errors in the
// items' order. Once the server is unreachable it starts no more.
func Each[T any](width int, items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(width, len(items)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(items); i = int(next.Add(1)) - 1 {
				if errs[i] = do(items[i]); IsUnreachable(errs[i]) {
					next.Store(int64(len(items)))
				}
			}
		})
	}
	workers.Wait()
	if i := slices.IndexFunc(errs, IsUnreachable); i >= 0 {
		return errs[i]
	}
	return errors.Join(errs...)
}

// All runs its functions side by side, and joins their errors as Each does.
func All(functions ...func() error) error {
	return Each(len(functions), functions, func(do func() error) error { return do() })
}
