package object

import (
	"fmt"
	"slices"
	"strings"
)

// Type is a kind within its API group, at any version.
type Type struct {
	Group, Kind string
}

// The types that several packages treat specially.
var (
	Namespace   = Type{Kind: "Namespace"}
	Secret      = Type{Kind: "Secret"}
	ConfigMap   = Type{Kind: "ConfigMap"}
	Pod         = Type{Kind: "Pod"}
	Service     = Type{Kind: "Service"}
	Claim       = Type{Kind: "PersistentVolumeClaim"}
	Volume      = Type{Kind: "PersistentVolume"}
	Job         = Type{Group: "batch", Kind: "Job"}
	StatefulSet = Type{Group: "apps", Kind: "StatefulSet"}
	Autoscaler  = Type{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	Ingress     = Type{Group: "networking.k8s.io", Kind: "Ingress"}
	APIService  = Type{Group: "apiregistration.k8s.io", Kind: "APIService"}
	CRD         = Type{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// String returns Kind[.group].
func (t Type) String() string {
	if t.Group == "" {
		return t.Kind
	}
	return t.Kind + "." + t.Group
}

// Key identifies an object in a cluster. It has no API version, so a new
// version of an object is the same object.
type Key struct {
	Type
	Namespace, Name string
}

// String returns Kind[.group]/[namespace/]name.
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Type.String() + "/" + k.Name
	}
	return k.Type.String() + "/" + k.Namespace + "/" + k.Name
}

// ParseKey is the inverse of Key.String.
func ParseKey(text string) (Key, error) {
	parts := strings.Split(text, "/")
	kind, group, dotted := strings.Cut(parts[0], ".")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") || kind == "" || dotted && group == "" {
		return Key{}, fmt.Errorf("%q is not an object key: write Kind[.group]/[namespace/]name", text)
	}
	key := Key{Type: Type{Group: group, Kind: kind}, Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		key.Namespace = parts[1]
	}
	return key, nil
}

// MarshalText lets a Key be a JSON string and a JSON map key.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKey(string(text))
	return err
}

// CompareKeys orders keys by their text.
func CompareKeys(a, b Key) int { return strings.Compare(a.String(), b.String()) }

// IdentityFields returns the fields that make up an object's key and version.
func IdentityFields() []Pointer {
	return []Pointer{"/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"}
}

// Ref is an object to read. Version is a preference: an object outlives the
// version it was written at.
type Ref struct {
	Key
	Version string
}

// RefOf returns the Ref of an object.
func RefOf(o Object) Ref {
	_, version := SplitAPIVersion(o.APIVersion())
	return Ref{Key: o.Key(), Version: version}
}

// SortedKeys returns a map's keys in the order of their text.
func SortedKeys[V any](byKey map[Key]V) []Key {
	type named struct {
		key  Key
		text string
	}
	all := make([]named, 0, len(byKey))
	for key := range byKey {
		all = append(all, named{key, key.String()})
	}
	slices.SortFunc(all, func(a, b named) int { return strings.Compare(a.text, b.text) })
	keys := make([]Key, len(all))
	for i, one := range all {
		keys[i] = one.key
	}
	return keys
}

// Patterns are keys in which * matches any text.
type Patterns []string

// Match reports whether any pattern matches the key.
func (p Patterns) Match(key Key) bool {
	text := key.String()
	return slices.ContainsFunc(p, func(pattern string) bool { return Match(pattern, text) })
}

// Match reports whether the whole text matches a pattern in which * matches any text.
func Match(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}
