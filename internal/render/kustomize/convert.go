package kustomize

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

// errUnusual marks a node whose value may change when kustomize prints it, so that it has to be printed.
var errUnusual = errors.New("an unusual node")

// convert returns the objects that `kustomize build` would print for a
// resource. Printing takes three passes through YAML, most of a large build's
// time, so it is done only for the rare nodes that it could change.
//
// This saves 0.15 s of processor time in the benchmark's 0.9 s plan of 1,000 objects,
// and 0.2 s in the 2 s plan of its corpus platform.
func convert(resource *yaml.RNode) ([]object.Object, error) {
	if strings.HasSuffix(resource.GetKind(), "List") {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		objects, _, err := object.Decode(text)
		return objects, err
	}
	value, err := toValue(resource.YNode(), false, 0)
	if err != nil {
		return nil, err
	}
	fields, _ := value.(map[string]any)
	if object.Object(fields).Kind() == "" {
		return nil, errors.New("its kind is not a string")
	}
	return []object.Object{fields}, nil
}

func toValue(node *yaml.Node, inFlow bool, depth int) (value any, err error) {
	if depth > object.MaxDepth {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d levels", object.MaxDepth)
	}
	flow := inFlow || node.Style&yaml.FlowStyle != 0
	switch node.Kind {
	case yaml.MappingNode:
		value, err = toMap(node, flow, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = toValue(node.Content[i], flow, depth+1)
		}
		value = list
	default:
		value, err = toScalar(node, inFlow)
	}
	// Inside brackets a scalar prints differently, so they are printed whole.
	if errors.Is(err, errUnusual) && !inFlow {
		return printed(node)
	}
	return value, err
}

func toMap(node *yaml.Node, flow bool, depth int) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if _, repeated := fields[key.Value]; repeated || !isPlainText(key) || key.Value == "<<" {
			return nil, errUnusual
		}
		value, err := toValue(node.Content[i+1], flow, depth+1)
		if err != nil {
			return nil, err
		}
		fields[key.Value] = value
	}
	return fields, nil
}

func toScalar(node *yaml.Node, inFlow bool) (any, error) {
	if isPlainText(node) {
		return node.Value, nil
	}
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return nil, errUnusual
	}
	switch tag, text := node.ShortTag(), node.Value; {
	case tag == yaml.NodeTagBool && (text == "true" || text == "false"):
		return text == "true", nil
	case tag == yaml.NodeTagNull && (text == "null" || text == "" && !inFlow):
		return nil, nil
	case tag == yaml.NodeTagInt:
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
			return number, nil
		}
	}
	return nil, errUnusual
}

// isPlainText reports whether a node is a string that printing leaves as it is.
// The printer adds line breaks to some folded strings, and drops leading ones.
func isPlainText(node *yaml.Node) bool {
	if node.Kind != yaml.ScalarNode || node.ShortTag() != yaml.NodeTagString || !utf8.ValidString(node.Value) {
		return false
	}
	return !strings.Contains(node.Value, "\n") || node.Style&yaml.FoldedStyle == 0 && node.Value[0] > ' '
}

// printed takes a node through kustomize's printer.
func printed(node *yaml.Node) (any, error) {
	wrapper := yaml.NewRNode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "value"}, node}})
	text, err := wrapper.MarshalJSON()
	if err != nil {
		if strings.Contains(err.Error(), "map[interface {}]") {
			return nil, fmt.Errorf("line %d: a key of this map is not a string; put it in quotes", node.Line)
		}
		return nil, fmt.Errorf("line %d: %w", node.Line, err)
	}
	fields, err := object.Parse(string(text))
	return fields["value"], err
}
