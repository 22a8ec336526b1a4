package object

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// What stands in for a value that must not be shown.
const (
	// Changed is a live value that differs from the applied one.
	Changed         = "(changed)"
	sensitivePrefix = "(sensitive #"
)

// FoldBytes is the length over which a string is shown as a digest.
const FoldBytes = 4 << 10

// Sensitive is the mask of a secret value that is at its nth version.
func Sensitive(n int) string { return sensitivePrefix + strconv.Itoa(n) + ")" }

// SensitiveVersion is the inverse of Sensitive, and 0 for any other value.
func SensitiveVersion(value any) int {
	text, _ := value.(string)
	text, ok := strings.CutPrefix(text, sensitivePrefix)
	if !ok {
		return 0
	}
	n, _ := strconv.Atoi(strings.TrimSuffix(text, ")"))
	return n
}

// SecretData returns the pointers of a Secret's values.
func (o Object) SecretData() []Pointer {
	if o.Key().Type != Secret {
		return nil
	}
	// kubectl's record of an apply repeats the data, and exported Secrets carry it.
	copied := Pointer("/metadata/annotations").Child(LastApplied)
	return slices.Concat(o.Expand("/data/*"), o.Expand("/stringData/*"), o.Expand(copied))
}

// SecretValues returns what is behind an object's masks, with a Secret's data decoded.
func (o Object) SecretValues(masked []Pointer) (values []any) {
	for _, p := range masked {
		value := o.Value(p)
		if text, ok := value.(string); ok && o.Key().Type == Secret && p.Within("/data") {
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
				value = string(plain)
			}
		}
		values = append(values, value)
	}
	return values
}

// LastApplied is the annotation in which client-side kubectl apply keeps its input.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Outermost sorts pointers and drops those that lie within another.
func Outermost(pointers []Pointer) []Pointer {
	all := make(map[Pointer]bool, len(pointers))
	for _, p := range pointers {
		all[p] = true
	}
	pointers = slices.Compact(slices.Sorted(slices.Values(pointers)))
	return slices.DeleteFunc(pointers, func(p Pointer) bool {
		for i := 1; i < len(p); i++ {
			if p[i] == '/' && all[p[:i]] {
				return true
			}
		}
		return false
	})
}

// Masked returns a copy with the first version's mask at each pointer.
func (o Object) Masked(pointers []Pointer) Object {
	masked := o.Clone()
	for _, p := range pointers {
		masked.Set(p, Sensitive(1))
	}
	return masked
}

// Folded returns a copy with CRD schemas and long strings replaced by their digests, so
// that state and plans stay small. Mask first: a digest of a secret can be guessed at.
func (o Object) Folded() Object {
	if o.Key().Type == CRD && len(o.Items("spec", "versions")) > 0 {
		o = o.withFoldedSchemas()
	}
	return foldStrings(map[string]any(o.Clone())).(map[string]any)
}

// withFoldedSchemas returns a shallow copy of a CRD with its schemas folded. They are nearly all of it, so a clone of the result is cheap.
func (o Object) withFoldedSchemas() Object {
	crd, spec := maps.Clone(o), maps.Clone(o.Map("spec"))
	versions := slices.Clone(spec["versions"].([]any))
	for i, item := range versions {
		version, _ := item.(map[string]any)
		if schema := Object(version).Map("schema"); schema != nil {
			version = maps.Clone(version)
			version["schema"], versions[i] = folded(schema), version
		}
	}
	crd["spec"], spec["versions"] = spec, versions
	return crd
}

func foldStrings(value any) any {
	switch value := value.(type) {
	case string:
		if len(value) > FoldBytes {
			return folded(value)
		}
	case map[string]any:
		for name, child := range value {
			value[name] = foldStrings(child)
		}
	case []any:
		for i, item := range value {
			value[i] = foldStrings(item)
		}
	}
	return value
}

func folded(value any) string { return fmt.Sprintf("(folded, sha256:%s)", Digest(value)) }
