package cluster

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// fromWatchCache is the resourceVersion that lets the server answer from memory, which may be a moment behind etcd.
const fromWatchCache = "0"

// existing runs a request on objects that may exist. If their kind is gone
// from the cluster, so are they, and the result is the zero value.
func existing[T any](ctx context.Context, c *Client, t object.Type, version string, request func(context.Context, route) (T, error)) (none T, _ error) {
	backoff := Polling()
	for attempt := 1; ; attempt++ {
		r, err := c.route(ctx, t, version)
		var notServed *kinds.NotServedError
		if errors.As(err, &notServed) {
			if len(notServed.Served) == 0 {
				return none, nil
			}
			r, err = c.route(ctx, t, "")
		}
		if err != nil {
			return none, err
		}
		result, err := call(ctx, c, func(ctx context.Context) (T, error) { return request(ctx, r) })
		switch {
		case IsNotFound(err):
			return none, nil
		case !apierrors.IsNotFound(err) || attempt == 6:
			return result, err
		}
		// The route is stale: a CRD has just gone, or changed its versions.
		if err := backoff.Sleep(ctx); err != nil {
			return none, err
		}
		if _, err := c.Rediscover(ctx); err != nil {
			return none, err
		}
	}
}

// Get returns an object, or nil if it definitely does not exist.
func (c *Client) Get(ctx context.Context, ref object.Ref) (object.Object, error) {
	return c.get(ctx, ref, metav1.GetOptions{})
}

func (c *Client) get(ctx context.Context, ref object.Ref, options metav1.GetOptions) (object.Object, error) {
	found, err := existing(ctx, c, ref.Type, ref.Version, func(ctx context.Context, r route) (object.Object, error) {
		if r.excludes(ref.Key) {
			return nil, nil
		}
		return content(c.dynamic.Resource(r.resource).Namespace(r.in(ref.Namespace)).Get(ctx, ref.Name, options))
	})
	return found, about(ref.Key, err)
}

// GetMeta returns an object's metadata, or nil if it definitely does not exist.
func (c *Client) GetMeta(ctx context.Context, ref object.Ref) (*object.Meta, error) {
	found, err := existing(ctx, c, ref.Type, ref.Version, func(ctx context.Context, r route) (*object.Meta, error) {
		if r.excludes(ref.Key) {
			return nil, nil
		}
		partial, err := c.metadata.Resource(r.resource).Namespace(r.in(ref.Namespace)).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &partial.ObjectMeta, nil
	})
	return found, about(ref.Key, err)
}

// Fetch is Get for a test, to which a kind that is not served is an error.
func (c *Client) Fetch(ctx context.Context, apiVersion, kind, namespace, name string) (object.Object, error) {
	group, version := object.SplitAPIVersion(apiVersion)
	ref := object.Ref{Key: object.Key{Type: object.Type{Group: group, Kind: kind}, Namespace: namespace, Name: name}, Version: version}
	r, err := c.route(ctx, ref.Type, version)
	if err != nil {
		return nil, err
	}
	if r.excludes(ref.Key) {
		return nil, fmt.Errorf("a %s is namespaced: give the test a namespace", kind)
	}
	return c.Get(ctx, ref)
}

// Query selects objects of one type.
type Query struct {
	Type    object.Type
	Version string
	// Namespace is empty for all of them.
	Namespace string
	Labels    string
	// Limit, when set, may cut the answer short.
	Limit int64
	// Cached accepts an answer that is a moment old, which costs the server far less.
	Cached bool
}

// Page is the answer to a Query.
type Page[T any] struct {
	Items map[object.Key]T
	// Partial means that the limit cut it short.
	Partial bool
}

func (q Query) options() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: q.Labels, Limit: q.Limit}
	if q.Cached {
		options.ResourceVersion = fromWatchCache
	}
	return options
}

// List returns the objects that a query selects.
func (c *Client) List(ctx context.Context, q Query) (Page[object.Object], error) {
	page, err := existing(ctx, c, q.Type, q.Version, func(ctx context.Context, r route) (page Page[object.Object], _ error) {
		list, err := c.dynamic.Resource(r.resource).Namespace(r.in(q.Namespace)).List(ctx, q.options())
		if err != nil {
			return page, err
		}
		page = Page[object.Object]{Items: make(map[object.Key]object.Object, len(list.Items)), Partial: list.GetContinue() != ""}
		for _, item := range list.Items {
			page.Items[object.Object(item.Object).Key()] = item.Object
		}
		return page, nil
	})
	return page, about(q.Type, err)
}

// ListMeta returns the metadata of the objects that a query selects.
func (c *Client) ListMeta(ctx context.Context, q Query) (Page[*object.Meta], error) {
	page, err := existing(ctx, c, q.Type, q.Version, func(ctx context.Context, r route) (page Page[*object.Meta], _ error) {
		list, err := c.metadata.Resource(r.resource).Namespace(r.in(q.Namespace)).List(ctx, q.options())
		if err != nil {
			return page, err
		}
		page = Page[*object.Meta]{Items: make(map[object.Key]*object.Meta, len(list.Items)), Partial: list.Continue != ""}
		for i := range list.Items {
			meta := &list.Items[i].ObjectMeta
			page.Items[object.Key{Type: q.Type, Namespace: meta.Namespace, Name: meta.Name}] = meta
		}
		return page, nil
	})
	return page, about(q.Type, err)
}

func content(u *unstructured.Unstructured, err error) (object.Object, error) {
	if err != nil {
		return nil, err
	}
	return u.Object, nil
}

// about opens an error with what it concerns.
func about(subject fmt.Stringer, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}
