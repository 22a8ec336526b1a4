package edits

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// schema is the part of an OpenAPI v3 schema that edits are made from.
type schema struct {
	Ref        string             `json:"$ref"`
	AllOf      []*schema          `json:"allOf"`
	Type       string             `json:"type"`
	Format     string             `json:"format"`
	Enum       []any              `json:"enum"`
	Required   []string           `json:"required"`
	Properties map[string]*schema `json:"properties"`
	Values     *schema            `json:"additionalProperties"`
	Items      *schema            `json:"items"`
	Kinds      []groupVersionKind `json:"x-kubernetes-group-version-kind"`

	// name is that of a component, and empty for a schema that is written in place.
	name string
}

type groupVersionKind struct{ Group, Version, Kind string }

// schemas has a server's components by name.
type schemas map[string]*schema

// readSchemas reads the schemas of some objects' API versions.
func readSchemas(config *rest.Config, objects []object.Object) (schemas, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	documents, err := client.OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	all := schemas{}
	for _, o := range objects {
		if all.of(o) != nil {
			continue
		}
		document := documents["apis/"+o.APIVersion()]
		if o.Key().Group == "" {
			document = documents["api/v1"]
		}
		if document == nil {
			return nil, fmt.Errorf("the server has no schema for %s", o.APIVersion())
		}
		text, err := document.Schema("application/json")
		if err != nil {
			return nil, err
		}
		var parsed struct{ Components struct{ Schemas schemas } }
		if err := json.Unmarshal(text, &parsed); err != nil {
			return nil, fmt.Errorf("the schema of %s: %w", o.APIVersion(), err)
		}
		for name, component := range parsed.Components.Schemas {
			component.name, all[name] = name, component
		}
	}
	return all, nil
}

// of returns the schema of an object's kind, or nil.
func (all schemas) of(o object.Object) *schema {
	ref := object.RefOf(o)
	for _, component := range all {
		if slices.Contains(component.Kinds, groupVersionKind{ref.Group, ref.Version, ref.Kind}) {
			return component
		}
	}
	return nil
}

// resolve follows a reference to a component.
func (all schemas) resolve(s *schema) *schema {
	switch {
	case s == nil:
		return &schema{}
	case len(s.AllOf) == 1:
		return all.resolve(s.AllOf[0])
	case s.Ref != "":
		return all[path.Base(s.Ref)]
	}
	return s
}

// field returns the schema of a struct's field, or of a map's values.
func (all schemas) field(parent *schema, name string) *schema {
	if parent.Values != nil {
		return all.resolve(parent.Values)
	}
	return all.resolve(parent.Properties[name])
}
