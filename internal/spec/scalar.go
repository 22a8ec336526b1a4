package spec

import (
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// scalar returns what a scalar means in YAML 1.1, which the CLI reads: a
// string, bool, int64, float64 or nil.
func scalar(node *yaml.Node) any {
	if node.Style == 0 {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false
		}
	}
	var decoded any
	if node.ShortTag() == "!!str" || node.Decode(&decoded) != nil {
		return node.Value
	}
	switch typed := decoded.(type) {
	case int:
		return int64(typed)
	case uint64:
		return float64(typed)
	case nil, bool, int64, float64:
		return typed
	}
	return node.Value
}

// text returns a scalar as typed, and warns where the CLI would change it.
func text(node *yaml.Node, at *location) string {
	cli := node.Value
	switch typed := scalar(node).(type) {
	case bool:
		cli = strconv.FormatBool(typed)
	case int64:
		cli = strconv.FormatInt(typed, 10)
	case float64:
		cli = strconv.FormatFloat(typed, 'g', -1, 32)
	}
	switch {
	case cli == node.Value:
	case at.mayBeSecret():
		at.warn("the bare value is read as typed, but the Tazuna CLI reads it differently: put it in quotes")
	default:
		at.warn("the bare value %s is read as typed, but the Tazuna CLI reads it as %s: put it in quotes", value(node.Value), value(cli))
	}
	return node.Value
}

func wholeNumber(node *yaml.Node) (float64, bool) {
	switch typed := scalar(node).(type) {
	case int64:
		return float64(typed), true
	case float64:
		return typed, typed == math.Trunc(typed)
	}
	return 0, false
}

// knownTag is false for a tag such as !vault, which would otherwise be dropped from the value.
func knownTag(node *yaml.Node) bool {
	return node.Style&yaml.TaggedStyle == 0 ||
		slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}, node.ShortTag())
}

// describe says what a node is, without its value.
func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a map"
	case yaml.SequenceNode:
		return "a list"
	}
	switch scalar(node).(type) {
	case bool:
		return "a boolean"
	case int64:
		return "a number"
	case float64:
		return "a decimal number"
	}
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return "a quoted string"
	}
	return "a string"
}
