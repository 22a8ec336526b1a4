package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/tazuna/terraform-provider-tazuna/internal/kinds"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Catalog returns what the cluster serves, as last discovered.
func (c *Client) Catalog(ctx context.Context) (*kinds.Catalog, error) {
	return c.catalogSince(ctx, time.Time{})
}

// Rediscover returns what the cluster serves now.
func (c *Client) Rediscover(ctx context.Context) (*kinds.Catalog, error) {
	return c.catalogSince(ctx, time.Now())
}

// catalogSince lets callers that wait together share one discovery, and so one wait for a cluster that is down.
func (c *Client) catalogSince(ctx context.Context, since time.Time) (*kinds.Catalog, error) {
	queued := time.Now()
	c.catalogMu.Lock()
	defer c.catalogMu.Unlock()
	if c.catalog != nil && !c.catalogAt.Before(since) {
		return c.catalog, nil
	}
	if c.outageAt.After(queued) {
		return nil, c.outage
	}
	asked := time.Now()
	catalog, err := call(ctx, c, c.discover)
	if err != nil {
		err = fmt.Errorf("discovering the cluster's APIs: %w", err)
		if IsUnreachable(err) && ctx.Err() == nil {
			c.outage, c.outageAt = err, time.Now()
		}
		return nil, err
	}
	c.catalog, c.catalogAt = catalog, asked
	return catalog, nil
}

func (c *Client) discover(ctx context.Context) (*kinds.Catalog, error) {
	catalog := &kinds.Catalog{Kinds: map[object.Type]*kinds.Served{}, Unavailable: map[string]bool{}}
	groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, err
	}
	for groupVersion := range failed {
		catalog.Unavailable[groupVersion.Group] = true
	}
	byVersion := map[string]*metav1.APIResourceList{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			if list := byVersion[version.GroupVersion]; list != nil {
				addResources(catalog, group.Name, version.Version, list)
			}
		}
	}
	if catalog.Kinds[object.ConfigMap] == nil {
		// Believing such an answer would make every object look gone.
		return nil, fmt.Errorf("%s does not answer as a Kubernetes API server", c.Server)
	}
	slices.Sort(catalog.APIVersions)
	return catalog, nil
}

func addResources(c *kinds.Catalog, group, version string, list *metav1.APIResourceList) {
	c.APIVersions = append(c.APIVersions, list.GroupVersion)
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		t := object.Type{Group: group, Kind: resource.Kind}
		c.APIVersions = append(c.APIVersions, list.GroupVersion+"/"+resource.Kind)
		// Several resources can share a kind, as OpenShift's processedtemplates and templates do. Objects live in the one that stores them.
		stored := slices.Contains(resource.Verbs, "delete")
		if known := c.Kinds[t]; known == nil || stored && !known.Stored {
			c.Kinds[t] = &kinds.Served{Resource: resource.Name, Namespaced: resource.Namespaced, Stored: stored}
		}
		served := c.Kinds[t]
		if served.Resource != resource.Name {
			continue
		}
		served.Versions = append(served.Versions, version)
		if slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool { return other.Name == resource.Name+"/status" }) {
			served.StatusVersions = append(served.StatusVersions, version)
		}
	}
}

// WaitServed waits until discovery shows a type.
func (c *Client) WaitServed(ctx context.Context, t object.Type, version string) error {
	for backoff := Polling(); ; {
		_, err := c.route(ctx, t, version)
		if err == nil || statusOf(err) != nil || IsUnreachable(err) || backoff.Sleep(ctx) != nil {
			return err
		}
	}
}

// KubeVersion returns the server's version.
func (c *Client) KubeVersion(ctx context.Context) (string, error) {
	info, err := call(ctx, c, c.discovery.ServerVersionWithContext)
	if err != nil {
		return "", fmt.Errorf("reading the cluster's version: %w", err)
	}
	return info.GitVersion, nil
}

// route is where the objects of one type and version are.
type route struct {
	resource   schema.GroupVersionResource
	namespaced bool
}

func (r route) in(namespace string) string {
	if r.namespaced {
		return namespace
	}
	return ""
}

// excludes reports whether no object can have a key, such as one made for a CRD of another scope.
func (r route) excludes(key object.Key) bool { return r.namespaced && key.Namespace == "" }

// route discovers again before it says that a type is not served.
func (c *Client) route(ctx context.Context, t object.Type, version string) (route, error) {
	// Our own records are read first of all, and need not wait for discovery.
	if resource, ok := map[object.Type]string{object.ConfigMap: "configmaps", object.Secret: "secrets", object.Namespace: "namespaces"}[t]; ok {
		return route{schema.GroupVersionResource{Version: "v1", Resource: resource}, t != object.Namespace}, nil
	}
	asked := time.Now()
	catalog, err := c.Catalog(ctx)
	if err == nil && catalog.Serves(t, version) != nil {
		catalog, err = c.catalogSince(ctx, asked)
	}
	if err == nil {
		err = catalog.Serves(t, version)
	}
	if err != nil {
		return route{}, err
	}
	kind := catalog.Kinds[t]
	if version == "" {
		version = kind.Versions[0]
	}
	return route{schema.GroupVersionResource{Group: t.Group, Version: version, Resource: kind.Resource}, kind.Namespaced}, nil
}
