package state

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// CLIKey is the Tazuna CLI's key of an object, after the manifest's name. Its
// namespace is whatever the object states, whether or not its kind has one.
func CLIKey(ref object.Ref) string {
	parts := []string{ref.Group, ref.Version, ref.Kind, ref.Namespace, ref.Name}
	if ref.Namespace == "" {
		parts = append(parts[:3], ref.Name)
	}
	return strings.Join(parts, "/")
}

// ParseCLIKey is the inverse of CLIKey.
func ParseCLIKey(key string) (ref object.Ref, _ error) {
	parts := strings.Split(key, "/")
	if len(parts) == 4 || len(parts) == 5 {
		ref = object.Ref{Version: parts[1], Key: object.Key{Type: object.Type{Group: parts[0], Kind: parts[2]}, Name: parts[len(parts)-1]}}
	}
	if len(parts) == 5 {
		ref.Namespace = parts[3]
	}
	if again, err := object.ParseKey(ref.String()); err != nil || again != ref.Key || ref.Version == "" || CLIKey(ref) != key {
		return ref, fmt.Errorf("%q is not a state key", key)
	}
	return ref, nil
}

// encodeDataKey spells a state key in the characters that a ConfigMap key allows.
func encodeDataKey(key string) string {
	var out strings.Builder
	for _, b := range []byte(key) {
		switch {
		case b == '/':
			out.WriteString("__")
		case b == '.' || b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z':
			out.WriteByte(b)
		default:
			fmt.Fprintf(&out, "_x%02x", b)
		}
	}
	return out.String()
}

// decodeDataKey also reads the older form, in which _ stood for itself.
func decodeDataKey(encoded string) string {
	var out strings.Builder
	for rest := encoded; rest != ""; {
		b, width := rest[0], 1
		if strings.HasPrefix(rest, "__") {
			b, width = '/', 2
		} else if strings.HasPrefix(rest, "_x") && len(rest) >= 4 {
			if value, err := strconv.ParseUint(rest[2:4], 16, 8); err == nil {
				b, width = byte(value), 4
			}
		}
		out.WriteByte(b)
		rest = rest[width:]
	}
	return out.String()
}
