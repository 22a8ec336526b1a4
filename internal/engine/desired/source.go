// Package desired turns a stack's files and vars into the objects that should
// exist: rendered, patched, given their namespaces, and with their secret fields
// marked. It reads a cluster only for charts, through a ClusterView.
package desired

import (
	"maps"
	"slices"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// Everything stands for all manifests, in place of a name.
const Everything = "*"

// Names is a list of manifest names, which may hold Everything.
type Names []string

// Has reports whether the list covers a manifest.
func (n Names) Has(manifest string) bool {
	return slices.Contains(n, manifest) || slices.Contains(n, Everything)
}

// Source says what to render.
type Source struct {
	Path, Environment string
	Tags, Follow      []string
	// Lenient turns unknown keys in input files into warnings.
	Lenient bool
	// Vars and SensitiveVars are by manifest, then by name.
	Vars, SensitiveVars map[string]map[string]any
	Helmfile            HelmfileInputs
	Patches             []Patch
	Verify              []render.Signature
	// KubeVersion and APIVersions stand in for the cluster's where they are set.
	KubeVersion string
	APIVersions []string
	NoHooks     bool
	// Suspended are the manifests that keep their place in the order, and are not rendered.
	Suspended Names

	// Opaque names the manifests whose vars are not known yet, not even by name.
	Opaque Names
	// Pending names those that wait for a patch.
	Pending Names
	// ChartsPending names those whose charts and Jobs wait for a trigger or a capability.
	ChartsPending Names
}

// describesCluster reports whether the user has said what charts should assume of a cluster.
func (s *Source) describesCluster() bool { return s.KubeVersion != "" || s.APIVersions != nil }

// Unknown stands for a var, or a part of one, that is not known until apply.
type Unknown struct{}

// replaceUnknown replaces each Unknown in a value, and reports whether there was one.
func replaceUnknown(value, with any) (_ any, found bool) {
	switch value := value.(type) {
	case Unknown:
		return with, true
	case map[string]any:
		return replaceUnknownVars(value, with)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			replaced, unknown := replaceUnknown(item, with)
			out[i], found = replaced, found || unknown
		}
		return out, found
	}
	return value, false
}

func replaceUnknownVars(vars map[string]any, with any) (out map[string]any, found bool) {
	out = make(map[string]any, len(vars))
	for name, child := range vars {
		replaced, unknown := replaceUnknown(child, with)
		out[name], found = replaced, found || unknown
	}
	return out, found
}

func hasUnknownVars(request render.Request) bool {
	_, found := replaceUnknown([]any{request.Vars, request.SensitiveVars}, nil)
	return found
}

// UsesHelmfile reports whether a manifest is a helmfile, on disk or in an artifact.
func UsesHelmfile(m spec.Manifest) bool {
	return m.Type == spec.TypeHelmfile || m.Type == spec.TypeORAS && m.ORAS.Delegate.Type == spec.TypeHelmfile
}

// varsOf merges a manifest's own vars over those for all manifests. The latter reach neither a GenesisSecret,
// where every name would become a key of its Secrets, nor a kustomization, whose scripts may have a ${NAME} of their own.
func varsOf(m spec.Manifest, vars map[string]map[string]any) map[string]any {
	merged := map[string]any{}
	if UsesHelmfile(m) {
		maps.Copy(merged, vars[Everything])
	}
	maps.Copy(merged, vars[m.Name])
	return merged
}
