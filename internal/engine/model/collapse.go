package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// collapsedKey is the one key that a collapsed view has for each manifest, and for the hooks. No object has it.
const collapsedKey = "*"

// Collapsed returns the view with one line for each manifest's objects, and one for the hooks. Terraform then
// prints little, and still sees any change, and holds the apply to the plan.
func (v View) Collapsed() View {
	if v.Objects != nil {
		collapsed := Objects{}
		for manifest, objects := range v.Objects {
			collapsed[manifest] = collapse(objects)
		}
		v.Objects = collapsed
	}
	v.Hooks, v.IsCollapsed = collapse(v.Hooks), true
	return v
}

// describeKey names what a key of a manifest stands for, in a message.
func describeKey(manifest, key string) string {
	if key == collapsedKey {
		return fmt.Sprintf("manifest %q", manifest)
	}
	return key
}

func collapse(shown map[string]string) map[string]string {
	switch {
	case len(shown) == 0:
		return shown
	case slices.Contains(slices.Collect(maps.Values(shown)), ""):
		return map[string]string{collapsedKey: ""}
	}
	return map[string]string{collapsedKey: fmt.Sprintf("%d, sha256:%s", len(shown), object.Digest(shown))}
}
