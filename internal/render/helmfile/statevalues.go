package helmfile

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// State values are those that a helmfile's templates read as .Values. A chart
// sees them only where a template writes them into a release's values.

const fallbackStrategy = "fallback"

// environmentValues loads the values that a document gives the chosen environment.
func (e *evaluation) environmentValues(own, bases *node, in scope) (map[string]any, error) {
	entries := own.get("values").list()
	handler := own.get("missingFileHandler").or(bases.get("missingFileHandler")).text()
	switch strategy := own.get("mergeStrategy").or(bases.get("mergeStrategy")); strategy.text() {
	case "", "override":
		return e.stateValues(entries, handler, in)
	case fallbackStrategy:
		if bases.get("mergeStrategy").text() != fallbackStrategy {
			// The strategy also decides between the entries of the bases.
			entries = append(entries, bases.get("values").list()...)
		}
		return e.fallbackValues(entries, handler, in)
	default:
		return nil, failAt(strategy.at, "mergeStrategy must be override or fallback")
	}
}

// stateValues merges a list of maps and files, of which the last wins.
func (e *evaluation) stateValues(entries []*node, handler string, in scope) (map[string]any, error) {
	var layers []map[string]any
	err := e.eachStateValues(entries, handler, &in, func(values map[string]any) { layers = append(layers, values) })
	return mergeValues(layers...), err
}

// fallbackValues merges a list of maps and files, of which the first wins. Each template sees the entries before it.
func (e *evaluation) fallbackValues(entries []*node, handler string, in scope) (merged map[string]any, err error) {
	visible := in.data.Values
	err = e.eachStateValues(entries, handler, &in, func(values map[string]any) {
		merged = layerValues(values, merged)
		in.data.Values = mergeValues(merged, visible)
	})
	return merged, err
}

// eachStateValues passes the values of each map and file to add, which may change the scope for the next.
func (e *evaluation) eachStateValues(entries []*node, handler string, in *scope, add func(map[string]any)) error {
	addNode := func(n *node) {
		values, _ := asMap(n.value())
		e.refuseMarkersIn(values)
		add(values)
	}
	for _, entry := range entries {
		if entry.isMap() {
			addNode(entry)
			continue
		}
		paths, err := e.matchEntry(in.dir, entry.text(), entry.at, handler)
		if err != nil {
			return err
		}
		for _, path := range paths {
			documents, err := e.valuesDocuments(path, entry.at, *in)
			if err != nil {
				return err
			}
			if len(documents) > 0 {
				addNode(documents[0])
			}
		}
	}
	return nil
}

func (e *evaluation) valuesDocuments(path string, at spec.Position, in scope) ([]*node, error) {
	if filepath.Ext(path) == ".hcl" {
		return nil, failAt(at, "HCL values files are not supported: use YAML, or move the values to the stack: vars = { %s = { ... } }",
			hclKey(e.manifest))
	}
	out, err := e.valuesText(e.files, path, in)
	if err != nil {
		return nil, placed(at, err)
	}
	documents, err := out.documents(e.warn)
	if len(documents) > 0 && !documents[0].isMap() {
		return nil, failAt(documents[0].at, "must hold a YAML map")
	}
	return documents, err
}

// parseStateValues is the valuesParser of an environment.
func parseStateValues(out output) (map[string]any, error) {
	documents, err := out.documents(ignoreWarning)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	values, isMap := asMap(documents[0].value())
	if !isMap {
		return nil, failAt(documents[0].at, "must hold a YAML map")
	}
	return values, nil
}

// valuesText reads a values file, and renders it if it is a template.
func (e *evaluation) valuesText(from files, path string, in scope) (output, error) {
	s, err := from.source(path)
	if err != nil || !strings.HasSuffix(path, templateSuffix) {
		return s.asOutput(), err
	}
	if e.files.allow(path) == nil {
		in.dir = filepath.Dir(path)
	}
	return e.execute(s, in)
}

// layerValues lays the state values of one document or kind over another's, as
// helmfile does. Unlike in mergeValues, a null leaves the value under it, and a
// list that holds a null changes only its other entries.
func layerValues(under, over map[string]any) map[string]any {
	merged := mergeValues(under)
	for key, value := range mergeValues(over) {
		merged[key] = layerValue(merged[key], value)
	}
	return merged
}

func layerValue(under, over any) any {
	switch over := over.(type) {
	case nil:
		return under
	case map[string]any:
		if fields, isMap := asMap(under); isMap {
			return layerValues(fields, over)
		}
	case []any:
		if items, isList := under.([]any); isList && slices.Contains(over, nil) {
			merged := make([]any, max(len(items), len(over)))
			copy(merged, items)
			for i, item := range over {
				merged[i] = layerValue(merged[i], item)
			}
			return merged
		}
	}
	return over
}
