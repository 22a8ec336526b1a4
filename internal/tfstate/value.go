package tfstate

import (
	"encoding/json"
	"errors"
	"strconv"
)

// Value is what an address names.
type Value struct {
	// Data is nil, a string, bool, int64 or float64, or a []any or
	// map[string]any of those.
	Data any
	// Sensitive is true when any part of Data may be a secret.
	Sensitive bool
}

// Text returns a string as it is, a number with no exponent, and anything else
// as JSON. Null has no text.
func (v Value) Text() (string, error) {
	switch data := v.Data.(type) {
	case nil:
		return "", errors.New("the value is null")
	case string:
		return data, nil
	case float64:
		return strconv.FormatFloat(data, 'f', -1, 64), nil
	}
	return v.JSON()
}

// JSON returns the value as compact JSON with sorted keys.
func (v Value) JSON() (string, error) {
	text, err := json.Marshal(v.Data)
	if err != nil {
		return "", errors.New("the value holds a number that is too large")
	}
	return string(text), nil
}
