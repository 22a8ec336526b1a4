package chart

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// misspellings warns of each key that the chart neither has nor names, beside
// a similar key that it has and reads by name. Maps that templates pass on
// whole, such as labels, thus give no warning.
func misspellings(root *helm.Chart, values map[string]any) (warnings []string) {
	var visit func(owner *helm.Chart, path string, given map[string]any, defaults []map[string]any)
	visit = func(owner *helm.Chart, path string, given map[string]any, defaults []map[string]any) {
		known := map[string][]map[string]any{}
		for _, layer := range defaults {
			for key, value := range layer {
				inner, _ := value.(map[string]any)
				known[key] = append(known[key], inner)
			}
		}
		subcharts := map[string]*helm.Chart{}
		if owner != nil {
			for _, sub := range owner.Dependencies() {
				subcharts[sub.Name()], known[sub.Name()] = sub, append(known[sub.Name()], sub.Values)
			}
		}
		for key, value := range given {
			if layers, ok := known[key]; ok {
				inner, _ := value.(map[string]any)
				visit(subcharts[key], path+key+".", inner, layers)
			} else if meant := likelyKey(root, key, slices.Sorted(maps.Keys(known))); meant != "" {
				warnings = append(warnings, fmt.Sprintf("the chart does not read the value %q; did you mean %q?", path+key, path+meant))
			}
		}
	}
	visit(root, "", values, []map[string]any{root.Values})
	return warnings
}

func likelyKey(root *helm.Chart, key string, known []string) string {
	best := spec.Nearest(key, known)
	for _, candidate := range known {
		if candidate == strings.TrimSuffix(key, "s")+"Count" || key == strings.TrimSuffix(candidate, "s")+"Count" {
			best = candidate
		}
	}
	if best == "" || key == "global" || !names(root, best) || names(root, key) {
		return ""
	}
	return best
}

// names reports whether a chart has a key as a field or a string in a
// template, in its schema or in a dependency's declaration.
func names(c *helm.Chart, key string) bool {
	for _, file := range c.Templates {
		if bytes.Contains(file.Data, []byte(`"`+key+`"`)) || hasField(file.Data, key) {
			return true
		}
	}
	return bytes.Contains(c.Schema, []byte(`"`+key+`"`)) ||
		slices.ContainsFunc(c.Metadata.Dependencies, func(d *helm.Dependency) bool { return hasField([]byte("."+d.Name+"."+d.Condition), key) }) ||
		slices.ContainsFunc(c.Dependencies(), func(sub *helm.Chart) bool { return names(sub, key) })
}

func hasField(text []byte, key string) bool {
	for found := true; found; {
		if _, text, found = bytes.Cut(text, []byte("."+key)); found && (len(text) == 0 || !isWordByte(text[0])) {
			return true
		}
	}
	return false
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
