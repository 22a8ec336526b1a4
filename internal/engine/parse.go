package engine

import (
	"fmt"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/engine/arguments"
	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// ParseOutput takes what CheckKey and CheckOutputPath have passed. If either is not known yet, and so empty, it returns the zero Output.
func ParseOutput(key, path string) Output {
	parsed, err := object.ParseKey(key)
	if err != nil || path == "" {
		return Output{}
	}
	return Output{Object: parsed, Path: object.Pointer(path)}
}

// ParseID reads [STATE_NAMESPACE/]NAME[@CONTEXT].
func ParseID(id string) (Place, error) {
	place := Place{StateNamespace: DefaultStateNamespace}
	place.Name, place.Context, _ = strings.Cut(id, "@")
	if namespace, name, ok := strings.Cut(place.Name, "/"); ok {
		place.StateNamespace, place.Name = namespace, name
	}
	if place.Name == "" || arguments.CheckNamespace(place.StateNamespace) != nil {
		return place, fmt.Errorf("%q is not an import id: write [STATE_NAMESPACE/]NAME[@CONTEXT]", id)
	}
	return place, nil
}
