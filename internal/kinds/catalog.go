package kinds

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// Catalog is what a cluster served at one moment.
type Catalog struct {
	Kinds map[object.Type]*Served
	// Unavailable holds the groups that are registered but do not answer, such
	// as an APIService with no backend. Nothing is known of their kinds.
	Unavailable map[string]bool
	// APIVersions is in the form that Helm charts see.
	APIVersions []string
}

// Served is how a cluster serves one type.
type Served struct {
	Resource   string
	Namespaced bool
	// Versions has the preferred one first.
	Versions []string
	// StatusVersions are those of Versions at which status is a subresource, which an apply cannot write.
	StatusVersions []string
	// Stored is false for kinds that only answer questions, such as reviews and metrics.
	Stored bool
}

// Serves returns nil if the type is served at the version, or at any when it is empty.
func (c *Catalog) Serves(t object.Type, version string) error {
	kind := c.Kinds[t]
	switch {
	case kind != nil && (version == "" || slices.Contains(kind.Versions, version)):
		return nil
	case kind != nil:
		return &NotServedError{Type: t, Version: version, Served: kind.Versions}
	case c.Unavailable[t.Group]:
		return fmt.Errorf("the API group %s is unavailable: check its APIService", t.Group)
	}
	return &NotServedError{Type: t, Version: version}
}

// DefinedBy returns the served type that a CRD defines, or the zero Type.
func (c *Catalog) DefinedBy(crd object.Key) object.Type {
	for t, served := range c.Kinds {
		if served.CRD(t) == crd {
			return t
		}
	}
	return object.Type{}
}

// CRD returns the key that the type's CRD has, if it comes from one.
func (s *Served) CRD(t object.Type) object.Key {
	return object.Key{Type: object.CRD, Name: s.Resource + "." + t.Group}
}

// NotServedError means that the cluster has no such kind, or not at that version.
type NotServedError struct {
	Type    object.Type
	Version string
	// Served lists the versions at which the kind is served.
	Served []string
}

func (e *NotServedError) Error() string {
	if len(e.Served) > 0 {
		return fmt.Sprintf("the cluster serves %s at %s, not at %s: change its apiVersion", e.Type, strings.Join(e.Served, ", "), e.Version)
	}
	return fmt.Sprintf("the cluster does not serve %s", e.Type)
}

// IsNotServed reports whether err holds a NotServedError.
func IsNotServed(err error) bool {
	var notServed *NotServedError
	return errors.As(err, &notServed)
}
