package object

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Limits on rendered text, far above what an API server stores.
const (
	MaxRenderedBytes = 256 << 20
	MaxDepth         = 200
)

// Decode reads a stream of YAML or JSON documents as kubectl does, flattening
// lists. Empty documents are dropped; kindless counts the dropped documents
// that had content but no kind. An error may quote the text.
func Decode(text []byte) (objects []Object, kindless int, err error) {
	return DecodeWith(text, yaml.YAMLToJSON)
}

// DecodeWith is Decode with the caller's way of turning one YAML document into JSON.
func DecodeWith(text []byte, toJSON func(document []byte) ([]byte, error)) (objects []Object, kindless int, err error) {
	if len(text) > MaxRenderedBytes {
		return nil, 0, fmt.Errorf("the rendered text is over the limit of %d MiB", MaxRenderedBytes>>20)
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, kindless, nil
		}
		var fields Object
		if err == nil {
			fields, err = decodeDocument(document, toJSON)
		}
		switch {
		case err != nil || len(fields) == 0:
		case fields.Kind() == "":
			kindless++
		default:
			objects, err = appendFlattened(objects, fields)
		}
		if err != nil {
			return nil, 0, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func decodeDocument(document []byte, toJSON func([]byte) ([]byte, error)) (Object, error) {
	var value any
	if !utilyaml.IsJSONBuffer(document) || utiljson.Unmarshal(document, &value) != nil {
		converted, err := toJSON(document)
		if err != nil {
			return nil, err
		}
		if err := utiljson.Unmarshal(converted, &value); err != nil {
			return nil, err
		}
	}
	fields, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, errors.New("it is not a Kubernetes object: expected a map with apiVersion and kind")
	}
	if deeperThan(value, MaxDepth) {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
	}
	return fields, nil
}

func appendFlattened(objects []Object, o Object) ([]Object, error) {
	items, hasItems := o["items"]
	list, isList := items.([]any)
	if strings.HasSuffix(o.Kind(), "List") && (isList || o.Name() == "" && (hasItems || o.Kind() == "List")) {
		for i, value := range list {
			if value == nil {
				continue
			}
			fields, isMap := value.(map[string]any)
			if !isMap {
				return nil, fmt.Errorf("item %d of a %s is not a map", i+1, o.Kind())
			}
			item := Object(fields)
			// The items of a typed list may leave their type to the list.
			if item.Kind() == "" && item.APIVersion() == "" {
				item["kind"], item["apiVersion"] = strings.TrimSuffix(o.Kind(), "List"), o.APIVersion()
			}
			var err error
			if objects, err = appendFlattened(objects, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	if o["metadata"] == nil {
		o["metadata"] = map[string]any{}
	}
	if o.Map("metadata") == nil {
		return nil, fmt.Errorf("the metadata of a %s is not a map", o.Kind())
	}
	return append(objects, o), nil
}

func deeperThan(value any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if deeperThan(child, levels-1) {
				return true
			}
		}
	case []any:
		for _, child := range value {
			if deeperThan(child, levels-1) {
				return true
			}
		}
	}
	return false
}
