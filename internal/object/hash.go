package object

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
)

// ContentHash is the hash that the Tazuna CLI keeps for an object.
func (o Object) ContentHash() string {
	fields, _ := asFloats(map[string]any(o)).(map[string]any)
	delete(fields, "status")
	for _, name := range serverFields {
		delete(Object(fields).Map("metadata"), name)
	}
	text, _ := json.Marshal(fields) // Values decoded from JSON always encode.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// asFloats copies a value with every number as the CLI holds it.
func asFloats(value any) any {
	switch value := value.(type) {
	case map[string]any:
		out := maps.Clone(value)
		for name, child := range out {
			out[name] = asFloats(child)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = asFloats(item)
		}
		return out
	case int64:
		return float64(value)
	default:
		return value
	}
}

// Digester reduces a JSON value to a short text.
type Digester func(value any) string

// Digest is the plain Digester, for values that hold no secret.
func Digest(value any) string {
	sum := sha256.Sum256(encode(value))
	return hex.EncodeToString(sum[:12])
}
